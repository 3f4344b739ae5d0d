"""The definitions of two dictionaries, in each of the forms in which they are compared."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from sklearn.utils.extmath import randomized_svd

from clinorm.encoder.pretrained import Encoder
from clinorm.languages.pack import Pack
from clinorm_trainer.align.dictionary import Dictionary
from clinorm_trainer.align.vectors import (
    Matrix,
    counts,
    gram_counts,
    inverse_frequencies,
    presence,
    tf_idf,
    unit,
)
from clinorm_trainer.align.words import WordReader

Encode = Callable[[Sequence[str]], np.ndarray]  # texts to unit vectors

ROOT_LETTERS = 5  # "pancreas" and "pancreatitis" share a root
TOPICS = 128
_FADE = 5  # words over which the weight of a definition's start falls to 1/e
_USUAL_COSINE = 0.25  # of two unrelated medical definitions, before any have been seen


class Corpus:
    """Each matrix has the specialised rows before `split`, and the general ones from there on."""

    def __init__(
        self, specialised: Dictionary, general: Dictionary, language: str | Pack, encode: Encode | None = None
    ) -> None:
        self.specialised, self.general, self.split = specialised, general, len(specialised)
        self.reader = WordReader(language)
        texts = specialised.definitions + general.definitions
        self.words = [self.reader.definition(text) for text in texts]

        spellings, vocabulary = counts([words.spellings for words in self.words])
        lengths = np.diff(spellings.indptr)
        positions = np.arange(spellings.nnz) - np.repeat(spellings.indptr[:-1], lengths)
        in_opening = positions < np.repeat([words.opening for words in self.words], lengths)
        word_grams = gram_counts(vocabulary)
        self.gram_idf = inverse_frequencies(spellings @ word_grams, self.split)

        def grams(weights: np.ndarray) -> Matrix:
            cells = weights.astype(np.float32), spellings.indices, spellings.indptr
            return tf_idf(Matrix(cells, shape=spellings.shape) @ word_grams, self.gram_idf)

        self.grams = grams(spellings.data)
        self.openings, self.bodies = grams(in_opening), grams(~in_opening)
        self.starts = grams(np.exp(-positions / _FADE))

        roots = [[stem[:ROOT_LETTERS] for stem in words.stems] for words in self.words]
        self.roots = self._weighted(counts(roots)[0])
        self.root_pairs = self._weighted(counts([list(map(" ".join, pairwise(own))) for own in roots])[0])

        self.stems = counts([words.stems for words in self.words])[0]  # in each definition's order
        self.stem_in_opening = in_opening
        self.stem_idf = inverse_frequencies(self.stems, self.split)
        self.stem_sets = presence(self.stems)
        # Latent semantic analysis: words that these dictionaries use together get similar vectors.
        by_stem = tf_idf(self.stem_sets, self.stem_idf)
        left, strengths, right = randomized_svd(
            by_stem, min(TOPICS, *by_stem.shape), n_iter=2, random_state=0
        )
        self.topics, self.stem_topics = unit(left * np.sqrt(strengths)), unit(right.T * strengths)

        self.encoded = encode(texts) if encode else None

    def sides(self, matrix: Matrix) -> tuple[Matrix, Matrix]:
        """The general rows and the specialised rows."""
        return matrix[self.split :], matrix[: self.split]

    def above_chance(self, cosines: np.ndarray) -> np.ndarray:
        """An encoder's cosines with that of unrelated definitions at 0, since encoders differ in it."""
        general, specialised = self.sides(self.encoded)
        seen = min(len(general), len(specialised)) - 1
        chance = (seen * float(general.mean(0) @ specialised.mean(0)) + _USUAL_COSINE) / (seen + 1)
        return (cosines - chance) / (1 - chance)

    def _weighted(self, matrix: Matrix) -> Matrix:
        return tf_idf(matrix, inverse_frequencies(matrix, self.split))


def remembering_encoder(name: str) -> Encode:
    """Encodes each text once, however often it is aligned."""
    encoder = Encoder(name, reduced_precision=True)
    vectors: dict[str, np.ndarray] = {}

    def encode(texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, encoder.encode(new), strict=True))
        return np.array([vectors[text] for text in texts])

    return encode
