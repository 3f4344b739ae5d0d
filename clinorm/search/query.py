"""Reads what has been typed so far as the words that may be meant: beginnings, short forms and typos."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, product
from typing import Any, NamedTuple

import numpy as np

from clinorm.match.retrieve.index import Sparse
from clinorm.search.rank import CHOICE
from clinorm.text.fold import fold
from clinorm.text.spelling import LONGEST, SHORTEST
from clinorm.text.vocabulary import Vocabulary

MOST_TOKENS = 16  # any more are not read
MOST_READINGS = 4
_WORDS_A_TERM = 5
_AFTER_ALL = "\U0010ffff"

# How much of a typed word's weight a term gains by having the word in each of these ways.
WHOLE = 1.0
BEGUN = 0.95
SYNONYM = 0.8
TYPO = 0.8  # if no word begins as typed
UNLIKELY = 0.4  # such as a typo, if some do
SAME_ROOT = 0.6
ROOT = 5  # letters
STOP_WORD = 0.1  # the weight of a last "de", which may yet become "derecho"
UNKNOWN = 3.0  # the weight of a word that nothing matches

Slot = dict[tuple[int, int], float]  # a typed word: runs of `words` that it may mean, and how surely


class _Weighed(NamedTuple):
    slot: Slot
    weight: float
    letters: int = ROOT  # typed; a word's first letter accounts for little of it


class QueryReader:
    """Knows only the words that may be searched for, so that no answer depends on a private one."""

    def __init__(self, vocabulary: Vocabulary, related: Sparse, kept: list[int], terms: list[int]) -> None:
        """`kept` numbers those words in the vocabulary, and `terms` says how many terms have each."""
        self._lexicon, self._related, self._kept = vocabulary.lexicon, related, kept
        self._words = [vocabulary.words[number] for number in kept]
        self._places = dict(zip(kept, range(len(kept)), strict=True))
        self._terms = terms
        self._terms_before = [0, *accumulate(terms)]
        self._short_forms = sorted(self._lexicon.short_forms)

    def choices(self, text: str) -> np.ndarray:
        tokens = [token[:LONGEST] for token in fold(text).split()[:MOST_TOKENS]]
        meanings = [self._meanings(tokens, place, not text[-1].isspace()) for place in range(len(tokens))]
        rows = []
        for reading, meant in enumerate(islice(product(*meanings), MOST_READINGS)):
            slots = [weighed for some in meant for weighed in some][: 2 * MOST_TOKENS]
            asked = sum(weight * max(slot.values(), default=1.0) for slot, weight, _ in slots)
            for number, (slot, weight, letters) in enumerate(slots, 1):
                for (first, end), fit in sorted(slot.items(), key=lambda choice: -choice[1]):
                    cover = 1.0 if fit == WHOLE else min(letters / ROOT, 1.0)
                    rows.append((reading, number, first, end, weight * fit, cover, asked))
        return np.array(rows, CHOICE)

    def _meanings(self, tokens: Sequence[str], place: int, unfinished: bool) -> list[list[_Weighed]]:
        """Each meaning of a token is a list of words: "hta" is one word's beginning, or two whole words."""
        token, lexicon = tokens[place], self._lexicon
        last = unfinished and place == len(tokens) - 1
        letter = lexicon.type_of(tokens, place) if len(token) == 1 and place else None
        # In "hepatitis a" the letter is most likely whole, and in "insuficiencia r" it is not.
        is_type = letter and lexicon.type_of([*tokens, token], place)
        slot = self._beginning(token, UNLIKELY if is_type else BEGUN) if last or not token.isdigit() else {}
        if token in lexicon.stops and not letter and len(tokens) > 1:
            return [[_Weighed(slot, STOP_WORD, len(token))] if last and slot else []]
        phrases = [(letter,) if letter else lexicon.words(token)]
        for short_form in self._short_forms_for(token, last):
            for meaning in lexicon.short_forms[short_form]:
                phrases.append(tuple(word for part in meaning.split() for word in lexicon.words(part)))
        longer = [phrase for phrase in dict.fromkeys(phrases) if len(phrase) > 1]
        for phrase in phrases:
            if len(phrase) == 1:
                slot |= self._whole(phrase[0])
        if token.isalpha() and len(token) >= SHORTEST and not longer:
            slot = self._with_slips(token, slot)
        spelled_out = [[self._weighed(self._whole(word)) for word in phrase] for phrase in longer]
        return (
            [[self._weighed(slot)._replace(letters=len(token))], *spelled_out]
            if slot or not longer
            else spelled_out
        )

    def _short_forms_for(self, token: str, unfinished: bool) -> list[str]:
        """The token if it is a short form, or else the one short form that it is the beginning of."""
        if token in self._lexicon.short_forms:
            return [token]
        first, end = run_of(self._short_forms, token)
        return (
            self._short_forms[first:end] if end - first == 1 and len(token) >= ROOT - 2 * unfinished else []
        )

    def _whole(self, word: str) -> Slot:
        place = bisect_left(self._words, word)
        return {(place, place + 1): WHOLE} if self._words[place : place + 1] == [word] else {}

    def _beginning(self, letters: str, fit: float = BEGUN) -> Slot:
        first, end = run_of(self._words, letters)
        return {(first, end): fit} if first < end else {}

    def _with_slips(self, token: str, slot: Slot) -> Slot:
        """Words are stems, so the token's own stem is what may be one letter away from the start of one."""
        stem = self._lexicon.stem(token)
        fit = UNLIKELY if slot else TYPO
        near = self._beginning(stem[: max(ROOT, len(stem) - 3)], SAME_ROOT)
        for letters in self._one_edit_from(stem if len(stem) > ROOT else token):
            near |= self._beginning(letters, fit)
        if not slot:  # the rest of the word may have more slips, or be another ending
            for length in range(ROOT, len(stem) - 3):
                near = self._beginning(stem[:length], SAME_ROOT * length / len(stem)) | near
        return near | slot

    def _one_edit_from(self, letters: str) -> Iterator[str]:
        for place in range(len(letters)):
            before, rest = letters[:place], letters[place + 1 :]
            if len(letters) > SHORTEST:
                yield before + rest
            yield before + rest[:1] + letters[place] + rest[1:]
            for letter in self._letters_after(before):
                yield before + letter + letters[place:]
                if rest or len(letters) > SHORTEST:
                    yield before + letter + rest

    def _letters_after(self, letters: str) -> Iterator[str]:
        words, length = self._words, len(letters)
        place, end = run_of(words, letters)
        while place < end:
            if len(words[place]) == length:
                place += 1
            else:
                yield words[place][length]
                place = bisect_left(words, words[place][: length + 1] + _AFTER_ALL, place, end)

    def _weighed(self, slot: Slot) -> _Weighed:
        """A word weighs more the fewer terms have it. Its commonest meaning also brings its synonyms."""
        if not slot:
            return _Weighed(slot, UNKNOWN)
        best, before = max(slot.values()), self._terms_before
        likely = [run for run, fit in slot.items() if fit >= min(best, BEGUN)]
        first, end = max(likely, key=lambda run: before[run[1]] - before[run[0]])
        word = self._kept[max(range(first, end), key=self._terms.__getitem__)]
        row = slice(self._related.starts.item(word), self._related.starts.item(word + 1))
        for other, sureness in zip(
            self._related.columns[row].tolist(), self._related.weights[row].tolist(), strict=True
        ):
            if (place := self._places.get(other)) is not None:
                run = place, place + 1
                slot[run] = max(slot.get(run, 0.0), SYNONYM * best * sureness)
        return _Weighed(slot, rarity(before[end] - before[first], before[-1]))


def rarity(count: Any, total: int) -> Any:
    """The weight of a word that occurs `count` times among the terms' `total` words."""
    return np.log1p(total / (_WORDS_A_TERM * count))


def run_of(ordered: Sequence[str], letters: str) -> tuple[int, int]:
    """Where the strings that begin with `letters` are."""
    first = bisect_left(ordered, letters)
    return first, bisect_left(ordered, letters + _AFTER_ALL, first)
