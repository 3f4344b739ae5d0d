"""Tells which contexts a concept itself carries, as "family history of diabetes" does.

Only the thesaurus can say so. History cannot: sites file "sospecha de hta" under plain hypertension.
"""

from collections.abc import Callable
from functools import lru_cache

from clinorm.context.marks import CUES, LINKS, Mark, Role
from clinorm.context.mention import Mention
from clinorm.context.scanner import Scanner
from clinorm.fold import fold


class Carried:
    def __init__(self, scanner: Scanner, terms: Callable[[str], list[str]]) -> None:
        self._scanner, self._terms = scanner, terms
        self._lack_lengths = sorted({len(phrase) for phrase in scanner.phrases.lack})
        self.roles = lru_cache(maxsize=20_000)(self._roles)
        self.named_roles = lru_cache(maxsize=20_000)(self._named_roles)

    def _named_roles(self, code: str) -> frozenset[Role]:
        """The contexts in the concept's own name."""
        return self._edge_roles(self._terms(code)[0])

    def _roles(self, code: str) -> frozenset[Role]:
        """The contexts in its name, or else in at least half of its terms: one stray synonym is not enough."""
        if roles := self.named_roles(code):
            return roles
        found = [self._edge_roles(term) for term in self._terms(code)]
        return frozenset(role for role in CUES if 2 * sum(role in roles for roles in found) >= len(found))

    def _edge_roles(self, term: str) -> frozenset[Role]:
        if self._scanner.is_plain(term):
            return frozenset()
        mention = Mention(term, self._scanner.scan(term))
        return mention.roles if mention.core else frozenset()

    def is_term(self, code: str, text: str) -> bool:
        return fold(text) in map(fold, self._terms(code))

    def has_inner_cue(self, term: str, role: Role) -> bool:
        return any(mark.cue.role == role for mark in self._scanner.scan(term))

    def term_has_cue(self, code: str, role: Role) -> bool:
        return any(self.has_inner_cue(term, role) for term in self._terms(code))

    def is_lack_of(self, code: str, core: list[Mark]) -> bool:
        """Whether the concept is the want of what `core` names, as "loss of appetite" is of "appetite"."""
        named = _content(core)
        if not named or self.says_lack(_keys(core)):
            return False  # "no loss of appetite" denies the want
        for term in self._terms(code):
            marks = self._scanner.scan(term)
            if (
                self.says_lack(_keys(marks))
                and len(_content(marks) - named) == 1
                and named <= _content(marks)
            ):
                return True
        return False

    def is_lack(self, code: str, core: list[Mark]) -> bool:
        """Whether the concept is the want of something, and `core` does not say so already."""
        return not self.says_lack(_keys(core)) and any(
            self.says_lack(_keys(self._scanner.scan(term))) for term in self._terms(code)
        )

    def says_lack(self, keys: tuple[str, ...]) -> bool:
        lack = self._scanner.phrases.lack
        return any(keys[at : at + length] in lack for length in self._lack_lengths for at in range(len(keys)))

    def affirms(self, term: str, word: str) -> bool:
        """Whether a term has this word and denies nothing: the opposite of "no" and the word."""
        keys = _keys(self._scanner.scan(term))
        return word in keys and not self.says_lack(keys)


def _keys(marks: list[Mark]) -> tuple[str, ...]:
    return tuple(key for mark in marks for key in mark.keys)


def _content(marks: list[Mark]) -> set[str]:
    return set(_keys([mark for mark in marks if mark.cue.role not in LINKS]))
