"""Retrieval: TF-IDF over character trigrams and whole words, reading only the postings that pay."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.rows import SYMBOLS, Rows, cells_of, starts_of, symbol_rows
from clinorm.text.fold import fold

TRIGRAMS = SYMBOLS**3  # a trigram's column is below this; a word's column is this plus its number
_TRIGRAM_SHARE = 0.6  # of a vector's squared length; words have the rest
_BINS = 128
_STEPS = 255  # in a weight of one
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
        known = np.array([numbers.get(word, -1) for word in words], np.int32)
        return cls(starts_of(map(len, texts)), known, symbol_rows(words))


class Sparse(NamedTuple):
    """A sparse matrix by rows."""

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, height: int) -> "Sparse":
        """From cells in any order; each row gets its heaviest cells first."""
        order = np.lexsort((-weights, rows))
        starts = starts_of(np.bincount(rows, minlength=height).tolist())
        return cls(starts, columns[order].astype(np.int32), weights[order].astype(np.float32))

    def take(self, rows: np.ndarray) -> "Sparse":
        starts, cells = cells_of(self.starts, rows)
        return Sparse(starts, self.columns[cells], self.weights[cells])

    def rows(self) -> np.ndarray:
        """The row of each cell."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


class Hits(NamedTuple):
    """For each query, its nearest documents, best first. Unused places hold -1."""

    documents: np.ndarray
    cosines: np.ndarray


