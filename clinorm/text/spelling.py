"""Reads a token that the model has never seen: a typo, a truncation, or words run together."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
from rapidfuzz.distance import OSA, Postfix, Prefix

from clinorm.kernels.compile import inner_kernel
from clinorm.kernels.rows import Rows, symbol_rows
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.marks import MEDICAL

SHORTEST = 4  # below this, most strings are one letter from some short form
LONGEST = 40
_MORPHEME = 5  # letters that two words must share for it to be more than chance
_NEIGHBOURS = 8


NO_WORDS = np.empty(0, np.uint32)


def as_dictionary(words: Iterable[str]) -> np.ndarray:
    return np.unique(np.fromiter((crc32(word.encode()) for word in words), np.uint32))


class Repair(NamedTuple):
    meant: str  # one known token, or two
    rival: str  # another word that is just as near, or nothing
    real_word: bool  # the token is in the language's dictionary, so it may be no slip at all


@dataclass
class Speller:
    tokens: Sequence[str]  # sorted
    counts: np.ndarray  # how many terms hold each token
    by_ending: np.ndarray  # the tokens' numbers, sorted by their reversed spelling
    shortened: np.ndarray  # sorted: the hash of a token less one letter, above the token's number
    dictionary: np.ndarray  # sorted: a hash of each everyday word of the language

    @classmethod
    def of(cls, counts: dict[str, int], dictionary: np.ndarray) -> "Speller":
        tokens = sorted(token for token in counts if token.isalpha())
        by_ending = sorted(range(len(tokens)), key=lambda number: tokens[number][::-1])
        return cls(
            tokens,
            np.array([counts[token] for token in tokens], np.int32),
            np.array(by_ending, np.int32),
            np.unique(_shortened_hashes(symbol_rows(tokens))),
            dictionary,
        )

    def repair(self, unknown: Sequence[str], lexicon: Lexicon) -> list[Repair | None]:
        """For each token, what was meant, or None if it is a word of its own."""
        near = _sharing_a_hash(_shortened_hashes(symbol_rows(unknown)), len(unknown), self.shortened).tolist()
        return [
            self._meant(token, [number for number in numbers if number >= 0], lexicon)
            for token, numbers in zip(unknown, near, strict=True)
        ]

    def _meant(self, token: str, near: list[int], lexicon: Lexicon) -> Repair | None:
        slips = self._slips(token, near, lexicon)
        meant = slips[0] if slips else self._completion(token, lexicon) or self._run_together(token, lexicon)
        if not meant:
            return None
        doubt = lexicon.is_medical_word(lexicon.stem(token)), self.is_in_dictionary(token)
        if any(doubt) and lexicon.sound(meant) == lexicon.sound(token):
            doubt = False, False
        if doubt[0]:
            return None
        rivals = (other for other in slips[1:] if lexicon.words(other) != lexicon.words(meant))
        return Repair(meant, next(rivals, ""), doubt[1])

    def is_in_dictionary(self, token: str) -> bool:
        place = self.dictionary.searchsorted(key := np.uint32(crc32(token.encode())))
        return key in self.dictionary[place : place + 1]

    def _slips(self, token: str, near: list[int], lexicon: Lexicon) -> list[str]:
        """The known tokens that it may be a slip for, the likeliest first."""
        found, sound = [], lexicon.sound(token) if near else ""
        for number in near:
            known = self.tokens[number]
            distance = OSA.distance(token, known)
            swapped = distance == 1 and sorted(token) == sorted(known)
            slip = distance == 1 and max(len(token), len(known)) > SHORTEST - swapped
            may_sound_alike = len(token) > _MORPHEME or distance == 1
            sounds_alike = may_sound_alike and lexicon.sound(known) == sound
            if not (slip or sounds_alike):
                continue
            if lexicon.opposed(token, known):
                return []
            if not (sounds_alike or swapped) and self._well_formed(token, known, lexicon):
                return []
            found.append((sounds_alike, swapped, self.counts.item(number), known))
        return [known for *_, known in sorted(found, reverse=True)]

    def _well_formed(self, token: str, known: str, lexicon: Lexicon) -> bool:
        """Whether a token one edit from a known one may be a real word: "laringitis" beside "faringitis".

        A slip of the finger seldom spells a root or an ending that other words have. A medical word
        nearly always is such a root and such an ending.
        """
        same_start, same_end = Prefix.similarity(token, known), Postfix.similarity(token, known)
        if same_start == 0 and len(token) == len(known) and self._shared_start(token) >= 3:
            return True  # nor do people often get the first letter wrong
        if same_start >= len(lexicon.stem(known)):
            return False
        start, end = self._shared_start(token), self._shared_end(token)
        if start + end < len(token):
            return False
        return start >= max(_MORPHEME, same_start + 2) or end >= max(_MORPHEME, same_end + 3)

    def _shared_start(self, token: str) -> int:
        place = bisect_left(self.tokens, token)
        return max(Prefix.similarity(token, other) for other in self.tokens[max(place - 1, 0) : place + 1])

    def _shared_end(self, token: str) -> int:
        place = bisect_left(self._reversed, token[::-1])
        return max(
            Prefix.similarity(token[::-1], other) for other in self._reversed[max(place - 1, 0) : place + 1]
        )

    @cached_property
    def _reversed(self) -> list[str]:
        return [self.tokens[number][::-1] for number in self.by_ending.tolist()]

    def _completion(self, token: str, lexicon: Lexicon) -> str | None:
        """The word that "insuf" begins, if one word accounts for most of the terms that it could."""
        first = bisect_left(self.tokens, token)
        if first == len(self.tokens) or not self.tokens[first].startswith(token):
            return None
        last = bisect_left(self.tokens, token + "\uffff", first)
        counts = self.counts[first:last].tolist()
        meant = self.tokens[first + counts.index(max(counts))]
        # Inflections and derivations of the word count for it: they differ in the last letters only.
        root = lexicon.stem(meant)[: max(len(token) + 1, len(meant) - 3)]
        agreeing = sum(
            n for n, other in zip(counts, self.tokens[first:last], strict=True) if other.startswith(root)
        )
        return meant if agreeing >= 0.75 * sum(counts) and not lexicon.marks(token) & ~MEDICAL else None

    def _run_together(self, token: str, lexicon: Lexicon) -> str | None:
        known = self._known
        for cut in range(len(token) - 2, 1, -1):
            if token[:cut] in known and token[cut:] in known:
                parts = token[:cut], token[cut:]
                if all(len(part) >= SHORTEST or part in lexicon.stops for part in parts):
                    return " ".join(parts)
        return None

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.tokens)


def _shortened_hashes(tokens: Rows) -> np.ndarray:
    """Two tokens one edit apart become equal when each loses at most one letter."""
    hashes = np.empty(len(tokens.values) + len(tokens.starts) - 1, np.int64)
    _fill_hashes(tokens, hashes)
    return hashes


@inner_kernel
def _fill_hashes(tokens: Rows, hashes: np.ndarray) -> None:
    for number in range(len(tokens.starts) - 1):
        start, end = tokens.starts[number], tokens.starts[number + 1]
        for skipped in range(start, end + 1):
            value = 0
            for place in range(start, end):
                if place != skipped:
                    value = (value * 1_000_003 + tokens.values[place] + 1) & 0x7F_FFFF_FFFF
            hashes[skipped + number] = value << 24 | number


def _sharing_a_hash(hashes: np.ndarray, count: int, shortened: np.ndarray) -> np.ndarray:
    near = np.full((count, _NEIGHBOURS), -1, np.int32)
    places, order = np.empty_like(hashes), hashes.argsort()  # in order, searches share what they read
    places[order] = shortened.searchsorted(hashes[order] >> 24 << 24)
    _fill_near(hashes, places, shortened, near)
    return near


@inner_kernel
def _fill_near(hashes: np.ndarray, places: np.ndarray, shortened: np.ndarray, near: np.ndarray) -> None:
    for cell in range(len(hashes)):
        value, number, place = hashes[cell], hashes[cell] & 0xFFFFFF, places[cell]
        while place < len(shortened) and shortened[place] >> 24 == value >> 24:
            for slot in range(_NEIGHBOURS):
                if near[number, slot] < 0 or near[number, slot] == shortened[place] & 0xFFFFFF:
                    near[number, slot] = shortened[place] & 0xFFFFFF
                    break
            place += 1
