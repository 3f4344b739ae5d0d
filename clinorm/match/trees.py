"""Scores rows with boosted trees. XGBoost fits them; serving needs only these arrays.

Every split is computed for a whole block of rows, without a branch. Values and leaves are numbered so that
they fit a byte, and the processor takes up to 64 rows at a time. That is many times faster than walking
each row down each tree.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.rows import Rows, starts_of

_BLOCK = 256  # rows scored together; their bytes stay in the first-level cache
_DEPTHS = 16  # registers for results that wait for their parent
_EDGES = 8  # thresholds that one pass over a column counts
_LINE = 64  # bytes in a line of the cache


class _Program(NamedTuple):
    """A register holds a leaf's number for each row. The first ones are constant: register 5 is all fives."""

    edges: Rows  # by column: its thresholds in order, padded with infinity. A value's bin counts those passed
    steps: np.ndarray  # by split: its column, its last bin on the left, and the registers left, right, result
    ends: np.ndarray
    values: np.ndarray  # by tree and leaf


@dataclass
class Trees:
    columns: np.ndarray  # by split, in post-order
    thresholds: np.ndarray
    leaves: np.ndarray  # by split: its left and right value, or NaN where that child is a split
    ends: np.ndarray  # by tree: the number of splits up to its root

    def score(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees for each row."""
        program, highest = self._program
        small = np.min_scalar_type(highest)
        scores = np.zeros(len(features) + -len(features) % _BLOCK, np.float32)
        bins, registers = _block(features.shape[1], small), _block(program.values.shape[1] + _DEPTHS, small)
        registers[:] = np.arange(len(registers))[:, None]
        _score(program, features, _block(1, np.dtype(np.float32))[0], bins, registers, scores)
        return scores[: len(features)]

    @cached_property
    def _program(self) -> tuple[_Program, int]:
        """And the highest number of a bin or leaf."""
        edges, bins = [], np.zeros(len(self.columns), np.int64)
        for column in range(self.columns.max(initial=0) + 1):
            splits = self.columns == column
            found, bins[splits] = np.unique(self.thresholds[splits], return_inverse=True)
            edges.append(np.append(found, np.full(-len(found) % _EDGES, np.inf, np.float32)))
        starts = [0, *self.ends.tolist()]
        values = np.zeros((len(self.ends), np.diff(starts).max(initial=0) + 1), np.float32)
        registers = [
            step
            for tree, own in enumerate(values)
            for step in _registers(self.leaves[starts[tree] : starts[tree + 1]], own)
        ]
        steps = np.column_stack([self.columns, bins, np.reshape(registers, (-1, 3))]).astype(np.uint16)
        program = _Program(Rows(starts_of(map(len, edges)), np.concatenate(edges)), steps, self.ends, values)
        return program, max(values.shape[1], *map(len, edges))


def _registers(leaves: np.ndarray, values: np.ndarray) -> list[tuple[int, int, int]]:
    """Numbers a tree's leaves, puts them in `values`, and gives each split its three registers."""
    steps, held, found = [], list[int](), list[float]()
    free = [*range(len(values), len(values) + _DEPTHS)]

    def register(value: float) -> int:
        if isnan(value):
            free.append(held.pop())
            return free[-1]
        found.append(value)
        return len(found) - 1

    for left, right in leaves.tolist():
        result, second, first = free.pop(), register(right), register(left)
        held.append(result)
        steps.append((first, second, result))
    values[: len(found)] = found
    return steps


def _block(height: int, kind: np.dtype) -> np.ndarray:
    """Zeros that begin on a line of the cache, since a vector across two lines is read twice."""
    size = height * _BLOCK * kind.itemsize
    memory = np.zeros(size + _LINE, np.uint8)
    return memory[-memory.ctypes.data % _LINE :][:size].view(kind).reshape(height, _BLOCK)


@inner_kernel
def _score(
    program: _Program,
    features: np.ndarray,
    column: np.ndarray,
    bins: np.ndarray,
    registers: np.ndarray,
    scores: np.ndarray,
) -> None:
    edges, steps, ends, values = program
    for first in range(0, len(features), _BLOCK):
        block, sums = features[first : first + _BLOCK], scores[first : first + _BLOCK]
        for number in range(len(edges.starts) - 1):
            for row in range(len(block)):
                column[row] = block[row, number]
            _bin(column, edges.values[edges.starts[number] : edges.starts[number + 1]], bins[number])
        start = result = np.uint16(0)
        for tree in range(len(ends)):
            for split in range(start, ends[tree]):
                binned, last, result = (
                    bins[steps[split, 0]],
                    bins.dtype.type(steps[split, 1]),
                    steps[split, 4],
                )
                left, right, chosen = (
                    registers[steps[split, 2]],
                    registers[steps[split, 3]],
                    registers[result],
                )
                for row in range(_BLOCK):
                    lower, upper = left[row], right[row]
                    chosen[row] = lower if binned[row] <= last else upper
            for row in range(len(block)):
                sums[row] += values[tree, registers[result, row]]
            start = ends[tree]


@shared_kernel
def _bin(column: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    for row in range(_BLOCK):
        bins[row] = 0
    for first in range(0, len(edges), _EDGES):
        for row in range(_BLOCK):
            passed = bins[row]
            for step in range(_EDGES):
                passed = bins.dtype.type(passed + (not column[row] < edges[np.uint64(first + step)]))
            bins[row] = passed
