"""Entries from the PRB and DG1 segments of HL7 v2 messages."""

import re
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import quote

from clinorm.readers.codes import ICD9CM, ICD10, ICD10CM, SNOMED
from clinorm.readers.tables.columns import name_key
from clinorm_schemas.entries import Fields
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages.hl7 import Segment, segments
from clinorm_worker.messages.status import assertion_of

# By their names in HL7's table 0396.
SYSTEMS = {"SCT": SNOMED, "I10": ICD10, "I10C": ICD10CM, "I9": ICD9CM, "I9C": ICD9CM, "I9CDX": ICD9CM}
_REMOVED = {"deleted", "erroneous", "enteredinerror", "eliminado", "anulado", "erroneo"}
_LIFE_CYCLE = {"R": "resolved", "I": "inactive"}  # the usual one-letter codes of PRB-14


@dataclass
class _Context:
    """What the segments above a problem say of it."""

    sender: list[str]
    message: str
    patient: str = ""
    account: str = ""
    visit: str = ""
    seen: Counter[tuple[str, ...]] = field(default_factory=Counter)


def read_problems(value: bytes, encoding: str) -> list[Fields | InvalidMessage]:
    entries: list[Fields | InvalidMessage] = []
    for segment in segments(value, ("PID", "PV1", "PRB", "DG1"), encoding):
        if segment.name == "MSH":
            sender = [next(filter(None, segment.parts(number)), "") for number in (3, 4)]
            context = _Context(sender, segment.text(10))
        elif segment.name == "PID":
            context.patient = segment.parts(3)[0] or segment.parts(2)[0]
            context.account, context.visit = segment.parts(18)[0], ""
        elif segment.name == "PV1":
            context.visit = segment.parts(19)[0] or segment.parts(50)[0]
        elif entry := (_problem if segment.name == "PRB" else _diagnosis)(segment, context):
            entries.append(entry)
    return entries


def _problem(prb: Segment, context: _Context) -> Fields | InvalidMessage | None:
    action, coded = prb.text(1).upper(), prb.parts(3)
    text = coded[8] or _description(coded)
    if action in ("LI", "UN") or (action == "UC" and not text):
        return None  # it only links the problem to a goal or an order
    if not (instance := prb.parts(4))[0]:
        return InvalidMessage("missing_id", "a PRB segment has no PRB-4")
    entry = _entry(["PRB", *filter(None, instance[:2])], coded, context)
    life_cycle = prb.parts(14)[:2]
    statuses = [*prb.parts(13)[:2], *life_cycle, _LIFE_CYCLE.get(life_cycle[0], "")]
    if action == "DE" or any(status and name_key(status) in _REMOVED for status in statuses):
        return entry | {"withdrawn": True}
    if prb.text(9) and not any(life_cycle):  # the date on which it was resolved
        statuses.append("resolved")
    entry["text"] = text
    if assertion := assertion_of(statuses):
        entry["assertion"] = assertion
    return entry


def _diagnosis(dg1: Segment, context: _Context) -> Fields | InvalidMessage | None:
    coded, identifier = dg1.parts(3), dg1.parts(20)
    text, withdrawn = coded[8] or dg1.text(4) or _description(coded), dg1.text(21).upper() == "D"
    if not (text or coded[0] or withdrawn):
        return None  # many senders write an empty DG1 into every message
    # DG1-20 need only be unique within a visit, so the patient is part of the id.
    if identifier[0]:
        key = ["DG1", context.patient, *filter(None, identifier[:2])]
    elif visit := context.visit or context.account:
        key = ["VISIT", context.patient, visit, dg1.text(1).lstrip("0") or "1"]
        context.seen[tuple(key)] += 1
        if (count := context.seen[tuple(key)]) > 1:  # a sender that gives every DG1 the same set id
            key.append(str(count))
    else:
        return InvalidMessage("missing_id", "a DG1 segment has neither DG1-20 nor a visit (PV1-19, PID-18)")
    return _entry(key, coded, context) | ({"withdrawn": True} if withdrawn else {"text": text})


def _description(coded: list[str]) -> str:
    """A coded field's text. Some senders put free text where the code belongs."""
    is_code = coded[2] or re.fullmatch(r"[A-Z]?\d[\w.+*-]*", coded[0])
    return coded[1] or coded[4] or ("" if is_code else coded[0])


def _entry(key: list[str], coded: list[str], context: _Context) -> Fields:
    codings = []
    for code, display, system in (coded[:3], coded[3:6]):
        if code and (display or system):
            uri = SYSTEMS.get(system.upper()) or (system and f"urn:hl7v2:{quote(system)}")
            coding = {"system": uri, "code": code, "display": display}
            codings.append({name: value for name, value in coding.items() if value})
    entry: Fields = {
        "id": "/".join(part.replace("%", "%25").replace("/", "%2F") for part in (*context.sender, *key)),
        "metadata": {"message": context.message, "visit": context.visit or context.account or None},
    }
    if context.patient:
        entry["patient"] = context.patient
    if codings:
        entry["condition"] = {"resourceType": "Condition", "code": {"coding": codings}}
    return entry
