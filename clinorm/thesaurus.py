"""What a model is trained from: concepts with their terms, and entries that were coded before."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from clinorm_schemas.results import Coding, Origin

# What the past means for a problem. A lifelong one is still true and an episode is over. A lasting one, such
# as gallstones, stays until it is cured, so a date does not tell.
Course = Literal["lifelong", "lasting", "episode", "symptom"]
COURSES: dict[str, Course] = {course: course for course in get_args(Course)}


@dataclass(slots=True)
class Concept:
    code: str
    terms: list[str]  # the first is the one to display
    system: str | None = None
    version: str | None = None
    parents: list[str] = field(default_factory=list)
    selectable: bool = True  # False for a category that is not itself a valid code
    mapped: list[Coding] = field(default_factory=list)  # the same concept in a second code system
    proposed_terms: list[str] = field(default_factory=list)  # they only lead to review, even if also terms
    origins: dict[str, Origin] = field(default_factory=dict)  # of each term that is not the list's own
    course: Course | None = None
    history_codes: dict[str, str] = field(default_factory=dict)  # by assertion: history, family
    display: str | None = None  # in place of the first term, where that names only a part of the concept

    def origin(self, term: str) -> Origin:
        return self.origins.get(term, "list")

    def add(self, term: str, origin: Origin, proposed: bool = False) -> None:
        """A term that the concept already has stays as it is."""
        if term not in self.terms and term not in self.proposed_terms:
            (self.proposed_terms if proposed else self.terms).append(term)
            self.origins[term] = origin


Thesaurus = dict[str, Concept]  # by code


def is_partial(used_concepts: int, concepts: int) -> bool:
    """A thesaurus that history has used nearly whole grew from history, and lacks what has not come yet."""
    return used_concepts >= 0.95 * concepts


def with_descendants(roots: Iterable[str], parents: Mapping[str, Iterable[str]]) -> set[str]:
    """The roots and every code below them. `parents` has each code's own."""
    children = defaultdict(list)
    for code, own in parents.items():
        for parent in own:
            children[parent].append(code)
    found = level = set(roots)
    while level := {child for code in level for child in children[code]} - found:
        found |= level
    return found


class HistoryRow(NamedTuple):
    text: str
    code: str


class CheckedRow(NamedTuple):
    """An entry whose answer a person has checked. Confidence is calibrated on such rows."""

    text: str
    codes: tuple[str, ...]  # equally right; none if no concept is
    audited: bool = False  # it was drawn from the entries that a model had coded
    refuted: str = ""  # if set, all that is known is that this code is wrong
