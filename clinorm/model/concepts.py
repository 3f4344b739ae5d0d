"""The thesaurus as a model keeps it. Inside the matcher a concept is its position in `codes`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import orjson

from clinorm.icd.codes import EDITIONS, standard
from clinorm.icd.defaults import is_initial_encounter
from clinorm.icd.finder import CodeFinder
from clinorm.kernels.rows import Rows, starts_of
from clinorm.model.successors import Successors
from clinorm.thesaurus import Concept, Course, Thesaurus
from clinorm_schemas.results import Coding


@dataclass
class Concepts:
    codes: Sequence[str]
    displays: Sequence[str]
    systems: list[list[str | None]]  # each is [URI, version]
    system_of: np.ndarray
    is_selectable: np.ndarray
    is_always_reviewed: np.ndarray
    mappings: dict[str, list[Coding]]
    is_initial_encounter: np.ndarray  # and the site has not chosen to publish such codes
    is_icd: bool
    courses: dict[str, Course]
    history_codes: dict[str, dict[str, str]]
    successors: Successors
    details: Rows  # JSON [terms, parents] for each concept: seldom read, so parsed on demand

    @classmethod
    def of(
        cls,
        thesaurus: Thesaurus,
        always_review: Collection[str],
        initial_encounter: bool,
        successors: Successors,
    ) -> "Concepts":
        concepts = list(thesaurus.values())
        systems: dict[tuple[str | None, str | None], int] = {}
        system_of = [systems.setdefault((c.system, c.version), len(systems)) for c in concepts]
        details = [orjson.dumps([c.terms, c.parents]) for c in concepts]
        return cls(
            codes=[c.code for c in concepts],
            displays=[c.display or c.terms[0] for c in concepts],
            systems=[list(system) for system in systems],
            system_of=np.array(system_of, np.int32),
            is_selectable=np.array([c.selectable for c in concepts]),
            is_always_reviewed=np.array([code in always_review for code in thesaurus]),
            mappings={c.code: c.mapped for c in concepts if c.mapped},
            is_initial_encounter=np.array(
                [not initial_encounter and is_initial_encounter(c) for c in concepts]
            ),
            is_icd=2 * sum(map(_looks_like_icd, concepts)) > len(concepts),
            courses={c.code: c.course for c in concepts if c.course},
            history_codes={c.code: c.history_codes for c in concepts if c.history_codes},
            successors=successors,
            details=Rows(starts_of(map(len, details)), np.frombuffer(b"".join(details), np.uint8)),
        )

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.codes, range(len(self.codes)), strict=True))

    def __contains__(self, code: object) -> bool:
        return code in self.numbers

    @cached_property
    def find(self) -> CodeFinder:
        """`find(typed)` is the code that was meant, whatever its case, dot, spaces or padding; or None."""
        return CodeFinder(self.numbers)

    def current(self, code: str) -> str | None:
        """The final code that a stored one is today: itself, in the list's spelling, or its one successor."""
        found = self.find(self.successors.follow(code))
        return found if found and self.selectable(found) else None

    def course(self, code: str) -> Course | None:
        return self.courses.get(code)

    def history_code(self, code: str, assertion: str) -> str | None:
        """The code for a personal "history" or a "family" history of the concept."""
        return self.history_codes.get(code, {}).get(assertion)

    def coding(self, code: str) -> Coding:
        number = self.numbers[code]
        system, version = self.systems[self.system_of.item(number)]
        return {"code": code, "system": system, "version": version, "display": self.displays[number]}

    def terms(self, code: str) -> list[str]:
        return orjson.loads(self.details.row(self.numbers[code]).data)[0]

    def parents(self, code: str) -> list[str]:
        return orjson.loads(self.details.row(self.numbers[code]).data)[1]

    def children(self, code: str) -> list[str]:
        """The codes directly under this one, in their order."""
        return sorted(self._children.get(code, ()))

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for code in self.codes:
            for parent in self.parents(code):
                children.setdefault(parent, []).append(code)
        return children

    def mapped(self, code: str) -> list[Coding]:
        return [coding.copy() for coding in self.mappings.get(code, ())]

    def selectable(self, code: str) -> bool:
        return self.is_selectable.item(self.numbers[code])

    def always_review(self, code: str) -> bool:
        return self.is_always_reviewed.item(self.numbers[code])


def _looks_like_icd(concept: Concept) -> bool:
    return concept.system in EDITIONS or (not concept.system and "." in (standard(concept.code) or ""))
