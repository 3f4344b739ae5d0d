"""What is known of a language's words before any training: endings, numerals, short forms, opposites."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any

from clinorm.errors import InvalidFile
from clinorm.languages.cues import cues_of, expand
from clinorm.languages.marks import (
    AMBIGUOUS,
    MEDICAL,
    MOST_QUALIFIERS,
    NEGATION,
    NUMBER,
    POLAR,
    QUALIFIER_SHIFT,
    SET_SHIFT,
    SIDE_SET,
)
from clinorm.languages.pack import Pack
from clinorm.text.fold import fold

_ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv".split(), 1)  # noqa: SIM905
}
# "ii", and with a subtype or a grade's initial, "iib" and "gii".
_ROMAN_WORD = re.compile(r"(g?)(i[ivx]|iii|vi{1,3}|xi{1,3}|xiv|xv)((?<=ii)[a-e]|(?<=iv)[ab])?")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_PATTERNS = ("endings", "same_sound")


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
    sides: list[str] = field(default_factory=list)  # from the cues, which list them once for both uses
    negations: str = ""
    opposites: list[list[str]] = field(default_factory=list)
    # Each set says one thing, such as "newborn". A concept that says it needs an entry that does.
    qualifiers: list[str] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    short_forms: dict[str, list[str]] = field(default_factory=dict)  # each with all its meanings

    def __post_init__(self) -> None:
        if len(self.qualifiers) > MOST_QUALIFIERS:
            raise InvalidFile(f"a lexicon can have {MOST_QUALIFIERS} sets of qualifiers at most")

    @classmethod
    def of(cls, language: "str | Pack") -> "Lexicon":
        """A site's files add to the bundled lexicon. Without either, all is learned from the thesaurus."""
        pack, values = Pack(language) if isinstance(language, str) else language, asdict(cls())
        del values["sides"]
        for file, table in pack.tables("lexicon.toml"):
            for key, value in table.items():
                if type(value) is not type(values.get(key)) or not _is_well_formed(key, value):
                    raise InvalidFile(f"{file} has an unknown or ill-formed key {key!r}")
                known = values[key]
                if file in pack.site.get("lexicon.toml", ()) and key not in _PATTERNS:
                    value = _folded(value)
                values[key] = known | value if isinstance(value, dict) else _joined(known, value)
        forms = {k: [v] if isinstance(v, str) else v for k, v in values.pop("short_forms").items()}
        sides, clipped = _sides(pack)
        return cls(**values, sides=sides, short_forms=clipped | forms)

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
        """The bits of marks.py that hold for a word."""
        found = (
            MEDICAL * self.is_medical_word(word) | NUMBER * is_number(word) | POLAR * bool(self.poles(word))
        )
        return found | self._marks.get(word, 0)

    def poles(self, word: str) -> tuple[int, ...]:
        """The sides and the members of sets of opposites that a word expresses, itself or by its prefix."""
        own, prefix = self._poles.get(word, ()), self._prefix.match(word)
        return own + self._poles[prefix[0] + "*"] if prefix else own

    def opposed(self, first: str, second: str) -> bool:
        """Whether two words can never mean the same: different numbers, types, sides or opposites."""
        if is_number(first) and is_number(second):
            return first != second
        ours, theirs = self.poles(first), self.poles(second)
        return any(
            a >> SET_SHIFT == b >> SET_SHIFT and a not in theirs and b not in ours
            for a in ours
            for b in theirs
        )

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
    def _ambiguous(self) -> dict[str, tuple[str, ...]]:
        """Each short form with several meanings, and the words that all of those have."""
        return {token: self.words(token)[1:] for token, found in self.short_forms.items() if len(found) > 1}

    @cached_property
    def _marks(self) -> dict[str, int]:
        listed = enumerate([self.negations, *self.sides])
        marks = {self.stem(word): NEGATION << bit for bit, words in listed for word in words.split()}
        for bit, words in enumerate(self.qualifiers, QUALIFIER_SHIFT):
            for word in map(self.stem, words.split()):
                marks[word] = marks.get(word, 0) | 1 << bit
        for token, shared in self._ambiguous.items():
            marks[token] = reduce(or_, (marks.get(word, 0) for word in (token, *shared)), AMBIGUOUS)
        return marks

    @cached_property
    def _poles(self) -> dict[str, tuple[int, ...]]:
        poles: dict[str, tuple[int, ...]] = {}
        sets = [self.sides, *(self.opposites or [["+", "-"], ["hyper*", "hypo*"]])]
        for number, members in enumerate(sets, SIDE_SET):
            for member, words in enumerate(members):
                for word in dict.fromkeys(map(self.stem, words.split())):
                    poles[word] = (*poles.get(word, ()), number << SET_SHIFT | member)
        for token, shared in self._ambiguous.items():
            poles[token] = tuple(pole for word in (token, *shared) for pole in poles.get(word, ()))
        return poles

    @cached_property
    def _prefix(self) -> re.Pattern[str]:
        """The longest that fits. "hipodermis" and "hipocondrio" are places, and have no pole."""
        prefixes = sorted((re.escape(word[:-1]) for word in self._poles if word.endswith("*")), key=len)
        return re.compile(f"(?:{'|'.join(reversed(prefixes)) or '(?!)'})(?!d[ae]r|cond|chond)")


def _is_well_formed(key: str, value: Any) -> bool:
    def are_texts(items: Any) -> bool:
        return isinstance(items, list) and all(isinstance(item, str) for item in items)

    if isinstance(value, dict):
        return all(v and (isinstance(v, str) or are_texts(v)) for v in value.values())
    if key in _PATTERNS:
        try:
            for pattern, replacement in value:
                re.sub(pattern, replacement, "")
        except (re.error, TypeError, ValueError, IndexError):
            return False
    if key in (*_PATTERNS, "opposites"):
        return all(map(are_texts, value))
    return isinstance(value, str) or are_texts(value)


def _folded(value: Any) -> Any:
    """A site writes "Coração", and entries are looked up as "coracao"."""
    if isinstance(value, dict):
        return {fold(key): _folded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_folded, value))
    return " ".join(fold(word.rstrip("*")) + "*" * word.endswith("*") for word in value.split())


def _joined(known: Any, more: Any) -> Any:
    return f"{known} {more}".strip() if isinstance(known, str) else known + more


def _sides(pack: Pack) -> tuple[list[str], dict[str, list[str]]]:
    """Each side's words, its name first; and the clipped forms of those names: "izd" for "izquierdo"."""
    cues, sides, clipped = cues_of(pack), [], {}
    for side in ("left", "right", "bilateral"):
        patterns = cues.get("sides", {}).get(side, [])
        phrases = (
            fold(phrase) for pattern in patterns for phrase in expand(pattern, cues.get("classes", {}))
        )
        words = [phrase for phrase in dict.fromkeys(phrases) if phrase.isalpha() and len(phrase) > 1]
        sides.append(" ".join(words))
        for word in words[1:]:
            letters = iter(words[0] + "as")
            if len(word) < len(words[0]) and word[0] == words[0][0] and all(c in letters for c in word):
                clipped[word] = [words[0]]
    return sides, clipped


def is_number(word: str) -> bool:
    """Digits, or a lone letter, which tells types apart as a number does."""
    return word.isdigit() or (len(word) == 1 and word.isalpha() and word.isascii())
