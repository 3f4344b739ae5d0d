"""Shows on standard error how far a training has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event, Thread

# Told of each stage as it begins, and again at each of its steps: its name, steps done, steps in all.
Progress = Callable[[str, int, int], object]

_PULSE = 3.0  # seconds between two lines of a log


def shown_progress() -> AbstractContextManager[Progress]:
    """A bar for each stage on a terminal, and lines elsewhere."""
    return _bars() if sys.stderr.isatty() else logged_progress()


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    tasks: dict[str, progress.TaskID] = {}
    columns = (
        progress.SpinnerColumn(),
        "{task.description}",
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True)) as bars:

        def show(stage: str, done: int, steps: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=steps)
            bars.update(tasks[stage], completed=done)

        yield show


@contextmanager
def logged_progress(pulse: float = _PULSE) -> Iterator[Progress]:
    """A line as each stage begins, and then one every `pulse` seconds, however long a step takes."""
    start, ended, state = time.monotonic(), Event(), ""

    def write() -> None:
        sys.stderr.write(f"{state}, {time.monotonic() - start:.0f} s\n")

    def show(stage: str, done: int, steps: int) -> None:
        nonlocal state
        state = f"{stage}: {done} of {steps}"
        if done == 0:
            write()

    def beat() -> None:
        while not ended.wait(pulse):
            if state:
                write()

    thread = Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield show
    finally:
        ended.set()
        thread.join()
