"""Searches an index: reads the postings that pay, keeps a short list, and scores that exactly."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.order import rank_of
from clinorm.kernels.rows import SYMBOLS, Rows, Sparse

TRIGRAMS = SYMBOLS**3  # a trigram's column is below this; a word's column is this plus its number
WEIGHT_BITS = 8  # a cell is one number: its column or document, above its weight
STEPS = 2**WEIGHT_BITS - 1  # in a weight of one

_WORD_WORTH = 4  # trigrams, since those of one word mostly repeat each other
_LISTS_AT_LEAST = 4  # that share the budget
_COLUMN_BITS = 32 - WEIGHT_BITS
_COST_STEPS, _HIGHEST_COST = 256, 2.0**38  # a cost is sorted as a whole number, above its column
_LEVELS = 128  # among which the short list's edge is found
_LINE, _LINES = 16, 4  # cells in a line of the processor's cache, and lines that hold most vectors


class Hits(NamedTuple):
    """For each query, its nearest documents, best first. Unused places hold -1."""

    documents: np.ndarray
    cosines: np.ndarray

    @classmethod
    def none(cls, queries: int, limit: int) -> "Hits":
        return cls(np.full((queries, limit), -1, np.int32), np.zeros((queries, limit), np.float32))


class _Search(NamedTuple):
    """Working memory for one query at a time."""

    query: np.ndarray  # its weight in every column
    columns: np.ndarray  # those where it has one
    costs: np.ndarray  # of their lists
    partial: np.ndarray  # by document: its score from the postings read so far
    touched: np.ndarray  # the document of each posting that was read
    sums: np.ndarray  # its score, or 0 where it comes again
    levels: np.ndarray  # the same in a few steps, of which the processor compares many at once
    order: np.ndarray  # by place on the short list: a number that sorts as its cosine, and then as its place


def search(queries: Sparse, related: Sparse, postings: Rows, vectors: Rows, limit: int, budget: int) -> Hits:
    """Reads at most `budget` postings for each query."""
    hits, width = Hits.none(len(queries.starts) - 1, limit), len(postings.starts) - 1
    memory = _Search(
        np.zeros(width, np.float32),
        np.empty(width, np.int32),
        np.empty(width, np.int64),
        np.zeros(len(vectors.starts) - 1, np.float32),
        np.empty(budget + 1, np.uint32),
        np.empty(budget + 1, np.float32),
        np.empty(budget + 1, np.uint8),
        np.empty(limit, np.int64),
    )
    _search(queries, related, postings, vectors, budget, memory, hits)
    return hits


@inner_kernel
def _search(
    queries: Sparse, related: Sparse, postings: Rows, vectors: Rows, budget: int, memory: _Search, hits: Hits
) -> None:
    for number in range(len(hits.documents)):
        used = _spread(queries, number, related, memory.query, memory.columns)
        reached = _accumulate(postings, used, budget, memory)
        kept = _keep_best(reached, hits.documents.shape[1], memory)
        _rescore(vectors, kept, memory)
        _sort(kept, memory, hits.documents[number], hits.cosines[number])
        for place in range(used):
            memory.query[memory.columns[place]] = 0


@shared_kernel
def _spread(queries: Sparse, number: int, related: Sparse, query: np.ndarray, columns: np.ndarray) -> int:
    """Writes a query, with the words related to its own, into a dense vector; counts its columns."""
    used = 0
    for cell in range(queries.starts[number], queries.starts[number + 1]):
        column, weight = queries.columns[cell], queries.weights[cell]
        if column == len(query) - 1:  # a word that the vocabulary lacks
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


@shared_kernel
def _accumulate(postings: Rows, used: int, budget: int, memory: _Search) -> int:
    """Reads the heaviest postings of the lists that are shortest for their weight, and counts them."""
    (starts, cells), query, costs, partial = postings, memory.query, memory.costs, memory.partial
    for place in range(used):
        column = memory.columns[place]
        worth = query[column] * (_WORD_WORTH if column >= TRIGRAMS else 1)
        cost = min(_COST_STEPS * (starts[column + 1] - starts[column]) / (worth * worth), _HIGHEST_COST)
        costs[place] = -(np.int64(cost) << _COLUMN_BITS | column)
        prefetch(cells, starts[column])
    for place in range(used):
        memory.columns[rank_of(place, costs[:used])] = -costs[place] & (1 << _COLUMN_BITS) - 1
    read = 0
    for place in range(used):
        column, following = memory.columns[place], starts[memory.columns[min(place + 2, used - 1)]]
        for line in range(1, 2 * _LINES):
            prefetch(cells, following + line * _LINE)
        length = min(starts[column + 1] - starts[column], budget - read, budget // _LISTS_AT_LEAST)
        listed, weight = cells[starts[column] : starts[column] + length], query[column]
        touched = memory.touched[read:]
        for cell in range(len(listed)):
            touched[cell] = listed[cell] >> WEIGHT_BITS
        for cell in range(len(listed)):
            partial[touched[cell]] += weight * np.float32(listed[cell] & STEPS)
        read += length
        if read == budget:
            break
    return read


@shared_kernel
def _keep_best(reached: int, limit: int, memory: _Search) -> int:
    """Moves the best `limit` documents to the front of `touched`, and clears all partial scores."""
    touched, sums, levels, best = memory.touched, memory.sums, memory.levels, _bits(np.float32(1e-9))
    for place in range(reached):
        sums[place] = memory.partial[touched[place]]
        memory.partial[touched[place]] = 0
    for place in range(reached):
        best = max(best, _bits(sums[place]))
    scale = np.float32(_LEVELS - 1) / np.int32(best).view(np.float32)
    for place in range(reached):
        levels[place] = np.int32(sums[place] * scale)
    # The edge is the highest level at which the list fills up. What lies above it leaves some room.
    edge, room, step = 0, limit, _LEVELS // 2
    while step:
        above, level = np.int32(0), np.uint8(edge + step)
        for place in range(reached):
            above = np.int32(above + (levels[place] >= level))
        edge, room = (edge + step, room) if above >= limit else (edge, limit - int(above))
        step //= 2
    kept = 0
    for place in range(reached):
        if levels[place] >= edge and (levels[place] > edge or room > 0) and sums[place] > 0:
            room -= levels[place] == edge
            touched[kept] = touched[place]
            kept += 1
    return kept


@shared_kernel
def _rescore(vectors: Rows, kept: int, memory: _Search) -> None:
    """Puts the exact cosines of the first `kept` documents in `sums`."""
    (starts, cells), documents, query = vectors, memory.touched, memory.query
    for number in range(kept):
        prefetch(starts, documents[number])
    for number in range(kept):
        for line in range(_LINES):
            prefetch(cells, starts[documents[number]] + line * _LINE)
    for number in range(kept):
        document, cosine = documents[number], np.float32(0)
        for cell in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
            cosine += query[np.uint32(cells[cell] >> WEIGHT_BITS)] * np.float32(cells[cell] & STEPS)
        memory.sums[number] = cosine / np.float32(STEPS)


@shared_kernel
def _sort(kept: int, memory: _Search, found: np.ndarray, cosines: np.ndarray) -> None:
    order = memory.order
    for number in range(kept):
        order[number] = (np.int64(_bits(memory.sums[number])) << 32) - number
    for number in range(kept):
        rank = rank_of(number, order[:kept])
        found[rank], cosines[rank] = memory.touched[number], memory.sums[number]


@shared_kernel
def _bits(score: np.float32) -> np.int32:
    """Positive numbers sort as their bits do."""
    return np.float32(score).view(np.int32)
