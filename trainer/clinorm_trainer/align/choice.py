"""A conditional logit: each general concept chooses one of its candidates, or none of them."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from clinorm_trainer.align.features import Features

Weights = dict[str, float]

BUNDLED = Path(__file__).with_name("weights.json")
SIZES = {"small": 25, "large": 10_000}  # of the specialised dictionaries that the bundled weights come from
MAX_EXAMPLES = 2000  # thirty weights learn no more from further links


class Examples(NamedTuple):
    """The rows that have a link."""

    names: list[str]
    values: np.ndarray  # by row, candidate and feature
    used: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, features: Features, used: np.ndarray, right: np.ndarray) -> "Examples":
        rows = np.flatnonzero((right & used).any(1))
        rows = rows[:: len(rows) // MAX_EXAMPLES + 1]
        values = np.stack([column[rows] for column in features.values()], axis=2).astype(float)
        return cls(list(features), values, used[rows], (right & used)[rows])


def bundled_weights(stage: str, size: int) -> Weights:
    """Where fitting starts. Choosing among 25 takes other weights than among 10,000, so two sets mix."""
    small, large = (json.loads(BUNDLED.read_text())[stage][name] for name in SIZES)
    share = float(np.interp(np.log(size), np.log(list(SIZES.values())), (0, 1)))
    return {name: (1 - share) * small[name] + share * large[name] for name in small}


def score(features: Features, weights: Weights) -> np.ndarray:
    """The log odds of each candidate against "none of them"."""
    terms = (weights[name] * column.astype(np.float32) for name, column in features.items())
    return np.asarray(sum(terms, weights["bias"]))


def fit(examples: Examples, start: Weights, stiffness: float) -> Weights:
    """The likeliest weights, held near `start` so that a few links move them little.

    Links only show concepts that have a counterpart. So each row counts twice: as it is, and with
    its right candidates taken away, when the right choice is none.
    """
    names, values, used, right = examples
    if not len(values):
        return start
    names = [*names, "bias"]
    origin = np.array([start.get(name, 0.0) for name in names])
    flat = np.column_stack([values.reshape(used.size, -1), np.ones(used.size)])
    centre = np.append(flat[used.ravel(), :-1].mean(0), 0)
    spread = np.append(flat[used.ravel(), :-1].std(0) + 0.05, 0.5)
    base, flat = flat @ origin, (flat - centre) / spread

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (base + flat @ step).reshape(used.shape)
        total, slope = stiffness * step @ step / 2, np.zeros(used.shape)
        for among, none, sign in ((used, 0.0, 1), (used & ~right, 0.0, 1), (right, -np.inf, -1)):
            masked = np.where(among, scores, -np.inf)
            sums = logsumexp(np.column_stack([masked, np.full(len(masked), none)]), axis=1)
            total += sign * sums.sum()
            slope += sign * np.exp(masked - sums[:, None])
        return total, slope.ravel() @ flat + stiffness * step

    change = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spread
    change[-1] -= change @ centre
    return dict(zip(names, (origin + change).tolist(), strict=True))
