"""A thesaurus kept as a table: a site's own terms, or a classification's spreadsheet."""

import re
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.codes import broader
from clinorm.readers.codes import MANGLED, as_code, is_mangled, system_uri
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import Skipped
from clinorm.readers.tables.columns import CODE, Column, yes_or_no
from clinorm.readers.tables.table import read_table
from clinorm.readers.terminologies.listing import Listing
from clinorm.thesaurus import COURSES, Concept, Course, Thesaurus

TERM = Column(
    "term",
    aliases=("término", "display", "preferred term", "término preferido"),
    hints=(
        *("descripción", "description", "long description", "descripción larga", "literal"),
        *("name", "nombre", "label", "text", "texto", "diagnóstico", "diagnosis"),
    ),
    flag="--term-column",
)
OPTIONAL = [
    Column("synonyms", ("sinónimos", "synonym", "sinónimo"), required=False),
    Column("parent", ("parents", "padre", "código padre", "parent code"), required=False),
    Column("selectable", ("nodo final", "final", "billable", "codificable"), required=False),
    Column("active", ("activo", "vigente"), required=False),
    Column("system", ("code system", "system uri"), required=False),
    Column("version", ("system version",), required=False),
    Column("course", ("curso", "évolution"), required=False),
]

# Chapters and blocks, which a classification's spreadsheet lists among its codes.
_DOTTED = re.compile(r"[A-Z]\d\w\.")
_HEADING = re.compile(r"Cap\.? ?\d+|[A-Z]\d\w ?[-–] ?[A-Z]\d\w")


def read_term_table(path: Path, options: ReadOptions) -> Listing:
    columns = [CODE.or_named(options.code_column), TERM.or_named(options.term_column), *OPTIONAL]
    concepts: Thesaurus = {}
    finals: dict[str, bool | None] = {}
    skipped = Skipped(path)
    for row in read_table(path, columns, options):
        code, term, synonyms, parents, final, active, system, version, course = map(str.strip, row.values)
        code = as_code(code)
        if not (code and term):
            skipped.add(row.number, "no term" if code else "no code")
        elif is_mangled(code):
            skipped.add(row.number, MANGLED)
        elif _yes_or_no(active, "active", path, row.number) is not False:
            if code not in concepts:
                concepts[code] = Concept(code, [], system_uri(system, path), version or None)
            concepts[code].terms += [term, *_several(synonyms)]
            concepts[code].parents += map(as_code, _several(parents))
            concepts[code].course = _course(course, path, row.number) or concepts[code].course
            if final or code not in finals:
                finals[code] = _yes_or_no(final, "selectable", path, row.number)
    skipped.report()
    # A sheet that only ticks its final codes leaves the categories blank.
    blank_means = False in finals.values() or True not in finals.values()
    for code, concept in concepts.items():
        is_final = blank_means if finals[code] is None else finals[code]
        concept.selectable = bool(is_final) and not _HEADING.fullmatch(code)
        concept.parents = (
            concept.parents or [c for c in broader(code) if _DOTTED.match(code) and c in concepts][:1]
        )
    return Listing(list(concepts.values()))


def _several(cell: str) -> list[str]:
    return [part for part in map(str.strip, re.split("[|;\n]", cell)) if part] if cell else []


def _course(cell: str, path: Path, number: int) -> Course | None:
    if cell and cell.lower() not in COURSES:
        raise InvalidFile(
            f"{path}, row {number}: the course is one of {', '.join(COURSES)}, not {cell[:20]!r}"
        )
    return COURSES.get(cell.lower())


def _yes_or_no(cell: str, column: str, path: Path, number: int) -> bool | None:
    if not cell:
        return None
    if (meant := yes_or_no(cell)) is None:
        raise InvalidFile(f"{path}, row {number}: the {column} column takes 1 or 0, not {cell[:20]!r}")
    return meant
