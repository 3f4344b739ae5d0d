"""Ontologies in OBO format."""

import io
import re
from pathlib import Path

import fastobo

from clinorm.errors import InvalidFile
from clinorm.readers.tables.text import read_lines
from clinorm.readers.terminologies.listing import Listing
from clinorm.thesaurus import Concept

# The parser is strict, and published ontologies have their faults in definitions and cross-references.
USED = ("[", "id:", "name:", "synonym:", "is_a:", "is_obsolete:", "ontology:", "data-version:")
# Kinds of synonym that an ontology keeps only to say that they should not be used, by id or description.
_DISCARDED = re.compile(r"obsolet|discard|deprecat|exclude|dubious|ambiguous|no longer|incorrect", re.I)


def read_obo(path: Path) -> Listing:
    """Terms with their EXACT synonyms. A broader, narrower or related one is another concept."""
    # Other lines are left empty, so that errors give the file's own line numbers.
    lines, discarded = [], set()
    for line in read_lines(path):
        lines.append(line.strip() if line.startswith(USED) else "")
        if line.startswith("synonymtypedef:") and _DISCARDED.search(line):
            discarded.add(line.partition(":")[2].split()[0])
    text = "\n".join(lines) + "\n"
    concepts, retired = [], set()
    try:
        frames = fastobo.iter(io.BytesIO(text.encode()), threads=1)
        header = {clause.raw_tag(): clause.raw_value() for clause in frames.header()}
        for frame in frames:
            if not isinstance(frame, fastobo.term.TermFrame):
                continue
            code = str(frame.id)
            concept = Concept(code, [], _system(code), header.get("data-version"))
            for clause in frame:
                if isinstance(clause, fastobo.term.NameClause):
                    concept.terms.insert(0, clause.name)
                elif isinstance(clause, fastobo.term.SynonymClause) and clause.synonym.scope == "EXACT":
                    kind = str(clause.synonym.type or "")
                    if kind not in discarded and not _DISCARDED.search(kind):
                        concept.terms.append(clause.synonym.desc)
                elif isinstance(clause, fastobo.term.IsAClause):
                    concept.parents.append(str(clause.term))
                elif isinstance(clause, fastobo.term.IsObsoleteClause) and clause.obsolete:
                    retired.add(code)
            if code not in retired:
                concepts.append(concept)
    except SyntaxError as error:
        raise InvalidFile(f"{path}, line {error.lineno}: not valid OBO ({error.msg})") from None
    return Listing(concepts, retired)


def _system(code: str) -> str | None:
    """The URI by which FHIR names an OBO Foundry ontology. A file may hold terms of several."""
    prefix, colon, _ = code.partition(":")
    return f"http://purl.obolibrary.org/obo/{prefix.lower()}.owl" if colon and prefix.isalnum() else None
