"""Turns folded text into words: stems, with short forms spelled out and typos repaired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from clinorm.languages.lexicon import Lexicon
from clinorm.text.spelling import LONGEST, NO_WORDS, SHORTEST, Repair, Speller

_COMMON = 8  # terms that hold a token
_RARER = 3  # times, that a slip is than the word that was meant


class Parsed(NamedTuple):
    words: list[str]  # each once, in the text's order
    repairs: int  # how many tokens were taken for a slip
    other_repair: str = ""  # the wording with a slip repaired in another way, if there is one
    real_word: bool = False  # a repaired token is a word of the language


@dataclass
class Vocabulary:
    """A token is a run of letters or digits as typed; a word is what it is compared as."""

    lexicon: Lexicon
    words: Sequence[str]
    forms: dict[str, str]  # the words of each token that the terms hold, with spaces between
    speller: Speller

    @classmethod
    def of(
        cls,
        listed: Sequence[str],
        lexicon: Lexicon,
        dictionary: np.ndarray = NO_WORDS,
        typed: Sequence[str] = (),
    ) -> "Vocabulary":
        """History is `typed` in haste. Its slips are read as the words that were meant, so that all the
        spellings of a wording count together."""
        counts = Counter(chain.from_iterable(wording.split() for wording in listed))
        spelled_out = " ".join(chain.from_iterable(lexicon.short_forms.values())).split()
        sound = {*counts, *lexicon.stops, *lexicon.short_forms, *spelled_out}
        counts.update(chain.from_iterable(wording.split() for wording in typed))
        slips: dict[str, str] = {}
        # A common slip is no word, but a common word that the thesaurus lacks has slips of its own.
        for least in (inf, _COMMON) if typed else ():
            sound |= {token for token, count in counts.items() if count >= least} - slips.keys()
            known = cls._of(sound, counts, lexicon, dictionary)
            for token, repair in known._read_unknown(counts.keys() - sound - slips.keys())[1].items():
                meant = min(counts[part] for part in repair.meant.split())
                if not repair.real_word and meant >= _RARER * (counts[token] + counts[repair.rival]):
                    slips[token] = repair.meant
        vocabulary = cls._of(sound | counts.keys() - slips.keys(), counts, lexicon, dictionary)
        for token, meant_tokens in sorted(slips.items()):
            vocabulary.forms[token] = " ".join(vocabulary.forms[part] for part in meant_tokens.split())
        return vocabulary

    @classmethod
    def _of(
        cls, tokens: set[str], counts: Counter[str], lexicon: Lexicon, dictionary: np.ndarray
    ) -> "Vocabulary":
        forms = {token: " ".join(lexicon.words(token)) for token in sorted(tokens)}
        words = {
            *" ".join(forms.values()).split(),
            *"15",
            *lexicon.stops,
            *(t for t in tokens if len(t) == 1),
        }
        return cls(
            lexicon, sorted(words), forms, Speller.of({token: counts[token] for token in forms}, dictionary)
        )

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def read(self, wordings: Sequence[str]) -> list[Parsed]:
        split = [wording.split() for wording in wordings]
        typed = set(chain.from_iterable(split))
        new_forms, repaired = self._read_unknown(typed.difference(self.forms))
        forms = {
            token: new_forms[token].split() if token in new_forms else self.forms[token].split()
            for token in typed
        }
        unknown, letters, readings = set(new_forms), {token for token in typed if len(token) == 1}, []
        for tokens in split:
            repairs, other, real_word = 0, "", False
            if not unknown.isdisjoint(tokens):
                joined = self._join_split_words(tokens)
                made = [repaired[token] for token in joined if token in repaired]
                repairs, real_word = len(tokens) - len(joined) + len(made), any(r.real_word for r in made)
                if any(repair.rival for repair in made):
                    other = " ".join(r.rival or r.meant if (r := repaired.get(t)) else t for t in joined)
                forms |= {token: self.forms[token].split() for token in joined if token not in forms}
                tokens = joined
            words: list[str] = []
            for place, token in enumerate(tokens):
                letter = token in letters and self.lexicon.type_of(tokens, place)
                words += [letter] if letter else forms[token]
            # A text of stop words alone may be a short form: "LA", "to".
            readings.append(Parsed([*dict.fromkeys(words or tokens)], repairs, other, real_word))
        return readings

    def _read_unknown(self, tokens: set[str]) -> tuple[dict[str, str], dict[str, Repair]]:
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
        repaired = {}
        for token, repair in zip(strange, self.speller.repair(strange, self.lexicon), strict=True):
            if repair:
                forms[token] = " ".join(self.forms[part] for part in repair.meant.split())
                repaired[token] = repair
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
