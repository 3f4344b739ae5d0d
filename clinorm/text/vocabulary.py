"""Turns folded text into words: stems, with short forms spelled out and typos repaired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from clinorm.languages.lexicon import Lexicon
from clinorm.text.spelling import LONGEST, SHORTEST, Speller


class Parsed(NamedTuple):
    words: list[str]  # each once, in the text's order
    repairs: int  # how many tokens were taken for a slip


@dataclass
class Vocabulary:
    """A token is a run of letters or digits as typed; a word is what it is compared as."""

    lexicon: Lexicon
    words: Sequence[str]
    forms: dict[str, str]  # the words of each token that the terms hold, with spaces between
    speller: Speller

    @classmethod
    def of(cls, wordings: Sequence[str], lexicon: Lexicon) -> "Vocabulary":
        counts = Counter(chain.from_iterable(wording.split() for wording in wordings))
        spelled_out = " ".join(chain.from_iterable(lexicon.short_forms.values())).split()
        tokens = sorted({*counts, *lexicon.stops, *lexicon.short_forms, *spelled_out})
        forms = {token: " ".join(lexicon.words(token)) for token in tokens}
        words = {
            *" ".join(forms.values()).split(),
            *"15",
            *lexicon.stops,
            *(t for t in tokens if len(t) == 1),
        }
        return cls(lexicon, sorted(words), forms, Speller.of({token: counts[token] for token in tokens}))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def read(self, wordings: Sequence[str]) -> list[Parsed]:
        split = [wording.split() for wording in wordings]
        new_forms, repaired = self._read_unknown(set(chain.from_iterable(split)).difference(self.forms))
        forms, readings = self.forms, []
        for tokens in split:
            repairs = 0
            if new_forms and not new_forms.keys().isdisjoint(tokens):
                joined = self._join_split_words(tokens)
                repairs = len(tokens) - len(joined) + len(repaired.intersection(joined))
                tokens = joined
            words: list[str] = []
            for place, token in enumerate(tokens):
                if len(token) == 1 and (letter := self.lexicon.type_of(tokens, place)):
                    words.append(letter)
                else:
                    words += (forms[token] if token in forms else new_forms[token]).split()
            # A text of stop words alone may be a short form: "LA", "to".
            readings.append(Parsed(list(dict.fromkeys(words or tokens)), repairs))
        return readings

    def _read_unknown(self, tokens: set[str]) -> tuple[dict[str, str], set[str]]:
        """The words of each token, and the tokens that were repaired."""
        forms = {token: " ".join(self.lexicon.words(token)) for token in tokens}
        strange = [
            token
            for token, words in forms.items()
            if SHORTEST <= len(token) <= LONGEST
            and token.isalpha()
            and words not in self.numbers
            and " " not in words
        ]
        repaired = set()
        for token, meant in zip(strange, self.speller.repair(strange, self.lexicon), strict=True):
            if meant:
                forms[token] = " ".join(self.forms[part] for part in meant.split())
                repaired.add(token)
        return forms, repaired

    def _join_split_words(self, tokens: list[str]) -> list[str]:
        """Joins "hiper tension", where one half is no known token and the whole is."""
        joined = tokens[:1]
        for token in tokens[1:]:
            whole = joined[-1] + token
            if (
                whole in self.forms
                and whole.isalpha()
                and not (token in self.forms and joined[-1] in self.forms)
            ):
                joined[-1] = whole
            else:
                joined.append(token)
        return joined