@dataclass
class Index:
    """A cell of `vectors` or `postings` is one number: its column or document, above eight bits of weight."""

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
        frequency = _group_frequencies(_vectors(documents, np.ones(width, np.float32)), groups, width)
        idf = np.log((len(np.unique(groups)) + 2) / (frequency + 0.5)).astype(np.float32)
        vectors = _vectors(documents, idf)
        rows = vectors.rows()
        rows, columns, weights = (cells[listed[rows]] for cells in (rows, vectors.columns, vectors.weights))
        steps = np.maximum(np.rint(weights * _STEPS), 1).astype(np.uint32)
        order = np.argsort(columns.astype(np.uint32) << 8 | _STEPS - steps, kind="stable")
        return cls(
            idf,
            Rows(
                starts_of(np.bincount(rows, minlength=len(groups)).tolist()),
                columns.astype(np.uint32) << 8 | steps,
            ),
            Rows(
                starts_of(np.bincount(columns, minlength=width).tolist()),
                (rows.astype(np.uint32) << 8 | steps)[order],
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
        return _search(queries, related, self.postings, self.vectors, limit, postings)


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


@kernel
def _vectors(texts: Texts, idf: np.ndarray) -> Sparse:
    """Each text's words, then their distinct trigrams. None spans two words, so order does not matter."""
    count, (letter_starts, letters) = len(texts.starts) - 1, texts.spellings
    starts = np.zeros(count + 1, np.int64)
    columns = np.empty(len(letters) + len(texts.numbers), np.int32)
    weights = np.empty(len(columns), np.float32)
    seen = np.zeros(TRIGRAMS, np.bool_)
    end = 0
    for text in range(count):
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
                length += idf[columns[cell]] ** 2
            for cell in range(first, last):
                weights[cell] = idf[columns[cell]] * np.sqrt(share / length)
        for cell in range(middle, end):
            seen[columns[cell]] = False
        starts[text + 1] = end
    return Sparse(starts, columns[:end], weights[:end])


@kernel
def _group_frequencies(vectors: Sparse, groups: np.ndarray, width: int) -> np.ndarray:
    frequency, last_group = np.zeros(width, np.int32), np.full(width, -1, np.int64)
    for document in range(len(groups)):
        for cell in range(vectors.starts[document], vectors.starts[document + 1]):
            if last_group[vectors.columns[cell]] != groups[document]:
                last_group[vectors.columns[cell]] = groups[document]
                frequency[vectors.columns[cell]] += 1
    return frequency


@kernel
def _search(queries: Sparse, related: Sparse, postings: Rows, vectors: Rows, limit: int, budget: int) -> Hits:
    count = len(queries.starts) - 1
    found, cosines = np.full((count, limit), -1, np.int32), np.zeros((count, limit), np.float32)
    query = np.zeros(len(postings.starts) - 1, np.float32)
    columns = np.empty(len(query), np.int32)
    partial = np.zeros(len(vectors.starts) - 1, np.float32)
    touched, sums = np.empty(budget + 1, np.uint32), np.empty(budget + 1, np.float32)
    for number in range(count):
        used = _spread(queries, number, related, query, columns)
        reached = _accumulate(query, columns[:used], postings, budget, partial, touched)
        kept = _keep_best(partial, touched[:reached], sums, limit)
        _rescore(query, vectors, touched[:kept], found[number], cosines[number])
        for column in columns[:used]:
            query[column] = 0
    return Hits(found, cosines)


@kernel
def _spread(queries: Sparse, number: int, related: Sparse, query: np.ndarray, columns: np.ndarray) -> int:
    """Writes a query, with the words related to its own, into a dense vector; counts its columns."""
    used = 0
    for cell in range(queries.starts[number], queries.starts[number + 1]):
        column, weight = queries.columns[cell], queries.weights[cell]
        if column == len(query) - 1:
            continue
        columns[used] = column
        used += query[column] == 0
        query[column] = max(query[column], weight)
        if column >= TRIGRAMS:
            for link in range(related.starts[column - TRIGRAMS], related.starts[column - TRIGRAMS + 1]):
                other = TRIGRAMS + related.columns[link]
                columns[used] = other
                used += query[other] == 0
                query[other] = max(query[other], weight * related.weights[link])
    return used


@kernel
def _accumulate(
    query: np.ndarray,
    columns: np.ndarray,
    postings: Rows,
    budget: int,
    partial: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Shares the budget among the columns by weight for length, and reads each list's heaviest postings."""
    starts, cells = postings
    cost = np.empty(len(columns), np.float32)
    for place, column in enumerate(columns):
        worth = query[column] * (4 if column >= TRIGRAMS else 1)  # a word's trigrams mostly repeat each other
        cost[place] = (starts[column + 1] - starts[column]) / (worth * worth)
        prefetch(cells, starts[column])
    reached, left = 0, budget
    for place in np.argsort(cost):
        column = columns[place]
        weight, length = query[column], min(starts[column + 1] - starts[column], left, budget // 4)
        for cell in range(np.uint64(starts[column]), np.uint64(starts[column] + length)):
            document = np.uint32(cells[cell] >> 8)
            touched[np.uint64(reached)] = document
            reached += partial[document] == 0
            partial[document] += weight * np.float32(cells[cell] & 255)
        left -= length
        if left == 0:
            break
    return reached


@kernel
def _keep_best(partial: np.ndarray, touched: np.ndarray, sums: np.ndarray, limit: int) -> int:
    """Moves the best `limit` documents to the front of `touched`, and clears their partial scores."""
    best = np.float32(1e-9)
    for place, document in enumerate(touched):
        sums[place] = partial[document]
        best = max(best, partial[document])
        partial[document] = 0
    scale = np.float32(_BINS - 1) / best
    histogram = np.zeros(_BINS, np.int32)
    for place in range(len(touched)):
        histogram[np.uint32(sums[place] * scale)] += 1
    edge, room = _BINS - 1, limit
    while edge > 0 and histogram[edge] < room:
        room -= histogram[edge]
        edge -= 1
    kept = 0
    for place in range(len(touched)):
        level = np.int32(sums[place] * scale)
        if level >= edge and (level > edge or room > 0):
            room -= level == edge
            touched[kept] = touched[place]
            kept += 1
    return kept


@kernel
def _rescore(
    query: np.ndarray, vectors: Rows, documents: np.ndarray, found: np.ndarray, cosines: np.ndarray
) -> None:
    starts, cells = vectors
    for document in documents:
        for cell in range(starts[document], starts[document + 1] + 15, 16):
            prefetch(cells, cell)
    for filled, document in enumerate(documents):
        cosine = np.float32(0)
        for cell in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
            cosine += query[np.uint32(cells[cell] >> 8)] * np.float32(cells[cell] & 255)
        cosine /= np.float32(_STEPS)
        place = filled
        while place > 0 and cosines[place - 1] < cosine:
            found[place], cosines[place] = found[place - 1], cosines[place - 1]
            place -= 1
        found[place], cosines[place] = document, cosine
