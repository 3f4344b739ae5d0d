"""A second opinion, from the optional encoder, on the entries that the fast path leaves unsure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinorm.encoder.meanings import Meanings, Nearness
from clinorm.encoder.pretrained import StoredNetwork, open_network
from clinorm.kernels.rows import starts_of
from clinorm.match.features.describe import Described
from clinorm.match.rank import Ranking

NEAREST = 4  # concepts that the encoder proposes
_FLOOR = 0.003  # the least probability that the fast path is taken to give
_USUAL_COSINE = 0.7

# What a candidate's log odds are a weighted sum of, with the weights that repeat the fast path's answer.
FAST_PATH_WEIGHTS = {
    "one": 0.0,
    "fast_score": 1.0,  # the log of its probability on the fast path
    "fast_absent": -1.0,  # and of the probability that the fast path leaves to no candidate
    "term_cosine": 0.0,
    "centre_cosine": 0.0,
    "best_cosine": 0.0,  # of any concept's term
}


class Verdicts(NamedTuple):
    """A batch's candidates, ranked. A place is an index into the ranking and into `confidence`."""

    described: Described
    ranking: Ranking
    confidence: np.ndarray

    def unsure(self, threshold: float) -> np.ndarray:
        return np.flatnonzero(self.confidence < threshold)


class Contest(NamedTuple):
    """The fast path's best candidates and the encoder's, for the entries at `places`."""

    places: np.ndarray
    starts: np.ndarray
    concepts: np.ndarray
    terms: np.ndarray  # the encoder's nearest
    rows: np.ndarray  # in the fast path's features; -1 for a concept that only the encoder found
    columns: np.ndarray  # as in FAST_PATH_WEIGHTS

    @classmethod
    def of(cls, fast: Verdicts, places: np.ndarray, nearness: Iterable[Nearness]) -> "Contest":
        scores = fast.ranking.scores(fast.confidence)
        entries = [_candidates(fast, p, scores[p], near) for p, near in zip(places, nearness, strict=True)]
        concepts, terms, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return cls(places, starts_of(len(entry[0]) for entry in entries), concepts, terms, rows, columns)

    def rank(self, weights: np.ndarray) -> Ranking:
        # Not a matrix product, whose order of sums may depend on the number of rows.
        return Ranking.of(np.sum(self.columns * weights, axis=1), self.starts)


class Blend(NamedTuple):
    """How the two opinions make one."""

    weights: np.ndarray
    calibration: np.ndarray  # slope and intercept on the winner's log odds

    def settle(self, fast: Verdicts, contest: Contest, threshold: float) -> Verdicts:
        """The batch with the contest's entries ranked anew. The encoder's own concepts get new rows."""
        starts, concepts, terms, features = fast.described
        added = contest.rows < 0
        rows = np.where(added, len(concepts) + added.cumsum() - 1, contest.rows)
        described = Described(
            starts,
            np.concatenate([concepts, contest.concepts[added]]),
            np.concatenate([terms, contest.terms[added]]),
            np.concatenate([features, np.zeros(added.sum(), features.dtype)]),
        )
        ours, (slope, intercept) = contest.rank(self.weights), self.calibration
        chances = 1 / (1 + np.exp(-(slope * ours.log_odds() + intercept)))
        # No guard has compared the entry with an added concept, and an encoder makes little of a number or
        # a negation that only one side has. Such a winner stays with a person.
        winner = described.features[rows[ours.rows[:, 0]]]
        held = added[ours.rows[:, 0]] | (winner["number_missing"] != 0) | (winner["negation_differs"] != 0)
        chances = np.where(held, np.minimum(chances, threshold - 0.001), chances)
        ranking, confidence = Ranking(*(column.copy() for column in fast.ranking)), fast.confidence.copy()
        ranking.rows[contest.places] = np.where(ours.rows >= 0, rows[ours.rows], -1)
        ranking.shares[contest.places], ranking.absent[contest.places] = ours.shares, ours.absent
        confidence[contest.places] = chances
        return Verdicts(described, ranking, confidence)


@dataclass
class Rescorer:
    """Raises EncoderUnavailable as it is made, so that a model which cannot run does not load."""

    network: StoredNetwork
    meanings: Meanings
    blend: Blend

    def __post_init__(self) -> None:
        self._encode = open_network(self.network)

    def rescore(self, wordings: Sequence[str], fast: Verdicts, threshold: float) -> Verdicts:
        places = fast.unsure(threshold)
        if not len(places):
            return fast
        vectors = self._encode([wordings[entry] for entry in fast.ranking.entries[places]])
        return self.blend.settle(fast, Contest.of(fast, places, map(self.meanings.near, vectors)), threshold)


def _candidates(fast: Verdicts, place: int, scores: np.ndarray, near: Nearness) -> tuple[np.ndarray, ...]:
    """One entry's part of a Contest: its concepts, terms, rows and columns."""
    starts, described, entry = fast.described.starts, fast.described.concepts, fast.ranking.entries[place]
    row_of = {described[row]: row for row in range(starts[entry], starts[entry + 1])}
    score_of = {
        described[row]: s for row, s in zip(fast.ranking.rows[place], scores, strict=True) if row >= 0
    }
    nearest = np.argpartition(-near.cosines, min(NEAREST, len(near.cosines)) - 1)[:NEAREST]
    concepts = np.array(
        list(dict.fromkeys([*score_of, *np.sort(nearest[near.terms[nearest] >= 0])])), np.int32
    )
    values = {
        "one": 1.0,
        "fast_score": np.log([score_of.get(concept, 0) + _FLOOR for concept in concepts]),
        "fast_absent": np.log(max(1 - scores.sum(), 0) + _FLOOR),
        "term_cosine": _centred(near.cosines[concepts]),
        "centre_cosine": _centred(near.centre_cosines[concepts]),
        "best_cosine": _centred(near.cosines.max()),
    }
    columns = np.stack(np.broadcast_arrays(*(values[name] for name in FAST_PATH_WEIGHTS)), axis=1)
    return concepts, near.terms[concepts], np.array([row_of.get(c, -1) for c in concepts]), columns


def _centred(cosines: np.ndarray) -> np.ndarray:
    """On a scale like that of the logs, so that one prior suits all weights."""
    return 10 * (np.maximum(cosines, 0) - _USUAL_COSINE)
