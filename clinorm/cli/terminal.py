"""Tables for people to read. Cells may hold users' text, which must stay text."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the characters that a terminal would take as commands."""
    return _CONTROL.sub(" ", text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A cell that is a list is shown one item a line. Nothing is cut off: long cells wrap."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        cells = (cell if isinstance(cell, list) else [cell] for cell in row)
        table.add_row(*(Text("\n".join(printable(str(line)) for line in cell)) for cell in cells))
    console = Console()
    if not console.is_terminal:
        console.width = 160
    console.print(table)
