"""Keeps the best few of a stream of items."""

import numpy as np

from clinorm.kernels.compile import shared_kernel


@shared_kernel
def higher(first: np.float32, second: np.float32) -> np.float32:
    """One instruction, where `max` spends several on NaN."""
    return first if first > second else second


@shared_kernel
def rank_of(place: int, values: np.ndarray) -> int:
    """How many values are higher than this one. Among a few dozen, counting beats a sort's branches."""
    rank = 0
    for other in range(len(values)):
        rank += values[other] > values[place]
    return rank


@shared_kernel
def keep_in_order(
    item: int, value: float | np.floating, held: int, items: np.ndarray, values: np.ndarray
) -> None:
    """Puts an item among the `held` ones, highest value first. If `items` is full, the lowest drops out."""
    place = held
    while place > 0 and values[place - 1] < value:
        if place < len(items):
            items[place], values[place] = items[place - 1], values[place - 1]
        place -= 1
    if place < len(items):
        items[place], values[place] = item, value
