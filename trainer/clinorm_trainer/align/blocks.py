"""Block F: the F-measure over all pairs within consecutive blocks of links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clinorm_trainer.align.known import Pair

BLOCK = 25  # 625 pairs, about as many as the paper's intervals imply for its test
_RESAMPLES = 2000


class Block(NamedTuple):
    specialised: list[int]
    general: list[int]
    right: np.ndarray  # by general, then specialised concept


class Measure(NamedTuple):
    value: float
    low: float  # its 95% confidence interval
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f} to {self.high:.2f})"


def blocks_of(links: Sequence[Pair]) -> list[Block]:
    linked, blocks = set(links), []
    for start in range(0, len(links), BLOCK):
        # In dictionary order, so that a concept's place in its block does not give its link away.
        specialised, general = (sorted(set(side)) for side in zip(*links[start : start + BLOCK], strict=True))
        right = np.array([[(s, g) in linked for s in specialised] for g in general])
        blocks.append(Block(specialised, general, right))
    return blocks


def flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])


def best_threshold(
    scores: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The highest F-measure of `scores >= threshold`, and that threshold."""
    order = np.argsort(-scores, kind="stable")
    scores, right = scores[order], right[order]
    counted = np.ones(len(order)) if weights is None else weights[order]
    measures = 2 * np.cumsum(counted * right) / (np.cumsum(counted) + counted @ right)
    below = np.append(scores[1:], scores[-1])
    measures[:-1][below[:-1] == scores[:-1]] = -1  # no threshold parts equal scores
    cut = measures.argmax()
    return float(measures[cut]), float(scores[cut] + below[cut]) / 2


def block_f(blocks: Sequence[Block], chosen: Sequence[np.ndarray]) -> Measure:
    """The interval comes from resampling general concepts: one concept's pairs are not independent."""
    pairs = list(zip(blocks, chosen, strict=True))
    hits = flat([2 * (block.right & own).sum(1) for block, own in pairs])
    sizes = flat([block.right.sum(1) + own.sum(1) for block, own in pairs])
    draws = np.random.default_rng(0).integers(len(hits), size=(_RESAMPLES, len(hits)))
    low, high = np.quantile(hits[draws].sum(1) / sizes[draws].sum(1), (0.025, 0.975))
    return Measure(float(hits.sum() / sizes.sum()), float(low), float(high))
