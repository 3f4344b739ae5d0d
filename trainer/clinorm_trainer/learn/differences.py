"""Counts what happens to a term's concept when a word is dropped or swapped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from random import Random
from typing import TypeVar

Item = TypeVar("Item")

Bag = frozenset[int]  # a term's words
Pair = tuple[int, int]  # two words, the lower number first

_MOST_PAIRS = 3000  # of one concept's terms
_MOST_DIFFERING = 3  # words on each side; more say little about which stands for which
_LARGEST_FRAME = 40  # a frame that takes more words than this ("… syndrome") says little about any two


@dataclass
class Differences:
    """Counts are of concepts, not of pairs of terms, so that one concept with many terms proves little."""

    swapped: Counter[Pair] = field(
        default_factory=Counter
    )  # the only difference between two terms of a concept
    exchanged: dict[Pair, float] = field(default_factory=lambda: defaultdict(float))  # or one of a few
    swap_changed: Counter[Pair] = field(
        default_factory=Counter
    )  # the only difference between two concepts' terms
    drop_kept: Counter[int] = field(default_factory=Counter)
    drop_changed: Counter[int] = field(default_factory=Counter)
    pairs: int = 0  # of terms that were compared

    @classmethod
    def of(cls, concepts: Sequence[Sequence[Bag]], random: Random) -> "Differences":
        found = cls()
        for bags in concepts:
            if len(bags) > 1:
                found._count_within(bags, random)
        found._count_between(concepts)
        return found

    def _count_within(self, bags: Sequence[Bag], random: Random) -> None:
        strongest: dict[Pair, float] = {}
        swaps: set[Pair] = set()
        for first, second in pairs_among(bags, _MOST_PAIRS, random):
            self.pairs += 1
            ours, theirs = first - second, second - first
            if not (0 < len(ours) <= _MOST_DIFFERING >= len(theirs) > 0):
                continue
            # Terms that share a word show which words correspond; others may only name the same thing.
            weight = (1 if len(ours) < len(first) else 0.6) / (len(ours) * len(theirs))
            for word in ours:
                for other in theirs:
                    pair = (word, other) if word < other else (other, word)
                    if weight > strongest.get(pair, 0):
                        strongest[pair] = weight
            if len(ours) == len(theirs) == 1:
                swaps.add(pair)
        self.swapped.update(swaps)
        for pair, weight in strongest.items():
            self.exchanged[pair] += weight

    def _count_between(self, concepts: Sequence[Sequence[Bag]]) -> None:
        # A bag is keyed by the sum of its words' random numbers, so that taking a word out is a subtraction.
        random = Random(0)
        key_of: dict[int, int] = defaultdict(lambda: random.getrandbits(56))
        owners: dict[int, list[int]] = defaultdict(list)
        frames: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for concept, bags in enumerate(concepts):
            for bag in bags:
                key = sum(key_of[word] for word in bag)
                owners[key].append(concept)
                if len(bag) > 1:
                    for word in bag:
                        frames[key - key_of[word]].append((word, concept))
        kept, changed, swaps = set[tuple[int, int]](), set[tuple[int, int]](), set[tuple[int, int, int]]()
        for key, fillers in frames.items():
            if key in owners:
                for word, concept in fillers:
                    (kept if concept in owners[key] else changed).add((word, concept))
            if 1 < len(fillers) <= _LARGEST_FRAME:
                for (word, concept), (other, rival) in combinations(sorted(fillers), 2):
                    if word != other and concept != rival:
                        swaps.add((word, other, concept))
        self.drop_kept.update(word for word, _ in kept)
        self.drop_changed.update(word for word, _ in changed - kept)
        self.swap_changed.update((word, other) for word, other, _ in swaps)


def pairs_among(items: Sequence[Item], most: int, random: Random) -> Iterator[tuple[Item, Item]]:
    """Every pair, or a sample of `most` where there are more."""
    if len(items) * (len(items) - 1) // 2 <= most:
        return combinations(items, 2)
    return ((items[a], items[b]) for a, b in (random.sample(range(len(items)), 2) for _ in range(most)))
