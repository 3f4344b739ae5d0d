"""Tells which wordings name one concept in full, and add nothing that could change its code.

"Shock séptico de foco urinario" and "shock séptico refractario" are kin. That rests on the model's reading,
so kin are offered together only once a coder has chosen that very concept.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clinorm.text.fold import fold
from clinorm_schemas.results import Candidate
from clinorm_worker.desk.store.likeness import Likeness

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

RIVAL = 0.05  # the least score of another candidate whose title's words count
SHORTEST_UNKNOWN = 5  # letters in an unknown word that counts; shorter ones are scraps such as "pp" and "dc"


class Kin(NamedTuple):
    family: str  # the concept's code, a bar, and the further words that count; or else the plain words
    confidence: float  # the model's, in its first candidate


class Kinship:
    def __init__(self, normalizer: "Normalizer") -> None:
        self.model = normalizer.id
        self.likeness = likeness = Likeness(normalizer)
        self._matcher, self._concepts = normalizer.matcher, normalizer.concepts
        retriever = normalizer.matcher.model.retriever
        self._vocabulary = vocabulary = retriever.vocabulary
        terms = retriever.terms.words
        alone = np.unique(terms.values[terms.starts[:-1][np.diff(terms.starts) == 1]])
        qualifiers = fold(" ".join(vocabulary.lexicon.qualifiers))
        # Words that name a problem by themselves, or a kind that has codes of its own, such as "newborn".
        self._telling = {likeness.meaning(vocabulary.words[n]) for n in alone} | likeness.meanings(qualifiers)
        self._terms = lru_cache(5000)(self._read_terms)
        self._nearby = lru_cache(5000)(self._read_siblings)

    def of(self, wordings: Sequence[str]) -> list[Kin]:
        matches = zip(wordings, self._matcher.match(wordings), strict=True)
        return [Kin(self._family(wording, match.candidates), match.confidence) for wording, match in matches]

    def _family(self, wording: str, candidates: Sequence[Candidate]) -> str:
        [gist] = self.likeness.gists([wording])
        words = set(gist.plain.split())
        code = candidates[0]["code"] if candidates else None
        if code is None or not any(term <= words for term in self._terms(code)):
            return gist.plain
        rivals = (self._terms(other["code"])[0] for other in candidates[1:] if other["score"] >= RIVAL)
        nearby = self._nearby(code).union(*rivals)
        further = words.difference(*self._terms(code))
        return f"{code}|{' '.join(sorted(word for word in further if word in nearby or self._counts(word)))}"

    def _counts(self, word: str) -> bool:
        """An unknown word may be a misspelled problem, and a negation comes bound to the word after it."""
        is_unknown = word not in self._vocabulary.numbers and len(word) >= SHORTEST_UNKNOWN
        return word in self._telling or is_unknown or "_" in word

    def _read_terms(self, code: str) -> list[set[str]]:
        gists = self.likeness.gists([fold(term) for term in self._concepts.terms(code)])
        return [set(gist.plain.split()) for gist in gists]

    def _read_siblings(self, code: str) -> set[str]:
        return set(map(self.likeness.meaning, self.likeness.words_beside(code)))
