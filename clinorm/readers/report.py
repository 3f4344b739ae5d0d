"""Tells the user which rows were left out, by row number and never by content."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger("clinorm.readers")

ROWS_SHOWN = 20


@contextmanager
def silenced() -> Iterator[None]:
    """For a first reading of a file that will be read again."""
    log.disabled = True
    try:
        yield
    finally:
        log.disabled = False


class Skipped:
    """Collects the rows of one file that were left out, and logs one line for each cause."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: dict[str, list[int]] = defaultdict(list)

    def add(self, number: int, cause: str) -> None:
        self._rows[cause].append(number)

    def report(self) -> None:
        for cause, rows in self._rows.items():
            shown = ", ".join(map(str, rows[:ROWS_SHOWN])) + (", ..." if len(rows) > ROWS_SHOWN else "")
            noun = "row" if len(rows) == 1 else "rows"
            log.warning("%s: left out %d %s with %s (%s %s)", self._path, len(rows), noun, cause, noun, shown)
