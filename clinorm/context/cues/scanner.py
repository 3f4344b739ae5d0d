"""Marks the cues, details, filler, codes, signs and separators in a text."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

from clinorm.context.cues.marks import CONTEXTS, INDIRECT, LINKS, SEPARATORS, WORD, WORDS, Cue, Mark
from clinorm.context.cues.phrases import SIGNS, Phrases
from clinorm.context.cues.spelling import CueSpeller
from clinorm.context.cues.tokens import DASH, MINUS, NOTABLE, PLUS, Token, tokens_of
from clinorm.context.cues.treatment import Treatments
from clinorm.languages.cues import Cues
from clinorm.match.matcher import Matcher
from clinorm.text.fold import fold

_ENDS_HERE = ""  # in a trie node, the key of the cue whose phrase ends there
_SILENT = {"link", "bystander", "qualifier", "pseudo"}  # change nothing by themselves
_SOFT = {"resume", "and", "or", "detail"}  # matter only if the whole text is not one concept's wording
# An ICD code or a long number. A short one inside a phrase is more likely a vertebra or a vitamin.
_CODE = re.compile(
    r"(?<![\w.])(?:[A-Z]\d\d(?:\.[0-9A-Z]{1,4}|[0-9X][0-9A-Z]{0,3})|\d{6,18})(?!\w)"
    r"|(?:^|(?<=[(\[])|(?<=[-,:;] ))[A-Z]\d\d(?![\w.])|(?<= )(?![BLT])[A-Z]\d\d$",
    re.IGNORECASE,
)
_TWO_DIGITS = re.compile(r"\d\d")  # every code has them, and they are far quicker to find
_LEADING_QUERY = re.compile(r"(?<=\s)\?[^\W\d]")  # "fatigue ?anemia"
_ASIDE = Cue("filler", closing=True)


class Scanner:
    def __init__(self, cues: Cues, matcher: Matcher) -> None:
        self.phrases = phrases = Phrases(cues)
        self._knows_word, self._find_code = matcher.knows_word, matcher.concepts.find
        is_real = matcher.model.retriever.vocabulary.speller.is_in_dictionary
        self._treatments = Treatments(phrases, lambda word: matcher.knows_word(word) or is_real(word))
        self._tested = phrases.wordings("words", "tested")
        self._trie: dict[str, Any] = {}
        for phrase, cue in phrases.cues.items():
            node = self._trie
            for key in phrase:
                node = node.setdefault(key, {})
            node[_ENDS_HERE] = cue

        self._speller = speller = _speller(phrases, matcher, is_real)
        self._abbreviations = phrases.abbreviations | set(filter(speller.repair, speller.truncations))
        self._triggers = (
            _triggers(phrases, lambda cue: cue.role not in _SILENT | _SOFT)
            | speller.distinctive_typos.keys()
            | phrases.glued.keys()
            | phrases.wordings("pregnancy", "words")
        )
        self._soft = _triggers(phrases, lambda cue: cue.role in _SOFT) | self._treatments.triggers
        self._joiners = _triggers(phrases, lambda cue: cue.role in _SOFT - {"detail"} and not cue.value)
        # "no especificada" is everywhere, and its "no" denies nothing.
        details = (" ".join(phrase) for phrase, cue in phrases.cues.items() if cue.role == "detail")
        self._harmless = frozenset(detail for detail in details if detail.count(" ") == 1)

    def is_plain(self, text: str, words: list[str]) -> bool:
        """True if a text with these folded words has no cue, side, code or sign."""
        triggers = self._triggers
        if not triggers.isdisjoint(words) and any(
            word in triggers and " ".join(words[at : at + 2]) not in self._harmless
            for at, word in enumerate(words)
        ):
            return False
        if not text.replace(" ", "").isalpha() and NOTABLE.search(text):
            return False
        return all(map(self._knows_word, words)) or not any(
            self._speller.repair(word) for word in words if not self._knows_word(word)
        )

    def parts(self, text: str, words: list[str]) -> list[str]:
        """A plain text's wordings between commas and conjunctions. Empty if it has none of those."""
        if "," not in text and self._joiners.isdisjoint(words):
            return []
        words = " , ".join(map(fold, text.split(","))).split() if "," in text else words
        runs = groupby(words, lambda word: word == "," or word in self._joiners)
        return [" ".join(run) for joins, run in runs if not joins]

    def may_come_apart(self, text: str, words: list[str]) -> bool:
        """Whether a plain text may have a separator, a detail or a treatment."""
        return "," in text or not self._soft.isdisjoint(words) or any(map(str.isdigit, words))

    def scan(self, text: str) -> list[Mark]:
        """The text's marks, in order. Of phrases that overlap, the first and longest wins."""
        tokens, codes = self._tokens(text), self._codes(text)
        keys = [token[2] for token in tokens]
        marks: list[Mark] = []
        at, count = 0, len(tokens)
        while at < count:
            start, _, key = tokens[at]
            cue, last, ahead, node = WORD, at, at, self._trie.get(key)
            while node is not None:
                if _ENDS_HERE in node:
                    cue, last = node[_ENDS_HERE], ahead
                ahead += 1
                node = node.get(keys[ahead]) if ahead < count else None
            if start in codes:
                end, code = codes[start]
                cue = Cue("code", code, opening=True, closing=True)
                last = max(place for place in range(at, count) if tokens[place][1] <= end or place == at)
            elif key in self._treatments.first_words and (found := self._treatments.find(keys, at)):
                last, cue = found if found[0] > last else (last, cue)
            elif cue is not WORD:
                cue = self._in_place(cue, text, tokens, at, last)
            elif at > 1 and text[start - 1] == "(" and _repeats(key, marks):
                cue = _ASIDE
            marks.append(Mark(start, tokens[last][1], tuple(keys[at : last + 1]), cue))
            at = last + 1
        return marks

    def _codes(self, text: str) -> dict[int, tuple[int, str]]:
        """By where each typed code starts: its end, and the thesaurus's form of it."""
        if not _TWO_DIGITS.search(text):
            return {}
        typed = ((found, self._find_code(found[0].upper())) for found in _CODE.finditer(text))
        return {found.start(): (found.end(), code) for found, code in typed if code}

    def _tokens(self, text: str) -> list[Token]:
        """The text's tokens, with damaged cue words mended and glued ones taken apart."""
        tokens: list[Token] = []
        glued = self.phrases.glued
        for token in tokens_of(text, self._abbreviations, self.phrases.accented):
            start, end, key = token
            if key == DASH and tokens and tokens[-1][2] in self._tested:
                tokens.append((start, end, MINUS))
                continue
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

    def _in_place(self, cue: Cue, text: str, tokens: list[Token], first: int, last: int) -> Cue:
        """What a phrase does where it stands."""
        start, _, key = tokens[first]
        if cue.role in SEPARATORS and key.isalpha():
            return cue if _joins(cue, text, tokens, first, last) else WORD
        if cue.value == "stage" and text[tokens[last][0] : tokens[last][1]] == "0":
            return WORD  # a cancer in situ has another code
        if cue.one_word and key[0] != "#" and last + 2 < len(tokens):
            following = self._trie.get(tokens[last + 2][2], {}).get(_ENDS_HERE, WORD)
            return cue if following.role in SEPARATORS else WORD
        if key == "?" and (text[start] == "¿" or _LEADING_QUERY.match(text, start)):
            return replace(cue, before=True, after=False)
        if key == PLUS and first and tokens[first - 1][2] in self._tested:
            return WORD  # "VIH +" may have a code of its own
        return _dash(text, tokens) if key == DASH else cue


