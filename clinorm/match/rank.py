"""Ranks each entry's candidates, then estimates how likely the winner is to be right."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinorm.match.calibrate import calibrated
from clinorm.match.features.columns import COLUMNS, as_matrix
from clinorm.match.retrieve.candidates import KEPT
from clinorm.match.trees import Trees

SHOWN = 5  # candidates in a result
_OF_RUNNER_UP = [
    COLUMNS.index(name) for name in ("alignment", "embedding", "covered", "uses", "family_votes")
]


class Ranking(NamedTuple):
    """By entry. An entry without candidates is left out."""

    entries: np.ndarray
    rows: np.ndarray  # its best candidates' rows in the features, then -1
    shares: np.ndarray  # their probabilities according to the ranker alone
    absent: np.ndarray  # the ranker's probability that no candidate is right

    @classmethod
    def of(cls, scores: np.ndarray, starts: np.ndarray) -> "Ranking":
        """A softmax over an entry's candidates and "none of them", whose score is zero."""
        entries = np.flatnonzero(np.diff(starts))
        rows = starts[entries, None] + np.arange(np.diff(starts).max(initial=KEPT))
        rows[rows >= starts[entries + 1, None]] = -1
        odds = np.where(rows >= 0, np.exp(scores[rows].astype(np.float64)), 0)
        total = 1 + odds.sum(1)
        best = np.arange(len(entries))[:, None], np.argsort(-odds, axis=1, kind="stable")[:, :SHOWN]
        return cls(entries, rows[best], odds[best] / total[:, None], 1 / total)

    def log_odds(self) -> np.ndarray:
        return np.log(self.shares[:, 0] / np.maximum(1 - self.shares[:, 0], 1e-9))

    def scores(self, confidence: np.ndarray) -> np.ndarray:
        """The winner's is its confidence. The rivals share what that leaves, in the ranker's proportions."""
        scores = self.shares * ((1 - confidence) / np.maximum(1 - self.shares[:, 0], 1e-9))[:, None]
        scores[:, 0] = confidence
        return np.minimum(scores, confidence[:, None])

    def against_rivals(self, features: np.ndarray) -> np.ndarray:
        """What the correction sees: the winner's features, some of the runner-up's, and the shares."""
        table = as_matrix(features)
        runner_up = table[self.rows[:, 1, None], _OF_RUNNER_UP] * (self.rows[:, 1, None] >= 0)
        columns = [table[self.rows[:, 0]], runner_up, self.shares[:, :3], self.absent[:, None]]
        return np.concatenate(columns, axis=1, dtype=np.float32)


@dataclass
class Ranker:
    trees: Trees
    correction: Trees  # to the winner's log odds, from how its rivals fared
    calibration: np.ndarray
    calibrated_on_history: bool

    def rank(self, features: np.ndarray, starts: np.ndarray) -> Ranking:
        features["typed_by_a_person"] = self.calibrated_on_history
        return Ranking.of(self.trees.score(as_matrix(features)), starts)

    def log_odds(self, ranking: Ranking, features: np.ndarray) -> np.ndarray:
        return ranking.log_odds() + self.correction.score(ranking.against_rivals(features))

    def confidence(self, ranking: Ranking, features: np.ndarray) -> np.ndarray:
        return calibrated(
            self.log_odds(ranking, features), features.take(ranking.rows[:, 0]), self.calibration
        )
