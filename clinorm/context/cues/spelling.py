"""Finds cue words that were mistyped, cut short or run together with a neighbour."""

from collections.abc import Callable, Collection, Iterator
from string import ascii_lowercase

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from clinorm.context.memo import remembered

# The shortest cue words from which an unknown word may differ by one edit, and by two.
ONE_EDIT, TWO_EDITS = 5, 10
# From this length hardly a real word lies one edit from a cue word.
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
        is_real: Callable[[str], bool],
        knows_word: Callable[[str], bool],
        knows: Callable[[str], bool],
    ) -> None:
        """`words` may be mistyped, and `heads` and `tails` glued to a word. `correct` and real words stay.

        A typo of a long `vital` word counts even if the model knows it, since history holds typos too.
        """
        self._correct, self._knows_word, self._knows = correct, knows_word, knows
        self._is_real = is_real
        self._heads, self._tails = _longest_first(heads), _longest_first(tails)
        # With another first letter a short word is mostly another word: "ciega", "bother".
        self._by_initial: dict[str, list[str]] = {}
        for word in _longest_first([word for word in words if len(word) >= ONE_EDIT]):
            self._by_initial.setdefault(word[0], []).append(word)
        self._words, self._vital = frozenset(words), frozenset(vital)
        vital = _longest_first(vital)[::-1]
        self.distinctive_typos = {
            typo: word
            for word in vital
            if len(word) >= DISTINCTIVE
            for typo in _typos(word)
            if typo not in correct
        }
        self.truncations = {word[:length]: word for word in vital for length in range(TRUNCATED, len(word))}
        self.repair = remembered(self._repair)

    def _repair(self, word: str) -> tuple[str, ...] | None:
        """The words that were meant, or None if the word is no damaged cue."""
        meant = self._meant(word)
        return meant if meant and not self._is_real(word) else None

    def _meant(self, word: str) -> tuple[str, ...] | None:
        if word in self.distinctive_typos:
            return (self.distinctive_typos[word],)
        if word in self._correct or self._knows_word(word):
            return None
        near = self.truncations.get(word) or self._nearest(word)
        if near and near in self._vital:
            return (near,)
        meant = (near,) if near else self._halves(word)
        # "uscle" is as near to "uncle" as to "muscle", which is far more likely.
        if meant and any(self._knows_word(typo) and typo not in self._words for typo in _typos(word)):
            return None
        return meant

    def _halves(self, word: str) -> tuple[str, str] | None:
        if word.startswith(self._heads):
            for head in filter(word.startswith, self._heads):
                if self._stands_alone(rest := word[len(head) :], head):
                    return head, rest
        if word.endswith(self._tails):
            for tail in filter(word.endswith, self._tails):
                if self._knows(rest := word[: -len(tail)]):
                    return rest, tail
        return None

    def _nearest(self, word: str) -> str | None:
        if len(word) < ONE_EDIT or word[0] not in self._by_initial:
            return None
        near = extractOne(word, self._by_initial[word[0]], scorer=OSA.distance, score_cutoff=2)
        return (
            near[0]
            if near and (near[1] == 1 or (len(near[0]) >= TWO_EDITS and near[0][1] == word[1]))
            else None
        )

    def _stands_alone(self, rest: str, head: str) -> bool:
        # Many words begin like a short cue ("nodular", "notable"), so those need a whole known wording.
        if len(head) <= 2:
            return len(rest) > 2 and self._knows(rest)
        if len(head) == 3:
            return len(rest) > 2 and (self._knows(rest) or (len(rest) > 4 and self._knows_word(rest)))
        if len(head) > 5 and len(rest) > 1 and rest in self._correct:  # "sospechade"
            return True
        return len(rest) > 2 and self._knows_word(rest)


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
