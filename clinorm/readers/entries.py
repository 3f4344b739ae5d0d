"""Entries to code, streamed from a text file, a table or JSON Lines."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.tables.columns import TEXT, Column
from clinorm.readers.tables.delimited import delimited_rows
from clinorm.readers.tables.table import Table, as_table, open_table
from clinorm.readers.tables.text import read_lines
from clinorm_schemas.entries import CARRIED, Fields

ID = Column("id", ("entry id", "identificador", "id entrada"), required=False, flag="--id-column")
OTHER_FIELDS = ("revision", "withdrawn", *CARRIED)

EntryRows = Iterator[tuple[Fields, list[str]]]


def read_entries(path: Path | str, options: ReadOptions = DEFAULTS, prefix: str = "") -> Iterator[Fields]:
    """Entries as the topics take them. Those without an id are numbered from 1, after `prefix`."""
    return (entry for entry, _ in open_entries(Path(path), options, prefix)[1])


def open_entries(path: Path, options: ReadOptions, prefix: str = "") -> tuple[list[str], EntryRows]:
    """The file's header, and each entry with all the cells of its row."""
    columns = [TEXT.named(options.text_column), ID.named(options.id_column)]
    if path.suffix.lower() in (".txt", "") and not (options.text_column or options.id_column):
        return _from_text(path, columns, options, prefix)
    table = open_table(path, columns, options)
    return table.header, _from_table(table, prefix)


def _from_text(
    path: Path, columns: list[Column], options: ReadOptions, prefix: str
) -> tuple[list[str], EntryRows]:
    lines = read_lines(path, options.encoding)
    first = list(islice(lines, 1))
    lines = chain(first, lines)
    # A spreadsheet saves a tab-separated table as .txt, and a table may come through a pipe.
    with suppress(InvalidFile):
        header, _ = delimited_rows(iter(first), columns, str(path))
        if header.separator == "\t" or all(header.matches):
            table = as_table(*delimited_rows(lines, columns, str(path)), columns, str(path))
            return table.header, _from_table(table, prefix)
    if first and first[0].startswith('{"'):
        raise InvalidFile(f"{path} seems to hold JSON Lines; give it as a file whose name ends in .jsonl")
    texts = (line.rstrip("\r\n") for line in lines if not line.isspace())
    return ["text"], (
        ({"id": f"{prefix}{count}", "text": text}, [text]) for count, text in enumerate(texts, 1)
    )


def _from_table(table: Table, prefix: str) -> EntryRows:
    if table.positions[1] is not None:
        prefix = prefix or "entry-"  # beside a file's own ids, a bare number could be another entry's
    for count, (_, (text, entry_id), cells, record) in enumerate(table.rows, 1):
        entry: Fields = {"id": entry_id.strip() or f"{prefix}{count}", "text": text}
        if record:
            if not isinstance(given := record.get(table.header[table.positions[0] or 0], ""), str):
                entry["text"] = given  # which is rejected here as it is on the topic
            entry.update((field, record[field]) for field in OTHER_FIELDS if record.get(field) is not None)
        yield entry, cells
