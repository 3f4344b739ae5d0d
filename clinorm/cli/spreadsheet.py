"""Writes tables that people open in a spreadsheet, where text must stay text."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from clinorm.errors import ClinormError

SUFFIXES = (".csv", ".tsv", ".xlsx")
SHEET_ROWS = 1_048_576  # the most that xlsx allows

Cell = str | float | None
WriteRow = Callable[[Sequence[Cell]], object]
Encode = Callable[[Iterable[Sequence[Cell]]], Any]

# A formula's first character, unless the cell is only a signed number or a dash.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*\Z)(?:[\t\r]|\s*[-+=@＝＋－＠])")


def safe_cell(text: str) -> str:
    """The text for a CSV cell: after an apostrophe, if a spreadsheet would run it as a formula."""
    return "'" + text if not text[:1].isalnum() and _FORMULA.match(text) else text


@contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[WriteRow]:
    """Gives a function that writes one row, in constant memory. The suffix chooses the format."""
    with batch_writer(path, header) as (encode, write):
        yield lambda row: write(encode([row]))


@contextmanager
def batch_writer(path: Path, header: Sequence[str]) -> Iterator[tuple[Encode, Callable[[Any], object]]]:
    """Gives a function that encodes some rows, in any process, and one that writes what it has encoded."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ClinormError(f"{path}: a table's name must end in one of {', '.join(SUFFIXES)}")
    if suffix == ".xlsx":
        with _workbook_writer(path, header) as write:
            yield list, lambda rows: [write(row) for row in rows]
    else:
        encode = partial(_delimited, "\t" if suffix == ".tsv" else ",")
        with path.open("wb") as file:
            file.write(codecs.BOM_UTF8 + encode([header]))  # without the mark, Excel garbles accents
            yield encode, file.write


def _delimited(delimiter: str, rows: Iterable[Sequence[Cell]]) -> bytes:
    return "".join([delimiter.join(map(_field, row)) + "\r\n" for row in rows]).encode()


def _field(cell: Cell) -> str:
    """Every text is quoted: in much of Europe a spreadsheet splits at semicolons, even inside a text.

    A missing value is not, since a database would load `""` as a text, and not as NULL.
    """
    if isinstance(cell, str):
        return '"' + safe_cell(cell).replace('"', '""') + '"'
    return "" if cell is None else str(cell)


@contextmanager
def _workbook_writer(path: Path, header: Sequence[str]) -> Iterator[WriteRow]:
    import xlsxwriter

    with (
        path.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book,
    ):
        sheet: Any = None
        number = 0

        def start_sheet() -> None:
            nonlocal sheet, number
            sheet, number = book.add_worksheet(), 0
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header) - 1, 18)
            write(header)

        def write(row: Sequence[Cell]) -> None:
            nonlocal number
            if number == SHEET_ROWS:
                start_sheet()
            for column, cell in enumerate(row):
                if isinstance(cell, float | int):
                    sheet.write_number(number, column, cell)
                elif cell and cell.startswith("<r>") and cell.endswith("</r>"):
                    # XlsxWriter would take this for its own rich-text markup, and write it unescaped.
                    sheet.write_rich_string(number, column, "<", "r", cell[2:])
                elif cell:
                    sheet.write_string(number, column, cell)
            number += 1

        start_sheet()
        yield write
