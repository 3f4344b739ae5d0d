"""Chooses the few specialised concepts that each general one is compared with."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clinorm.match.retrieve.index import nearest
from clinorm_trainer.align.corpus import Corpus
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.vectors import dense_products, products

CANDIDATES = 100
BY_LABEL = 10
_CELLS = 10_000_000  # of one block of the encoder's cosines


class Candidates(NamedTuple):
    """Arrays with a row for each general concept."""

    table: np.ndarray  # places in the specialised dictionary
    used: np.ndarray  # False where a row has fewer candidates than columns
    similarity: np.ndarray  # of the definitions, from 0 to about 1

    def marked(self, pairs: Iterable[Pair]) -> np.ndarray:
        marks = np.zeros(self.table.shape, bool)
        for specialised, general in pairs:
            marks[general] |= self.table[general] == specialised
        return marks & self.used


def find_candidates(corpus: Corpus, kept: Iterable[Pair] = (), limit: int = CANDIDATES) -> Candidates:
    """The most similar definitions, the most similar labels, and the pairs in `kept`."""
    rows = len(corpus.general)
    if corpus.split <= limit:
        table = np.tile(np.arange(corpus.split, dtype=np.int32), (rows, 1))
        return Candidates(table, np.ones(table.shape, bool), _similarity(corpus, table))

    texts = [" ".join(words.spellings) for words in corpus.words]
    found = [nearest(texts[corpus.split :], texts[: corpus.split], 2 * limit).documents]
    if corpus.encoded is not None:
        found.append(_nearest_encoded(*corpus.sides(corpus.encoded), limit))
    wanted = [_as_table(kept, rows)]
    if any(corpus.general.labels) and any(corpus.specialised.labels):
        wanted.append(nearest(corpus.general.labels, corpus.specialised.labels, BY_LABEL).documents)

    table = np.hstack(wanted + found).astype(np.int32)
    used = (table >= 0) & _first_in_row(table)
    table = np.maximum(table, 0)
    similarity = _similarity(corpus, table)
    is_wanted = np.arange(table.shape[1]) < sum(part.shape[1] for part in wanted)
    best = np.argsort(np.where(used, -similarity - 10 * is_wanted, np.inf), axis=1, kind="stable")[:, :limit]
    return Candidates(*(np.take_along_axis(array, best, 1) for array in (table, used, similarity)))


def _similarity(corpus: Corpus, table: np.ndarray) -> np.ndarray:
    lexical = (
        products(*corpus.sides(corpus.grams), table) + products(*corpus.sides(corpus.roots), table)
    ) / 2
    if corpus.encoded is None:
        return lexical
    encoded = corpus.above_chance(dense_products(*corpus.sides(corpus.encoded), table))
    return np.maximum(0.55 * lexical + 0.45 * encoded, 0)


def _nearest_encoded(general: np.ndarray, specialised: np.ndarray, limit: int) -> np.ndarray:
    # One matrix product over all pairs costs far less than encoding the texts did.
    step = max(1, _CELLS // len(specialised))
    blocks = (general[start : start + step] @ specialised.T for start in range(0, len(general), step))
    return np.vstack([np.argpartition(-block, limit, axis=1)[:, :limit].copy() for block in blocks])


def _as_table(pairs: Iterable[Pair], rows: int) -> np.ndarray:
    table, filled = np.full((rows, BY_LABEL), -1), np.zeros(rows, int)
    for specialised, general in pairs:
        if filled[general] < BY_LABEL:
            table[general, filled[general]] = specialised
            filled[general] += 1
    return table


def _first_in_row(table: np.ndarray) -> np.ndarray:
    order = np.argsort(table, axis=1, kind="stable")
    first = np.empty(table.shape, bool)
    np.put_along_axis(first, order, np.diff(np.take_along_axis(table, order, 1), prepend=-2) != 0, 1)
    return first
