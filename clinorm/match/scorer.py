"""Takes folded wordings through retrieval, ranking and the decision, a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinorm.encoder.rescorer import Rescorer, Verdicts
from clinorm.match.decide import REASONS, Case, decide
from clinorm.match.features.words import MOST_WORDS
from clinorm.match.knowledge import Knowledge
from clinorm.match.rank import SHOWN, Ranker
from clinorm.model.concepts import Concepts

_BATCH = 512  # wordings whose features are held at once
_SCALE = 10_000  # scores have four decimals

ANSWER = np.dtype(
    [
        ("terms", np.int32, SHOWN),  # through which each candidate matched, best first; then -1
        ("scores", np.int16, SHOWN),  # the first is the confidence
        ("reason", np.int8),
        ("unexplained", np.bool_),
    ]
)


@dataclass
class Scorer:
    knowledge: Knowledge
    ranker: Ranker
    concepts: Concepts
    threshold: float
    rescorer: Rescorer | None = None

    def answer(self, wordings: Sequence[str]) -> np.ndarray:
        """An ANSWER for each wording."""
        answers = np.zeros(len(wordings), ANSWER)
        answers["terms"], answers["reason"], answers["unexplained"] = -1, REASONS.index("no_match"), True
        for start in range(0, len(wordings), _BATCH):
            self._fill(wordings[start : start + _BATCH], answers[start : start + _BATCH])
        return answers

    def _fill(self, wordings: Sequence[str], answers: np.ndarray) -> None:
        readings = self.knowledge.vocabulary.read(wordings)
        described = self.knowledge.describe(wordings, readings)
        ranking = self.ranker.rank(described.features, described.starts)
        verdicts = Verdicts(described, ranking, self.ranker.confidence(ranking, described.features))
        if self.rescorer:
            verdicts = self.rescorer.rescore(wordings, verdicts, self.threshold)
        (_, concepts, terms, features), (entries, rows, shares, absent), confidence = verdicts
        winners = rows[:, 0]
        case = Case(
            winner=features[winners],
            confidence=confidence,
            shares=shares,
            absent=absent,
            cut_short=np.array([len(reading.words) > MOST_WORDS for reading in readings])[entries],
            proposed=self.knowledge.terms.records["proposed"][terms[winners]],
            selectable=self.concepts.is_selectable[concepts[winners]],
            always_review=self.concepts.is_always_reviewed[concepts[winners]],
        )
        answers["scores"][entries] = verdicts.ranking.scores(confidence) * _SCALE
        answers["terms"][entries] = np.where(rows >= 0, terms[rows], -1)
        answers["reason"][entries] = decide(case, self.threshold)
        answers["unexplained"][entries] = case.winner["covered"] < 0.999


def scores_of(answers: np.ndarray) -> np.ndarray:
    return answers["scores"] / _SCALE
