"""One reader for every table, whether CSV, TSV, xlsx or JSON Lines."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from clinorm.errors import InvalidFile
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.report import log
from clinorm.readers.tables.columns import Column, Header, find_header, name_key, no_header
from clinorm.readers.tables.delimited import Rows, delimited_rows
from clinorm.readers.tables.text import read_lines

JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
MAX_JSON_FIELDS = 1000


class Row(NamedTuple):
    number: int  # the line of a text file, or the row of a sheet
    values: list[str]  # of the wanted columns, in their order; empty for a column that the table lacks
    cells: list[str]  # of all columns, in the header's order
    record: dict[str, Any] | None  # the object itself, in JSON Lines


class Table(NamedTuple):
    header: list[str]
    positions: list[int | None]  # of the wanted columns
    rows: Iterator[Row]


def read_table(path: Path | str, columns: Sequence[Column], options: ReadOptions = DEFAULTS) -> Iterator[Row]:
    """Streams the filled rows below the header. Cells are text, as typed."""
    return open_table(Path(path), columns, options).rows


def open_table(path: Path, columns: Sequence[Column], options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsb", ".ods", ".numbers"):
        raise InvalidFile(f"{path}: {suffix} workbooks are not read; save it as xlsx or CSV")
    if suffix in JSON_LINES:
        return _json_table(path, columns, options)
    if suffix in WORKBOOKS:
        from clinorm.readers.tables.workbook import sheet_rows

        header, rows = sheet_rows(path, columns, options.sheet)
    else:
        header, rows = delimited_rows(read_lines(path, options.encoding), columns, str(path))
    return as_table(header, rows, columns, str(path))


def as_table(header: Header, rows: Rows, columns: Sequence[Column], where: str) -> Table:
    positions = header.positions(columns, where)
    for column, position in zip(columns, positions, strict=True):
        used = "" if position is None else header.cells[position]
        if used and column.chosen and name_key(used) not in map(name_key, column.chosen):
            log.warning("%s has no column %s; using %r", where, " or ".join(column.chosen), used)
    names = list(header.cells)
    while not names[-1].strip():
        names.pop()
    return Table(names, positions, _filled(rows, header, len(names), positions, where))


def _filled(rows: Rows, header: Header, width: int, positions: list[int | None], where: str) -> Iterator[Row]:
    for number, cells in rows:
        if not "".join(cells).strip():
            continue
        if len(cells) != width:
            if header.separator and "".join(cells[len(header.cells) :]).strip():
                raise InvalidFile(
                    f"{where}, line {number}: more cells than the header has; "
                    f"a text that holds {header.separator!r} must be in quotes"
                )
            cells = (cells + [""] * width)[:width]
        if cells[0] == header.cells[0] and width > 1 and cells == header.cells[:width]:
            continue  # exports that were joined together repeat their header
        values = ["" if position is None else cells[position] for position in positions]
        yield Row(number, values, cells, None)


def _json_table(path: Path, columns: Sequence[Column], options: ReadOptions) -> Table:
    # A first pass finds the columns, since a record may leave out any field.
    fields: dict[str, Any] = {}
    for number, _, record in json_lines(path, options):
        fields.update(record)
        if len(fields) > MAX_JSON_FIELDS:
            raise InvalidFile(f"{path}, line {number}: over the limit of {MAX_JSON_FIELDS:,} field names")
    names = list(fields) or [column.name for column in columns]
    header = find_header([(0, names, "")], columns)
    if header is None:
        raise no_header(str(path), columns, "fields")
    positions = header.positions(columns, str(path))

    def rows() -> Iterator[Row]:
        for number, line, record in json_lines(path, options):
            # Numbers stay as typed: 250.10 is not the code 250.1.
            typed = json.loads(line, parse_float=str, parse_int=str) if _has_float(record) else record
            cells = [_cell(record.get(name), typed.get(name)) for name in names]
            if any(cells):
                yield Row(number, ["" if at is None else cells[at] for at in positions], cells, record)

    return Table(names, positions, rows())


def json_lines(path: Path, options: ReadOptions) -> Iterator[tuple[int, str, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path, options.encoding), 1):
        if line.isspace():
            continue
        try:
            record = orjson.loads(line)
            orjson.dumps(record)  # results carry it back, and the writer allows less nesting than the parser
        except (ValueError, TypeError):
            record = None
        if not isinstance(record, dict):
            raise InvalidFile(f"{path}, line {number}: not JSON Lines, which has one whole object a line")
        yield number, line, record


def _has_float(record: dict[str, Any]) -> bool:
    return float in map(type, record.values())


def _cell(value: Any, typed: Any) -> str:
    if isinstance(typed, str):
        return typed
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "|".join(value)
    return "" if value is None else orjson.dumps(value).decode()
