"""A subword embedding trained on the thesaurus itself: it finds concepts that share no letters with an entry."""

from typing import NamedTuple

import numpy as np

from clinorm.index import Sparse
from clinorm.kernel import inner_kernel, kernel

DIMENSIONS = 128
UNIT = 400  # a unit vector's length in 8-bit steps; few of its 128 values pass 127 / 400
SEARCHED = 2500  # concepts, the most used, that each entry is compared with
NEAREST = 6


class Embedding(NamedTuple):
    """Vectors are 8-bit, so they stay in cache and sums do not depend on their order."""

    row_of: np.ndarray  # by index column; -1 where the column has no vector
    table: np.ndarray
    concepts: np.ndarray
    searched: np.ndarray  # the concepts that `nearest` can find

    def project(self, vectors: Sparse) -> np.ndarray:
        return _project(vectors, self.row_of, self.table)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        return _nearest(points, self.concepts, self.searched)

    def cosines(self, points: np.ndarray, starts: np.ndarray, concepts: np.ndarray) -> np.ndarray:
        """Between each point and its own run of `concepts`."""
        return _cosines(points, starts, concepts, self.concepts)


@kernel
def _project(vectors: Sparse, row_of: np.ndarray, table: np.ndarray) -> np.ndarray:
    points = np.empty((len(vectors.starts) - 1, DIMENSIONS), np.int8)
    point = np.empty(DIMENSIONS, np.float32)
    for text in range(len(points)):
        point[:] = 0
        for cell in range(vectors.starts[text], vectors.starts[text + 1]):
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
    return points


@inner_kernel
def _product(points: np.ndarray, point: int, concepts: np.ndarray, concept: int) -> np.int32:
    product = np.int32(0)
    for axis in range(DIMENSIONS):
        product = np.int32(product + np.int32(points[point, axis]) * np.int32(concepts[concept, axis]))
    return product


@kernel
def _cosines(points: np.ndarray, starts: np.ndarray, chosen: np.ndarray, concepts: np.ndarray) -> np.ndarray:
    cosines = np.empty(len(chosen), np.float32)
    for text in range(len(points)):
        for row in range(starts[text], starts[text + 1]):
            cosines[row] = _product(points, text, concepts, chosen[row]) / UNIT**2
    return cosines


@kernel
def _nearest(points: np.ndarray, concepts: np.ndarray, searched: np.ndarray) -> np.ndarray:
    found = np.full((len(points), NEAREST), -1, np.int32)
    best = np.empty(NEAREST, np.int32)
    for text in range(len(points)):
        best[:] = 0
        for concept in searched:
            product = _product(points, text, concepts, concept)
            if product > best[NEAREST - 1]:
                place = NEAREST - 1
                while place > 0 and best[place - 1] < product:
                    best[place], found[text, place] = best[place - 1], found[text, place - 1]
                    place -= 1
                best[place], found[text, place] = product, concept
    return found
