"""Whose problems an HL7 v2 message gives, and the ids that they get."""

import hashlib
from dataclasses import dataclass

from clinorm_worker.messages.hl7 import Segment

# Segments after which a DG1 is the reason for something, and no diagnosis of the visit:
# each with a word for its ids, and the fields that identify it.
OWNERS = {"ORC": ("ORDER", 2, 3), "OBR": ("ORDER", 2, 3), "SCH": ("BOOKING", 1, 2), "RF1": ("REFERRAL", 6)}
_OF_THE_VISIT = ("ADT", "BAR", "PPR", "")  # the message types whose DG1s are the visit's
_RECORD_NUMBERS = ("MR", "PI")  # the kinds of identifier that a hospital gives its own patients


@dataclass
class Context:
    """What the segments above a problem say of it."""

    sender: tuple[str, ...]
    message: str
    type: str
    patient: str = ""
    first_patient: str = ""  # the number in PID-3's first repetition
    account: str = ""
    visit: str = ""
    owner: tuple[str, ...] = ()
    owner_segment: str = ""

    @classmethod
    def of(cls, msh: Segment) -> "Context":
        sender = tuple("^".join(filter(None, msh.parts(number)[:2])) for number in (3, 4))
        return cls(sender, msh.text(10), "^".join(filter(None, msh.parts(9)[:2])))

    def read(self, segment: Segment) -> None:
        if segment.name == "PID":
            self.first_patient = segment.parts(3)[0] or segment.parts(2)[0]
            self.patient = self._patient(segment)
            self.account, self.visit = _number(segment, segment.parts(18)), ""
        elif segment.name == "PV1":
            self.visit = _number(segment, segment.parts(19)) or _number(segment, segment.parts(50))
        else:
            kind, *fields = OWNERS[segment.name]
            named = next(filter(None, (entity(segment, int(field)) for field in fields)), ())
            if not (segment.name == "OBR" and self.owner_segment == "ORC" and self.owner[0] == kind):
                self.owner = (str(kind), *named) if named else ("MESSAGE", self.message)
            self.owner_segment = segment.name

    @property
    def stay(self) -> str:
        return self.visit or self.account

    @property
    def list(self) -> tuple[str, ...]:
        """The list that a DG1 here belongs to, or nothing if the message names none."""
        owner = self.owner
        if not owner and self.type.partition("^")[0] not in _OF_THE_VISIT:
            owner = "MESSAGE", self.message
        kind, *key = owner or ("VISIT", self.stay)
        return (*self.sender, kind, self.patient, *key) if any(key) else ()

    def _patient(self, pid: Segment) -> str:
        """The hospital's own number, wherever it stands among the patient's identifiers."""
        facility = self.sender[1].partition("^")[0]
        ranked = [
            (cx[4] not in _RECORD_NUMBERS, pid.subcomponents(cx[3])[0] != facility, cx[4], _number(pid, cx))
            for cx in pid.repetitions(3)
            if cx[0]
        ]
        return min(ranked)[-1] if ranked else _number(pid, pid.parts(2))


def entity(segment: Segment, field: int) -> tuple[str, ...]:
    """An identifier, with the name and the OID of the system that gave it."""
    parts = segment.parts(field)
    return tuple(filter(None, parts[:3])) if parts[0] else ()


def joined(parts: tuple[str, ...]) -> str:
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def digest(text: str) -> str:
    """Stands for a diagnosis that has no identifier. Ids reach logs, so they hold no text."""
    return hashlib.blake2b(" ".join(text.casefold().split()).encode(), digest_size=6).hexdigest()


def _number(segment: Segment, cx: list[str]) -> str:
    """A patient's or a visit's number with its assigning authority, as HL7 writes them: `100^^^NORTH`."""
    authority = "&".join(segment.subcomponents(cx[3])[:2]).rstrip("&")
    return f"{cx[0]}^^^{authority}" if cx[0] and authority else cx[0]
