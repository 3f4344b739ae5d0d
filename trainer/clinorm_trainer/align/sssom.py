"""Reads and writes SSSOM TSV, the Simple Standard for Sharing Ontological Mappings."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from clinorm.cli.spreadsheet import safe_cell
from clinorm.cli.terminal import printable
from clinorm.errors import InvalidFile
from clinorm.readers import Column, ReadOptions
from clinorm.readers.tables.table import open_table

EXACT = "skos:exactMatch"
CURATED = "semapv:ManualMappingCuration"
COMPOSITE = "semapv:CompositeMatching"
UNSPECIFIED = "semapv:UnspecifiedMatching"
SPECIALISED, GENERAL = "specialised", "general"  # the prefixes of ids that have none of their own

_EXPANSIONS = {
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "orcid": "https://orcid.org/",
}
# How R, pandas and databases write an empty cell. None of these may pass for a reviewer's name.
_EMPTY = ("na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n")
_CURIE = re.compile(r"([A-Za-z_][\w.-]*):(?!//)[^\x00-\x20\x7f-\xa0|\"]+", re.ASCII)


def _is_one_of(cell: str, *curies: str) -> bool:
    """Whether a cell names one of these, as a CURIE, a full IRI or a bare name, in any case."""
    parts = [curie.split(":") for curie in curies]
    forms = {
        form for prefix, name in parts for form in (f"{prefix}:{name}", _EXPANSIONS[prefix] + name, name)
    }
    return cell.lower() in {form.lower() for form in forms}


class Link(NamedTuple):
    """One row. Its subject is a specialised concept, and its object a general one."""

    subject_id: str
    object_id: str
    predicate_id: str = EXACT
    predicate_modifier: str = ""
    mapping_justification: str = UNSPECIFIED
    reviewer_id: str = ""
    reviewer_label: str = ""
    reviewer_agreement: str = ""  # from -1 to 1
    subject_label: str = ""
    object_label: str = ""
    confidence: str = ""

    @property
    def exact(self) -> bool:
        """Whether its predicate is sameness, be it asserted or denied."""
        return _is_one_of(self.predicate_id, EXACT, "owl:equivalentClass", "owl:sameAs")

    @property
    def denied(self) -> bool:
        return bool(self.predicate_modifier) or float(self.reviewer_agreement or 1) < 0

    @property
    def checked(self) -> bool:
        """Whether a person stands behind the row. A reviewer whose agreement is 0 is unsure."""
        if float(self.reviewer_agreement or 1) == 0:
            return False
        named = any(character.isalnum() for character in self.reviewer_id + self.reviewer_label)
        return named or _is_one_of(self.mapping_justification, CURATED)

    @property
    def confirms(self) -> bool:
        return self.exact and self.checked and not self.denied

    @property
    def rules_out(self) -> bool:
        """Whether the row says that the two differ: by denying sameness, or by a person's other predicate."""
        return self.denied if self.exact else self.checked and not self.denied


_COLUMNS = [
    Column("subject_id", ("specialised", "specialized", "specialised_id", "specialized_id", "subject")),
    Column("object_id", ("general", "general_id", "object")),
    *(Column(name, required=False) for name in Link._fields[2:]),
]


def read_links(path: Path, options: ReadOptions) -> tuple[Iterator[tuple[int, Link]], bool]:
    """The numbered rows of an SSSOM file or of a plain table of pairs, and whether it is SSSOM."""
    table = open_table(path, _COLUMNS, options)
    present = {name for name, at in zip(Link._fields, table.positions, strict=True) if at is not None}
    is_sssom = bool(present & {"predicate_id", "mapping_justification"})

    def links() -> Iterator[tuple[int, Link]]:
        for row in table.rows:
            cells = [" ".join(value.split()) for value in row.values]
            link = Link(cells[0], cells[1], *("" if cell.lower() in _EMPTY else cell for cell in cells[2:]))
            agreement = link.reviewer_agreement.replace(",", ".")
            if not re.fullmatch(r"([-+]?(0?\.\d+|0|1(\.0*)?))?", agreement):
                raise InvalidFile(f"{path}, line {row.number}: reviewer_agreement must be from -1 to 1")
            yield (
                row.number,
                link._replace(
                    predicate_id=link.predicate_id if "predicate_id" in present else EXACT,
                    predicate_modifier="Not" if link.predicate_modifier else "",
                    mapping_justification=link.mapping_justification or UNSPECIFIED,
                    reviewer_agreement=agreement,
                ),
            )

    return links(), is_sssom


def as_curie(id_: str, side: str) -> str:
    """SSSOM wants `prefix:name`, so an id of another shape gets its side as a prefix."""
    own = _CURIE.fullmatch(id_)
    return id_ if own and own[1] != side else f"{side}:{quote(id_, safe='')}"


def from_curie(curie: str, side: str) -> str:
    return unquote(curie.removeprefix(f"{side}:")) if curie.startswith(f"{side}:") else curie


def sssom_text(links: Sequence[Link], expansions: Mapping[str, str]) -> str:
    """The whole file. A prefix that `expansions` lacks gets a URN that claims nothing about its source."""
    columns = [
        *("subject_id", "subject_label", "predicate_id", "predicate_modifier", "object_id", "object_label"),
        *("mapping_justification", "confidence", "reviewer_id", "reviewer_label"),
    ]
    if any(link.reviewer_agreement for link in links):
        columns.append("reviewer_agreement")
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    # People review this file in a spreadsheet.
    writer.writerows([safe_cell(printable(getattr(link, name))) for name in columns] for link in links)
    known = {**_EXPANSIONS, **expansions}
    curie_map = {prefix: known.get(prefix, f"urn:clinorm:prefix:{prefix}:") for prefix in _prefixes(links)}
    digest = hashlib.sha256(table.getvalue().encode()).hexdigest()[:16]
    metadata = [
        "curie_map:",
        *(f"  {_yaml(prefix)}: {_yaml(expansion)}" for prefix, expansion in curie_map.items()),
        f"mapping_set_id: https://w3id.org/sssom/mappings/clinorm-{digest}",
        "license: https://w3id.org/sssom/license/unspecified",
        "mapping_tool: clinorm",
    ]
    return "".join(f"#{line}\n" for line in metadata) + table.getvalue()


def _yaml(text: str) -> str:
    """Quoted only where YAML would otherwise read something other than this text."""
    special = text.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return text if re.fullmatch(r"[A-Za-z][\w./:#-]*(?<!:)", text) and not special else json.dumps(text)


def _prefixes(links: Iterable[Link]) -> list[str]:
    cells = (
        cell
        for link in links
        for cell in (link.subject_id, link.object_id, link.predicate_id, *link.reviewer_id.split("|"))
    )
    return sorted({"skos", "semapv"} | {curie[1] for cell in cells if (curie := _CURIE.fullmatch(cell))})
