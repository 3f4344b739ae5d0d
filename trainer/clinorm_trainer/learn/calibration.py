"""Fits the curves that give confidence: on held-out entries, and then on checked ones if there are any."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from clinorm.match.calibrate import INPUTS, KINDS, KNOWN, calibrated, inputs_of, kinds_of

# With nothing to learn from: a listed term is nearly sure, one past row is no proof, and two are.
_OF_KNOWN = {"one": -0.6, "wording_counts": 0.5, "word_counts": 0.5, "listed": 1.8}
_OF_OTHERS = {"trees": 1.0}
_STIFFNESS = np.array(
    [{"one": 1, "trees": 10, "wording_counts": 8, "word_counts": 8}.get(n, 1) for n in INPUTS]
)


class Answered(NamedTuple):
    """By entry: its best candidate, and whether that was right."""

    log_odds: np.ndarray
    winners: np.ndarray
    right: np.ndarray
    weights: np.ndarray  # the rows that it stands for

    def take(self, rows: np.ndarray) -> "Answered":
        return Answered(*(column[rows] for column in self))


def fit_calibration(answered: Answered, start: np.ndarray | None = None) -> np.ndarray:
    """With few entries of a kind, its curve stays near `start`."""
    if start is None:
        given = (_OF_KNOWN if kind == KNOWN else _OF_OTHERS for kind in KINDS)
        start = np.array([[weights.get(name, 0) for name in INPUTS] for weights in given])
    inputs, kinds = inputs_of(answered.log_odds, answered.winners), kinds_of(answered.winners)
    return np.array(
        [
            logistic(inputs[rows], answered.right[rows], answered.weights[rows], start[kind], _STIFFNESS)
            for kind in KINDS
            for rows in [kinds == kind]
        ]
    )


def fit_on_checked(
    checked: Answered, audited: np.ndarray, held_out: Answered, start: np.ndarray, threshold: float
) -> np.ndarray:
    """Audits are drawn from coded entries, and say nothing of the others.

    So held-out entries that fall short of the threshold stand in for those, in their real proportion.
    """
    if audited.any():
        unsure = calibrated(held_out.log_odds, held_out.winners, start) < threshold
        rest = held_out.take(unsure)
        rest = rest._replace(weights=rest.weights * audited.sum() / max(held_out.weights[~unsure].sum(), 1))
        checked = Answered(*map(np.concatenate, zip(checked, rest, strict=True)))
    return fit_calibration(checked, start)


def logistic(
    inputs: np.ndarray, right: np.ndarray, weights: np.ndarray, start: np.ndarray, stiffness: np.ndarray
) -> np.ndarray:
    """Weighted logistic regression, in which each coefficient is drawn towards its `start`."""

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        margins = inputs @ line
        value = (
            weights @ np.logaddexp(0, np.where(right, -margins, margins)) + stiffness @ (line - start) ** 2
        )
        return value, (weights * (expit(margins) - right)) @ inputs + 2 * stiffness * (line - start)

    return minimize(loss, start, jac=True).x.round(3)
