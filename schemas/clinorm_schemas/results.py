"""The one result shape that the library, the command line, HTTP and the topics give.

Results are plain dictionaries: they are built for every entry, and orjson writes them as they are.
"""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic cannot read typing.TypedDict before Python 3.12

SCHEMA_VERSION = 1
MAX_TEXT_LENGTH = 1000

Status = Literal["coded", "review", "no_code", "withdrawn", "rejected"]
FindingStatus = Literal["coded", "review", "no_code"]
Assertion = Literal["present", "suspected", "negated", "history", "family"]
Laterality = Literal["left", "right", "bilateral"]
# Where a term came from: the code list, cut from one of its titles, the starter vocabulary, the site's own
# terms, a past entry, or a coder's decision.
Origin = Literal["list", "title", "starter", "site", "history", "decision"]

# Why a finding needs a person. REASONS says each in a coder's words.
Reason = Literal[
    "no_match",
    "low_confidence",
    "tie",
    "ambiguous_wording",
    "ambiguous_short_form",
    "different_number",
    "different_side",
    "opposite_meaning",
    "similar_word",
    "always_review",
    "not_a_valid_code",
    "unconfirmed_link",
    "unclear_context",
    "conflicting_cues",
    "other_person",
    "not_a_diagnosis",
    "denied_word",
    "several_problems",
    "unread_words",
    "retired_code",
    "decision_undone",
    "held_back",
    "past_or_present",
    "says_more",
    "code_differs",
    "unknown_status",
    "split_code",
    "in_pregnancy",
]
REASONS: dict[Reason, str] = {
    "no_match": "The thesaurus seems to have no concept for this.",
    "low_confidence": "The best candidate is not certain enough.",
    "tie": "Two concepts fit about equally well.",
    "ambiguous_wording": "This wording stands for several codes, and none dominates.",
    "ambiguous_short_form": "A short form has several meanings, and the other words do not settle it.",
    "different_number": "The entry and the best candidate give a different number, type or grade.",
    "different_side": "The entry and the best candidate do not name the same side.",
    "opposite_meaning": "A word of the entry is the opposite of the best candidate's.",
    "similar_word": "A word is spelled like a known one, but may be another word and not a typo.",
    "always_review": "The site has this code checked every time.",
    "not_a_valid_code": "The best candidate is a category; a more specific code is needed.",
    "unconfirmed_link": "The match rests on a lay term whose link no person has confirmed.",
    "unclear_context": "A word that negates, doubts or dates may or may not be meant for this problem.",
    "conflicting_cues": "The entry says things of this problem that do not make one assertion.",
    "other_person": "The problem seems to be that of someone other than the patient.",
    "not_a_diagnosis": "The problem is named as a risk, a contact or something to prevent or screen for.",
    "denied_word": "The entry rules out a kind of the problem, and the best candidate may be of that kind.",
    "several_problems": "The entry may name a further problem that the best candidate does not cover.",
    "unread_words": "The entry has words that are not understood, and that may change this problem.",
    "retired_code": "A coder chose a code for this that the thesaurus no longer has.",
    "decision_undone": "The model learned this from a decision that has been undone or changed.",
    "held_back": "Another part of the entry was not understood, and may change this problem.",
    "past_or_present": "The entry puts this problem in the past, but it may still be there.",
    "says_more": "The best candidate's code states something that the entry does not.",
    "code_differs": "A code typed in the entry does not agree with its words.",
    "unknown_status": "The sender gave a status or a modifier that is not understood.",
    "in_pregnancy": "The patient seems to be pregnant, which may give this problem another code.",
    "split_code": "The code that this had has been split into several.",
}

# Reasons that doubt the assertion, which a decision on the wording alone does not settle.
CONTEXT_REASONS: frozenset[Reason] = frozenset(
    {
        "unclear_context",
        "conflicting_cues",
        "other_person",
        "not_a_diagnosis",
        "held_back",
        "past_or_present",
        "in_pregnancy",
        "unknown_status",
    }
)


class Coding(TypedDict):
    """A concept as other systems name it."""

    code: str
    system: str | None
    version: str | None
    display: str


class Candidate(TypedDict):
    """A concept that a finding may speak of, and the term through which it was found."""

    code: str
    display: str
    score: float
    matched: str
    origin: NotRequired[Origin]  # of `matched`


class ModelAnswer(TypedDict):
    """What the model said of a finding that a decision has since changed. An undo restores it."""

    status: FindingStatus
    reason: Reason | None
    assertion: Assertion
    relative: str | None
    code: str | None
    about: Coding | None
    confidence: float
    mapped: NotRequired[list[Coding]]
    candidates: NotRequired[list[Candidate]]  # where the successors of a split code have taken their place


class Finding(TypedDict):
    """One problem in an entry. `code` is set only when it is true of the patient as it stands."""

    start: int
    end: int
    status: FindingStatus
    reason: Reason | None
    decision: str | None
    assertion: Assertion
    laterality: Laterality | None
    relative: str | None
    code: str | None
    about: Coding | None
    confidence: float
    candidates: list[Candidate]
    mapped: NotRequired[list[Coding]]
    model_answer: NotRequired[ModelAnswer]


class Result(TypedDict):
    """An entry's state. For one id, the highest (`revision`, `sequence`) stands."""

    schema: int
    id: str
    revision: int
    sequence: int
    text: str
    status: Status
    model: str
    findings: list[Finding]
    reason: NotRequired[str]
    assertion: NotRequired[Assertion]  # the status that the sender gave with the entry
    unknown_status: NotRequired[str]  # or the one that could not be read
    condition: NotRequired[dict[str, Any]]  # the FHIR resource that the entry came from
    patient: NotRequired[Any]
    metadata: NotRequired[Any]
