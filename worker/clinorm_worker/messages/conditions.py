"""Entries from FHIR R4 Conditions, alone or in a Bundle."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from clinorm.readers.fhir import Json, objects_at, parse_resource, text_at
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages.status import assertion_of

_CONDITION_URL = re.compile(r"(?:^|/)Condition/([\w.-]+)(?:/_history/[^/]*)?$")


def read_conditions(value: bytes) -> list[Any]:
    try:
        return list(_entries(parse_resource(value), ""))
    except (ValueError, RecursionError):
        raise InvalidMessage("invalid_message", "not a FHIR resource in UTF-8 JSON or in XML") from None


def _entries(resource: Json, url: str) -> Iterator[Json]:
    kind = resource.get("resourceType")
    if kind == "Condition":
        yield _entry(resource, url)
    elif kind == "Bundle":
        items = objects_at(resource, "entry")
        # A history lists the newest version first, and of two with one revision the later stands.
        for item in reversed(items) if resource.get("type") == "history" else items:
            target = text_at(item, "request", "url")
            if text_at(item, "request", "method") == "DELETE":
                if target.startswith("Condition?") or _CONDITION_URL.search(target):
                    yield {"id": _id_in(target), "withdrawn": True}
                continue
            for inner in objects_at(item, "resource"):
                yield from _entries(inner, target if _id_in(target) else text_at(item, "fullUrl"))


def _entry(condition: Json, url: str) -> Json:
    entry: Json = {
        "id": condition.get("id") or _id_in(url) or _identifier(condition) or url or None,
        "condition": {name: value for name, value in condition.items() if name != "text"},  # the narrative
    }
    if patient := text_at(condition, "subject", "reference") or text_at(
        condition, "subject", "identifier", "value"
    ):
        entry["patient"] = patient
    statuses = codes_of(condition, "verificationStatus") + codes_of(condition, "clinicalStatus")
    if "entered-in-error" in statuses:
        return entry | {"withdrawn": True}
    displays = (text_at(coding, "display") for coding in objects_at(condition.get("code"), "coding"))
    entry["text"] = text_at(condition, "code", "text") or next(filter(None, displays), "")
    if is_abated(condition) and not codes_of(condition, "clinicalStatus"):
        statuses.append("resolved")
    if assertion := assertion_of(statuses):
        entry["assertion"] = assertion
    return entry


def codes_of(condition: Json, field: str) -> list[str]:
    """A status's codes. Older senders write it as a bare string, and careless ones as only a text."""
    concept = condition.get(field)
    codes = [text_at(coding, "code") for coding in objects_at(concept, "coding")]
    return [code.lower() for code in codes or [text_at(concept) or text_at(concept, "text")] if code]


def is_abated(condition: Json) -> bool:
    return any(value for name, value in condition.items() if name.startswith("abatement"))


def _id_in(url: str) -> str | None:
    if url.startswith("Condition?identifier=") and "&" not in url:
        return unquote(url.partition("=")[2])
    return found[1] if (found := _CONDITION_URL.search(url)) else None


def _identifier(condition: Json) -> str | None:
    for identifier in objects_at(condition, "identifier"):
        if value := text_at(identifier, "value"):
            return f"{system}|{value}" if (system := text_at(identifier, "system")) else value
    return None
