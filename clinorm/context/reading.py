"""One way to read a problem: what a finding is made from."""

from collections.abc import Container
from typing import NamedTuple

from clinorm.context.mention import Span
from clinorm.match.matcher import Match
from clinorm_schemas.results import Assertion, Laterality, Reason

_PRECEDENCE: tuple[Assertion, ...] = ("negated", "family", "suspected", "history")


class Reading(NamedTuple):
    span: Span
    match: Match
    reason: Reason | None
    assertion: Assertion = "present"
    laterality: Laterality | None = None
    relative: str | None = None


def assertion_of(roles: Container[str]) -> Assertion:
    """Of several cues, the one that takes the problem furthest from being the patient's."""
    return next((name for name in _PRECEDENCE if name in roles), "present")
