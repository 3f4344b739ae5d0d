"""Rows of an xlsx workbook, with each cell as the spreadsheet shows it."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from clinorm.errors import InvalidFile
from clinorm.readers.tables.columns import HEADER_ROWS, Column, Header, find_header, name_key, no_header
from clinorm.readers.tables.delimited import Rows

MAX_UNPACKED = 2 * 1024**3  # bytes
MAX_ROWS = 1_048_576  # the format's own limit
EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number


def sheet_rows(path: Path, columns: Sequence[Column], names: Sequence[str] | None) -> tuple[Header, Rows]:
    """The header and rows of the one sheet that has the columns."""
    with path.open("rb") as file, _damage_reported(path), warnings.catch_warnings(action="ignore"):
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
            raise InvalidFile(f"{path} unpacks to over {MAX_UNPACKED >> 30} GB; save it as CSV")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
    wanted = {name_key(name) for name in names or ()}
    sheets = [sheet for sheet in book.worksheets if name_key(sheet.title) in wanted]
    found = {}
    for sheet in sheets or [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]:
        rows = _rows(sheet, path)
        top = list(islice(rows, HEADER_ROWS))
        if header := find_header(((number, cells, "") for number, cells in top), columns):
            found[sheet.title] = header, chain([row for row in top if row[0] > header.number], rows)
    if len(found) == 1:
        [(header, below)] = found.values()
        return header, _closing(below, book)
    book.close()
    if not found:
        raise no_header(str(path), columns)
    raise InvalidFile(
        f"{path}: sheets {', '.join(map(repr, found))} all have the columns; choose with --sheet"
    )


def _closing(rows: Rows, book: Any) -> Rows:
    try:
        yield from rows
    finally:
        book.close()


def _rows(sheet: Any, path: Path) -> Rows:
    with _damage_reported(path):
        sheet.reset_dimensions()  # some programs state a size of one cell, which would hide the rest
        for number, row in enumerate(islice(sheet.iter_rows(), MAX_ROWS), 1):
            cells = [_shown(cell) for cell in row]
            if any(cells):
                yield number, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        # The format writes a control character, such as a carriage return, as _x000D_.
        return re.sub("_x(00[01][0-9A-F])_", lambda m: chr(int(m[1], 16)), value) if "_x" in value else value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= EXACT_BELOW:
        return f"{value:.14E}"  # its last digits are lost, and must not pass for a whole code
    if zeros := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format or ""):
        places = len(zeros[2] or "")
        if round(value, places) == value:
            return f"{value:0{len(zeros[0])}.{places}f}"
    return f"{value:.15g}"


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidFile:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file, and may quote a cell
        raise InvalidFile(f"{path} is not an xlsx workbook, or is damaged or has a password") from None
