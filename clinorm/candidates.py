"""Gathers the terms that retrieval found into a short list of concepts for each entry."""

from typing import NamedTuple

import numpy as np

from clinorm.index import Hits
from clinorm.kernel import Rows, kernel
from clinorm.tables import Terms

CANDIDATES = 16
_BY_LETTERS = 12  # the rest come from the embedding
_TERMS_KEPT = 6  # of each concept


class Candidates(NamedTuple):
    """Entry i has the candidates from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    concepts: np.ndarray
    terms: np.ndarray  # by candidate: its nearest terms, then -1
    cosines: np.ndarray  # of those terms
    votes: np.ndarray  # its share of the entry's nearest terms, weighted by nearness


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
def gather(hashes: np.ndarray, hits: Hits, neighbours: np.ndarray, terms: Terms) -> Candidates:
    """Terms with the entry's very words come first: pruned retrieval can miss those whose words are all common."""
    size = len(hashes) * CANDIDATES
    found = Candidates(
        np.zeros(len(hashes) + 1, np.int64),
        np.empty(size, np.int32),
        np.full((size, _TERMS_KEPT), -1, np.int32),
        np.zeros((size, _TERMS_KEPT), np.float32),
        np.zeros(size, np.float32),
    )
    records, end = terms.records, 0
    for entry in range(len(hashes)):
        start, total = end, 1e-9
        first = last = np.searchsorted(terms.bag_hashes, hashes[entry])
        while last < len(terms.bag_hashes) and terms.bag_hashes[last] == hashes[entry]:
            last += 1
        for rank in range(first - last, hits.documents.shape[1]):
            term = terms.bag_terms[last + rank] if rank < 0 else hits.documents[entry, rank]
            cosine = 1.0 if rank < 0 else hits.cosines[entry, rank]
            if term < 0:
                break
            place = start
            while place < end and found.concepts[place] != records[term].concept:
                place += 1
            if place == start + _BY_LETTERS:
                continue
            found.concepts[place], end = records[term].concept, max(end, place + 1)
            for slot in range(_TERMS_KEPT):
                if found.terms[place, slot] == term:
                    break
                if found.terms[place, slot] < 0:
                    found.terms[place, slot], found.cosines[place, slot] = term, cosine
                    found.votes[place] += cosine**4
                    total += cosine**4
                    break
        for place in range(start, end):
            found.votes[place] /= total
        for concept in neighbours[entry]:
            place = start
            while place < end and found.concepts[place] != concept:
                place += 1
            if concept >= 0 and place == end < start + CANDIDATES:
                found.concepts[end] = concept
                end += 1
        found.starts[entry + 1] = end
    return Candidates(
        found.starts, found.concepts[:end], found.terms[:end], found.cosines[:end], found.votes[:end]
    )
