"""Trains the subword embedding: a term should lie nearer its own concept's terms than any other's."""

import numpy as np
from scipy.sparse import csr_array

from clinorm.embedding import DIMENSIONS, SEARCHED, UNIT, Embedding, project
from clinorm.index import Sparse
from clinorm.kernel import kernel

_BATCH = 512
_EPOCHS = 16
_MOST_STEPS = 900
_SHARPNESS = 11.0  # the inverse of the softmax temperature
_RATE = 0.25
_DROPOUT = 0.3  # of a term's trigrams and words; it is also all that a concept with one term learns from


def train_embedding(
    vectors: Sparse, concept_of: np.ndarray, listed: np.ndarray, support: np.ndarray, width: int, seed: int
) -> Embedding:
    """Learns from the `listed` terms. `concept_of` rises; `support` says how much each concept is used."""
    row_of, table = _train_table(vectors.take(listed), concept_of[listed], width, seed)
    terms = project(vectors, row_of, table)
    members = csr_array(
        (np.ones(len(listed), np.float32), (concept_of[listed], listed)), (len(support), len(terms))
    )
    sums = members @ terms
    lengths = np.linalg.norm(sums, axis=1) + np.float32(1e-9)
    centres = np.rint(sums * (UNIT / lengths[:, None])).clip(-127, 127).astype(np.int8)
    spread = 1 - lengths / (UNIT * np.maximum(members.sum(1), 1))
    most_used = np.argsort(-support, kind="stable")[: min(SEARCHED, np.count_nonzero(support))].astype(
        np.int32
    )
    return Embedding(row_of, table, terms, centres, spread.round(2), most_used, centres[most_used].T.copy())


def _train_table(
    vectors: Sparse, concept_of: np.ndarray, width: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    columns, rows = np.unique(vectors.columns, return_inverse=True)
    row_of = np.full(width, -1, np.int32)
    row_of[columns] = np.arange(len(columns))
    terms = Sparse(vectors.starts, rows.astype(np.int32), vectors.weights)
    # Random vectors keep TF-IDF's own geometry, so training only has to add to it.
    table = random.standard_normal((len(columns), DIMENSIONS), np.float32) / np.float32(np.sqrt(DIMENSIONS))
    squares = np.full(len(columns), 1e-2, np.float32)
    first = np.searchsorted(concept_of, concept_of)
    count = np.searchsorted(concept_of, concept_of, "right") - first
    # Terms with synonyms teach the most.
    chances = np.cumsum(np.where(count > 1, 1, 0.3))
    for _ in range(min(_EPOCHS * len(concept_of) // _BATCH + 1, _MOST_STEPS)):
        anchors = np.searchsorted(chances, random.random(min(_BATCH, len(concept_of))) * chances[-1])
        others = (
            first[anchors]
            + (anchors - first[anchors] + random.integers(1, np.maximum(count[anchors], 2))) % count[anchors]
        )
        batch = np.concatenate([anchors, others])
        kept = (
            random.random(int((terms.starts[batch + 1] - terms.starts[batch]).sum()), np.float32) >= _DROPOUT
        )
        gradient = _contrastive_gradient(_sums(terms, batch, kept, table), concept_of[anchors])
        _descend(terms, batch, kept, gradient, table, squares)
    return row_of, np.rint(table * (127 / np.quantile(np.abs(table), 0.9999))).clip(-127, 127).astype(np.int8)


def _contrastive_gradient(points: np.ndarray, concepts: np.ndarray) -> np.ndarray:
    """Of the cross-entropy with which each point picks its partner from the other half."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True) + 1e-6
    units = points / lengths
    anchors, others = np.split(units, 2)
    odds = np.exp(_SHARPNESS * (anchors @ others.T))
    partners = odds.diagonal().copy()
    odds *= concepts[:, None] != concepts
    np.fill_diagonal(odds, partners)
    odds *= 1 / odds.sum(1, keepdims=True) + 1 / odds.sum(0)
    odds[np.diag_indices_from(odds)] -= 2
    gradient = np.concatenate([odds @ others, odds.T @ anchors])
    return (gradient - units * (gradient * units).sum(1, keepdims=True)) / lengths


@kernel
def _sums(terms: Sparse, batch: np.ndarray, kept: np.ndarray, table: np.ndarray) -> np.ndarray:
    points, seen = np.zeros((len(batch), table.shape[1]), np.float32), 0
    for place, term in enumerate(batch):
        for cell in range(terms.starts[term], terms.starts[term + 1]):
            if kept[seen] or cell == terms.starts[term + 1] - 1:
                row, weight = terms.columns[cell], terms.weights[cell]
                for axis in range(table.shape[1]):
                    points[place, axis] += weight * table[row, axis]
            seen += 1
    return points


@kernel
def _descend(
    terms: Sparse,
    batch: np.ndarray,
    kept: np.ndarray,
    gradient: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
) -> None:
    """AdaGrad, with one rate for each row of the table."""
    seen = 0
    for place, term in enumerate(batch):
        square = np.float32(0)
        for axis in range(table.shape[1]):
            square += gradient[place, axis] ** 2
        for cell in range(terms.starts[term], terms.starts[term + 1]):
            if kept[seen]:
                row, weight = terms.columns[cell], terms.weights[cell]
                squares[row] += weight * weight * square
                step = np.float32(_RATE) * weight / np.sqrt(squares[row])
                for axis in range(table.shape[1]):
                    table[row, axis] -= step * gradient[place, axis]
            seen += 1
