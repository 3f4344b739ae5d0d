"""The setting that says what a topic holds, and the decoder for each choice."""

import codecs
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, field_validator

from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages.conditions import read_conditions
from clinorm_worker.messages.problems import read_problems

Decode = Callable[[bytes], Sequence[Any]]

SCHEMA_REGISTRY_PREFIX = 5  # a zero byte, then the schema's id in four


class MessageFormat(BaseModel):
    """How to read one topic. A field's name may be a path, such as `problem.description`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["json", "fhir", "hl7v2"] = "json"
    id_field: str = "id"
    text_field: str = "text"
    patient_field: str = "patient"
    revision_field: str = "revision"
    withdrawn_field: str = "withdrawn"
    encoding: str = "utf-8"  # of HL7 messages whose MSH-18 is empty

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("not a known encoding; try cp1252") from None
        return name


def decoder(form: MessageFormat) -> Decode:
    """Gives a message's entries, for the caller to check. It raises InvalidMessage, and nothing else.

    An entry that is wrong on its own comes as an InvalidMessage in the list, so that the others go on.
    """
    if form.format == "hl7v2":
        return lambda value: read_problems(_unframed(value), form.encoding)
    if form.format == "fhir":
        return lambda value: read_conditions(_unframed(value))
    if form == MessageFormat():
        return lambda value: [_json(value)]
    named = {name.removesuffix("_field"): path for name, path in form if name.endswith("_field")}
    return partial(_renamed, {"metadata": "metadata", "assertion": "assertion", **named})


def _unframed(value: bytes) -> bytes:
    if value[:1] == b"\0":
        value = value[SCHEMA_REGISTRY_PREFIX:]
    return value.removeprefix(codecs.BOM_UTF8)


def _json(value: bytes) -> Any:
    body = _unframed(value)
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        if value[:1] == b"\0" and not body.startswith(b"{"):
            raise InvalidMessage("invalid_json", "Schema Registry framing around Avro or Protobuf") from None
        try:
            body.decode()
        except UnicodeDecodeError:
            raise InvalidMessage("invalid_encoding") from None
        raise InvalidMessage("invalid_json") from None


def _renamed(paths: dict[str, str], value: bytes) -> list[Any]:
    record = _json(value)
    if not isinstance(record, dict):
        raise InvalidMessage("not_an_entry")
    return [{name: found for name, path in paths.items() if (found := _at(record, path)) is not None}]


def _at(node: Any, path: str) -> Any:
    if path in node:  # a name may itself hold a dot
        return node[path]
    for step in path.split("."):
        if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
            node = node[int(step)]
        else:
            node = node.get(step) if isinstance(node, dict) else None
    return node
