"""All that is counted from a thesaurus and history, and the way from entries to candidates' features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from clinorm.kernels.rows import Rows, symbol_rows
from clinorm.match.features.describe import Entries, add_leads, describe
from clinorm.match.features.opposites import poles_of
from clinorm.match.features.words import MOST_WORDS, shapes_of
from clinorm.match.retrieve.candidates import bag_hashes, gather
from clinorm.match.retrieve.embedding import Embedding, cosines
from clinorm.match.retrieve.index import Index, Texts
from clinorm.match.retrieve.initials import Initials
from clinorm.match.tables import Profiles, Terms, Words
from clinorm.text.vocabulary import Parsed, Vocabulary


class Described(NamedTuple):
    """Entry i has the candidates from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    concepts: np.ndarray
    terms: np.ndarray
    features: np.ndarray


@dataclass
class Knowledge:
    """Training builds one for each fold, without the entries that it describes, and one from everything."""

    vocabulary: Vocabulary
    words: Words
    terms: Terms
    profiles: Profiles
    index: Index
    initials: Initials
    embedding: Embedding

    def describe(self, wordings: Sequence[str], readings: Sequence[Parsed]) -> Described:
        entries = self._entries(wordings, readings)
        vectors = self.index.vectorize(entries.words)
        points = self.embedding.project(vectors)
        candidates = gather(
            bag_hashes(Rows(entries.words.starts, entries.words.numbers)),
            self.index.search(vectors, self.words.related),
            self.initials.search(
                [reading.words for reading in readings], self.vocabulary.numbers, self._short(entries)
            ),
            self.embedding.nearest(points),
            self.terms,
        )
        closeness = cosines(points, candidates.starts, candidates.concepts, self.embedding.concepts)
        candidates, kept = candidates.most_promising(closeness + self._familiarity[candidates.concepts])
        features, terms = describe(entries, candidates, self.words, self.terms, self.profiles)
        features["embedding"] = closeness[kept]
        features["term_embedding"] = cosines(points, candidates.starts, terms, self.embedding.terms)
        features["spread"] = self.embedding.spread[candidates.concepts]
        add_leads(features, candidates.starts)
        return Described(candidates.starts, candidates.concepts, terms, features)

    @cached_property
    def _familiarity(self) -> np.ndarray:
        return 0.04 * np.log1p(self.profiles.records["uses"], dtype=np.float32)

    def _short(self, entries: Entries) -> list[tuple[int, int]]:
        """Each word that may be initials, as its entry and its place there: short, rare, and nearly alone."""
        starts, lengths = entries.words.starts, entries.shapes["length"]
        rare = self.words.usage["concepts"][entries.words.numbers] <= 2
        cells = np.flatnonzero(rare & (lengths >= 2) & (lengths <= 5) & (entries.shapes["is_number"] == 0))
        owners = np.searchsorted(starts, cells, "right") - 1
        alone = starts[owners + 1] - starts[owners] <= 3
        return list(zip(owners[alone].tolist(), (cells - starts[owners])[alone].tolist(), strict=True))

    def _entries(self, wordings: Sequence[str], readings: Sequence[Parsed]) -> Entries:
        kept = [reading.words[:MOST_WORDS] for reading in readings]
        words, spelled = Texts.of(kept, self.vocabulary.numbers), list(chain.from_iterable(kept))
        marks, unknown = self.words.shapes["marks"][words.numbers], np.flatnonzero(words.numbers < 0)
        marks[unknown] = [self.vocabulary.lexicon.marks(spelled[cell]) for cell in unknown.tolist()]
        shapes, poles = (
            shapes_of(words.spellings, marks),
            poles_of(spelled, marks, self.vocabulary.lexicon.poles),
        )
        repairs = np.array([reading.repairs for reading in readings], np.int32)
        return Entries(words, shapes, poles, symbol_rows(wordings), repairs)
