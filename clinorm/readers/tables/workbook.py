"""Rows of an xlsx or xls workbook, with each cell as the spreadsheet shows it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers.expat import errors

import openpyxl
import xlrd

from clinorm.errors import InvalidFile
from clinorm.readers.tables.columns import HEADER_ROWS, Column, Header, find_header, name_key, no_header
from clinorm.readers.tables.delimited import Rows

MAX_UNPACKED = 2 * 1024**3  # bytes
MAX_HELD = 500 * 1024**2  # bytes of an xls, or of the texts and styles of an xlsx, which are read whole
MAX_ROWS = 1_048_576  # the format's own limit
EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number


class _Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Iterator[list[str]]


def sheet_rows(path: Path, columns: Sequence[Column], names: Sequence[str] | None) -> tuple[Header, Rows]:
    """The header and rows of the one sheet that has the columns."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        with _damage_reported(path), warnings.catch_warnings(action="ignore"):
            # Programs give either name to either format.
            sheets = _xlsx_sheets(file, path) if file.read(2) == b"PK" else _xls_sheets(path)
        wanted = {name_key(name) for name in names or ()}
        named = [sheet for sheet in sheets if name_key(sheet.title) in wanted]
        found = {}
        for sheet in named or [sheet for sheet in sheets if sheet.is_visible]:
            rows = _filled(sheet, path)
            top = list(islice(rows, HEADER_ROWS))
            if header := find_header(((number, cells, "") for number, cells in top), columns):
                found[sheet.title] = header, chain([row for row in top if row[0] > header.number], rows)
        if len(found) == 1:
            [(header, below)] = found.values()
            return header, _closing(below, stack.pop_all())
    if not found:
        raise no_header(str(path), columns)
    raise InvalidFile(
        f"{path}: sheets {', '.join(map(repr, found))} all have the columns; choose with --sheet"
    )


def _closing(rows: Rows, stack: ExitStack) -> Rows:
    with stack:
        yield from rows


def _filled(sheet: _Sheet, path: Path) -> Rows:
    with _damage_reported(path):
        yield from (row for row in enumerate(islice(sheet.rows, MAX_ROWS), 1) if any(row[1]))


def _xlsx_sheets(file: Any, path: Path) -> list[_Sheet]:
    members = zipfile.ZipFile(file).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise InvalidFile(f"{path} unpacks to over {MAX_UNPACKED >> 30} GB; save it as CSV")
    _check_held(sum(member.file_size for member in members if "worksheets/" not in member.filename), path)

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs state a size of one cell, which would hide the rest
        for row in sheet.iter_rows():
            yield [_shown(cell.value, cell.number_format if cell.data_type == "n" else None) for cell in row]

    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [_Sheet(sheet.title, sheet.sheet_state == "visible", rows(sheet)) for sheet in book.worksheets]


def _xls_sheets(path: Path) -> list[_Sheet]:
    _check_held(path.stat().st_size, path)
    # xlrd would print its remarks among the results.
    book = xlrd.open_workbook(
        file_contents=path.read_bytes(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def shown(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        elif cell.ctype == xlrd.XL_CELL_NUMBER:
            return _shown(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)
        return _shown(value, None)

    return [
        _Sheet(sheet.name, not sheet.visibility, (list(map(shown, row)) for row in sheet.get_rows()))
        for sheet in book.sheets()
    ]


def _check_held(size: int, path: Path) -> None:
    if size > MAX_HELD:
        raise InvalidFile(f"{path} would need over {MAX_HELD >> 20} MB of memory; save it as CSV")


def _shown(value: Any, number_format: str | None) -> str:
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
    if zeros := re.fullmatch(r"(0+)(?:\.(0+))?", number_format or ""):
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
    except Exception as error:  # neither library has an error of its own for damage, and may quote a cell
        if _is_out_of_memory(error):
            raise InvalidFile(
                f"{path} does not fit in memory; save it as CSV, which is read row by row"
            ) from None
        raise InvalidFile(
            f"{path} is not an Excel workbook, or is damaged or has a password; open it and save it as xlsx"
        ) from None


def _is_out_of_memory(error: BaseException | None) -> bool:
    if error is None:
        return False
    in_parser = str(error).startswith(errors.XML_ERROR_NO_MEMORY)
    return isinstance(error, MemoryError) or in_parser or _is_out_of_memory(error.__cause__)
