"""What a coder asks for, and which findings may be decided without a look of their own."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from clinorm_schemas.decisions import MAX_CODES, MAX_COMMENT_LENGTH, Text
from clinorm_schemas.results import CONTEXT_REASONS, Assertion, Finding
from clinorm_worker.desk.state import Desk

MOST_AT_ONCE = 100
LIKELY = 0.5  # the least score of a candidate that is approved in bulk
SHORT_FORM = 3  # letters, at most, in a wording that is taken for one even if the model does not know it
# What the wording means depends on the patient, or the site wants every entry seen.
_ENTRY_BY_ENTRY = ("ambiguous_short_form", "ambiguous_wording", "always_review", "unknown_status")


class Shown(BaseModel):
    """The entry that was on the screen."""

    id: str
    revision: int
    text: Text
    start: int
    assertion: Assertion


class Choice(BaseModel):
    action: Literal["code", "approve", "no_code", "flag"]  # "approve" gives the first candidate, in bulk
    alone: bool = False  # for this entry alone
    text: Text
    seen: Annotated[int, Field(ge=0, lt=2**63)]  # the wording's version when it was shown
    entry: Shown | None = None
    codes: list[str] = Field([], max_length=MAX_CODES)
    assertion: Assertion | None = None
    comment: str = Field("", max_length=MAX_COMMENT_LENGTH)
    replies_to: str | None = None  # a flag, whose place this one shares


def is_entry_by_entry(finding: Finding, wording: str) -> bool:
    reason = finding["reason"]
    return reason in _ENTRY_BY_ENTRY or (bool(reason) and len(wording.replace(" ", "")) <= SHORT_FORM)


def needs_look(finding: Finding, wording: str) -> bool:
    """Whether a code can only be given by someone who has read the entry, and so never in bulk."""
    return finding["reason"] in CONTEXT_REASONS or is_entry_by_entry(finding, wording)


def likely_code(desk: Desk, finding: Finding, wording: str) -> str | None:
    """The code that bulk approval may give: the present one, or one against which only its score speaks."""
    if finding["about"]:
        return finding["about"]["code"]
    if finding["reason"] != "low_confidence" or needs_look(finding, wording) or not finding["candidates"]:
        return None
    first = finding["candidates"][0]
    if first["score"] < LIKELY or first["code"] not in desk.normalizer.concepts:
        return None
    # A low score may hide a word that was not understood: "covid recuperado".
    return None if desk.families.kinship(desk.normalizer).further_words(wording, first) else first["code"]
