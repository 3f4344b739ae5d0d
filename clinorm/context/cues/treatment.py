"""Finds how far a treatment reaches in an entry: "en tto con enalapril 10 mg y amlodipino"."""

from collections.abc import Callable
from string import digits

from clinorm.context.cues.marks import Cue
from clinorm.context.cues.phrases import Phrases

_CUES = {
    "current": Cue("filler", closing=True, after=True),
    "past": Cue("recent", closing=True, after=True),
}
_JOINS = frozenset(",+/&")


class Treatments:
    def __init__(self, phrases: Phrases, is_word: Callable[[str], bool]) -> None:
        self._leads = {phrase: cue for key, cue in _CUES.items() for phrase in phrases.of("treatment", key)}
        self.first_words = frozenset(phrase[0] for phrase in self._leads)
        self.triggers = frozenset(max(phrase, key=len) for phrase in self._leads)
        self._drugs = phrases.endings("drugs")
        self._lengths = sorted({len(phrase) for phrase in self._leads}, reverse=True)
        self._doses = phrases.wordings("treatment", "doses")
        self._joins = _JOINS | phrases.wordings("separators", "and")
        self._is_word = is_word

    def find(self, keys: list[str], at: int) -> tuple[int, Cue] | None:
        """If a treatment begins at this token: its last token, and what it does."""
        for length in self._lengths:
            if cue := self._leads.get(tuple(keys[at : at + length])):
                last = self._last(keys, at + length)
                return (last, cue) if last else None
        return None

    def _last(self, keys: list[str], first: int) -> int | None:
        """Where the drugs and doses end. The first drug may be any name that is no word of the language."""
        last = None
        for at, key in enumerate(keys[first:], first):
            is_name = at == first and len(key) > 4 and key.isalpha() and not self._is_word(key)
            is_drug = is_name or key.endswith(self._drugs)
            is_dose = key == "#" or key.lstrip(digits) in self._doses  # "10 mg", "10mg", "c/12h"
            if is_drug or (is_dose and last and (last == at - 1 or keys[at - 1] == "/")):
                last = at
            elif key not in self._joins:
                break
        return last
