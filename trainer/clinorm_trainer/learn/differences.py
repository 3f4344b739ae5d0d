"""Counts what happens to a term's concept when a word is dropped or swapped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from random import Random
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from clinorm.kernels.rows import starts_of

Bag = frozenset[int]  # a term's words
Pair = tuple[int, int]  # two words, the lower number first

_MOST_PAIRS = 3000  # of one concept's terms
_MOST_DIFFERING = 3  # words on each side; more say little about which stands for which
_NOTHING_SHARED = 0.6  # terms that share a word show which words correspond; others may only name one thing
_LARGEST_FRAME = 40  # a frame that takes more words than this ("… syndrome") says little about any two


@dataclass
class Differences:
    """Counts are of concepts, not of pairs of terms, so that one concept with many terms proves little."""

    # The only difference between two terms of a concept; one of a few; the only one between two concepts.
    swapped: Counter[Pair] = field(default_factory=Counter)
    exchanged: dict[Pair, float] = field(default_factory=dict)
    swap_changed: Counter[Pair] = field(default_factory=Counter)
    drop_kept: Counter[int] = field(default_factory=Counter)
    drop_changed: Counter[int] = field(default_factory=Counter)
    pairs: int = 0  # of terms that were compared

    @classmethod
    def of(cls, concepts: Sequence[Sequence[Bag]], random: Random) -> "Differences":
        found, bags = cls(), list(chain.from_iterable(concepts))
        if bags:
            words = np.fromiter(chain.from_iterable(bags), np.int64)
            held = csr_array((np.ones(len(words), bool), words, starts_of(map(len, bags))))
            held.sort_indices()
            sizes, numbers = (
                np.array([len(own) for own in concepts]),
                np.random.default_rng(random.getrandbits(64)),
            )
            found._count_within(held, sizes, numbers)
            found._count_between(held, sizes, numbers)
        return found

    def _count_within(self, held: csr_array, sizes: np.ndarray, random: np.random.Generator) -> None:
        """`held` has a row for each bag, concept by concept, and `sizes` says how many each concept has."""
        few = sizes * (sizes - 1) // 2 <= _MOST_PAIRS
        many = np.repeat(np.flatnonzero(~few), _MOST_PAIRS)
        drawn = random.integers(sizes[many])
        drawn = np.stack([drawn, (drawn + random.integers(1, sizes[many])) % sizes[many]])
        first, second = np.hstack([_pairs_within(sizes, few), drawn + (sizes.cumsum() - sizes)[many]])
        self.pairs = len(first)

        left, right = held[first], held[second]
        ours, theirs = left > right, right > left
        our_count, their_count = np.diff(ours.indptr), np.diff(theirs.indptr)
        near, cells = np.maximum(our_count, their_count) <= _MOST_DIFFERING, []
        for one, other in product(range(_MOST_DIFFERING), repeat=2):
            rows = np.flatnonzero(near & (our_count > one) & (their_count > other))
            both = ours.indices[ours.indptr[rows] + one], theirs.indices[theirs.indptr[rows] + other]
            cells.append([rows, np.minimum(*both), np.maximum(*both)])
        rows, lower, higher = np.hstack(cells)
        ways = our_count[rows] * their_count[rows]
        weights = np.where(our_count[rows] < np.diff(left.indptr)[rows], 1, _NOTHING_SHARED) / ways
        concepts = np.repeat(np.arange(len(sizes)), sizes)[first[rows]]
        self.swapped = Counter(_by_pair(*(column[ways == 1] for column in (lower, higher, concepts, ways))))
        self.exchanged = _by_pair(lower, higher, concepts, weights)

    def _count_between(self, held: csr_array, sizes: np.ndarray, random: np.random.Generator) -> None:
        """A frame is a bag less one word. Its key is the sum of its words' random numbers."""
        word_keys, concept_keys = (
            random.integers(1 << 56, size=size) for size in (held.shape[1], len(sizes))
        )
        lengths, owners = np.diff(held.indptr), np.repeat(np.arange(len(sizes)), sizes)
        keys, bags = held @ word_keys, np.repeat(np.arange(len(lengths)), lengths)
        words, bags = held.indices[lengths[bags] > 1].astype(np.int64), bags[lengths[bags] > 1]
        frames, concepts = keys[bags] - word_keys[words], owners[bags]

        uses = words * len(sizes) + concepts
        kept = set(uses[np.isin(frames + concept_keys[concepts], keys + concept_keys[owners])].tolist())
        changed = set(uses[np.isin(frames, keys)].tolist()) - kept
        self.drop_kept, self.drop_changed = (
            Counter(u // len(sizes) for u in found) for found in (kept, changed)
        )

        order, fillers = np.lexsort((words, frames)), np.unique(frames, return_counts=True)[1]
        first, second = order[_pairs_within(fillers, fillers <= _LARGEST_FRAME)]
        swaps = (words[first] != words[second]) & (concepts[first] != concepts[second])
        first, second = first[swaps], second[swaps]
        self.swap_changed = Counter(
            _by_pair(words[first], words[second], concepts[first], np.ones_like(first))
        )


def _pairs_within(sizes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Items lie in consecutive groups of these sizes. Two rows give each pair inside each chosen group."""
    items = np.arange(sizes.sum())
    later = (np.repeat(sizes.cumsum(), sizes) - items - 1) * np.repeat(chosen, sizes)
    first = np.repeat(items, later)
    return np.stack([first, first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)])


def _by_pair(
    lower: np.ndarray, higher: np.ndarray, concepts: np.ndarray, weights: np.ndarray
) -> dict[Pair, Any]:
    """For each pair of words, the sum over concepts of the greatest weight that the concept gave it."""
    if not len(weights):
        return {}
    shape = [column.max() + 1 for column in (lower, higher, concepts)]
    keys = np.ravel_multi_index((lower, higher, concepts), shape)
    order = np.argsort(keys)
    keys, starts = np.unique(keys[order], return_index=True)
    greatest = np.maximum.reduceat(weights[order], starts)
    pairs, starts = np.unique(keys // shape[2], return_index=True)
    words = (column.tolist() for column in np.divmod(pairs, shape[1]))
    return dict(zip(zip(*words, strict=True), np.add.reduceat(greatest, starts).tolist(), strict=True))
