"""Compiles hot loops with numba, and hands them text as arrays."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops use vector instructions. They still do not depend on the batch.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Code that makes no array can skip counting references to those that it is passed.
_NO_ARRAYS: dict[str, Any] = {"_nrt": False, "forceinline": True}
_NOT_FROM_PYTHON: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compiles on first call, and keeps the result on disk until the kernel's own file changes."""
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(**_OPTIONS, **options)(function)


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no array."""
    return kernel(function, **_NO_ARRAYS)


def shared_kernel(function: Function) -> Function:
    """A part of kernels, here or in other files, that makes no array. It is kept on disk only within them."""
    return numba.njit(**_OPTIONS, **_NO_ARRAYS, **_NOT_FROM_PYTHON)(function)


def digest_of(folder: Path) -> str:
    return sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


class Rows(NamedTuple):
    """Rows of different lengths: row i is `values[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    values: np.ndarray

    def row(self, number: int) -> np.ndarray:
        return self.values[self.starts[number] : self.starts[number + 1]]

    def take(self, numbers: np.ndarray) -> "Rows":
        starts, cells = cells_of(self.starts, numbers)
        return Rows(starts, self.values[cells])


def cells_of(starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a choice of rows: their new starts, and the places of their values."""
    lengths = starts[rows + 1] - starts[rows]
    taken = np.concatenate([[0], lengths.cumsum()])
    return taken, np.arange(taken[-1]) + np.repeat(starts[rows] - taken[:-1], lengths)


def starts_of(lengths: Iterable[int]) -> np.ndarray:
    return np.fromiter(chain((0,), lengths), np.int64).cumsum()


SYMBOLS = 40
_POINTS = np.arange(0x10000)
# Space, digits and a to z have a symbol each. Other letters share them, which costs a few chance matches.
_SYMBOL_OF = (11 + _POINTS % 29).astype(np.uint8)
_SYMBOL_OF[[ord(character) for character in " 0123456789abcdefghijklmnopqrstuvwxyzñ+-"]] = np.arange(SYMBOLS)


def symbol_rows(texts: Sequence[str]) -> Rows:
    """Folded texts as rows of numbers below SYMBOLS."""
    points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    return Rows(starts_of(map(len, texts)), _SYMBOL_OF[points & 0xFFFF])
