"""Marks the cues, sides, filler and separators in a text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clinorm.context.marks import CUES, INDIRECT, SEPARATORS, WORD, Mark
from clinorm.context.phrases import Phrases
from clinorm.context.spelling import CueSpeller
from clinorm.context.tokens import SIGN, Token, tokens_of
from clinorm.languages.cues import Cues
from clinorm.text.fold import fold

_ENDS_HERE = ""  # in a trie node, the key of the cue whose phrase ends there
_NO_TRIGGER = {"link", "resume", "bystander", "qualifier", "pseudo"}


class Scanner:
    def __init__(self, cues: Cues, knows_word: Callable[[str], bool], knows: Callable[[str], bool]) -> None:
        self.phrases = phrases = Phrases(cues)
        self._knows_word = knows_word
        self._trie: dict[str, Any] = {}
        for phrase, cue in phrases.cues.items():
            node = self._trie
            for key in phrase:
                node = node.setdefault(key, {})
            node[_ENDS_HERE] = cue

        changing = {phrase: cue for phrase, cue in phrases.cues.items() if cue.role in CUES}
        sides = [phrase for phrase, cue in phrases.cues.items() if cue.role == "side" and len(phrase) == 1]
        single = {p[0]: cue for p, cue in changing.items() if len(p) == 1 and p[0].isalpha()}
        telling = {word for phrase in (*changing, *sides) for word in (phrase[0], max(phrase, key=len))}
        self._speller = CueSpeller(
            words=set(filter(str.isalpha, telling)) - phrases.abbreviations,
            vital=[word for word, cue in single.items() if cue.role not in INDIRECT and not cue.value],
            heads=[word for word, cue in single.items() if cue.opening and (cue.weak or len(word) > 3)],
            tails=[word for word, cue in single.items() if cue.closing and len(word) > 5],
            correct={word for phrase in phrases.cues for word in phrase} | phrases.not_typos,
            knows_word=knows_word,
            knows=knows,
        )
        self._abbreviations = phrases.abbreviations | set(
            filter(self._speller.repair, self._speller.truncations)
        )
        self._triggers = (
            self._choose_triggers() | self._speller.distinctive_typos.keys() | phrases.glued.keys()
        )

    def _choose_triggers(self) -> frozenset[str]:
        """Words of which each phrase that matters holds one."""
        triggers: set[str] = set()
        for phrase, cue in sorted(self.phrases.cues.items(), key=lambda item: len(item[0])):
            if cue.role not in _NO_TRIGGER and triggers.isdisjoint(phrase) and "#year" not in phrase:
                words = [key for key in phrase if key.isalnum()]
                if words and not any(key in ("/", "#date") for key in phrase):
                    # The long word of a side's phrase is the body part, which is common.
                    triggers.add((min if cue.role == "side" else max)(words, key=len))
        return frozenset(map(fold, triggers)) | {str(year) for year in range(1900, 2100)}

    def is_plain(self, text: str, words: list[str]) -> bool:
        """True if `scan` would find nothing that matters in a text with these folded words."""
        if not self._triggers.isdisjoint(words) or SIGN.search(text):
            return False
        return all(map(self._knows_word, words)) or not any(
            self._speller.repair(word) for word in words if not self._knows_word(word)
        )

    def scan(self, text: str) -> list[Mark]:
        """The text's marks, in order. Of phrases that overlap, the first and longest wins."""
        tokens = self._tokens(text)
        marks: list[Mark] = []
        at, count = 0, len(tokens)
        while at < count:
            start, end, key = tokens[at]
            node = self._trie.get(key)
            if node is None:
                marks.append(Mark(start, end, (key,), WORD))
                at += 1
                continue
            cue, last, ahead = WORD, at, at
            while node is not None:
                if _ENDS_HERE in node:
                    cue, last = node[_ENDS_HERE], ahead
                ahead += 1
                node = node.get(tokens[ahead][2]) if ahead < count else None
            if cue.role in SEPARATORS and key.isalpha():
                cue = cue if self._joins(text, tokens, at, last) else WORD
            elif cue.one_word and last + 2 < count:
                cue = WORD if self._is_word(tokens[last + 2][2]) else cue
            elif key == "?" and text[start] == "¿":
                cue = replace(cue, before=True, after=False)
            keys = (key,) if last == at else tuple(token[2] for token in tokens[at : last + 1])
            marks.append(Mark(start, tokens[last][1], keys, cue))
            at = last + 1
        return marks

    def _tokens(self, text: str) -> list[Token]:
        """The text's tokens, with damaged cue words mended and glued ones taken apart."""
        tokens = []
        glued = self.phrases.glued
        for token in tokens_of(text, self._abbreviations, self.phrases.accented):
            start, end, key = token
            if key in glued:
                meant, cut = glued[key]
            elif key not in self._trie and (repaired := self._speller.repair(key)):
                meant, cut = repaired, len(repaired[0])
            else:
                tokens.append(token)
                continue
            if len(meant) == 1 or start + cut >= end:
                tokens.append((start, end, meant[0]))
            else:
                tokens += [(start, start + cut, meant[0]), (start + cut, end, meant[1])]
        return tokens

    def _is_word(self, key: str) -> bool:
        cue = self._trie.get(key, {}).get(_ENDS_HERE, WORD)
        return cue.role not in SEPARATORS

    @staticmethod
    def _joins(text: str, tokens: list[Token], first: int, last: int) -> bool:
        """Whether a word like "y" or "e" is a conjunction here, and not a letter that names a type."""
        start, end, key = tokens[first]
        if last + 1 == len(tokens):
            return False
        if len(key) > 1 or first != last:
            return True
        if first == 0 or not text[end : end + 1].isspace():
            return False
        before, after = tokens[first - 1], tokens[last + 1]
        return text[start].islower() or not (text[before[0]].islower() or text[after[0]].islower())
