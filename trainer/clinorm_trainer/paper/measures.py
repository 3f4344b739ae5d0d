"""Precision, recall and F1, of pairs and of ranked answers. Every model gets its own best threshold."""

from typing import NamedTuple

import numpy as np

from clinorm.match.rank import SHOWN
from clinorm_trainer.evaluate.quality import Outcomes
from clinorm_trainer.paper.pairs import Retrieved


class Curve(NamedTuple):
    """By threshold, falling."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, right: np.ndarray, relevant: np.ndarray) -> "Curve":
        """Recall is the share of the `relevant` items that are accepted and right."""
        reaching, right_among = Outcomes(right, relevant, scores, right, right).curve()
        return cls(
            np.sort(scores)[-reaching],
            right_among / reaching,
            right_among / relevant.sum(),
            2 * right_among / (reaching + relevant.sum()),
        )

    def best(self) -> tuple[float, float, float]:
        """Precision, recall and F1 where F1 is highest."""
        place = self.f1.argmax()
        return self.precision[place], self.recall[place], self.f1[place]


class Answers(NamedTuple):
    """By test row."""

    ranks: np.ndarray  # of the right concept, from 1; infinite if it is not among the first five
    confidence: np.ndarray  # in the first concept

    @classmethod
    def of(cls, retrieved: Retrieved, scores: np.ndarray, size: int) -> "Answers":
        """A concept ranks by its best description. A known wording wins: no training pair is identical."""
        scores = np.where(retrieved.identical, 1 + 1e-6, np.minimum(scores, 1).astype(float))
        ranks, confidence = np.full(size, np.inf), np.zeros(size)
        np.maximum.at(confidence, retrieved.rows, scores)
        ranked: list[set[str]] = [set() for _ in range(size)]
        for pair in np.argsort(-scores, kind="stable").tolist():
            row = retrieved.rows[pair]
            ranked[row].add(retrieved.codes[pair])
            if retrieved.pairs.same[pair] and len(ranked[row]) <= SHOWN:
                ranks[row] = min(ranks[row], len(ranked[row]))
        return cls(ranks, confidence)

    def curve(self, has_concept: np.ndarray) -> Curve:
        return Curve.of(self.confidence, self.ranks == 1, has_concept)

    def reciprocal_rank(self, has_concept: np.ndarray) -> float:
        return float(np.mean(1 / self.ranks[has_concept]))
