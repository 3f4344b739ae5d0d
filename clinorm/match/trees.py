"""Scores rows with boosted trees. XGBoost fits them; serving needs only these arrays."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel

_BLOCK = 128  # rows scored together; their values for one tree stay in the first-level cache
_DEEPEST = 16


class Trees(NamedTuple):
    """Each tree is a program for a stack: a leaf pushes its value, a split picks one of the top two.

    Every node is computed for a whole block of rows, without a branch, which the processor does sixteen
    rows at a time. That is several times faster than walking each row down each tree.
    """

    columns: np.ndarray  # by split, in post-order
    thresholds: np.ndarray
    leaves: np.ndarray  # by split: its left and right value, or NaN where that child is on the stack
    ends: np.ndarray  # by tree: the number of splits up to its root

    def score(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees for each row."""
        scores, block = np.zeros(len(features), np.float32), np.zeros((features.shape[1], _BLOCK), np.float32)
        _score(
            self,
            features,
            block,
            np.zeros((_DEEPEST, _BLOCK), np.float32),
            np.empty(_BLOCK, np.float32),
            scores,
        )
        return scores


@inner_kernel
def _score(
    trees: Trees,
    features: np.ndarray,
    block: np.ndarray,
    stack: np.ndarray,
    sums: np.ndarray,
    scores: np.ndarray,
) -> None:
    columns, thresholds, leaves, ends = trees
    for first in range(0, len(scores), _BLOCK):
        size = min(_BLOCK, len(scores) - first)
        for column in range(len(block)):
            for row in range(size):
                block[column, row] = features[np.uint64(first + row), column]
        for row in range(_BLOCK):
            sums[row] = 0
        start = 0
        for end in ends:
            top = -1
            for split in range(start, end):
                column, threshold, left, right = (
                    columns[split],
                    thresholds[split],
                    leaves[split, 0],
                    leaves[split, 1],
                )
                if np.isnan(left) and np.isnan(right):
                    top -= 1
                    for row in range(_BLOCK):
                        lower, upper = stack[top, row], stack[top + 1, row]
                        stack[top, row] = lower if block[column, row] < threshold else upper
                elif np.isnan(left):
                    for row in range(_BLOCK):
                        held = stack[top, row]
                        stack[top, row] = held if block[column, row] < threshold else right
                elif np.isnan(right):
                    for row in range(_BLOCK):
                        held = stack[top, row]
                        stack[top, row] = left if block[column, row] < threshold else held
                else:
                    top += 1
                    for row in range(_BLOCK):
                        stack[top, row] = left if block[column, row] < threshold else right
            for row in range(_BLOCK):
                sums[row] += stack[0, row]
            start = end
        for row in range(size):
            scores[first + row] = sums[row]
