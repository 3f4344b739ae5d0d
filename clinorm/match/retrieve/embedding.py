"""A subword embedding trained on the thesaurus. It finds concepts that share no letters with an entry."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.order import keep_in_order
from clinorm.kernels.rows import Sparse

DIMENSIONS = 128
UNIT = 176  # a unit vector's length in 8-bit steps, such that the product of two fits in 16 bits
SEARCHED = 2500  # concepts, the most used, that each entry is compared with
NEAREST = 8
_AXES = 8  # that one pass over the concepts adds
_AHEAD, _LINE = 12, 64  # rows that are fetched before they are needed, and bytes in a line of the cache


class Embedding(NamedTuple):
    """Vectors are 8-bit, so they stay in cache and sums do not depend on their order."""

    row_of: np.ndarray  # by index column; -1 where the column has no vector
    table: np.ndarray
    terms: np.ndarray
    concepts: np.ndarray
    spread: np.ndarray  # by concept: how far its terms lie from their centre
    searched: np.ndarray  # the concepts that `nearest` can find
    searched_by_axis: np.ndarray

    def project(self, vectors: Sparse) -> np.ndarray:
        return project(vectors, self.row_of, self.table)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        found, products = (
            np.full((len(points), NEAREST), -1, np.int32),
            np.empty(len(self.searched), np.int16),
        )
        _nearest(
            points, self.searched_by_axis, self.searched, products, np.zeros(found.shape, np.int16), found
        )
        return found


def project(vectors: Sparse, row_of: np.ndarray, table: np.ndarray) -> np.ndarray:
    points = np.empty((len(vectors.starts) - 1, DIMENSIONS), np.int8)
    _project(vectors, row_of, table, np.empty(DIMENSIONS, np.float32), points)
    return points


def cosines(points: np.ndarray, starts: np.ndarray, chosen: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Between each point and its own run of `chosen` rows of the table."""
    found = np.empty(len(chosen), np.float32)
    _cosines(points, starts, chosen, table, found)
    return found


@shared_kernel
def _fetch_row(table: np.ndarray, row: int) -> None:
    for offset in (0, _LINE, DIMENSIONS - 1):  # a row need not begin on a line
        prefetch(table, row * DIMENSIONS + offset)


@inner_kernel
def _project(
    vectors: Sparse, row_of: np.ndarray, table: np.ndarray, point: np.ndarray, points: np.ndarray
) -> None:
    for text in range(len(points)):
        for axis in range(len(point)):
            point[axis] = 0
        for cell in range(vectors.starts[text], vectors.starts[text + 1]):
            _fetch_row(table, row_of[vectors.columns[min(cell + _AHEAD, len(vectors.columns) - 1)]])
            row, weight = row_of[vectors.columns[cell]], vectors.weights[cell]
            if row >= 0:
                for axis in range(DIMENSIONS):
                    point[axis] += weight * np.float32(table[row, axis])
        length = np.float32(1e-9)
        for axis in range(DIMENSIONS):
            length += point[axis] * point[axis]
        scale = np.float32(UNIT) / np.sqrt(length)
        for axis in range(DIMENSIONS):
            points[text, axis] = min(max(np.rint(point[axis] * scale), -127), 127)


@inner_kernel
def _cosines(
    points: np.ndarray, starts: np.ndarray, chosen: np.ndarray, table: np.ndarray, found: np.ndarray
) -> None:
    for text in range(len(points)):
        for row in range(starts[text], starts[text + 1]):
            ahead = chosen[min(row + _AHEAD, len(chosen) - 1)]
            _fetch_row(table, ahead)
            product, other = np.int32(0), chosen[row]
            for axis in range(DIMENSIONS):
                product = np.int32(product + np.int32(points[text, axis]) * np.int32(table[other, axis]))
            found[row] = product / UNIT**2


@inner_kernel
def _nearest(
    points: np.ndarray,
    by_axis: np.ndarray,
    searched: np.ndarray,
    products: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    for text in range(len(points)):
        for concept in range(len(searched)):
            products[concept] = 0
        for axis in range(0, DIMENSIONS, _AXES):
            for concept in range(len(searched)):
                product = products[concept]
                for step in range(_AXES):
                    product = np.int16(product + points[text, axis + step] * by_axis[axis + step, concept])
                products[concept] = product
        for concept in range(len(searched)):
            if products[concept] > best[text, NEAREST - 1]:
                keep_in_order(searched[concept], products[concept], NEAREST, found[text], best[text])
