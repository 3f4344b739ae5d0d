"""Fits the ranker, its correction and the calibration, each on scores that the stage before has not seen."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.special import expit

from clinorm.kernels.rows import cells_of
from clinorm.match.calibrate import KNOWN, SAME_WORDS, calibrated, kinds_of
from clinorm.match.features.columns import as_matrix
from clinorm.match.rank import Ranker, Ranking
from clinorm.match.trees import Trees
from clinorm_trainer.corpus.folds import Kind
from clinorm_trainer.learn.boosting import boost
from clinorm_trainer.learn.calibration import Answered, fit_calibration
from clinorm_trainer.learn.examples import Examples
from clinorm_trainer.learn.threads import in_parallel

PARTS = 3
_RANKER = {
    "max_depth": 6,
    "eta": 0.1,
    "min_child_weight": 2,
    "lambda": 10,
    "colsample_bynode": 0.2,
    "max_delta_step": 2,
}
_RANKER_ROUNDS = 140
_CORRECTION = {"max_depth": 3, "eta": 0.05, "min_child_weight": 8, "lambda": 20, "colsample_bynode": 0.3}
_CORRECTION_ROUNDS = 30
_START = -2.0  # every candidate's score before the first tree
_WEIGHT = np.array([1, 0.5, 0.5, 0.4, 0.15])  # by Kind


class HeldOut(NamedTuple):
    """The cross-fitted answer to each example that has candidates."""

    ranking: Ranking
    confidence: np.ndarray


def fit_ranker(
    examples: Examples, on_history: bool, seed: int, done: Callable[[], object]
) -> tuple[Ranker, HeldOut, Answered]:
    """Each part's trees score the entries that they did not see. Averaged, they are the ranker."""
    entries, table = examples.entries, as_matrix(examples.features)
    # The wording decides the part, so that no part learns another's entries by heart.
    part_of = np.array([crc32(query.wording.encode()) % PARTS for query in examples.queries])
    weights = _WEIGHT[entries["kind"]] * np.sqrt(entries["rows"])
    scores = np.empty(len(table), np.float32)

    def fit(part: int) -> Trees:
        return _fit_listwise(examples, np.flatnonzero(part_of != part), weights, seed + part)

    forests = in_parallel(fit, range(PARTS), done)
    for part, trees in enumerate(forests):
        _, rows = cells_of(examples.starts, np.flatnonzero(part_of == part))
        scores[rows] = trees.score(table[rows])

    ranking = Ranking.of(scores, examples.starts)
    kind, part_of = entries["kind"][ranking.entries], part_of[ranking.entries]
    right, seen = examples.right[ranking.rows[:, 0]], ranking.against_rivals(examples.features)
    weights = np.where(kind == Kind.REWORDED, 0, weights[ranking.entries])
    log_odds, corrections = ranking.log_odds(), []
    for part in range(PARTS):
        others = part_of != part
        corrections.append(
            _fit_correction(
                seen[others], right[others], ranking.log_odds()[others], weights[others], seed + part
            )
        )
        log_odds[~others] += corrections[-1].score(seen[~others])

    winners = examples.features[ranking.rows[:, 0]]
    # Only history can tell how far a known wording is to be trusted: an echo is right by construction.
    real = kind == Kind.HISTORY if on_history else (kind != Kind.REWORDED) & (kinds_of(winners) != KNOWN)
    real |= (kind == Kind.GARBLED) & (kinds_of(winners) == SAME_WORDS)  # history has too few typos to tell
    answered = Answered(log_odds, winners, right, entries["rows"][ranking.entries].astype(float)).take(real)
    ranker = Ranker(_average(forests), _average(corrections), fit_calibration(answered), on_history)
    return ranker, HeldOut(ranking, calibrated(log_odds, winners, ranker.calibration)), answered


def _fit_listwise(examples: Examples, chosen: np.ndarray, weights: np.ndarray, seed: int) -> Trees:
    """Maximizes the softmax probability of an entry's right candidates, or of "none" where it has none.

    Where one is right, the softmax without "none" counts too, so that the order of an unsure entry's
    candidates matters as much as that of a sure one's.
    """
    starts, rows = cells_of(examples.starts, chosen)
    entry_of, right = np.repeat(np.arange(len(chosen)), np.diff(starts)), examples.right[rows]
    weight, answerable = weights[chosen][entry_of], (np.bincount(entry_of, right) > 0)[entry_of]

    def objective(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        odds = np.exp(scores + _START)
        total = np.bincount(entry_of, odds)[entry_of]
        shares, among_rivals = odds / (1 + total), answerable * odds / total
        wanted = odds * right / (1e-30 + np.bincount(entry_of, odds * right))[entry_of]
        curvature = shares * (1 - shares) + among_rivals * (1 - among_rivals)
        return weight * (shares + among_rivals - 2 * wanted), weight * np.maximum(curvature, 1e-6)

    return _shifted(
        boost(as_matrix(examples.features)[rows], objective, _RANKER_ROUNDS, {**_RANKER, "seed": seed}),
        _START,
    )


def _fit_correction(
    table: np.ndarray, right: np.ndarray, log_odds: np.ndarray, weights: np.ndarray, seed: int
) -> Trees:
    def objective(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(scores + log_odds)
        return weights * (chance - right), weights * chance * (1 - chance)

    return boost(table, objective, _CORRECTION_ROUNDS, {**_CORRECTION, "seed": seed})


def _shifted(trees: Trees, shift: float) -> Trees:
    leaves = trees.leaves.copy()
    leaves[: trees.ends[0]] += shift
    return replace(trees, leaves=leaves)


def _average(forests: list[Trees]) -> Trees:
    offsets = np.cumsum([0, *(len(trees.columns) for trees in forests[:-1])], dtype=np.int32)
    return Trees(
        np.concatenate([trees.columns for trees in forests]),
        np.concatenate([trees.thresholds for trees in forests]),
        np.concatenate([trees.leaves for trees in forests]) / np.float32(len(forests)),
        np.concatenate([trees.ends + offset for trees, offset in zip(forests, offsets, strict=True)]),
    )
