"""Trains the subword embedding: a term should lie nearer its own concept's terms than any other's."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from clinorm.match.retrieve.embedding import DIMENSIONS, SEARCHED, UNIT, Embedding, project
from clinorm.match.retrieve.index import Sparse
from clinorm.match.tables import Profiles, Terms
from clinorm_trainer.learn.contrast import descend

_BATCH = 256
_MOST_EPOCHS = 16
_STEPS_PER_ROOT = 5  # of the number of terms; many terms repeat their words, so need fewer epochs
_TRAINED = 192  # dimensions, before the main ones are kept
_RELATIVES = 0.2  # the share of partners that come from the concept's family instead


def train_embedding(vectors: Sparse, terms: Terms, profiles: Profiles, width: int, seed: int) -> Embedding:
    """`vectors` has the terms as the index does, in `width` columns."""
    listed, concept_of = np.flatnonzero(terms.records["variants"]), terms.records["concept"]
    family_of, support = (
        profiles.records["family"][concept_of],
        profiles.records["bags"] + 5 * profiles.records["uses"],
    )
    row_of, table = _train_table(vectors.take(listed), concept_of[listed], family_of[listed], width, seed)
    points = project(vectors, row_of, table)
    members = csr_array(
        (np.ones(len(listed), np.float32), (concept_of[listed], listed)), (len(support), len(points))
    )
    sums = members @ points
    lengths = np.linalg.norm(sums, axis=1) + np.float32(1e-9)
    centres = np.rint(sums * (UNIT / lengths[:, None])).clip(-127, 127).astype(np.int8)
    spread = 1 - lengths / (UNIT * np.maximum(members.sum(1), 1))
    most_used = np.argsort(-support, kind="stable")[: min(SEARCHED, np.count_nonzero(support))].astype(
        np.int32
    )
    return Embedding(row_of, table, points, centres, spread.round(2), most_used, centres[most_used].T.copy())


def _train_table(
    vectors: Sparse, concept_of: np.ndarray, family_of: np.ndarray, width: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each index column's row, and the table of rows."""
    random = np.random.default_rng(seed)
    columns = np.flatnonzero(np.bincount(vectors.columns))
    row_of = np.full(width, -1, np.int32)
    row_of[columns] = np.arange(len(columns))
    terms = Sparse(vectors.starts, row_of[vectors.columns], vectors.weights)
    # Random vectors keep TF-IDF's own geometry, so training only has to add to it.
    table = random.standard_normal((len(columns), _TRAINED), np.float32) / np.float32(np.sqrt(_TRAINED))
    synonym_of, relative_of = _partners(concept_of, random), _partners(family_of, random)
    chances = np.cumsum(np.where(np.bincount(concept_of)[concept_of] > 1, 1, 0.3))  # synonyms teach the most
    steps = min(_MOST_EPOCHS * len(concept_of) // _BATCH + 1, int(_STEPS_PER_ROOT * len(concept_of) ** 0.5))
    anchors = np.searchsorted(chances, random.random((steps, min(_BATCH, len(concept_of)))) * chances[-1])
    others = np.where(random.random(anchors.shape) < _RELATIVES, relative_of(anchors), synonym_of(anchors))
    descend(terms, np.hstack([anchors, others]), concept_of[anchors], table, random)
    table = table @ _main_axes(terms, table, random)
    return row_of, np.rint(table * (127 / np.quantile(np.abs(table), 0.9999))).clip(-127, 127).astype(np.int8)


def _partners(group_of: np.ndarray, random: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """A function that draws for each term another of its group, or itself if it is alone."""
    order = np.argsort(group_of, kind="stable")
    first, count, place = (
        np.searchsorted(group_of[order], group_of),
        np.bincount(group_of)[group_of],
        np.argsort(order),
    )

    def draw(terms: np.ndarray) -> np.ndarray:
        step = random.integers(1, np.maximum(count[terms], 2))
        return order[first[terms] + (place[terms] - first[terms] + step) % count[terms]]

    return draw


def _main_axes(terms: Sparse, table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The axes along which terms vary most. The others hold mostly what is left of the random start."""
    sample = terms.take(random.permutation(len(terms.starts) - 1)[:20_000])
    points = (
        csr_array((sample.weights, sample.columns, sample.starts), (len(sample.starts) - 1, len(table)))
        @ table
    )
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    axes = np.linalg.eigh(points.T @ points)[1][:, -DIMENSIONS:]
    # A rotation spreads the variance evenly, so that eight bits serve every axis.
    return axes @ np.linalg.qr(random.standard_normal((DIMENSIONS, DIMENSIONS), np.float32))[0]
