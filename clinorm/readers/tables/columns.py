"""Finds a table's header row, and the wanted columns in it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clinorm.errors import InvalidFile

HEADER_ROWS = 30  # how many filled rows from the top may be the header
TITLE_ROWS = 4  # how far above the header a title may be mistaken for it
_YES = {"1", "true", "t", "yes", "y", "si", "s", "x", "verdadero"}
_NO = {"0", "false", "f", "no", "n", "falso"}


def name_key(name: str) -> str:
    """A header without case, accents, spaces or punctuation: `Código_CIE-10` is `codigocie10`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name[:200]).casefold())


def yes_or_no(cell: str) -> bool | None:
    """None for a cell that says neither."""
    key = name_key(re.sub(r"[.,]0+$", "", cell))
    return True if key in _YES else False if key in _NO else None


@dataclass(frozen=True)
class Column:
    """A wanted column. It is looked for under `chosen`, then `name`, then `aliases`, then `hints`."""

    name: str
    aliases: Sequence[str] = ()
    required: bool = True
    hints: Sequence[str] = ()  # looser names, which often head something else
    flag: str | None = None  # the flag through which a user can name it
    chosen: Sequence[str] = ()  # what the user gave that flag

    def or_named(self, names: Sequence[str] | None) -> "Column":
        """For a flag that several files share: a file without these names still has its usual ones."""
        return replace(self, chosen=names or ())

    def named(self, names: Sequence[str] | None) -> "Column":
        """For a flag that is about one file, which must then have the column."""
        return Column(names[0], names[1:], flag=self.flag) if names else self


class Header(NamedTuple):
    number: int
    cells: list[str]
    separator: str
    matches: list[list[int]]  # for each wanted column, the positions that fit it best

    def positions(self, columns: Sequence[Column], where: str) -> list[int | None]:
        """Where each column is. Raises if two fit one equally, since either choice could be wrong."""
        for column, found in zip(columns, self.matches, strict=True):
            if len(found) > 1:
                names = " and ".join(repr(self.cells[position].strip()) for position in found)
                fix = f"choose with {column.flag}, or rename one" if column.flag else "rename one"
                raise InvalidFile(f"{where}: columns {names} could each be the {column.name}; {fix}")
        return [found[0] if found else None for found in self.matches]


def find_header(rows: Iterable[tuple[int, list[str], str]], columns: Sequence[Column]) -> Header | None:
    """The header among the top rows (number, cells, separator); a row may come once for each separator."""
    tiers = [
        [{name_key(name) for name in names} for names in (c.chosen, [c.name], c.aliases, c.hints)]
        for c in columns
    ]
    best, best_score, passed = None, (0, False, False), set()
    for number, cells, separator in rows:
        if best and number != best.number:
            # A lone word such as "Diagnósticos" may be a title. Anything surer ends the search,
            # so that a data row never takes the header's place.
            passed.add(number)
            if best_score[1] or len(passed) > TITLE_ROWS:
                break
        matches = _match([name_key(cell) for cell in cells], tiers)
        if all(found or not column.required for column, found in zip(columns, matches, strict=True)):
            filled = [name_key(cell) for cell in cells if cell.strip()]
            sure = len(filled) > 1 or any(set(filled) & (own[0] | own[1]) for own in tiers)
            score = (sum(map(bool, matches)), sure, len(cells) > 1)
            if score > best_score:
                best, best_score = Header(number, cells, separator, matches), score
    return best


def _match(keys: list[str], tiers: list[list[set[str]]]) -> list[list[int]]:
    matches: list[list[int]] = [[] for _ in tiers]
    taken: set[int] = set()
    for level in zip(*tiers, strict=True):
        for found, names in zip(matches, level, strict=True):
            if not found:
                found += [i for i, key in enumerate(keys) if key and key in names and i not in taken]
                taken.update(found)
    return matches


def no_header(
    where: str, columns: Sequence[Column], what: str = "header row with the columns"
) -> InvalidFile:
    # The top row is not quoted: in a file without a header it is a patient's entry.
    required = [column for column in columns if column.required]
    wanted = " and ".join("/".join([*c.chosen, c.name, *c.aliases[:2]]) for c in required)
    flags = " and ".join(column.flag for column in required if column.flag)
    fix = f"; if they have other names, give those with {flags}" if flags else ""
    return InvalidFile(f"{where}: found no {what} {wanted}{fix}")


CODE = Column(
    "code",
    aliases=(
        *("código", "cod", "codes", "códigos", "concept code", "concept id", "sctid", "cui"),
        *("código diagnóstico", "cod diagnóstico", "diagnosis code"),
    ),
    hints=tuple(
        f"{prefix}{system}{suffix}"
        for system in (
            "cie",
            "cie10",
            "cie10es",
            "cie9",
            "cie9mc",
            "icd",
            "icd10",
            "icd10cm",
            "icd9",
            "snomed",
        )
        for prefix, suffix in (("", ""), ("código", ""), ("cod", ""), ("", "code"))
    ),
    flag="--code-column",
)
TEXT = Column(
    "text",
    aliases=("texto", "texto libre", "free text", "entry", "literal", "mention"),
    hints=(
        *("descripción", "description", "diagnóstico", "diagnosis", "problema", "problem"),
        *("término", "term", "entrada", "descripción diagnóstico", "literal diagnóstico", "problem text"),
    ),
    flag="--text-column",
)
