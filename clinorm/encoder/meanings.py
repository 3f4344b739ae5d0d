"""The terms as the encoder sees them, and how near an entry lies to each concept."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import kernel


class Nearness(NamedTuple):
    """By concept. One without a term here has the term -1."""

    terms: np.ndarray  # its nearest term
    cosines: np.ndarray  # of that term
    centre_cosines: np.ndarray  # of the mean of all its terms


class Meanings(NamedTuple):
    """Row i is the term `terms[i]`. Vectors are 8-bit, since every entry is compared with all of them."""

    terms: np.ndarray
    concepts: np.ndarray
    vectors: np.ndarray
    scales: np.ndarray  # which bring each row to length 1
    centre_lengths: np.ndarray  # by concept: of the sum of its terms

    def near(self, vector: np.ndarray) -> Nearness:
        return Nearness(*_near(self, vector))


@kernel
def _near(meanings: Meanings, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = len(meanings.centre_lengths)
    terms, cosines, sums = (
        np.full(size, -1, np.int32),
        np.full(size, -1, np.float32),
        np.zeros(size, np.float32),
    )
    for row, concept in enumerate(meanings.concepts):
        cosine = np.float32(0)
        for axis in range(len(vector)):
            cosine += vector[axis] * np.float32(meanings.vectors[row, axis])
        cosine *= meanings.scales[row]
        sums[concept] += cosine
        if cosine > cosines[concept]:
            terms[concept], cosines[concept] = meanings.terms[row], cosine
    return terms, cosines, sums / meanings.centre_lengths
