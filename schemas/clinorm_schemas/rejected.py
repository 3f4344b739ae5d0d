"""What goes to `problem-rejected`: a result's shape, with the message's bytes and position."""

from typing import Literal

from typing_extensions import TypedDict

from clinorm_schemas.results import Finding

MAX_FINDINGS = 50  # in one entry

RejectReason = Literal[
    "invalid_json",
    "invalid_encoding",
    "invalid_message",
    "not_an_entry",
    "nothing_to_code",
    "missing_id",
    "invalid_id",
    "invalid_revision",
    "invalid_field",
    "empty_text",
    "text_too_long",
    "too_many_problems",
    "too_large",
    "scoring_failed",
]
REJECT_REASONS: dict[RejectReason, str] = {
    "invalid_json": "The message is not JSON.",
    "invalid_encoding": "The bytes are not valid in the message's character set (UTF-8 for JSON).",
    "invalid_message": "The message is not in the format that its topic is set to.",
    "not_an_entry": "The JSON is not an object.",
    "nothing_to_code": "A FHIR or HL7 message is valid, but holds no problem.",
    "missing_id": "There is no id, or a tombstone has no key.",
    "invalid_id": "The id is neither text nor a whole number, or is over 500 characters.",
    "invalid_revision": "The revision is not a whole number from 0 to 2^63 - 1.",
    "invalid_field": "A field, such as `text`, `withdrawn` or `assertion`, has a value that it cannot have.",
    "empty_text": "The text is missing or blank.",
    "text_too_long": "The text is over 1,000 characters.",
    "too_many_problems": f"The text names over {MAX_FINDINGS} problems.",
    "too_large": "The broker refuses a result of this size, or the message holds too many entries.",
    "scoring_failed": "This entry, and not others, made the model fail.",
}


class InvalidMessage(Exception):
    """A message or an entry that cannot be used. `detail` names a place in it, never its content."""

    def __init__(self, reason: RejectReason, detail: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class Source(TypedDict):
    """A Kafka record. `key` and `value` are in base64; they are left out if `truncated`."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # of its first sending, which a replay keeps
    first_topic: str  # whose format it is in; it differs from `topic` after a replay
    key: str | None
    value: str | None
    truncated: bool


class Rejected(TypedDict):
    """A message, or one entry in it, that could not be used. `id` is null if it has none."""

    schema: int
    id: str | None
    revision: int
    sequence: int
    text: str
    status: Literal["rejected"]
    model: str
    findings: list[Finding]
    reason: RejectReason
    detail: str | None
    source: Source
