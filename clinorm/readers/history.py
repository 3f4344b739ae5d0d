"""Tables of text and code: history to learn from, and labelled entries to measure on."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from clinorm.errors import InvalidFile
from clinorm.icd.finder import CodeFinder
from clinorm.model.successors import Successors
from clinorm.readers.codes import MANGLED, as_code, is_mangled
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.report import Skipped, log
from clinorm.readers.tables.columns import CODE, TEXT
from clinorm.readers.tables.table import Table, open_table, read_table
from clinorm.thesaurus import CheckedRow, HistoryRow, Thesaurus
from clinorm_schemas.results import MAX_TEXT_LENGTH

_RENAMED = "follow a renamed code"
_SPLIT = "have a code that was split, so their wordings go to review among its successors"


class LabelledRow(NamedTuple):
    text: str
    codes: tuple[str, ...]  # equally right; none if the thesaurus has no concept for the text


def read_history(
    paths: Iterable[Path | str],
    options: ReadOptions = DEFAULTS,
    thesaurus: Thesaurus | None = None,
    successors: Successors | None = None,
) -> list[HistoryRow]:
    """Entries coded before, repeats kept. With a thesaurus, only those whose code it has.

    A code of a finer edition of ICD-10 rolls up to the thesaurus's, and a renamed one is followed.
    One that was split is kept as it is.
    """
    successors = successors or Successors()
    columns = [TEXT.or_named(options.text_column), CODE.or_named(options.code_column)]
    find = str if thesaurus is None else successors.finder(thesaurus)
    history: list[HistoryRow] = []
    for path in map(Path, paths):
        skipped, before, unusable = Skipped(path), len(history), False
        table = open_table(path, columns, options)
        about, retired = _models_answers(table), Counter[str]()
        for row in table.rows:
            text, typed = row.values[0].strip(), as_code(row.values[1])
            if typed and about is not None and set(typed.split("|")) <= {"", *row.cells[about].split("|")}:
                cause = "the code that a model gave, which no person has changed"
            elif is_mangled(typed):
                cause = MANGLED
            elif not (text and typed):
                cause = "no code" if text else "no text"
            elif len(text) > MAX_TEXT_LENGTH:
                cause = f"a text of over {MAX_TEXT_LENGTH:,} characters"
            elif code := find(typed):
                history.append(HistoryRow(text, code))
                if successors.of(typed):
                    retired[_SPLIT if successors.among(typed) else _RENAMED] += 1
                continue
            else:
                cause = "an unknown code, which is not in the thesaurus"
            skipped.add(row.number, cause)
            unusable = True
        skipped.report()
        for fate, count in retired.items():
            log.warning("%s: %d of its rows %s", path, count, fate)
        if unusable and len(history) == before:
            whose = "" if about is None else " from a person; a model's own output is never history"
            raise InvalidFile(f"{path}: no row has a text and one of the thesaurus's codes{whose}")
    return history


def _models_answers(table: Table) -> int | None:
    """Where `about` is, if the codes are in the column that `normalize --out` added."""
    # An added column comes after any of the input's that has its name, and so is the one kept here.
    places = {name.strip().lower().replace("clinorm_", ""): at for at, name in enumerate(table.header)}
    is_output = {"about", "assertion"} <= places.keys() and places.get("code") == table.positions[1]
    return places["about"] if is_output else None


def read_labelled(
    path: Path | str, options: ReadOptions = DEFAULTS, thesaurus: Collection[str] | None = None
) -> list[LabelledRow]:
    """Entries with their right codes, which `|` separates. A code that the thesaurus lacks is kept."""
    columns = [TEXT.named(options.text_column), CODE.named(options.code_column)]
    find = CodeFinder(thesaurus or ())
    skipped, rows = Skipped(Path(path)), []
    for row in read_table(path, columns, options):
        text = row.values[0].strip()
        codes = [code for code in map(as_code, row.values[1].split("|")) if code]
        if not text or any(map(is_mangled, codes)):
            skipped.add(row.number, MANGLED if text else "no text")
        else:
            rows.append(LabelledRow(text, tuple(find(code) or code for code in codes)))
    skipped.report()
    return rows


def read_checked(
    paths: Iterable[Path], options: ReadOptions, thesaurus: Thesaurus, successors: Successors
) -> list[CheckedRow]:
    """Entries whose codes are known to be right. With no code of the thesaurus, any answer is wrong."""
    find, checked = successors.finder(thesaurus), []
    for path in paths:
        labelled = read_labelled(path, options)
        rows = [CheckedRow(row.text, _known_codes(row.codes, find)) for row in labelled]
        if not any(row.codes for row in rows):
            raise InvalidFile(f"{path}: no row has a text and one of the thesaurus's codes")
        if unknown := sum(
            bool(given.codes) > bool(row.codes) for given, row in zip(labelled, rows, strict=True)
        ):
            log.warning(
                "%s: %d of its rows have an unknown code, so any answer counts as wrong", path, unknown
            )
        usable = [row for row in rows if not any(map(successors.among, row.codes))]
        if len(usable) < len(rows):
            log.warning("%s: left out %d of its rows, whose code was split", path, len(rows) - len(usable))
        checked += [row for row in usable if len(row.text) <= MAX_TEXT_LENGTH]
    return checked


def _known_codes(cells: Iterable[str], find: Callable[[str], str | None]) -> tuple[str, ...]:
    """People also write "J45.9, J45.0" and "J45.9 - Asma"."""
    codes: list[str | None] = []
    for cell in cells:
        parts = re.split(r"[;/]|,(?!\d)", cell)
        codes += [code] if (code := find(cell)) else [find(p.strip().partition(" ")[0]) for p in parts]
    return tuple(filter(None, codes))
