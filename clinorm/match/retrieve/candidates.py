"""Gathers the terms that retrieval found into a short list of concepts for each entry."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.order import keep_in_order
from clinorm.kernels.rows import Rows
from clinorm.match.retrieve.postings import Hits
from clinorm.match.tables import Terms

CANDIDATES = 24  # gathered for one entry
KEPT = 8  # of those, for the ranker
_BY_LETTERS = 14  # the rest come from initials and from the embedding
_FAR = 0.45  # a share of the best cosine; a concept below it is seldom right
_NEVER_FAR = 5  # of the nearest terms
_LETTERS_WEIGHT, _INITIALS_WEIGHT = 0.6, 0.7  # of their cosines, beside the embedding's
_TERMS_KEPT = 6  # of each concept


class Candidates(NamedTuple):
    """Entry i has the candidates from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    concepts: np.ndarray
    terms: np.ndarray  # by candidate: its nearest terms, then -1
    cosines: np.ndarray  # of those terms
    votes: np.ndarray  # its share of the entry's nearest terms, weighted by nearness
    initials_cosines: np.ndarray

    def most_promising(self, closeness: np.ndarray) -> tuple["Candidates", np.ndarray]:
        """The few that are worth describing, by their cosines and `closeness`, and their rows here."""
        starts = np.concatenate([[0], np.minimum(np.diff(self.starts), KEPT).cumsum()])
        rows = np.empty(starts[-1], np.int64)
        _most_promising(self, closeness, np.empty(KEPT, np.float32), starts, rows)
        return Candidates(starts, *(column[rows] for column in self[1:])), rows


def bag_hashes(words: Rows) -> np.ndarray:
    """A number for each row's set of words, whatever their order."""
    mixed = (words.values + 2).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    sums = np.zeros(len(mixed) + 1, np.uint64)
    np.cumsum((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9), out=sums[1:])
    return np.diff(sums[words.starts])


def gather(
    hashes: np.ndarray, hits: Hits, initials: Hits, neighbours: np.ndarray, terms: Terms
) -> Candidates:
    size = len(hashes) * CANDIDATES
    found = Candidates(
        np.zeros(len(hashes) + 1, np.int64),
        np.empty(size, np.int32),
        np.full((size, _TERMS_KEPT), -1, np.int32),
        np.zeros((size, _TERMS_KEPT), np.float32),
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
    )
    first, last = terms.bag_hashes.searchsorted(hashes), terms.bag_hashes.searchsorted(hashes, "right")
    _gather(first, last, hits, initials, neighbours, terms, found)
    return Candidates(found.starts, *(column[: found.starts[-1]] for column in found[1:]))


@inner_kernel
def _gather(
    first: np.ndarray,
    last: np.ndarray,
    hits: Hits,
    initials: Hits,
    neighbours: np.ndarray,
    terms: Terms,
    found: Candidates,
) -> None:
    """The terms with an entry's very words are those of `bag_terms` from its `first` to its `last`."""
    starts, concepts, by_letters, in_all = (
        found.starts,
        found.concepts,
        np.int64(_BY_LETTERS),
        np.int64(CANDIDATES),
    )
    for entry in range(len(first)):
        span = starts[entry : entry + 2]
        span[1] = span[0]
        for rank in range(hits.documents.shape[1] if entry + 1 < len(first) else 0):
            prefetch(terms.records, hits.documents[entry + 1, rank])
        # These come first: pruned retrieval can miss a term whose words are all common.
        for cell in range(first[entry], last[entry]):
            term = terms.bag_terms[cell]
            _add_term(
                _place(terms.records[term].concept, span, by_letters, concepts), term, np.float32(1), found
            )
        for rank in range(hits.documents.shape[1]):
            term, cosine = hits.documents[entry, rank], hits.cosines[entry, rank]
            if term >= 0:
                room = by_letters * (cosine >= _FAR * hits.cosines[entry, 0] or rank < _NEVER_FAR)
                _add_term(_place(terms.records[term].concept, span, room, concepts), term, cosine, found)
        total = 1e-9
        for place in range(span[0], span[1]):
            total += found.votes[place]
        for place in range(span[0], span[1]):
            found.votes[place] /= total
        for rank in range(initials.documents.shape[1]):
            term, cosine = initials.documents[entry, rank], initials.cosines[entry, rank]
            place = _place(terms.records[term].concept, span, in_all, concepts) if term >= 0 else -1
            if place >= 0:
                found.initials_cosines[place] = max(found.initials_cosines[place], cosine)
                _add_term(place, term, np.float32(0), found)
        for rank in range(neighbours.shape[1]):
            if neighbours[entry, rank] >= 0:
                _place(neighbours[entry, rank], span, in_all, concepts)


@shared_kernel
def _place(concept: int, span: np.ndarray, room: np.int64, concepts: np.ndarray) -> int:
    """The concept's row in an entry's span. If it has none and the span has less than `room`, it gets one."""
    start, end = span[0], span[1]
    held, place = concepts[start:end], -1
    for other in range(len(held)):
        place = other if held[other] == concept else place
    if place >= 0:
        return start + place
    if end - start >= room:
        return -1
    concepts[end], span[1] = concept, end + 1
    return end


@shared_kernel
def _add_term(place: int, term: int, cosine: np.float32, found: Candidates) -> None:
    for slot in range(_TERMS_KEPT if place >= 0 else 0):
        if found.terms[place, slot] < 0:
            found.terms[place, slot], found.cosines[place, slot] = term, cosine
            found.votes[place] += cosine**4
        if found.terms[place, slot] == term:
            return


@inner_kernel
def _most_promising(
    found: Candidates, closeness: np.ndarray, promise: np.ndarray, starts: np.ndarray, rows: np.ndarray
) -> None:
    """On held-out entries this sum loses the ranker's right answer about once in a thousand."""
    for entry in range(len(starts) - 1):
        first, best = found.starts[entry], rows[starts[entry] : starts[entry + 1]]
        for row in range(first, found.starts[entry + 1]):
            cosine = found.cosines[row, 0] if found.cosines[row, 0] else found.cosines[first, 0] / 2
            by_letters = _LETTERS_WEIGHT * cosine + _INITIALS_WEIGHT * found.initials_cosines[row]
            keep_in_order(
                row, closeness[row] + by_letters + (cosine == 1), min(row - first, KEPT), best, promise
            )
