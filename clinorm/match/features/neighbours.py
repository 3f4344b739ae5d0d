"""How the terms around an entry were coded. One past row may be a slip; its neighbours seldom all are."""

import numpy as np

from clinorm.kernels.compile import inner_kernel
from clinorm.match.retrieve.candidates import Candidates
from clinorm.match.retrieve.index import Hits

_SHARPNESS = 6  # the power of a term's cosine that weighs its vote
_SAME_WORDS = 0.99  # the cosine of a term that has the entry's own words; those are counted apart
_PRIOR = 0.05  # the weight of "no concept", so that far neighbours prove nothing


def agreement(hits: Hits, candidates: Candidates, terms: np.ndarray) -> np.ndarray:
    """By candidate: its share of the votes of the entry's nearest terms."""
    shares, nearest = np.empty(len(candidates.concepts), np.float32), hits.documents.shape[1]
    _agreement(hits, candidates, terms, np.empty(nearest, np.int32), np.empty(nearest, np.float32), shares)
    return shares


@inner_kernel
def _agreement(
    hits: Hits,
    candidates: Candidates,
    terms: np.ndarray,
    concepts: np.ndarray,
    votes: np.ndarray,
    shares: np.ndarray,
) -> None:
    for entry in range(len(candidates.starts) - 1):
        total = _PRIOR
        for rank in range(len(votes)):
            term, cosine = hits.documents[entry, rank], hits.cosines[entry, rank]
            vote = cosine**_SHARPNESS * terms[term].vote
            concepts[rank], votes[rank] = terms[term].concept, vote * ((term >= 0) & (cosine < _SAME_WORDS))
            total += votes[rank]
        for row in range(candidates.starts[entry], candidates.starts[entry + 1]):
            own, concept = np.float32(0), candidates.concepts[row]
            for rank in range(len(votes)):
                own += votes[rank] * np.float32(concepts[rank] == concept)
            shares[row] = own / total
