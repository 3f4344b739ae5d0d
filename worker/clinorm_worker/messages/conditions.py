"""Entries from FHIR R4 Conditions: alone, in a Bundle, or contained in another resource."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote
from uuid import NAMESPACE_URL, uuid5

from clinorm.readers.conditions import condition_entry, deleted, identifiers
from clinorm.readers.fhir import Json, objects_at, parse_resource, text_at
from clinorm.readers.statuses import Statuses
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages.lists import Listed

_BY_ID = re.compile(r"(?:^|/)(\w+)/([\w.-]+)(?:/_history/[^/]*)?(?:\?.*)?$")
_BY_SEARCH = re.compile(r"(?:^|/)Condition/?\?(.*)")
# These name a problem too, but not one that can be coded as the patient's diagnosis.
_NOT_READ = {
    "AllergyIntolerance": "an AllergyIntolerance is not coded: it names a substance",
    "FamilyMemberHistory": "a FamilyMemberHistory is not coded",
}


def read_conditions(value: bytes, statuses: Statuses) -> list[Any]:
    try:
        return list(_entries(parse_resource(value), {}, statuses))
    except (ValueError, RecursionError):
        raise InvalidMessage("invalid_message", "not a FHIR resource in UTF-8 JSON or in XML") from None


def read_tombstone(key: Any) -> list[Any]:
    """The key may be a Condition's id, or a reference such as `Condition/c1`."""
    found = re.fullmatch(r"(?:https?://\S+/)?[A-Z]\w+/[\w.-]+(?:/_history/[^/]+)?", str(key))
    return list(_deletion(key)) if found else [deleted(key)]


def identified_by(token: str) -> tuple[str, ...]:
    """The name of the list of Conditions that have this identifier."""
    return "identifier", token


def _entries(resource: Json, item: Json, statuses: Statuses) -> Iterator[Any]:
    """`item` is the Bundle's entry that holds the resource."""
    kind = text_at(resource, "resourceType")
    if kind == "Bundle":
        items = objects_at(resource, "entry")
        # A history lists the newest version first, and of two with one revision the later stands.
        for inner in reversed(items) if resource.get("type") == "history" else items:
            method = text_at(inner, "request", "method").upper()
            url = text_at(inner, "request", "url") or text_at(inner, "fullUrl")
            if method == "DELETE":
                yield from _deletion(url)
            elif method == "PATCH" and _is_patch(url, inner):
                yield InvalidMessage("invalid_message", "a PATCH is not applied: send the whole Condition")
            else:
                for held in objects_at(inner, "resource"):
                    yield from _entries(held, inner, statuses)
        return
    if modifiers := objects_at(item, "modifierExtension"):
        resource = resource | {"modifierExtension": objects_at(resource, "modifierExtension") + modifiers}
    own_id = _id_of(resource, item)
    if kind == "Condition":
        yield condition_entry(resource, own_id, statuses)
        if isinstance(own_id, str):
            # A conditional update replaces whichever Condition had the identifier.
            searched = _searched(text_at(item, "request", "url"))
            for token in dict.fromkeys([*identifiers(resource), *filter(None, [searched])]):
                yield Listed(identified_by(token), [own_id], whole=token == searched, of_conditions=True)
    elif kind in _NOT_READ:
        yield InvalidMessage("nothing_to_code", _NOT_READ[kind])
    yield from _contained(resource, f"{kind}/{own_id}" if own_id else "", statuses)


def _is_patch(url: str, item: Json) -> bool:
    """A server's history gives the Condition that a patch led to, where a request has only the changes."""
    is_whole = text_at(item, "resource", "resourceType") == "Condition"
    return not is_whole and re.search(r"(?:^|/)Condition[/?]", url) is not None


def _id_of(resource: Json, item: Json) -> Any:
    url, full_url = text_at(item, "request", "url"), text_at(item, "fullUrl")
    named = _id_in(text_at(item, "response", "location")) or _id_in(url)
    if text_at(item, "request", "method").upper() == "POST" and "response" not in item:
        # A server ignores the id of a resource that it is asked to create, so senders put anything there.
        content = uuid5(NAMESPACE_URL, repr(resource)).urn
        return next(iter(identifiers(resource)), full_url if full_url.startswith("urn:uuid:") else content)
    known = resource.get("id") or named or _searched(url) or _id_in(full_url)
    return known or next(iter(identifiers(resource)), full_url or None)


def _contained(container: Json, reference: str, statuses: Statuses) -> Iterator[Any]:
    """A contained resource's id counts only within its container, and it goes when that leaves it out."""
    resources, ids = objects_at(container, "contained"), []
    by_reference = {f"#{text_at(inner, 'id')}": inner for inner in resources}
    for inner in resources:
        if (kind := text_at(inner, "resourceType")) in _NOT_READ:
            yield InvalidMessage("nothing_to_code", _NOT_READ[kind])
        elif kind == "Condition" and not (reference and text_at(inner, "id")):
            yield InvalidMessage("missing_id", "a contained Condition or its container has no id")
        elif kind == "Condition":
            ids.append(f"{reference}#{inner['id']}")
            condition = inner | ({"meta": container["meta"]} if "meta" in container else {})  # its labels
            if modifiers := objects_at(container, "modifierExtension"):
                condition["modifierExtension"] = objects_at(inner, "modifierExtension") + modifiers
            if (subject := text_at(inner, "subject", "reference")) == "#":
                condition["subject"] = {"reference": reference}
            elif subject in by_reference:
                condition["contained"] = [by_reference[subject]]
            yield condition_entry(condition, ids[-1], statuses)
    if reference:
        yield Listed(("contained", reference), ids, whole=True, if_known=not ids)


def _deletion(url: str) -> Iterator[Any]:
    if token := _searched(url):
        why = "a DELETE names an identifier that no Condition has had"
        yield Listed(identified_by(token), whole=True, needs="", otherwise=why, of_conditions=True)
    elif own_id := _searched(url, "_id"):
        yield deleted(own_id)
    elif _BY_SEARCH.search(url):
        yield InvalidMessage("missing_id", "a DELETE searches by something other than one identifier")
    elif found := _BY_ID.search(url):
        if found[1] == "Condition":
            yield deleted(found[2])
        yield Listed(("contained", f"{found[1]}/{found[2]}"), whole=True, if_known=True)


def _id_in(url: str) -> str | None:
    return found[2] if (found := _BY_ID.search(url.partition("?")[0])) else None


def _searched(url: str, parameter: str = "identifier") -> str | None:
    """The value of a search for Conditions by this parameter alone."""
    search = _BY_SEARCH.search(url)
    found = search and re.fullmatch(f"{parameter}=([^&,]+)", search[1])
    return unquote(found[1]).removeprefix("|") if found else None
