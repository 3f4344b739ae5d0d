"""How training uses the processor: a thread for each independent piece of work, and none inside a piece.

The threads of BLAS and OpenMP spin while they wait for each other, which on shared cores costs several times
the work itself. Their sums also depend on their number, and a model must not.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import scipy.linalg  # noqa: F401 - its BLAS can only be limited once it is loaded
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from clinorm.cores import available_cores

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_MOST_THREADS = 3  # each holds a fold's tables, and more would only wait for Python's lock


def in_parallel(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], done: Callable[[], object] = lambda: None
) -> list[Result]:
    """The results, in order. The calling thread calls `done` after each."""
    threads, results = min(available_cores(), _MOST_THREADS), []
    for result in Parallel(threads, "threading", "generator", batch_size=1)(map(delayed(work), pieces)):
        results.append(result)
        done()
    return results


@contextmanager
def frugally() -> Iterator[None]:
    """With one thread for BLAS, and no garbage collector: it would walk millions of terms again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        if collecting:
            gc.enable()
