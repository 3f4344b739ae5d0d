"""Gathers the terms that retrieval found into a short list of concepts for each entry."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, kernel
from clinorm.kernels.rows import Rows
from clinorm.match.retrieve.index import Hits
from clinorm.match.tables import Terms

CANDIDATES = 24  # gathered for one entry
KEPT = 8  # of those, for the ranker
_BY_LETTERS = 14  # the rest come from initials and from the embedding
_FAR = 0.45  # a share of the best cosine; a concept below it is seldom right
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
        starts, rows = _most_promising(self, closeness)
        return Candidates(starts, *(column[rows] for column in self[1:])), rows


@kernel
def bag_hashes(words: Rows) -> np.ndarray:
    """A number for each row's set of words, whatever their order."""
    hashes = np.zeros(len(words.starts) - 1, np.uint64)
    for row in range(len(hashes)):
        for word in words.values[words.starts[row] : words.starts[row + 1]]:
            mixed = np.uint64(word + 2) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] += (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return hashes


@kernel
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
    for entry in range(len(hashes)):
        first, last = (
            np.searchsorted(terms.bag_hashes, hashes[entry]),
            np.searchsorted(terms.bag_hashes, hashes[entry], "right"),
        )
        _gather_one(entry, terms.bag_terms[first:last], hits, initials, neighbours, terms, found)
    end = found.starts[-1]
    return Candidates(
        found.starts,
        found.concepts[:end],
        found.terms[:end],
        found.cosines[:end],
        found.votes[:end],
        found.initials_cosines[:end],
    )


@inner_kernel
def _gather_one(
    entry: int,
    same_words: np.ndarray,
    hits: Hits,
    initials: Hits,
    neighbours: np.ndarray,
    terms: Terms,
    found: Candidates,
) -> None:
    found.starts[entry + 1] = found.starts[entry]
    # These come first: pruned retrieval can miss a term whose words are all common.
    for term in same_words:
        _add_term(_place(terms.records[term].concept, entry, _BY_LETTERS, found), term, 1.0, found)
    for rank in range(hits.documents.shape[1]):
        term, cosine = hits.documents[entry, rank], hits.cosines[entry, rank]
        if term >= 0:
            room = _BY_LETTERS if cosine >= _FAR * hits.cosines[entry, 0] or rank < 5 else 0
            _add_term(_place(terms.records[term].concept, entry, room, found), term, cosine, found)
    total = 1e-9
    for place in range(found.starts[entry], found.starts[entry + 1]):
        total += found.votes[place]
    for place in range(found.starts[entry], found.starts[entry + 1]):
        found.votes[place] /= total
    for rank in range(initials.documents.shape[1]):
        term = initials.documents[entry, rank]
        place = _place(terms.records[term].concept, entry, CANDIDATES, found) if term >= 0 else -1
        if place >= 0:
            found.initials_cosines[place] = max(found.initials_cosines[place], initials.cosines[entry, rank])
            _add_term(place, term, 0.0, found)
    for concept in neighbours[entry]:
        if concept >= 0:
            _place(concept, entry, CANDIDATES, found)


@inner_kernel
def _place(concept: int, entry: int, room: int, found: Candidates) -> int:
    """The concept's row; a new one if the entry has fewer than `room` candidates, or else -1."""
    start, end = found.starts[entry], found.starts[entry + 1]
    for place in range(start, end):
        if found.concepts[place] == concept:
            return place
    if end - start >= room:
        return -1
    found.concepts[end], found.starts[entry + 1] = concept, end + 1
    return end


@inner_kernel
def _add_term(place: int, term: int, cosine: float, found: Candidates) -> None:
    for slot in range(_TERMS_KEPT if place >= 0 else 0):
        if found.terms[place, slot] < 0:
            found.terms[place, slot], found.cosines[place, slot] = term, cosine
            found.votes[place] += cosine**4
        if found.terms[place, slot] == term:
            return


@kernel
def _most_promising(found: Candidates, closeness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On held-out entries this sum loses the ranker's right answer about once in a thousand."""
    starts, rows = np.zeros_like(found.starts), np.empty((len(found.starts) - 1) * KEPT, np.int64)
    promise = np.empty(KEPT + 1, np.float32)
    for entry in range(len(starts) - 1):
        first, kept = starts[entry], 0
        for row in range(found.starts[entry], found.starts[entry + 1]):
            cosine = (
                found.cosines[row, 0] if found.cosines[row, 0] else found.cosines[found.starts[entry], 0] / 2
            )
            value = closeness[row] + 0.6 * cosine + 0.7 * found.initials_cosines[row] + (cosine == 1)
            place = kept
            while place > 0 and promise[place - 1] < value:
                if place < KEPT:
                    promise[place], rows[first + place] = promise[place - 1], rows[first + place - 1]
                place -= 1
            if place < KEPT:
                promise[place], rows[first + place] = value, row
            kept = min(kept + 1, KEPT)
        starts[entry + 1] = first + kept
    return starts, rows[: starts[-1]]
