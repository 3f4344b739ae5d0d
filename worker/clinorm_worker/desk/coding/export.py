"""The decisions as CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from clinorm.cli.spreadsheet import safe_cell
from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.coding.options import named
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.journal import Journal

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

HEADER = (
    *("id", "time", "author", "action", "state", "scope", "text", "code", "display", "assertion"),
    *("entry_id", "entry_text", "comment", "undoes"),
)


def as_csv(desk: Desk, separator: str = ",") -> Iterator[bytes]:
    """A piece at a time. A decision with several codes has a line for each."""
    normalizer = desk.normalizer
    yield "\ufeff".encode()  # without it, Excel misreads accents
    lines = chain([HEADER], chain.from_iterable(_lines(desk.journal, normalizer, d) for d in desk.journal))
    while some := list(islice(lines, 200)):
        out = io.StringIO()
        # Quoted, or a spreadsheet that splits at semicolons could start a formula inside a cell.
        csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
            [safe_cell(cell or "") for cell in line] for line in some
        )
        yield out.getvalue().encode()


def _lines(journal: Journal, normalizer: "Normalizer", d: Decision) -> Iterator[tuple[str | None, ...]]:
    state = journal.state(d, normalizer).replace("_", " ")
    entry = (d.entry.id, d.entry.text) if d.entry else (None, None)
    for code in d.codes or ("",):
        display = code and (named(code, normalizer)["display"] or "(retired)")
        yield (
            *(
                d.id,
                d.time.isoformat(),
                d.author,
                d.action,
                state,
                d.scope,
                d.text,
                code,
                display,
                d.assertion,
            ),
            *(*entry, d.comment, d.undoes),
        )
