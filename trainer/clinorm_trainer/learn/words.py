"""Works out how words behave: which stand for which, which tell concepts apart, which can be left out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from clinorm.kernels.rows import symbol_rows
from clinorm.match.features.opposites import poles_of
from clinorm.match.features.words import STRING_METRICS, shapes_of
from clinorm.match.retrieve.index import TRIGRAMS, Index, Sparse
from clinorm.match.tables import USAGE, Profiles, Words
from clinorm.text.fold import fold
from clinorm.text.vocabulary import Vocabulary
from clinorm_trainer.learn.differences import Differences, Pair
from clinorm_trainer.learn.synonyms import find_classes, learned_edges
from clinorm_trainer.options import TrainingOptions

_MOST_RELATED = 10
_MOST_DISTINCT = 24
_LEAST_LINK = 0.12
_CLASS_LINK, _LEXICON_LINK, _MEANING_LINK, _FORCED_LINK = 0.6, 0.75, 0.6, 0.99


@dataclass
class Links:
    """What is known of pairs of words, from the terms, the lexicon and the site."""

    vocabulary: Vocabulary
    differences: Differences
    options: TrainingOptions

    def __post_init__(self) -> None:
        self.forced = self._pairs(self.options.forced)
        self.vetoed = set(self._pairs(self.options.vetoed))
        self.edges = learned_edges(self.differences)
        self.classes = find_classes(self.edges, self.forced, self.apart, self.options.seed)

    def apart(self, first: int, second: int) -> bool:
        words = self.vocabulary.words
        pair = (min(first, second), max(first, second))
        return pair in self.vetoed or self.vocabulary.lexicon.opposed(words[first], words[second])

    def related(self, concepts_with: list[float]) -> dict[Pair, float]:
        links, changed = {}, self.differences.swap_changed
        for pair, weight in self.differences.exchanged.items():
            # Common words meet by chance, so they need more evidence.
            chance = 0.08 * (concepts_with[pair[0]] * concepts_with[pair[1]]) ** 0.5
            if (link := weight / (weight + 1 + chance + 0.5 * changed.get(pair, 0))) >= _LEAST_LINK:
                links[pair] = link
        for pairs, strength in self._given():
            for pair in pairs:
                links[pair] = 1 - (1 - links.get(pair, 0)) * (1 - strength)
        return {pair: link for pair, link in links.items() if not self.apart(*pair)}

    def distinct(self) -> dict[Pair, float]:
        kept = self.differences.exchanged
        found = {
            pair: n / (n + 1 + 2 * kept.get(pair, 0)) for pair, n in self.differences.swap_changed.items()
        }
        return found | dict.fromkeys(self.vetoed, 1.0)

    def _given(self) -> Iterator[tuple[Iterable[Pair], float]]:
        lexicon = self.vocabulary.lexicon
        yield (pair for words in self.classes for pair in combinations(words, 2)), _CLASS_LINK
        yield (
            self._pairs(pair for words in lexicon.synonyms for pair in combinations(words.split(), 2)),
            _LEXICON_LINK,
        )
        ambiguous = (
            (token, m)
            for token, meanings in lexicon.short_forms.items()
            for m in meanings
            if len(meanings) > 1
        )
        yield self._pairs(ambiguous), _MEANING_LINK
        yield self.forced, _FORCED_LINK

    def _pairs(self, phrases: Iterable[tuple[str, str]]) -> list[Pair]:
        """Each word that only the first phrase has, with each that only the second has."""
        lexicon, numbers = self.vocabulary.lexicon, self.vocabulary.numbers
        pairs = set()
        for both in phrases:
            ours, theirs = (
                {
                    numbers[word]
                    for token in fold(phrase).split()
                    for word in lexicon.words(token)
                    if word in numbers
                }
                for phrase in both
            )
            pairs |= {(min(pair), max(pair)) for pair in product(ours - theirs, theirs - ours)}
        return sorted(pairs)


def word_table(links: Links, profiles: Profiles, index: Index) -> Words:
    """The MaxEnt weights are left at zero: fitting them needs retrieval, which needs this table."""
    vocabulary = links.vocabulary
    size = len(vocabulary.words) + 1
    held, shares = profiles.words.columns, profiles.words.weights
    bags = profiles.records["bags"][profiles.words.rows()]
    usage = np.zeros(size, USAGE)
    usage["idf"] = index.idf[TRIGRAMS:]
    usage["concepts"] = np.bincount(held, minlength=size)
    usage["terms"] = np.bincount(held, shares * bags, size).round()
    kept, changed = (
        _dense(counts, size) for counts in (links.differences.drop_kept, links.differences.drop_changed)
    )
    usage["droppable"] = _smoothed(kept, kept + changed)
    # Seen from one term that has the word: the share of the concept's other terms that lack it.
    lacking = (1 - shares) * bags / np.maximum(bags - 1, 1)
    usage["optional"] = _smoothed(np.bincount(held, lacking, size), np.bincount(held, bags > 1, size))
    marks = np.array([vocabulary.lexicon.marks(word) for word in vocabulary.words], np.int64)
    return Words(
        shapes_of(symbol_rows(vocabulary.words), marks),
        usage,
        _strongest(links.related(usage["concepts"].tolist()), _MOST_RELATED, size),
        _strongest(links.distinct(), _MOST_DISTINCT, size),
        poles_of(vocabulary.words, marks, vocabulary.lexicon.poles),
        np.zeros(STRING_METRICS + 1, np.float32),
    )


def _dense(counts: Mapping[int, int], size: int) -> np.ndarray:
    return np.bincount(np.array(list(counts), int), list(counts.values()), size)


def _smoothed(successes: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Shares drawn towards that of all words, as if each had one more trial."""
    return (successes + (successes.sum() + 1) / (trials.sum() + 2)) / (trials + 1)


def _strongest(links: Mapping[Pair, float], most: int, size: int) -> Sparse:
    pairs = np.array(list(links), np.int32).reshape(-1, 2)
    rows, columns = np.concatenate([pairs, pairs[:, ::-1]]).T
    order = np.lexsort((columns, rows))
    full = Sparse.of(rows[order], columns[order], np.tile(list(links.values()), 2)[order], size)
    rows = full.rows()
    kept = np.arange(len(rows)) - full.starts[rows] < most
    return Sparse.of(rows[kept], full.columns[kept], full.weights[kept], size)
