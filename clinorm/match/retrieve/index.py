"""Retrieval: TF-IDF over character trigrams and whole words, reading only the postings that pay."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel
from clinorm.kernels.rows import SYMBOLS, Rows, Sparse, starts_of, symbol_rows
from clinorm.match.retrieve.postings import STEPS, TRIGRAMS, WEIGHT_BITS, Hits, search
from clinorm.text.fold import fold

_TRIGRAM_SHARE = 0.6  # of a vector's squared length; words have the rest
POSTINGS = 3200  # read for one query, out of some 160,000 that it touches in a large thesaurus
SHORTLIST = 56  # documents that are then scored exactly


class Texts(NamedTuple):
    """Texts as words. Text i has the words from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    numbers: np.ndarray  # each word's place in the vocabulary, or -1
    spellings: Rows

    @classmethod
    def of(cls, texts: Sequence[Sequence[str]], numbers: dict[str, int]) -> "Texts":
        words = list(chain.from_iterable(texts))
        known = np.fromiter(map(numbers.get, words, repeat(-1)), np.int32, len(words))
        return cls(starts_of(map(len, texts)), known, symbol_rows(words))


@dataclass
class Index:
    idf: np.ndarray  # by column; the last is for a word that the vocabulary lacks
    vectors: Rows  # by document
    postings: Rows  # by column, heaviest first

    @classmethod
    def build(cls, documents: Texts, words: int, groups: np.ndarray, listed: np.ndarray) -> "Index":
        """Indexes documents that are sorted by group. Only the `listed` ones can be found.

        A group counts once towards a column's frequency, so that a concept with many terms does not
        make its own words look common.
        """
        width = TRIGRAMS + words + 1
        frequency = np.zeros(width, np.int32)
        _count_groups(_vectors(documents, np.ones(width, np.float32)), groups, np.full(width, -1), frequency)
        idf = np.log((len(np.unique(groups)) + 2) / (frequency + 0.5)).astype(np.float32)
        vectors = _vectors(documents, idf)
        rows = vectors.rows()
        rows, columns, weights = (cells[listed[rows]] for cells in (rows, vectors.columns, vectors.weights))
        steps = np.maximum(np.rint(weights * STEPS), 1).astype(np.uint32)
        order = np.argsort(columns.astype(np.uint32) << WEIGHT_BITS | STEPS - steps, kind="stable")
        return cls(
            idf,
            Rows(
                starts_of(np.bincount(rows, minlength=len(groups)).tolist()),
                columns.astype(np.uint32) << WEIGHT_BITS | steps,
            ),
            Rows(
                starts_of(np.bincount(columns, minlength=width).tolist()),
                (rows.astype(np.uint32) << WEIGHT_BITS | steps)[order],
            ),
        )

    def vectorize(self, texts: Texts) -> Sparse:
        return _vectors(texts, self.idf)

    def search(
        self, queries: Sparse, related: Sparse | None, limit: int = SHORTLIST, postings: int = POSTINGS
    ) -> Hits:
        """`related` gives, by word, the words that count as it, and how much."""
        if related is None:
            related = Sparse(
                np.zeros(len(self.idf) - TRIGRAMS, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)
            )
        return search(queries, related, self.postings, self.vectors, limit, postings)


def nearest(queries: list[str], documents: list[str], limit: int, postings: int = 40_000) -> Hits:
    """Each query's nearest documents, for texts that are no thesaurus."""
    held = [list(dict.fromkeys(fold(document).split())) for document in documents]
    numbers = {word: number for number, word in enumerate(sorted(set(chain.from_iterable(held))))}
    index = Index.build(Texts.of(held, numbers), len(numbers), np.arange(len(held)), np.ones(len(held), bool))
    asked = index.vectorize(
        Texts.of([list(dict.fromkeys(fold(query).split())) for query in queries], numbers)
    )
    hits = index.search(asked, None, 3 * limit, postings)
    return Hits(hits.documents[:, :limit], hits.cosines[:, :limit])


def _vectors(texts: Texts, idf: np.ndarray) -> Sparse:
    """Each text's words, then their distinct trigrams. None spans two words, so order does not matter."""
    most = len(texts.spellings.values) + len(texts.numbers)
    found = Sparse(
        np.zeros(len(texts.starts), np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    )
    _fill_vectors(texts, idf, np.zeros(TRIGRAMS, np.bool_), found)
    return Sparse(found.starts, found.columns[: found.starts[-1]], found.weights[: found.starts[-1]])


@inner_kernel
def _fill_vectors(texts: Texts, idf: np.ndarray, seen: np.ndarray, found: Sparse) -> None:
    (letter_starts, letters), (starts, columns, weights), end = texts.spellings, found, 0
    for text in range(len(starts) - 1):
        for word in range(texts.starts[text], texts.starts[text + 1]):
            columns[end] = TRIGRAMS + texts.numbers[word] if texts.numbers[word] >= 0 else len(idf) - 1
            end += 1
        middle = end
        for word in range(texts.starts[text], texts.starts[text + 1]):
            trigram, last = np.int64(letters[letter_starts[word]]), letter_starts[word + 1]
            for place in range(letter_starts[word] + 1, last + 1):
                trigram = trigram % (SYMBOLS * SYMBOLS) * SYMBOLS + (letters[place] if place < last else 0)
                if not seen[trigram]:
                    seen[trigram], columns[end] = True, trigram
                    end += 1
        for first, last, share in ((starts[text], middle, 1 - _TRIGRAM_SHARE), (middle, end, _TRIGRAM_SHARE)):
            length = 0.0
            for cell in range(first, last):
                length += idf[columns[cell]] * idf[columns[cell]]
            for cell in range(first, last):
                weights[cell] = idf[columns[cell]] * np.sqrt(share / length)
        for cell in range(middle, end):
            seen[columns[cell]] = False
        starts[text + 1] = end


@inner_kernel
def _count_groups(vectors: Sparse, groups: np.ndarray, last_group: np.ndarray, frequency: np.ndarray) -> None:
    for document in range(len(groups)):
        for cell in range(vectors.starts[document], vectors.starts[document + 1]):
            if last_group[vectors.columns[cell]] != groups[document]:
                last_group[vectors.columns[cell]] = groups[document]
                frequency[vectors.columns[cell]] += 1
