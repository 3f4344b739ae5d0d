"""Finds cue words that were mistyped, cut short or run together with a neighbour."""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from string import ascii_lowercase

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

# The shortest cue words in which an unknown word may differ by one edit, and by two.
ONE_EDIT, TWO_EDITS = 5, 10
# From this length few real words lie one edit from another. Below it the first letter must be right.
DISTINCTIVE = 8
# The fewest letters that a cue word may be cut down to without being listed so.
TRUNCATED = 6


class CueSpeller:
    def __init__(
        self,
        words: Collection[str],
        vital: Collection[str],
        heads: Collection[str],
        tails: Collection[str],
        correct: Collection[str],
        knows_word: Callable[[str], bool],
        knows: Callable[[str], bool],
    ) -> None:
        """`words` may be mistyped, and `heads` and `tails` glued to a word. `correct` words are left alone.

        A typo of a long `vital` word counts even if the model knows it, since history holds typos too.
        """
        self._correct, self._knows_word, self._knows = correct, knows_word, knows
        self.truncations = {
            word[:length]: word for word in _longest_first(vital) for length in range(TRUNCATED, len(word))
        }
        self._heads = _longest_first(heads)
        self._tails = _longest_first(tails)
        self._words = _longest_first([word for word in words if len(word) >= ONE_EDIT])
        self.distinctive_typos = frozenset(
            typo for word in vital if len(word) >= DISTINCTIVE for typo in _typos(word)
        ).difference(correct)
        self.repair = lru_cache(maxsize=20_000)(self._repair)

    def _repair(self, word: str) -> tuple[str, ...] | None:
        """The words that were meant, or None if the word is no damaged cue."""
        if word in self._correct or (self._knows_word(word) and word not in self.distinctive_typos):
            return None
        if word in self.truncations:
            return (self.truncations[word],)
        if len(word) >= ONE_EDIT:
            edits = 2 if len(word) >= TWO_EDITS - 1 else 1
            near = extractOne(word, self._words, scorer=OSA.distance, score_cutoff=edits)
            if near and _is_typo(word, near[0], near[1]):
                return (near[0],)
        if word.startswith(self._heads):
            for head in filter(word.startswith, self._heads):
                if self._stands_alone(rest := word[len(head) :], head):
                    return head, rest
        if word.endswith(self._tails):
            for tail in filter(word.endswith, self._tails):
                if self._knows(rest := word[: -len(tail)]):
                    return rest, tail
        return None

    def _stands_alone(self, rest: str, head: str) -> bool:
        # Many words begin like a short cue ("extensión", "notable"), so those need a whole known wording.
        if len(head) <= 2:
            return len(rest) > 2 and self._knows(rest)
        if len(head) == 3:
            return len(rest) > 2 and (self._knows(rest) or (len(rest) > 4 and self._knows_word(rest)))
        if len(head) > 5 and len(rest) > 1 and rest in self._correct:  # "sospechade"
            return True
        return len(rest) > 2 and self._knows_word(rest)


def _is_typo(word: str, cue: str, edits: float) -> bool:
    if edits > 1:
        return len(cue) >= TWO_EDITS and cue[:2] == word[:2]
    return len(cue) >= DISTINCTIVE or cue[0] == word[0]


def _longest_first(words: Collection[str]) -> tuple[str, ...]:
    """Of two words equally near a typo the longer wins, since letters are more often dropped than added."""
    return tuple(sorted(words, key=lambda word: (-len(word), word)))


def _typos(word: str) -> Iterator[str]:
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
