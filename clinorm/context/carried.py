"""Tells which contexts a concept itself carries, as "family history of diabetes" does.

Only the thesaurus can say so. History cannot: sites file "sospecha de hta" under plain hypertension.
"""

from collections.abc import Callable

from clinorm.context.marks import CUES, LINKS, Mark, Role
from clinorm.context.memo import remembered
from clinorm.context.mention import Mention
from clinorm.context.scanner import Scanner
from clinorm.text.fold import fold

_STEM = 4  # letters by which two words count as forms of one


class Carried:
    def __init__(self, scanner: Scanner, terms: Callable[[str], list[str]]) -> None:
        self._scanner, self.terms = scanner, terms
        self._lack_lengths = sorted({len(phrase) for phrase in scanner.phrases.lack})
        self.roles = remembered(self._roles)
        self.named_roles = remembered(self._named_roles)

    def _named_roles(self, code: str) -> frozenset[Role]:
        """The contexts in the concept's own name."""
        return self._edge_roles(self.terms(code)[0])

    def _roles(self, code: str) -> frozenset[Role]:
        """The contexts in its name, or else in half of its terms: one stray synonym is not enough."""
        if roles := self.named_roles(code):
            return roles
        found = [self._edge_roles(term) for term in self.terms(code)]
        return frozenset(role for role in CUES if 2 * sum(role in roles for roles in found) >= len(found))

    def _edge_roles(self, term: str) -> frozenset[Role]:
        if self._scanner.is_plain(term, fold(term).split()):
            return frozenset()
        mention = Mention(term, self._scanner.scan(term))
        return mention.roles if mention.core else frozenset()

    def has_words_of(self, code: str, text: str) -> bool:
        """Whether the concept's terms hold every word of the text that says anything."""
        words = {word for term in self.terms(code) for word in fold(term).split()}
        return words >= set(fold(text).split()) - self._scanner.phrases.generic

    def is_term(self, code: str, text: str) -> bool:
        return fold(text) in map(fold, self.terms(code))

    def has_phrase(self, code: str, words: tuple[str, ...]) -> bool:
        return any(f" {' '.join(words)} " in f" {fold(term)} " for term in self.terms(code))

    def touches(self, code: str, core: list[Mark], matched: str = "") -> bool:
        """Whether the concept's terms and `matched` have half of these words, by their first letters."""
        stems = {word[:_STEM] for wording in (matched, *self.terms(code)) for word in fold(wording).split()}
        found = [word[:_STEM] in stems for word in _content(core) - self._scanner.phrases.generic]
        return 2 * sum(found) >= len(found)

    def has_inner_cue(self, term: str, role: Role) -> bool:
        return any(mark.cue.role == role for mark in self._scanner.scan(term))

    def term_has_cue(self, code: str, role: Role) -> bool:
        return any(self.has_inner_cue(term, role) for term in self.terms(code))

    def is_lack_of(self, code: str, core: list[Mark]) -> bool:
        """Whether the concept is the want of what `core` names, as "loss of appetite" is of "appetite"."""
        named = _content(core)
        for marks in map(self._scanner.scan, self.terms(code)):
            words = _content(marks)
            if named < words and len(words - named) == 1 and self.says_lack(marks):
                return True
        return False

    def says_lack(self, marks: list[Mark]) -> bool:
        keys, lack = _keys(marks), self._scanner.phrases.lack
        return any(keys[at : at + length] in lack for length in self._lack_lengths for at in range(len(keys)))

    def begins_with_lack(self, mark: Mark) -> bool:
        return mark.keys[:1] in self._scanner.phrases.lack

    def words_a_lack(self, term: str) -> bool:
        return self.says_lack(self._scanner.scan(term))

    def affirms(self, term: str, word: str) -> bool:
        """Whether a term has this word and denies nothing: the opposite of "no" and the word."""
        marks = self._scanner.scan(term)
        return word[:_STEM] in (key[:_STEM] for key in _keys(marks)) and not self.says_lack(marks)


def _keys(marks: list[Mark]) -> tuple[str, ...]:
    return tuple(key for mark in marks for key in mark.keys)


def _content(marks: list[Mark]) -> set[str]:
    return set(_keys([mark for mark in marks if mark.cue.role not in LINKS]))
