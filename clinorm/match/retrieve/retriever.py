"""From wordings to a few likely concepts each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clinorm.kernels.rows import Rows
from clinorm.languages.lexicon import is_number
from clinorm.match.retrieve.candidates import Candidates, bag_hashes, gather
from clinorm.match.retrieve.embedding import Embedding, cosines
from clinorm.match.retrieve.index import Hits, Index, Texts
from clinorm.match.retrieve.initials import Initials
from clinorm.match.tables import MOST_WORDS, Profiles, Terms, Words
from clinorm.text.vocabulary import Parsed, Vocabulary

_FAMILIAR = 0.04  # what a concept gains towards the short list, for each log of its uses and starter terms
_RARE = 2  # concepts that hold a word which may be initials
_LONGEST_INITIALS, _MOST_BESIDE_INITIALS = 5, 3  # letters, and words in the entry


class Retrieved(NamedTuple):
    spelled: list[list[str]]  # by wording: its words
    words: Texts
    hits: Hits  # the nearest terms
    points: np.ndarray  # in the embedding
    candidates: Candidates
    closeness: np.ndarray  # by candidate: its cosine there


@dataclass
class Retriever:
    """All that is counted from terms. Training builds one without each fold, and one from everything."""

    vocabulary: Vocabulary
    words: Words
    terms: Terms
    profiles: Profiles
    index: Index
    initials: Initials
    embedding: Embedding

    def retrieve(self, parsed: Sequence[Parsed]) -> Retrieved:
        spelled = [wording.words[:MOST_WORDS] for wording in parsed]
        words = Texts.of(spelled, self.vocabulary.numbers)
        vectors = self.index.vectorize(words)
        points, hits = self.embedding.project(vectors), self.index.search(vectors, self.words.related)
        candidates = gather(
            bag_hashes(Rows(words.starts, words.numbers)),
            hits,
            self.initials.search(spelled, self.vocabulary.numbers, self._short(spelled, words)),
            self.embedding.nearest(points),
            self.terms,
        )
        closeness = cosines(points, candidates.starts, candidates.concepts, self.embedding.concepts)
        candidates, kept = candidates.most_promising(closeness + self._familiarity[candidates.concepts])
        return Retrieved(spelled, words, hits, points, candidates, closeness[kept])

    @cached_property
    def _familiarity(self) -> np.ndarray:
        concepts = self.profiles.records
        return _FAMILIAR * np.log1p(concepts["uses"] + concepts["starter_terms"], dtype=np.float32)

    def _short(self, spelled: list[list[str]], words: Texts) -> list[tuple[int, int]]:
        """Each word that may be initials, as its entry and its place there: short, rare, and nearly alone."""
        starts, lengths = words.starts, np.diff(words.spellings.starts)
        rare = self.words.usage["concepts"][words.numbers] <= _RARE
        cells = np.flatnonzero(rare & (lengths >= 2) & (lengths <= _LONGEST_INITIALS))
        owners = np.searchsorted(starts, cells, "right") - 1
        alone = starts[owners + 1] - starts[owners] <= _MOST_BESIDE_INITIALS
        found = zip(owners[alone].tolist(), (cells - starts[owners])[alone].tolist(), strict=True)
        return [(entry, place) for entry, place in found if not is_number(spelled[entry][place])]
