"""How the terms around an entry were coded. One past row may be a slip; its neighbours seldom all are."""

import numpy as np

from clinorm.kernels.compile import inner_kernel
from clinorm.match.retrieve.candidates import Candidates
from clinorm.match.retrieve.index import Hits

_SHARPNESS = 6  # the power of a term's cosine that weighs its vote
_SAME_WORDS = 0.99  # the cosine of a term that has the entry's own words; those are counted apart
_PRIOR = 0.05  # the weight of "no concept", so that far neighbours prove nothing


@inner_kernel
def fill_agreement(hits: Hits, candidates: Candidates, terms: np.ndarray, features: np.ndarray) -> None:
    for entry in range(len(candidates.starts) - 1):
        first, last, total = candidates.starts[entry], candidates.starts[entry + 1], _PRIOR
        for rank in range(hits.documents.shape[1]):
            term, cosine = hits.documents[entry, rank], hits.cosines[entry, rank]
            if term >= 0 and cosine < _SAME_WORDS:
                vote = cosine**_SHARPNESS * terms[term].vote
                total += vote
                for row in range(first, last):
                    features[row].agreement += vote * (candidates.concepts[row] == terms[term].concept)
        for row in range(first, last):
            features[row].agreement /= total
