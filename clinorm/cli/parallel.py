"""Spreads the batches of a large file over the cores, and keeps their order."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from clinorm.cores import available_cores
from clinorm.errors import ClinormError

ALONE = 3  # batches that come first, in this process: for fewer, starting others takes longer than it saves
MOST_JOBS = 16  # by default; one process reads the file, and cannot keep more than these busy
AHEAD = 3  # batches in hand for each job, which is what keeps memory flat

Batch = TypeVar("Batch")
Done = TypeVar("Done")

_work: Callable[[Any], Any]  # in a job's process


def in_order(
    work: Callable[[Batch], Done], batches: Iterator[Batch], jobs: int | None
) -> Generator[Done, None, None]:
    """`map(work, batches)`. The jobs are forks of this process, so they share its model's memory."""
    yield from map(work, islice(batches, ALONE))
    if following := list(islice(batches, 1)):
        jobs = jobs or min(available_cores(), MOST_JOBS)
        rest = chain(following, batches)
        yield from map(work, rest) if jobs == 1 else _forked(work, rest, jobs)


def _forked(work: Callable[[Batch], Done], batches: Iterator[Batch], jobs: int) -> Iterator[Done]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(jobs, get_context("fork"), _begin, (work,))
    try:
        pending = deque(pool.submit(_run, batch) for batch in islice(batches, AHEAD * jobs))
        while pending:
            pending.extend(pool.submit(_run, batch) for batch in islice(batches, 1))
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise ClinormError(
            "one of the jobs was ended, perhaps for lack of memory; try fewer --jobs"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and winds up
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's process would otherwise wait for ever for a parent that has been killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(batch: Any) -> Any:
    return _work(batch)
