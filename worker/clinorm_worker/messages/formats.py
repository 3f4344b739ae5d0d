"""The setting that says what a topic holds, and the decoder for each choice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from clinorm.readers.statuses import Meaning, Statuses
from clinorm_worker.messages.conditions import read_conditions
from clinorm_worker.messages.problems import read_problems
from clinorm_worker.messages.records import parse_json, read_record, unframed

Decode = Callable[[bytes], Sequence[Any]]


class MessageFormat(BaseModel):
    """How to read one topic. A field's name may be a path, such as `problem.description`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["json", "fhir", "hl7v2"] = "json"
    id_field: str = "id"
    text_field: str = "text"
    patient_field: str = "patient"
    revision_field: str = "revision"
    withdrawn_field: str = "withdrawn"
    status_field: str | None = None
    statuses: dict[str, Meaning] = {}  # what the sender's own status values mean
    encoding: str = "utf-8"  # of HL7 messages whose MSH-18 is empty
    snapshots: bool = True  # whether DG1s without an action code are the whole list

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("not a known encoding; try cp1252") from None
        return name


def decoder(form: MessageFormat, site_pack: Path | None = None) -> Decode:
    """Gives a message's entries, for the caller to check. It raises InvalidMessage, and nothing else.

    An entry that is wrong on its own comes as an InvalidMessage in the list, so that the others go on.
    What the message says of a list of entries comes as a `Listed`.
    """
    statuses = Statuses(form.statuses, site_pack)
    if form.format == "hl7v2":
        return lambda value: read_problems(unframed(value), form.encoding, statuses, form.snapshots)
    if form.format == "fhir":
        return lambda value: read_conditions(unframed(value), statuses)
    if form == MessageFormat():
        return lambda value: [parse_json(value)]
    paths = {name.removesuffix("_field"): path for name, path in form if name.endswith("_field") and path}
    paths |= {"metadata": "metadata", "assertion": "assertion"}
    return lambda value: read_record(value, paths, statuses)
