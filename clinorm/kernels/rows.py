"""Ragged rows and text as the flat arrays that kernels read."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np


class Rows(NamedTuple):
    """Rows of different lengths: row i is `values[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    values: np.ndarray

    def row(self, number: int) -> np.ndarray:
        return self.values[self.starts[number] : self.starts[number + 1]]

    def take(self, numbers: np.ndarray) -> "Rows":
        starts, cells = cells_of(self.starts, numbers)
        return Rows(starts, self.values[cells])


class Sparse(NamedTuple):
    """A sparse matrix by rows."""

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, height: int) -> "Sparse":
        """From cells in any order; each row gets its heaviest cells first."""
        order = np.lexsort((-weights, rows))
        starts = starts_of(np.bincount(rows, minlength=height).tolist())
        return cls(starts, columns[order].astype(np.int32), weights[order].astype(np.float32))

    def take(self, rows: np.ndarray) -> "Sparse":
        starts, cells = cells_of(self.starts, rows)
        return Sparse(starts, self.columns[cells], self.weights[cells])

    def rows(self) -> np.ndarray:
        """The row of each cell."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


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
