"""A trained model, and a new wording's way through it: retrieve, describe, rank, decide."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from clinorm.match.decide import REASONS, Case, decide
from clinorm.match.features.describe import describe
from clinorm.match.rank import SHOWN, Ranker
from clinorm.match.rescorer import Rescorer, Verdicts
from clinorm.match.retrieve.retriever import Retriever
from clinorm.match.tables import MOST_WORDS
from clinorm.model.concepts import Concepts
from clinorm.model.private import Private
from clinorm.text.vocabulary import Parsed

_BATCH = 1024  # wordings whose features are held at once
SCALE = 10_000  # scores have four decimals
_LIKELY = SCALE // 2

ANSWER = np.dtype(
    [
        ("terms", np.int32, SHOWN),  # through which each candidate matched, best first; then -1
        ("scores", np.int16, SHOWN),  # the first is the confidence
        ("reason", np.int8),
        ("unexplained", np.bool_),
    ]
)


class SynonymClass(TypedDict):
    words: list[str]  # each as it is most often spelled
    # Two places in `words`, and the concepts that their swap kept, and changed.
    edges: list[tuple[int, int, int, int]]
    forced: list[tuple[int, int]]


@dataclass
class Model:
    retriever: Retriever
    ranker: Ranker
    concepts: Concepts
    threshold: float
    texts: Sequence[str]  # by term: as it was written
    wordings: Sequence[str]  # every known wording, folded
    wording_of: np.ndarray  # by term
    answers: np.ndarray  # by wording: worked out in training, so that a known wording costs one look-up
    private: Private
    classes: list[SynonymClass]
    rescorer: Rescorer | None = None

    def answer(self, wordings: Sequence[str]) -> np.ndarray:
        """An ANSWER for each wording."""
        batches = (wordings[start : start + _BATCH] for start in range(0, len(wordings), _BATCH))
        return np.concatenate([np.zeros(0, ANSWER), *map(self._answer_batch, batches)])

    def _answer_batch(self, wordings: Sequence[str]) -> np.ndarray:
        """A typo that can be repaired in two ways is read in both. If both name concepts, a person picks."""
        parsed = self.retriever.vocabulary.read(wordings)
        twice = [place for place, wording in enumerate(parsed) if wording.other_repair]
        others = [parsed[place].other_repair for place in twice]
        rivals = [wording._replace(repairs=1) for wording in self.retriever.vocabulary.read(others)]
        found = self._answer([*wordings, *(wordings[place] for place in twice)], parsed + rivals)
        answers, ours, theirs = found[: len(wordings)], found[twice], found[len(wordings) :]
        concept_of = self.retriever.terms.records["concept"]
        torn = np.minimum(ours["scores"][:, 0], theirs["scores"][:, 0]) >= _LIKELY
        torn &= concept_of[ours["terms"][:, 0]] != concept_of[theirs["terms"][:, 0]]
        better = np.where((theirs["scores"][:, 0] > ours["scores"][:, 0]) & ~torn, theirs, ours)
        better["reason"][torn] = REASONS.index("similar_word")
        answers[twice] = better
        return answers

    def _answer(self, wordings: Sequence[str], parsed: Sequence[Parsed]) -> np.ndarray:
        described = describe(self.retriever, wordings, parsed)
        ranking = self.ranker.rank(described.features, described.starts)
        verdicts = Verdicts(described, ranking, self.ranker.confidence(ranking, described.features))
        if self.rescorer:
            verdicts = self.rescorer.rescore(wordings, verdicts, self.threshold)
        (_, concepts, terms, features), (entries, rows, shares, absent), confidence = verdicts
        winners = rows[:, 0]
        case = Case(
            winner=features.take(winners),
            confidence=confidence,
            shares=shares,
            absent=absent,
            cut_short=np.array([len(wording.words) > MOST_WORDS for wording in parsed])[entries],
            real_word=np.array([wording.real_word for wording in parsed])[entries],
            term=self.retriever.terms.records.take(terms[winners]),
            initial_encounter=self.concepts.is_initial_encounter[concepts[winners]],
            selectable=self.concepts.is_selectable[concepts[winners]],
            always_review=self.concepts.is_always_reviewed[concepts[winners]],
        )
        answers = np.zeros(len(wordings), ANSWER)
        answers["terms"], answers["reason"], answers["unexplained"] = -1, REASONS.index("no_match"), True
        answers["scores"][entries] = verdicts.ranking.scores(confidence) * SCALE
        answers["terms"][entries] = np.where(rows >= 0, terms[rows], -1)
        answers["reason"][entries] = decide(case, self.threshold)
        answers["unexplained"][entries] = case.winner["covered"] < 0.999
        return answers


def scores_of(answers: np.ndarray) -> np.ndarray:
    return answers["scores"] / SCALE
