"""The decisions as CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from clinorm.cli.spreadsheet import safe_cell
from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.coding.options import named
from clinorm_worker.desk.state import Desk

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

Phrases = Mapping[str, Any]  # a language's, by group and name


def as_csv(desk: Desk, words: Phrases, separator: str) -> Iterator[bytes]:
    """A piece at a time. A decision with several codes has a line for each."""
    normalizer = desk.normalizer
    yield "\ufeff".encode()  # without it, Excel misreads accents
    lines = chain(
        [words["csv_columns"].values()],
        chain.from_iterable(_lines(desk, normalizer, d, words) for d in desk.journal),
    )
    while some := list(islice(lines, 200)):
        out = io.StringIO()
        # Quoted, or a spreadsheet that splits at semicolons could start a formula inside a cell.
        csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
            [safe_cell(cell or "") for cell in line] for line in some
        )
        yield out.getvalue().encode()


def _lines(desk: Desk, normalizer: "Normalizer", d: Decision, words: Phrases) -> Iterator[list[str | None]]:
    values = words["csv_values"]
    for code in d.codes or ("",):
        cells = {
            "id": d.id,
            "time": d.time.isoformat(),
            "author": d.author,
            "action": values[d.action],
            "state": values.get(desk.journal.state(d, normalizer)),
            "scope": values[d.scope],
            "text": d.text,
            "code": code,
            "display": code and (named(code, normalizer)["display"] or words["concept"]["retired"]),
            "assertion": words["assertions"].get(d.assertion),
            "entry_id": d.entry.id if d.entry else None,
            "entry_text": d.entry.text if d.entry else None,
            "comment": d.comment,
            "undoes": d.undoes,
        }
        yield [cells[column] for column in words["csv_columns"]]
