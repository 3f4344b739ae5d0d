"""What arrives on `problem-entries`, and the checks that every way in applies to it."""

import re
from typing import Any, NotRequired, get_args

from typing_extensions import TypedDict

from clinorm_schemas.rejected import InvalidMessage
from clinorm_schemas.results import Assertion

MAX_ID_LENGTH = 500
MAX_REVISION = 2**63 - 1
# An entry's fields that its result gives back.
CARRIED = ("patient", "metadata", "assertion", "condition", "unknown_status")

Fields = dict[str, Any]  # an entry as its sender gave it, before `identify` and `check`

_ASSERTIONS = get_args(Assertion)
_DIGITS = re.compile(r"\s*\+?([0-9]{1,30})(?:\.0*)?\s*")


class Entry(TypedDict):
    """What a clinician typed or, with `withdrawn`, the removal of it."""

    id: str
    text: NotRequired[str]
    withdrawn: NotRequired[bool]
    revision: NotRequired[int]  # by default the record's timestamp
    assertion: NotRequired[Assertion]  # the sender's own status for the problem
    unknown_status: NotRequired[str]  # a status that could not be read; it sends the entry to review
    condition: NotRequired[dict[str, Any]]  # the FHIR resource that the entry came from
    patient: NotRequired[Any]
    metadata: NotRequired[Any]


def identify(fields: Any, default_revision: int) -> Entry:
    """Settles, in place, which entry and revision parsed JSON is. Raises InvalidMessage."""
    if type(fields) is not dict:
        raise InvalidMessage("not_an_entry")
    identity = fields.get("id")
    if type(identity) is not str:
        if type(identity) is not int and _whole(identity) is None:
            raise InvalidMessage("missing_id" if identity is None else "invalid_id")
        fields["id"] = str(int(fields["id"]))
    elif not identity.strip():
        raise InvalidMessage("missing_id")
    elif len(identity) > MAX_ID_LENGTH:
        raise InvalidMessage("invalid_id")
    revision = fields.get("revision")
    if revision is None:
        fields["revision"] = default_revision
    else:
        if type(revision) is not int:
            revision = _whole(revision)
        if revision is None or not 0 <= revision <= MAX_REVISION:
            raise InvalidMessage("invalid_revision")
        fields["revision"] = revision
    return fields  # type: ignore[return-value]


def _whole(number: object) -> int | None:
    """The whole number that 2.0, "2" or "2.0" is."""
    if type(number) is str and (digits := _DIGITS.fullmatch(number)):
        return int(digits[1])
    # A number too long for 64 bits is parsed as a float too, but has lost digits.
    return int(number) if type(number) is float and number.is_integer() and abs(number) < 2**53 else None


def check(entry: Entry) -> None:
    """Raises InvalidMessage unless the entry is a withdrawal or has a text to normalize."""
    fields: Any = entry
    # Results carry these two back, where they are typed, so a wrong value is taken out.
    if "condition" in fields and type(fields["condition"]) is not dict:
        del fields["condition"]  # a sender's own field of that name
    if (
        "assertion" in fields
        and fields["assertion"] not in _ASSERTIONS
        and fields.pop("assertion") is not None
    ):
        raise InvalidMessage("invalid_field")
    if type(fields.get("unknown_status", "")) is not str and fields.pop("unknown_status") is not None:
        raise InvalidMessage("invalid_field")
    withdrawn = fields.get("withdrawn")
    if withdrawn is True:
        return
    if withdrawn is not None and withdrawn is not False:
        raise InvalidMessage("invalid_field")
    if type(text := fields.get("text")) is not str:
        raise InvalidMessage("empty_text" if text is None else "invalid_field")
