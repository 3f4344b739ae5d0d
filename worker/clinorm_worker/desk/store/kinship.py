"""Tells which wordings name one concept in full, and add nothing that could change its code.

"Shock séptico de foco urinario" and "shock séptico refractario" are kin. That rests on the model's reading,
so kin are offered together only once a coder has chosen that very concept.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clinorm.languages.cues import expand
from clinorm.text.fold import fold
from clinorm_schemas.results import Candidate
from clinorm_worker.desk.store.likeness import SYNONYM, Likeness

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

RIVAL = 0.05  # the least score of another candidate whose title's words count
_CONTEXTS = ("negated", "suspected", "history", "family", "other_person", "hypothetical", "relatives")


class Kin(NamedTuple):
    family: str  # the concept's code, a bar, and the further words that count; or else the plain words
    confidence: float  # the model's, in its first candidate


def agrees(family: str, codes: Sequence[str]) -> bool:
    """Whether a coder's answer is the concept that the family is named for."""
    return len(codes) == 1 and family.startswith(f"{codes[0]}|")


def answered_by(family: str, codes: Sequence[str]) -> list[str]:
    """The families that name the chosen concept, and add no word but those shown to change no code."""
    further = family.partition("|")[2] if agrees(family, codes) else ""
    return [f"{codes[0]}|{words}" for words in {further, "", *further.split()}] if len(codes) == 1 else []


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
        cues = normalizer.manifest.get("cues") or {}

        def phrases(patterns: Iterable[str]) -> set[str]:
            return {fold(text) for pattern in patterns for text in expand(pattern, cues.get("classes", {}))}

        # So do cues, which the reader misses when they are misspelled or lack their accent.
        for cue in phrases(p for name in _CONTEXTS for each in cues.get(name, {}).values() for p in each):
            if " " not in cue:
                self._telling |= likeness.meanings(cue)
        self._causes = [f" {link} " for link in phrases(cues.get("words", {}).get("due_to", ()))]
        self._terms = lru_cache(5000)(self._read_terms)
        self._nearby = lru_cache(5000)(self._read_siblings)

    def of(self, wordings: Sequence[str]) -> list[Kin]:
        matches = zip(wordings, self._matcher.match(wordings), strict=True)
        return [Kin(self._family(wording, match.candidates), match.confidence) for wording, match in matches]

    def further_words(self, wording: str, candidate: Candidate) -> set[str]:
        """The words that the candidate does not account for."""
        [gist] = self.likeness.gists([wording])
        matched = self.likeness.meanings(fold(candidate["matched"]))
        return set(gist.plain.split()).difference(matched, *self._terms(candidate["code"]))

    def _family(self, wording: str, candidates: Sequence[Candidate]) -> str:
        [gist] = self.likeness.gists([wording])
        words = set(gist.plain.split())
        code = candidates[0]["code"] if candidates else None
        if code is None or not any(term <= words for term in self._terms(code)):
            return gist.plain
        further = words.difference(*self._terms(code))
        if not self._adds_cause(wording, code):
            rivals = (self._terms(other["code"])[0] for other in candidates[1:] if other["score"] >= RIVAL)
            nearby = self._nearby(code).union(*rivals)
            further = {word for word in further if word in nearby or self._counts(word)}
        return f"{code}|{' '.join(sorted(further))}"

    def _adds_cause(self, wording: str, code: str) -> bool:
        """A cause often has a code of its own, under any name: "neumonía por cándida"."""
        links = [link for link in self._causes if link in wording]
        return any(link not in fold(" ".join(self._concepts.terms(code))) for link in links)

    def _counts(self, word: str) -> bool:
        """An unknown word may be a problem or a cue, and a negation comes bound to the word after it."""
        is_unknown = word not in self._vocabulary.numbers and not word.startswith(SYNONYM)
        return word in self._telling or is_unknown or "_" in word

    def _read_terms(self, code: str) -> list[set[str]]:
        gists = self.likeness.gists([fold(term) for term in self._concepts.terms(code)])
        return [set(gist.plain.split()) for gist in gists]

    def _read_siblings(self, code: str) -> set[str]:
        return set(map(self.likeness.meaning, self.likeness.words_beside(code)))
