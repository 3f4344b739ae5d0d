"""Entries to code, streamed from a text file, a table, JSON Lines or FHIR's bulk export."""

import re
import secrets
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers import bulk
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.report import log, silenced
from clinorm.readers.tables.columns import TEXT, Column, yes_or_no
from clinorm.readers.tables.delimited import delimited_rows
from clinorm.readers.tables.table import JSON_LINES, Table, as_table, open_table
from clinorm.readers.tables.text import read_lines
from clinorm.readers.terminologies.release import checksum
from clinorm_schemas.entries import CARRIED, Fields

ID = Column("id", ("entry id", "identificador", "id entrada"), required=False, flag="--id-column")
WITHDRAWN = Column("withdrawn", required=False)
OTHER_FIELDS = ("revision", "withdrawn", *CARRIED)
# As spreadsheets and data frames write a number.
_DAMAGED_ID = re.compile(r"(?P<whole>\d+)[.,]0|\d(?:[.,]\d+)?[eE]\+\d+")

EntryRows = Iterator[tuple[Fields, list[str]]]


def read_entries(path: Path | str, options: ReadOptions = DEFAULTS, prefix: str = "") -> Iterator[Fields]:
    """Entries as the topics take them. Those without an id are numbered from 1, after `prefix`."""
    return (entry for entry, _ in open_entries(Path(path), options, prefix)[1])


def id_prefix(path: Path) -> str:
    """For entries that go to a topic, where bare numbers would make one file's revisions of another's."""
    return f"{checksum(path)[:8] if path.is_file() else secrets.token_hex(4)}-"


def entries_to_send(path: Path, options: ReadOptions) -> Iterator[Fields]:
    """Raises before the first entry if the file has a fault, since mending it would change the ids."""
    if path.is_file():
        with silenced():
            deque(read_entries(path, options), maxlen=0)
    return read_entries(path, options, id_prefix(path))


def open_entries(path: Path, options: ReadOptions, prefix: str = "") -> tuple[list[str], EntryRows]:
    """The file's header, and each entry with all the cells of its row."""
    columns = [TEXT.named(options.text_column), ID.named(options.id_column), WITHDRAWN]
    if path.suffix.lower() in (".txt", "") and not (options.text_column or options.id_column):
        return _from_text(path, columns, options, prefix)
    if path.suffix.lower() in JSON_LINES and not options.text_column and bulk.is_bulk(path, options):
        return bulk.HEADER, bulk.read_bulk(path, options, prefix)
    try:
        table = open_table(path, columns, options)
    except InvalidFile as no_table:
        # A file of withdrawals needs no text.
        others = [replace(column, required=column is not columns[0]) for column in columns]
        try:
            table = open_table(path, others, options)
        except InvalidFile:
            raise no_table from None
    return table.header, _from_table(table, prefix, path)


def _from_text(
    path: Path, columns: list[Column], options: ReadOptions, prefix: str
) -> tuple[list[str], EntryRows]:
    lines = read_lines(path, options.encoding)
    first = list(islice(lines, 1))
    lines = chain(first, lines)
    # A spreadsheet saves a tab-separated table as .txt, and a table may come through a pipe.
    with suppress(InvalidFile):
        header, _ = delimited_rows(iter(first), columns, str(path))
        if header.separator == "\t" or all(header.matches[:2]):
            table = as_table(*delimited_rows(lines, columns, str(path)), columns, str(path))
            return table.header, _from_table(table, prefix, path)
    if first and first[0].startswith('{"'):
        raise InvalidFile(f"{path} seems to hold JSON Lines; give it as a file whose name ends in .jsonl")
    texts = (line.rstrip("\r\n") for line in lines if not line.isspace())
    return ["text"], (
        ({"id": f"{prefix}{count}", "text": text}, [text]) for count, text in enumerate(texts, 1)
    )


def _from_table(table: Table, prefix: str, path: Path) -> EntryRows:
    text_at, id_at, _ = table.positions
    if id_at is not None:
        prefix = prefix or "entry-"  # beside a file's own ids, a bare number could be another entry's
    warned = False
    for count, (number, (text, typed, withdrawn), cells, record) in enumerate(table.rows, 1):
        entry_id = typed.strip()
        if damaged := _DAMAGED_ID.fullmatch(entry_id):
            if not damaged["whole"]:
                raise InvalidFile(
                    f"{path}, row {number}: a spreadsheet has rounded the id, as in 1.63E+16, so entries "
                    "could share it; export the ids as text"
                )
            entry_id = damaged["whole"]
            if not warned:
                log.warning("%s: ids such as 1.0 are read as whole numbers (first in row %d)", path, number)
                warned = True
        entry: Fields = {"id": entry_id or f"{prefix}{count}", "text": text}
        if record:
            if text_at is not None and not isinstance(given := record.get(table.header[text_at], ""), str):
                entry["text"] = given  # which is rejected here as it is on the topic
            entry.update((field, record[field]) for field in OTHER_FIELDS if record.get(field) is not None)
        elif withdrawn.strip():
            entry["withdrawn"] = withdrawn if (meant := yes_or_no(withdrawn)) is None else meant
        if entry.get("withdrawn") is True and not entry_id:
            raise InvalidFile(f"{path}, row {number}: a withdrawal needs the id of its entry")
        if text_at is None and entry.get("withdrawn") is not True:
            raise InvalidFile(
                f"{path}, row {number}: no withdrawal, and no text; name its column with --text-column"
            )
        yield entry, cells
