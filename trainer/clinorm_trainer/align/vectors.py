"""Vectors for the texts of both dictionaries, and their products over a table of candidates.

A table has a row for each general concept, which holds places in the specialised dictionary. Matrices
have the specialised concepts' rows first, then the general ones'.
"""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
from scipy import sparse

from clinorm.kernels.compile import kernel
from clinorm.kernels.rows import starts_of

Matrix: TypeAlias = sparse.csr_matrix
GRAM = 4
_CHUNK = 256  # table rows whose dense vectors are gathered at once


def counts(texts: Sequence[Sequence[str]]) -> tuple[Matrix, list[str]]:
    """A matrix with a cell for each word of each text, in order and with repeats; and its columns' words."""
    numbers: dict[str, int] = {}
    columns = np.array([numbers.setdefault(w, len(numbers)) for w in chain.from_iterable(texts)], np.int32)
    cells = np.ones(len(columns), np.float32), columns, starts_of(map(len, texts))
    return Matrix(cells, shape=(len(texts), max(len(numbers), 1))), list(numbers) or [""]


def gram_counts(words: Sequence[str]) -> Matrix:
    """Each word's character n-grams, the spaces around it included."""
    return counts([[f" {w} "[at : at + GRAM] for at in range(max(1, len(w) + 3 - GRAM))] for w in words])[0]


def presence(matrix: Matrix) -> Matrix:
    present = matrix.copy()
    present.sum_duplicates()
    present.data[:] = 1
    return present


def inverse_frequencies(matrix: Matrix, split: int) -> np.ndarray:
    """IDF over both dictionaries, but low too for a word that only the smaller one uses all the time."""
    present = presence(matrix)
    shares = [
        (np.bincount(part.indices, minlength=matrix.shape[1]) + 0.5) / (part.shape[0] + 2)
        for part in (present, present[:split], present[split:])
    ]
    return -np.log(np.maximum(shares[0], np.maximum(shares[1], shares[2]) / 2)).astype(np.float32)


def tf_idf(matrix: Matrix, idf: np.ndarray) -> Matrix:
    """Rows of length 1, or 0 for an empty text."""
    weighted = matrix.copy()
    weighted.sum_duplicates()
    weighted.data = np.sqrt(weighted.data) * idf[weighted.indices]
    lengths = np.sqrt(weighted.power(2) @ np.ones(weighted.shape[1], np.float32))
    weighted.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(weighted.indptr))
    return weighted


def unit(points: np.ndarray) -> np.ndarray:
    return (points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def products(general: Matrix, specialised: Matrix, table: np.ndarray) -> np.ndarray:
    """Each general row's dot product with each of its candidates."""
    return _products(_parts(general), _parts(specialised), general.shape[1], table)


def agreement(specialised: Matrix, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each candidate's weighted dot product with the other candidates of its row."""
    return _agreement(_parts(specialised), specialised.shape[1], table, weights.astype(np.float32))


def dense_products(general: np.ndarray, specialised: np.ndarray, table: np.ndarray) -> np.ndarray:
    parts = [slice(start, start + _CHUNK) for start in range(0, len(table), _CHUNK)]
    return np.vstack([np.einsum("rd,rcd->rc", general[rows], specialised[table[rows]]) for rows in parts])


def dense_agreement(specialised: np.ndarray, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    cells = weights.ravel(), table.ravel(), np.arange(len(table) + 1) * table.shape[1]
    centres = Matrix(cells, shape=(len(table), len(specialised)), dtype=np.float32) @ specialised
    return dense_products(centres, specialised, table) - weights


Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def _parts(matrix: Matrix) -> Parts:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)


@kernel
def _products(general: Parts, specialised: Parts, width: int, table: np.ndarray) -> np.ndarray:
    starts, columns, values = general
    found, dense = np.zeros(table.shape, np.float32), np.zeros(width, np.float32)
    for row in range(len(table)):
        for cell in range(starts[row], starts[row + 1]):
            dense[columns[cell]] += values[cell]
        for place in range(table.shape[1]):
            found[row, place] = _dot(dense, specialised, table[row, place])
        for cell in range(starts[row], starts[row + 1]):
            dense[columns[cell]] = 0
    return found


@kernel
def _agreement(specialised: Parts, width: int, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    starts, columns, values = specialised
    found, dense = np.zeros(table.shape, np.float32), np.zeros(width, np.float32)
    for row in range(len(table)):
        for place, candidate in enumerate(table[row]):
            for cell in range(starts[candidate], starts[candidate + 1]):
                dense[columns[cell]] += weights[row, place] * values[cell]
                found[row, place] -= weights[row, place] * values[cell] ** 2
        for place, candidate in enumerate(table[row]):
            found[row, place] += _dot(dense, specialised, candidate)
        for candidate in table[row]:
            for cell in range(starts[candidate], starts[candidate + 1]):
                dense[columns[cell]] = 0
    return found


@kernel
def _dot(dense: np.ndarray, matrix: Parts, row: int) -> float:
    starts, columns, values = matrix
    total = np.float32(0)
    for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        total += dense[columns[cell]] * values[cell]
    return total  # type: ignore[return-value]
