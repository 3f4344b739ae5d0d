"""An entry from a FHIR Condition, whether it comes in a message or in a bulk file."""

import re
from collections.abc import Iterator
from typing import Any

from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm.readers.statuses import Status, Statuses
from clinorm_schemas.entries import Fields

STATUS_FIELDS = ("verificationStatus", "clinicalStatus")


def condition_entry(condition: Json, entry_id: Any, statuses: Statuses) -> Fields:
    entry: Fields = {
        "id": entry_id,
        "condition": {name: value for name, value in condition.items() if name != "text"},  # the narrative
    }
    if is_id(entry_id):  # even if only its address or identifier gave it, as its deletion will
        entry["condition"]["id"] = entry_id
    subject = condition.get("subject") or condition.get("patient")  # its name before STU3
    if patient := text_at(subject, "reference") or _token(next(iter(objects_at(subject, "identifier")), {})):
        entry["patient"] = patient
    given: list[Status] = [(field, status_values(condition, field)) for field in STATUS_FIELDS]
    if is_abated(condition) and not given[1][1]:
        given.append(("abatement", ["resolved"]))
    entry |= statuses.read([*given, *_modifiers(condition)])
    if "withdrawn" not in entry:
        displays = (text_at(coding, "display") for coding in objects_at(condition.get("code"), "coding"))
        entry["text"] = text_at(condition, "code", "text") or next(filter(None, displays), "")
    return entry


def is_id(text: Any) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[A-Za-z0-9.-]{1,64}", text) is not None


def deleted(entry_id: Any) -> Fields:
    """The withdrawal of a Condition. It keeps the resource's id, by which FHIR's readers know it."""
    known = {"condition": {"resourceType": "Condition", "id": entry_id}} if is_id(entry_id) else {}
    return {"id": entry_id, "withdrawn": True, **known}


def status_values(condition: Json, field: str) -> list[str]:
    """A status's codes and texts. Older senders write it as a bare string."""
    concept = condition.get(field)
    if not isinstance(concept, dict):
        return [] if concept in (None, "", []) else [str(concept)]
    codings = objects_at(concept, "coding") or [concept]
    values = [coding.get(name) for coding in codings for name in ("code", "display")]
    return [str(value) for value in (*values, concept.get("text")) if value not in (None, "")]


def is_abated(condition: Json) -> bool:
    return any(value for name, value in condition.items() if name.startswith("abatement"))


def identifiers(condition: Json) -> list[str]:
    """Each as a search names it: `system|value`."""
    return list(filter(None, map(_token, objects_at(condition, "identifier"))))


def _token(identifier: Json) -> str:
    system, value = text_at(identifier, "system"), text_at(identifier, "value")
    return f"{system}|{value}" if system and value else value


def _modifiers(condition: Json) -> Iterator[Status]:
    """FHIR forbids using a resource whose modifiers one does not know: they may reverse its meaning."""
    if rules := condition.get("implicitRules"):
        yield "implicitRules", [str(rules)]
    for part in (condition, *objects_at(condition, "stage"), *objects_at(condition, "evidence")):
        if part.get("modifierExtension"):
            for extension in objects_at(part, "modifierExtension") or [{}]:
                name = next((name for name in extension if name.startswith("value")), "")
                # The URL is part of each value, so that no usual word makes the extension known.
                url = text_at(extension, "url")
                values = status_values(extension, name) or [""]
                yield "modifierExtension", [f"{url}={value}" for value in values]