def _dash(text: str, tokens: list[Token]) -> Cue:
    """Dashes after words part a list ("HTA- DM2- DLP"), frame it ("- ASMA -"), or are results."""
    keys = [token[2] for token in tokens]
    if text[0] in "-–—" and text[1:2].isspace() and keys.count(DASH) == 1 and keys[-1] == DASH:
        return _ASIDE
    if PLUS in keys or MINUS in keys or keys[-1] == DASH or "," in keys:
        return SIGNS[DASH]
    return SIGNS[","] if keys.count(DASH) > 1 else Cue("sign", closing=True, after=True)


def _joins(cue: Cue, text: str, tokens: list[Token], first: int, last: int) -> bool:
    """Whether a word like "y" or "e" is a conjunction here, and not a letter that names a type."""
    start, end, key = tokens[first]
    if last + 1 == len(tokens) or (first == 0 and cue.role in ("but", "or")):
        return False
    if len(key) > 1 or first != last:
        return True
    if first == 0 or not text[end : end + 1].isspace():
        return False
    before, after = tokens[first - 1], tokens[last + 1]
    return text[start].islower() or not (text[before[0]].islower() or text[after[0]].islower())


def _repeats(key: str, marks: list[Mark]) -> bool:
    """Whether a word is the initials of those before it: "mitral stenosis (MS)"."""
    initials = "".join(mark.keys[0][0] for mark in marks if mark.cue.role in WORDS)
    return len(key) > 1 and initials.endswith(key)


def _triggers(phrases: Phrases, matters: Callable[[Cue], bool]) -> frozenset[str]:
    """Words of which each phrase that matters holds one, unless NOTABLE finds that phrase."""
    triggers: set[str] = set()
    links = {phrase[0] for phrase, cue in phrases.cues.items() if cue.role in LINKS and len(phrase) == 1}
    for phrase, cue in sorted(phrases.cues.items(), key=lambda item: len(item[0])):
        if matters(cue) and triggers.isdisjoint(phrase) and {"/", "#date", "#year"}.isdisjoint(phrase):
            words = [word for word in phrase if word.isalnum()]
            words = [word for word in words if word not in links] or words
            if all(len(word) == 1 for word in words):  # "a.p." is folded into one word
                words = ["".join(words)]
            # The long word of a side's phrase is the body part, which is common.
            choose = min if cue.role == "side" else max
            triggers.add(choose(words, key=len))
    return frozenset(map(fold, triggers))


def _speller(phrases: Phrases, matcher: Matcher, is_real: Callable[[str], bool]) -> CueSpeller:
    changing = {phrase: cue for phrase, cue in phrases.cues.items() if cue.role in CONTEXTS}
    sides = [phrase for phrase, cue in phrases.cues.items() if cue.role == "side" and len(phrase) == 1]
    single = {p[0]: cue for p, cue in changing.items() if len(p) == 1 and p[0].isalpha() and not cue.unsure}
    telling = {word for phrase in (*changing, *sides) for word in (phrase[0], max(phrase, key=len))}
    return CueSpeller(
        words=set(filter(str.isalpha, telling)) - phrases.abbreviations,
        vital=[word for word, cue in single.items() if cue.role not in INDIRECT and not cue.value],
        heads=[word for word, cue in single.items() if cue.opening and (cue.weak or len(word) > 3)],
        tails=[word for word, cue in single.items() if cue.closing and len(word) > 5],
        correct={word for phrase in phrases.cues for word in phrase} | phrases.not_typos,
        is_real=is_real,
        knows_word=matcher.knows_word,
        knows=matcher.knows,
    )
