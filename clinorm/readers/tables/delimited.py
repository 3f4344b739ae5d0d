"""Rows of CSV and TSV files."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from clinorm.errors import InvalidFile
from clinorm.readers.tables.columns import HEADER_ROWS, Column, Header, find_header, no_header

# A header of one column reads the same under all of these and so takes the first, which no text holds.
NO_SEPARATOR = "\ud800"
SEPARATORS = (NO_SEPARATOR, "\t", ",", ";", "|")
MAX_COLUMNS = 16_384  # as in a spreadsheet
MAX_ROW_LINES = 1000  # that one row's quoted cells may span
_BLANK = " \t,;\r\n"

Rows = Iterator[tuple[int, list[str]]]


def delimited_rows(lines: Iterator[str], columns: Sequence[Column], where: str) -> tuple[Header, Rows]:
    """The header and the rows below it. The separator is the one under which the header has the columns."""
    top: list[tuple[int, str]] = []
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        # Comment lines may be many: an SSSOM map keeps its metadata in them.
        if top or (line.strip(_BLANK) and not re.match(r"#(?![\t,;|])", line)):
            top.append((number, line))
        if len(top) == 10 * HEADER_ROWS:
            break
    header = find_header(_readings(top), columns)
    if header is None:
        raise no_header(where, columns)
    below = chain((item for item in top if item[0] >= header.number), numbered)
    rows = split_lines(below, header.separator, where)
    return header._replace(cells=next(rows)[1]), rows


def _readings(top: list[tuple[int, str]]) -> Iterator[tuple[int, list[str], str]]:
    filled = [index for index, (_, line) in enumerate(top) if line.strip(_BLANK)]
    for index in filled[:HEADER_ROWS]:
        for separator in SEPARATORS:
            with suppress(InvalidFile):
                number, cells = next(split_lines(iter(top[index:]), separator, ""))
                # `text;` is a header with an empty second column, not one column with an odd name.
                if 1 < len(cells) <= MAX_COLUMNS or separator == NO_SEPARATOR:
                    yield number, cells, separator


def split_lines(lines: Iterator[tuple[int, str]], separator: str, where: str) -> Rows:
    """Cells of numbered lines, by CSV's rules for quoting."""
    again: deque[tuple[int, str]] = deque()  # lines that a stray quote had drawn into a cell
    used: list[tuple[int, str]] = []

    def following() -> Iterator[str]:
        while item := (again.popleft() if again else next(lines, None)):
            used.append(item)
            yield item[1]

    while item := (again.popleft() if again else next(lines, None)):
        number, line = item
        if '"' not in line:
            yield number, line.rstrip("\r\n").split(separator)
            continue
        used.clear()
        reader = csv.reader(
            chain([line], islice(following(), MAX_ROW_LINES)),
            delimiter=separator,
            strict=True,
            skipinitialspace=separator in ",;",
        )
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        if cells is not None and not (used and separator == "\t" and any("\t" in cell for cell in cells)):
            if used and _holds_rows(cells, [line, *(text for _, text in used)], separator):
                raise InvalidFile(
                    f"{where}, lines {number} to {used[-1][0]}: stray quotes seem to join several rows into "
                    "one cell; remove them or, if that is one text, give the table as xlsx or JSON Lines"
                )
            yield number, cells
        elif separator in ",;":
            raise InvalidFile(
                f"{where}, line {number}: a quote is not closed where its cell ends; "
                'write a quote inside a quoted cell as ""'
            )
        else:
            # Databases write tab-separated files with no quoting at all: the quote is part of the text.
            again.extendleft(reversed(used))
            yield number, line.rstrip("\r\n").split(separator)


def _holds_rows(cells: list[str], lines: list[str], separator: str) -> bool:
    """Whether the lines of a row look like rows themselves, and not like a text with line breaks."""
    first, *rest = (line.strip().split(separator) for line in lines if line.strip())
    if len(cells) == 1 or not rest:
        return False
    # The text's own column tells nothing, but the id or the code at the other end of a row does.
    at = -1 if re.search(r"[\r\n]", cells[0]) else 0
    swallowed = [first, *rest[:-1]] if at else rest
    kind = _kind(cells[at])
    alike = [row for row in swallowed if len(row) >= len(cells) and _kind(row[at]) == kind]
    if kind in ("number", "date", "code"):
        return bool(alike)
    is_regular = len(rest) > 1 or len(swallowed[0][at]) == len(cells[at])
    return kind == "word" and is_regular and all(len(row) == len(cells) for row in (first, *rest))


def _kind(cell: str) -> str:
    cell = cell.strip()
    if not re.search(r"\d", cell) or " " in cell:
        return "word" if cell else "blank"
    return "code" if re.search(r"[^\W\d]", cell) else "number" if cell.isdecimal() else "date"
