"""Tells which wordings differ only by typos, order, or words that change no code."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from clinorm.languages.cues import Cues, expand
from clinorm.languages.lexicon import is_number
from clinorm.text.fold import fold

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

ONE_SLIP, TWO_SLIPS = 5, 8  # the fewest letters of a word that is read through so many typos
MOST_SIBLINGS = 200
SYNONYM = "="  # begins the name of a set of synonyms
_IDLE_CUES = [
    ("filler", "closing"),
    *(("details", kind) for kind in ("severity", "control", "unspecified", "other")),
]


class Gist(NamedTuple):
    plain: str  # the words that count, sorted
    idle: frozenset[str]  # the others


class Likeness:
    """It may guess more boldly than the matcher does, since a coder reads each wording that it proposes."""

    def __init__(self, normalizer: "Normalizer") -> None:
        self._concepts = normalizer.concepts
        knowledge = normalizer.matcher.model.retriever
        self._vocabulary = vocabulary = knowledge.vocabulary
        self._lexicon = lexicon = vocabulary.lexicon
        self._read = lru_cache(100_000)(self._read_token)
        self._negations = frozenset(lexicon.negations.split())

        # A word in two sets has two meanings, and stays as it is.
        sets = [list(dict.fromkeys(map(lexicon.stem, words.split()))) for words in lexicon.synonyms]
        uses = Counter(word for words in sets for word in words)
        self._synonyms = {
            word: f"{SYNONYM}{n}" for n, words in enumerate(sets) for word in words if uses[word] == 1
        }

        usage = knowledge.words.usage[: len(vocabulary.words)]
        self._by_start: dict[str, list[str]] = {}
        for number in np.argsort(-usage["terms"], kind="stable").tolist():
            word = vocabulary.words[number]
            for start in {word[0], word[1:4]}:  # the second is for a slip in the first letter
                self._by_start.setdefault(start, []).append(word)

        fillers = _idle_phrases(normalizer.manifest.get("cues") or {})
        self._fillers = {tuple(self._words(fold(text))) for text in fillers if "#" not in text}
        self._fillers.update((lexicon.stem(word),) for words in lexicon.sides for word in words.split())
        self._longest_filler = max(map(len, self._fillers), default=0)

    def gists(self, wordings: Sequence[str]) -> list[Gist]:
        return list(map(self._gist, wordings))

    def meaning(self, word: str) -> str:
        """The same for synonyms."""
        return self._synonyms.get(word, word)

    def meanings(self, wording: str) -> set[str]:
        return set(map(self.meaning, self._words(wording)))

    def words_beside(self, code: str) -> set[str]:
        """Those of the titles of a concept's siblings."""
        concepts = self._concepts
        siblings = [each for parent in concepts.parents(code) for each in concepts.children(parent)]
        titles = (concepts.coding(sibling)["display"] for sibling in siblings[:MOST_SIBLINGS])
        return {word for title in titles for word in self._words(fold(title))}

    def with_the_same_codes(self, decided: Gist, wordings: Sequence[str], codes: Sequence[str]) -> list[str]:
        """Those of a family whose idle words are idle for these codes too: some lists tell sides apart."""
        concepts = self._concepts
        own = {word for code in codes for term in concepts.terms(code) for word in self._words(fold(term))}
        elsewhere = {word for code in codes for word in self.words_beside(code)} - own
        needed = {word for word in decided.idle & own if self._lexicon.poles(word)}
        return [
            wording
            for wording, gist in zip(wordings, self.gists(wordings), strict=True)
            if needed <= gist.idle and elsewhere.isdisjoint(gist.idle - decided.idle)
        ]

    def _gist(self, wording: str) -> Gist:
        words = self._words(wording)
        counting, idle, place = [], set(), 0
        while place < len(words):
            denied = place > 0 and words[place - 1] in self._negations
            if size := 0 if denied else self._idle_run(words, place):
                idle.update(words[place : place + size])
            else:
                counting.append(words[place])
            place += size or 1
        plain = " ".join(sorted(self._bound(counting or words)))
        return Gist(plain or wording, frozenset(idle - self._negations))

    def _idle_run(self, words: Sequence[str], place: int) -> int:
        """How many words from here on change no code."""
        sizes = range(min(self._longest_filler, len(words) - place), 0, -1)
        return next((size for size in sizes if tuple(words[place : place + size]) in self._fillers), 0)

    def _bound(self, words: Sequence[str]) -> set[str]:
        """Order counts for a negation, which keeps the word after it, and for one of several numbers."""
        meant = list(map(self.meaning, words))
        bound, numbers = set(meant), sum(map(is_number, words))
        for before, word in pairwise(meant):
            if before in self._negations or (numbers > 1 and is_number(word)):
                bound.add(f"{before}_{word}")
        return bound

    def _words(self, wording: str) -> list[str]:
        tokens, words = wording.split(), []
        for place, token in enumerate(tokens):
            letter = self._lexicon.type_of(tokens, place) if len(token) == 1 else None
            words += [letter] if letter else self._read(token)
        return words

    def _read_token(self, token: str) -> list[str]:
        vocabulary = self._vocabulary
        if token in vocabulary.forms:
            return vocabulary.forms[token].split()
        return [self._nearest(word) for word in vocabulary.read([token])[0].words]

    def _nearest(self, word: str) -> str:
        """The known word that an unknown one is a slip for. One that is built of medical roots is no slip."""
        lexicon = self._lexicon
        if word in self._vocabulary.numbers or len(word) < ONE_SLIP or lexicon.is_medical_word(word):
            return word
        slips = 1 if len(word) < TWO_SLIPS else 2
        starts = (word[0], word[1:4], word[:3], word[2:5]) if slips > 1 else (word[0],)
        known = [each for start in starts for each in self._by_start.get(start, ())]
        near = process.extractOne(word, known, scorer=OSA.distance, score_cutoff=slips)
        return near[0] if near and not lexicon.opposed(word, near[0]) else word


def _idle_phrases(cues: Cues) -> Iterator[str]:
    for section, key in _IDLE_CUES:
        for pattern in cues.get(section, {}).get(key, ()):
            yield from expand(pattern, cues.get("classes", {}))
