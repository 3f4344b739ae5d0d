"""What is known of a language's words before any training: endings, numerals, short forms, opposites."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from pathlib import Path

_ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv".split(), 1)  # noqa: SIM905
}
# "ii", and with a subtype or a grade's initial, "iib" and "gii".
_ROMAN_WORD = re.compile(r"(g?)(i[ivx]|iii|vi{1,3}|xi{1,3}|xiv|xv)((?<=ii)[a-e]|(?<=iv)[ab])?")
AMBIGUOUS = 1 << 62  # the mark of a short form with several meanings
MEDICAL = 1 << 61  # and of a word that is built of medical roots
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")


@dataclass
class Lexicon:
    stop_words: str = ""
    type_words: str = ""  # a letter that follows one of these is a type: "hepatitis a"
    ordinal_endings: str = ""
    endings: list[list[str]] = field(default_factory=list)  # [pattern, replacement]: gender and number
    same_sound: list[list[str]] = field(default_factory=list)
    prefixes: str = ""  # these three make up medical words: hiper-calc-emia
    roots: str = ""
    suffixes: str = ""
    sides: list[str] = field(default_factory=list)
    negations: str = ""
    opposites: list[list[str]] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    short_forms: dict[str, list[str]] = field(default_factory=dict)  # each with all its meanings

    @classmethod
    def of(cls, language: str) -> "Lexicon":
        """The language's bundled lexicon. Without one, everything is learned from the thesaurus."""
        path = Path(__file__).parent / language.split("-")[0].lower() / "lexicon.toml"
        values = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
        meanings = values.pop("short_forms", {})
        return cls(**values, short_forms={k: [v] if isinstance(v, str) else v for k, v in meanings.items()})

    def words(self, token: str) -> tuple[str, ...]:
        """The words that a folded token stands for: none for a stop word, several for "hta" or "dm2"."""
        if meanings := self.short_forms.get(token):
            spelled = [[w for part in meaning.split() for w in self._plain(part)] for meaning in meanings]
            shared = tuple(word for word in spelled[0] if all(word in other for other in spelled))
            # "od" stays, since it may be an eye or an ear, but it is on the right either way.
            return shared if len(meanings) == 1 else (token, *shared)
        if token.isalpha() or token.isdigit() or len(token) == 1:
            return self._plain(token)
        parts = _LETTERS_OR_DIGITS.findall(token)
        if len(parts) == 1:  # a word with a combining mark, as in Hindi or Japanese
            return self._plain(token)
        # "2do" is an ordinal, while "2a" may be a subtype.
        if len(parts) == 2 and parts[1] != "a" and parts[1] in self.ordinal_endings.split():
            return (parts[0],)
        return tuple(word for part in parts for word in ((part,) if len(part) == 1 else self.words(part)))

    def _plain(self, token: str) -> tuple[str, ...]:
        if token in self.stops:
            return ()
        if token[0] in "ivxg" and (roman := _ROMAN_WORD.fullmatch(token)):
            return tuple(filter(None, (roman[1], _ROMAN[roman[2]], roman[3])))
        return (self.stem(token),)

    def type_of(self, tokens: Sequence[str], place: int) -> str | None:
        """What a lone letter means where it names a type: "tipo i", "hepatitis a", but not "debido a x"."""
        letter, typed = tokens[place], place > 0 and tokens[place - 1] in self._type_words
        if letter in "iv" and (typed or place == len(tokens) - 1):
            return _ROMAN[letter]
        return letter if typed or (place == len(tokens) - 1 and letter not in "sy") else None

    def stem(self, token: str) -> str:
        for pattern, replacement in self._endings:
            token = pattern.sub(replacement, token)
        return token

    def sound(self, token: str) -> str:
        """Equal for spellings that are pronounced alike: "insuficiensia" and "insuficiencia"."""
        for pattern, replacement in self._same_sound:
            token = pattern.sub(replacement, token)
        return token

    def is_medical_word(self, word: str) -> bool:
        """Whether a stem is built as real words are, known or not: "nefr-itis", "dis-fas-ia"."""
        return word.endswith(self._suffixes) and self._medical_word.fullmatch(word) is not None

    def marks(self, word: str) -> int:
        """One bit for each side, negation or member of a set of opposites that the word expresses."""
        prefix = self._prefix.match(word)
        marks = self._marks.get(word, 0) | (self._marks[prefix[0] + "*"] if prefix else 0)
        return marks | MEDICAL if self.is_medical_word(word) else marks

    @cached_property
    def contrasts(self) -> list[int]:
        """The bits that exclude each other: the negation, the sides, then each set of opposites."""
        masks, used = [], 0
        for members in self._contrasts:
            masks.append((1 << len(members)) - 1 << used)
            used += len(members)
        return masks

    def opposed(self, first: str, second: str) -> bool:
        """Whether two words can never mean the same: different numbers, types, sides or opposites."""
        if is_number(first) and is_number(second):
            return first != second
        ours, theirs = self.marks(first), self.marks(second)
        return any(ours & mask and theirs & mask and not ours & theirs & mask for mask in self.contrasts)

    @cached_property
    def stops(self) -> frozenset[str]:
        return frozenset(self.stop_words.split())

    @cached_property
    def _type_words(self) -> frozenset[str]:
        return frozenset(self.type_words.split())

    @cached_property
    def _endings(self) -> list[tuple[re.Pattern[str], str]]:
        return [(re.compile(pattern), replacement) for pattern, replacement in self.endings]

    @cached_property
    def _same_sound(self) -> list[tuple[re.Pattern[str], str]]:
        return [(re.compile(pattern), replacement) for pattern, replacement in self.same_sound]

    @cached_property
    def _suffixes(self) -> tuple[str, ...]:
        return tuple(self.stem("xxxx" + suffix)[4:] for suffix in self.suffixes.split())

    @cached_property
    def _medical_word(self) -> re.Pattern[str]:
        prefix, root, suffix = map("|".join, (self.prefixes.split(), self.roots.split(), self._suffixes))
        return re.compile(f"(?:{prefix}){{0,2}}(?:(?:{root})o){{0,2}}(?:{root})(?:o(?![aeiou]))?(?:{suffix})")

    @cached_property
    def _contrasts(self) -> list[list[str]]:
        return [[self.negations], self.sides, *(self.opposites or [["+", "-"], ["hyper*", "hypo*"]])]

    @cached_property
    def _marks(self) -> dict[str, int]:
        members = [member for contrast in self._contrasts for member in contrast]
        marks = {self.stem(word): 1 << bit for bit, member in enumerate(members) for word in member.split()}
        for token, meanings in self.short_forms.items():
            if len(meanings) > 1:
                marks[token] = reduce(or_, (marks.get(word, 0) for word in self.words(token)), AMBIGUOUS)
        return marks

    @cached_property
    def _prefix(self) -> re.Pattern[str]:
        return re.compile(
            "(?:" + "|".join(w[:-1] for w in self._marks if w.endswith("*")) + r")(?!d[ae]r|cond|chond)"
        )


def is_number(word: str) -> bool:
    """Digits, or a lone letter, which tells types apart as a number does."""
    return word.isdigit() or (len(word) == 1 and word.isalpha() and word.isascii())
