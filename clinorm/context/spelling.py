"""Finds cue words that were mistyped, or run together with a neighbour."""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from string import ascii_lowercase

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

# The shortest cue words in which an unknown word may differ by one edit, and by two.
ONE_EDIT, TWO_EDITS = 5, 10
# From this length even a word that the model knows counts as a typo, as history holds typos too.
DISTINCTIVE = 8


class CueSpeller:
    def __init__(
        self,
        words: Collection[str],
        heads: Collection[str],
        tails: Collection[str],
        correct: Collection[str],
        knows_word: Callable[[str], bool],
        knows: Callable[[str], bool],
    ) -> None:
        """`words` may be mistyped, `heads` and `tails` glued to a word, and `correct` ones are left alone."""
        self._correct, self._knows_word, self._knows = correct, knows_word, knows
        self._heads = tuple(sorted(heads, key=lambda head: (-len(head), head)))
        self._tails = tuple(sorted(tails, key=lambda tail: (-len(tail), tail)))
        self._words = sorted(word for word in words if len(word) >= ONE_EDIT)
        self.distinctive_typos = frozenset(
            typo for word in self._words if len(word) >= DISTINCTIVE for typo in _typos(word)
        ).difference(correct)
        self.repair = lru_cache(maxsize=20_000)(self._repair)

    def _repair(self, word: str) -> tuple[str, ...] | None:
        """The words that were meant, or None if the word is no damaged cue."""
        if word in self._correct or (self._knows_word(word) and word not in self.distinctive_typos):
            return None
        if len(word) >= ONE_EDIT:
            edits = 2 if len(word) >= TWO_EDITS - 1 else 1
            near = extractOne(word, self._words, scorer=OSA.distance, score_cutoff=edits)
            if near and (near[1] == 1 or (len(near[0]) >= TWO_EDITS and near[0][:2] == word[:2])):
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
        return rest in self._correct or (len(rest) > 2 and self._knows_word(rest))


def _typos(word: str) -> Iterator[str]:
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
