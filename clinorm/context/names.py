"""What a concept's own terms say: the contexts, words, denials and details in them.

Only the thesaurus can tell. History cannot: sites file "sospecha de hta" under plain hypertension.
"""

from collections.abc import Iterable
from functools import cached_property

from clinorm.context.clause import Clause
from clinorm.context.cues.marks import CONTEXTS, DETAILS, LINKS, SEPARATORS, Cue, Mark, Role
from clinorm.context.cues.scanner import Scanner
from clinorm.context.memo import remembered
from clinorm.model.concepts import Concepts
from clinorm.text.fold import fold

_STEM = 6  # letters by which two words count as forms of one
_CATEGORY = 3  # characters that the codes of an ICD category share
_WITH = Cue("resume")
_NO_CONTENT = LINKS | SEPARATORS


class Names:
    def __init__(self, scanner: Scanner, concepts: Concepts) -> None:
        self._scanner, self._concepts, self._lack = scanner, concepts, scanner.phrases.lack
        self._generic = stems(scanner.phrases.wordings("words", "generic"))
        self.contexts = remembered(self._contexts)
        self.named_contexts = remembered(self._named_contexts)
        self.wordings = remembered(self._wordings)
        self.stems = remembered(self._stems)
        self.details = remembered(self._details)
        self.named_details = remembered(self._named_details)
        self._withs = remembered(self._complications)
        self.lacking = remembered(self._lacking)
        self.marks = remembered(scanner.scan)

    def _named_contexts(self, code: str) -> frozenset[Role]:
        """The contexts in the concept's own name: {"family"} for "family history of diabetes"."""
        return self.contexts_in(self._concepts.terms(code)[0])

    def _contexts(self, code: str) -> frozenset[Role]:
        """The contexts in its name, or else in half of its terms: one stray synonym is not enough."""
        if roles := self.named_contexts(code):
            return roles
        found = [self.contexts_in(term) for term in self._concepts.terms(code)]
        return frozenset(role for role in CONTEXTS if 2 * sum(role in roles for roles in found) >= len(found))

    def contexts_in(self, term: str) -> frozenset[Role]:
        if self._scanner.is_plain(term, fold(term).split()) or not (marks := self.marks(term)):
            return frozenset()
        clause = Clause(term, marks)
        return CONTEXTS.intersection(mark.cue.role for mark in clause.cues if clause.core)

    def _wordings(self, code: str) -> list[str]:
        return [fold(term) for term in self._concepts.terms(code)]

    def _stems(self, code: str) -> set[str]:
        return stems(" ".join(self.wordings(code)).split())

    def has_words(self, code: str, words: Iterable[str]) -> bool:
        """Whether the concept's terms hold every one of the words that says anything."""
        return self.stems(code) >= stems(word for word in words if len(word) > 2) - self._generic

    def touches(self, code: str, core: list[Mark], matched: str = "") -> bool:
        """Whether the concept's terms and `matched` have half of these words."""
        own, wanted = self.stems(code) | stems(fold(matched).split()), stems(content(core)) - self._generic
        return 2 * len(wanted & own) >= len(wanted)

    def joins(self, term: str, words: Iterable[str]) -> bool:
        """Whether a term names two things, or else has these very words."""
        marks = self.marks(term)
        return any(mark.cue.role in ("and", "resume") for mark in marks) or set(words) <= set(content(marks))

    def has_phrase(self, code: str, words: tuple[str, ...]) -> bool:
        phrase = f" {fold(' '.join(words))} "
        return any(phrase in f" {wording} " for wording in self.wordings(code))

    def denied(self, term: str) -> set[str]:
        """The stems of the words that come after a "no" or a "loss of" in a term."""
        keys = _keys(self.marks(term))
        at = next((at for at in range(len(keys)) if self._begins_with_lack(keys[at:])), len(keys))
        return stems(keys[at + 1 :])

    def _lacking(self, code: str) -> set[str]:
        return self.denied(self._concepts.coding(code)["display"])

    def denies(self, code: str, word: str, matched: str = "") -> bool:
        return any(_stem(word) in self.denied(term) for term in (matched, *self._concepts.terms(code)))

    def affirms(self, term: str, word: str) -> bool:
        """Whether a term has this word and denies nothing: the opposite of "no" and the word."""
        marks = self.marks(term)
        return _stem(word) in stems(_keys(marks)) and not self.says_lack(marks)

    def says_lack(self, marks: list[Mark]) -> bool:
        keys = _keys(marks)
        return any(self._begins_with_lack(keys[at:]) for at in range(len(keys)))

    def _begins_with_lack(self, keys: tuple[str, ...]) -> bool:
        return keys[:1] in self._lack or keys[:2] in self._lack

    def is_lack_of(self, code: str, core: list[Mark]) -> bool:
        """Whether the concept is the want of what `core` names, as "loss of appetite" is of "appetite"."""
        named = set(content(core))
        for marks in map(self.marks, self._concepts.terms(code)):
            words = set(content(marks))
            if named < words and len(words - named) == 1 and self.says_lack(marks):
                return True
        return False

    def _named_details(self, code: str) -> set[str]:
        """The kinds of detail that the concept's name states."""
        return self._kinds(self._concepts.coding(code)["display"])

    def _details(self, code: str) -> set[str]:
        """Those in any of its terms. An everyday wording may have a side that the concept lacks."""
        found = set().union(*map(self._kinds, self._concepts.terms(code)))
        return found - {"side", "bilateral"} | self.named_details(code)

    def _kinds(self, term: str) -> set[str]:
        return {kind_of(mark) for mark in self._scanner.scan(term) if mark.cue.role in DETAILS}

    def leaves_open(self, code: str, other: str) -> bool:
        """Whether a code is the other, or the unspecified one of the other's category."""
        return code == other or (
            other in self.siblings(code) and code.replace(".", "")[_CATEGORY:].startswith("9")
        )

    def leaves_side_open(self, code: str) -> bool:
        """Whether its name has no side, and the codes beside it are for the left and the right."""
        if len(code) < 6 or not self.named_details(code).isdisjoint(("side", "bilateral")):
            return False
        return (
            code[-1] in "09"
            and code[:-1] + "1" in self.siblings(code)
            and "side" in self.named_details(code[:-1] + "1")
        )

    def siblings(self, code: str) -> set[str]:
        return self._categories.get(code[:_CATEGORY], set())

    def covers(self, core: list[Mark], term: str) -> bool:
        """Whether the words say what a term says, and are no mere part of it, as "lower lobe" is."""
        wanted = stems(word for word in fold(term).split() if len(word) > 3)
        return 4 * len(wanted & stems(content(core))) >= 3 * len(wanted)

    def complicated_by(self, code: str, words: Iterable[str]) -> list[str]:
        """The other codes of its category that are named "with" these words, the plainest first."""
        wanted = stems(word for word in words if len(word) > 2)
        if wanted <= self.stems(code):
            return []
        found = [(len(wanted - added), len(added), other) for other, added in self._withs(code[:_CATEGORY])]
        return [other for missing, _, other in sorted(found) if 2 * missing <= len(wanted)]

    def _complications(self, category: str) -> list[tuple[str, set[str]]]:
        """Each code of the category that is named "... with X", and the stems of X."""
        found = []
        for code in filter(self._concepts.selectable, self.siblings(category)):
            marks = self.marks(name := self._concepts.coding(code)["display"])
            if withs := [at for at, mark in enumerate(marks) if mark.cue == _WITH]:
                found.append((code, stems(content(marks[withs[0] :])) - self.denied(name)))
        return found

    @cached_property
    def _categories(self) -> dict[str, set[str]]:
        """The codes of each ICD category, but for seventh characters. Other thesauri have none."""
        categories: dict[str, set[str]] = {}
        for code in self._concepts.codes if self._concepts.is_icd else ():
            if len(code) < 8:
                categories.setdefault(code[:_CATEGORY], set()).add(code)
        return categories


def kind_of(detail: Mark) -> str:
    return "side" if detail.cue.value in ("left", "right") else detail.cue.value or ""


def stems(words: Iterable[str]) -> set[str]:
    return set(map(_stem, words))


def _stem(word: str) -> str:
    return word[:_STEM].rstrip("aeos")


def content(marks: list[Mark]) -> tuple[str, ...]:
    return _keys([mark for mark in marks if mark.cue.role not in _NO_CONTENT])


def _keys(marks: list[Mark]) -> tuple[str, ...]:
    return tuple(key for mark in marks for key in mark.keys)
