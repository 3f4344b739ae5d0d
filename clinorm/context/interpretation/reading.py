"""One way to read a problem: what a finding is made from."""

from dataclasses import dataclass

from clinorm.context.clause import Span
from clinorm.match.matcher import Match
from clinorm_schemas.results import Assertion, Laterality, Reason


@dataclass(slots=True)
class Reading:
    span: Span
    match: Match
    reason: Reason | None
    assertion: Assertion = "present"
    laterality: Laterality | None = None
    relative: str | None = None
    holds: bool = False  # its concept is true of the patient although the assertion is not `present`
    unread: bool = False  # it has a word or a sign that is not accounted for
