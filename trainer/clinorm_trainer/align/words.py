"""Definitions as words: those that carry meaning, and the phrase that each opens with."""

from functools import cache
from itertools import takewhile
from typing import NamedTuple

from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import Pack
from clinorm.text.fold import fold

LONGEST_OPENING = 6


class Words(NamedTuple):
    spellings: list[str]  # folded, without function words
    stems: list[str]  # of the same words; the lexicon's synonyms share one
    opening: int  # how many of them are the first phrase: the broader concept, or the headword itself


class WordReader:
    def __init__(self, language: str | Pack) -> None:
        pack = Pack(language) if isinstance(language, str) else language
        self.lexicon = Lexicon.of(pack)
        listed = (str(table.get("function_words", "")) for _, table in pack.tables("definitions.toml"))
        self._stops = self.lexicon.stops | set(fold(" ".join(listed)).split())
        classes = [[self.lexicon.stem(word) for word in line.split()] for line in self.lexicon.synonyms]
        self._heads = {stem: members[0] for members in classes for stem in members}
        self._stem = cache(self._class_stem)

    def definition(self, text: str) -> Words:
        tokens = fold(text).split()
        spellings = [token for token in tokens if token not in self._stops]
        first = tokens.index(spellings[0]) if spellings else 0
        opening = takewhile(lambda token: token not in self._stops, tokens[first : first + LONGEST_OPENING])
        return Words(spellings, list(map(self._stem, spellings)), len(list(opening)))

    def term(self, text: str) -> frozenset[str]:
        """A term's stems in no order, with types as numbers or letters: "hepatitis a", "type ii"."""
        tokens = fold(text.replace("'s", "").replace("’s", "")).split()
        words: list[str] = []
        for place, token in enumerate(tokens):
            type_ = self.lexicon.type_of(tokens, place) if len(token) == 1 else None
            words += [type_] if type_ else self.lexicon.words(token)
        return frozenset(self._heads.get(word, word) for word in words)

    def _class_stem(self, word: str) -> str:
        stem = self.lexicon.stem(word)
        return self._heads.get(stem, stem)
