"""The MaxEnt pair score of Castaño et al. 2016, on their feature sets S1, S8 and S10."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from clinorm.kernels.rows import Rows
from clinorm.match.features.letters import string_metrics
from clinorm.match.features.words import STRING_METRICS
from clinorm.match.retrieve.index import Index, Sparse
from clinorm.match.tables import Terms, Words

_MOST_QUERIES = 12_000
_RETRIEVED = 6  # pairs for each query


class WordDifferences(NamedTuple):
    """For pairs of texts, by word: d12, d21 and c in the paper."""

    only_first: csr_array
    only_second: csr_array
    shared: csr_array

    @classmethod
    def of(cls, first: csr_array, second: csr_array) -> "WordDifferences":
        shared = first * second
        return cls(first - shared, second - shared, shared)

    def jaccard(self) -> np.ndarray:
        return self.shared.sum(1) / sum(part.sum(1) for part in self)


def occurrence(rows: Rows, width: int) -> csr_array:
    """Rows of distinct numbers as a matrix of ones."""
    return csr_array(
        (np.ones(len(rows.values)), rows.values, rows.starts.astype(np.int32)), (len(rows.starts) - 1, width)
    )


def class_matrix(classes: Sequence[Sequence[int]], width: int) -> csr_array:
    """Maps words to their synonym classes."""
    words = [word for members in classes for word in members]
    numbers = [number for number, members in enumerate(classes) for _ in members]
    return csr_array(
        (np.ones(len(words)), (np.array(words, np.int32), np.array(numbers, np.int32))),
        (width, max(len(classes), 1)),
    )


def pair_features(terms: Terms, first: np.ndarray, second: np.ndarray, in_class: csr_array) -> csr_array:
    """S1, S8 and S10 for pairs of terms."""
    words = occurrence(terms.words, in_class.shape[0])
    differences = WordDifferences.of(words[first], words[second])
    metrics = string_metrics(terms.letters.take(first), terms.letters.take(second), differences.jaccard())
    return hstack([csr_array(metrics), *differences, *(part @ in_class for part in differences)], "csr")


def fit_maxent(
    words: Words, terms: Terms, index: Index, vectors: Sparse, classes: Sequence[Sequence[int]], seed: int
) -> None:
    """Fits the score on terms and what they retrieve, and writes its weights into `words`."""
    listed = np.flatnonzero(terms.records["variants"])
    queries = np.array(sorted(Random(seed).sample(listed.tolist(), min(len(listed), _MOST_QUERIES))))
    found = index.search(vectors.take(queries), words.related).documents[:, : _RETRIEVED + 1]
    first, second = np.repeat(queries, found.shape[1]), found.ravel()
    kept = (second >= 0) & (second != first)
    first, second = first[kept], second[kept]
    same = terms.records["concept"][first] == terms.records["concept"][second]
    if same.all() or not same.any():
        return
    in_class = class_matrix(classes, len(words.usage))
    model = LogisticRegression(C=0.5, solver="liblinear", tol=1e-2, random_state=seed)
    model.fit(pair_features(terms, first, second, in_class), same)
    metrics, by_word, by_class = np.split(
        model.coef_[0], [STRING_METRICS, STRING_METRICS + 3 * len(words.usage)]
    )
    words.string_weights[:] = [*metrics, model.intercept_[0]]
    # A class's weight is added to each of its words', so that serving looks up one number a word.
    parts = zip(np.split(by_word, 3), np.split(by_class, 3), strict=True)
    for name, (of_word, of_class) in zip(("only_in_entry", "only_in_term", "in_both"), parts, strict=True):
        words.usage[name] = of_word + in_class @ of_class
