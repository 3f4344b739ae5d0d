"""Entries from the PRB and DG1 segments of HL7 v2 messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from clinorm.readers import codes
from clinorm.readers.fhir import Json
from clinorm.readers.statuses import Statuses
from clinorm.readers.tables.columns import name_key
from clinorm_schemas.entries import Fields
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages import former
from clinorm_worker.messages.hl7 import Segment, messages, segments
from clinorm_worker.messages.identity import OWNERS, Context, digest, entity, joined
from clinorm_worker.messages.lists import Listed

# By their names in HL7's table 0396, beside the usual ones.
_SYSTEMS = codes.SYSTEMS | {"i10": codes.ICD10, "i10c": codes.ICD10CM}
_SYSTEMS |= dict.fromkeys(["i9", "i9c", "i9cdx"], codes.ICD9CM)
_STATUS_FIELDS = {13: "verificationStatus", 14: "clinicalStatus"}
_LIFE_CYCLE = {"A": "active", "R": "resolved", "I": "inactive"}  # the usual one-letter codes of PRB-14
_SEGMENTS = ("PID", "PV1", "PRB", "DG1", *OWNERS)


def read_problems(value: bytes, encoding: str, statuses: Statuses, snapshots: bool) -> list[Any]:
    """A message that cannot be read is refused alone, and the others of its batch go on."""
    found: list[Any] = []
    for number, message in enumerate(batch := messages(value), 1):
        try:
            found += list(_read(message, encoding, statuses, snapshots))
        except InvalidMessage as problem:
            if len(batch) == 1:
                raise
            found.append(InvalidMessage(problem.reason, f"message {number} of the batch: {problem.detail}"))
    return found


def _read(message: bytes, encoding: str, statuses: Statuses, snapshots: bool) -> Iterator[Any]:
    msh, *rest = segments(message, _SEGMENTS, encoding)
    context = Context.of(msh)
    diagnoses = _Diagnoses(snapshots and context.type != "BAR^P12")  # the event made for single changes
    for segment in rest:
        if segment.name == "PRB":
            yield from _problem(segment, context, statuses)
        elif segment.name == "DG1":
            yield from diagnoses.read(segment, context)
        elif segment.name != "MSH":
            context.read(segment)
    yield from diagnoses.lists()


def _problem(prb: Segment, context: Context, statuses: Statuses) -> Iterator[Any]:
    action, coded = prb.text(1).upper(), prb.parts(3)
    text = coded[8] or _description(coded)
    if action in ("LI", "UN") or (action == "UC" and not text):
        return  # it only links the problem to a goal or an order
    if not (instance := entity(prb, 4)):
        yield InvalidMessage("missing_id", "a PRB segment has no PRB-4")
        return
    entry = _entry((*context.sender, "PRB", *instance), coded, "", context)
    given = []
    for number, name in _STATUS_FIELDS.items():
        parts = prb.parts(number)
        if values := [parts[at] for at in (0, 1, 3, 4, 8) if parts[at]]:
            concept = {"coding": _codings(parts, ""), "text": parts[8] or parts[1] or parts[4] or values[0]}
            entry.setdefault("condition", {"resourceType": "Condition"})[name] = concept
            if number == 14 and len(values) == 1 and not statuses.meaning("PRB-14", values):
                values = [_LIFE_CYCLE.get(values[0], values[0])]
            given.append((f"PRB-{number}", values))
    if prb.text(9) and not any(prb.parts(14)):  # the date on which it was resolved
        given.append(("PRB-9", ["resolved"]))
    entry |= {"withdrawn": True} if action == "DE" else statuses.read(given)
    yield entry if "withdrawn" in entry else entry | {"text": text}
    yield from former.of_identified(prb, 4, entry["id"], context)


class _Diagnoses:
    """One message's DG1s. Without action codes they are a snapshot: the whole list, as it now is."""

    def __init__(self, snapshots: bool) -> None:
        self._snapshots = snapshots
        self._ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._former: dict[tuple[str, ...], Listed] = {}
        self._partial: set[tuple[str, ...]] = set()
        self._seen: Counter[tuple[str, ...]] = Counter()

    def read(self, dg1: Segment, context: Context) -> Iterator[Any]:
        coded, action, name = dg1.parts(3), dg1.text(21).upper(), context.list
        text, identifier = coded[8] or dg1.text(4) or _description(coded), entity(dg1, 20)
        if action not in ("", "S"):
            self._partial.add(name)
        if not (text or coded[0] or action == "D"):
            # Many senders write an empty DG1 into every message. Only one with nulls empties the list.
            if name and (dg1.is_null(1) or dg1.is_null(3)) and not action:
                self._members(context)
            return
        if identifier:
            key = (
                (*name, "DG1", *identifier)
                if name
                else (*context.sender, "DG1", context.patient, *identifier)
            )
        elif not name:
            yield InvalidMessage(
                "missing_id", "a DG1 segment has neither DG1-20 nor a visit (PV1-19, PID-18)"
            )
            return
        elif not (text or coded[0]):
            yield InvalidMessage("missing_id", "a DG1 segment deletes, but has neither DG1-20 nor DG1-3")
            return
        else:
            # DG1-1 only counts the segments of one message, so the diagnosis is known by what it says.
            key = (*name, digest(text or coded[0]))
            self._seen[*key, action] += 1
            if (count := self._seen[*key, action]) > 1:
                key = (*key, str(count))
        entry = _entry(key, coded, dg1.text(2), context)
        if action in ("U", "D") and not identifier:
            why = "a DG1 segment without DG1-20 changes a diagnosis, but none has had its text"
            yield Listed(name, needs=entry["id"], otherwise=why)
        if action == "D":
            yield entry | {"withdrawn": True}
        else:
            yield entry | {"text": text}
            if name:
                self._members(context).append(entry["id"])
        if identifier:
            yield from former.of_identified(dg1, 20, entry["id"], context)
        elif "VISIT" in name[2:3]:
            yield former.of_diagnosis(context, text)

    def lists(self) -> Iterator[Listed]:
        for name, ids in self._ids.items():
            whole = self._snapshots and name not in self._partial
            yield Listed(name, ids, whole, patient=name[3])
            if whole and name[2] == "VISIT":
                yield self._former[name]

    def _members(self, context: Context) -> list[str]:
        self._former[context.list] = former.of_visit(context)
        return self._ids[context.list]


def _description(coded: list[str]) -> str:
    """A coded field's text. Some senders put free text where the code belongs."""
    is_code = coded[2] or re.fullmatch(r"[A-Z]?\d[\w.+*-]*", coded[0])
    return coded[1] or coded[4] or ("" if is_code else coded[0])


def _codings(coded: list[str], default_system: str) -> list[Json]:
    codings: list[Json] = []
    for code, display, system in (coded[:3], coded[3:6]):
        if code and (display or system or (default_system and code != _description(coded))):
            name = system or ("" if codings else default_system)
            uri = name if codes.is_uri(name) else _SYSTEMS.get(name_key(name), f"urn:hl7v2:{quote(name)}")
            coding = {"system": name and uri, "code": code, "display": display}
            codings.append({field: value for field, value in coding.items() if value})
    return codings


def _entry(key: tuple[str, ...], coded: list[str], default_system: str, context: Context) -> Fields:
    metadata = {"message": context.message, "type": context.type, "visit": context.stay or None}
    entry: Fields = {"id": joined(key), "metadata": metadata}
    if context.patient:
        entry["patient"] = context.patient
    if codings := _codings(coded, default_system):
        entry["condition"] = {"resourceType": "Condition", "code": {"coding": codings}}
    return entry
