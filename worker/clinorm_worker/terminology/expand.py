"""`ValueSet/$expand`: the type-ahead."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from aiohttp import web

from clinorm.readers.fhir import Json
from clinorm_schemas.results import MAX_TEXT_LENGTH
from clinorm_worker.messages.fhir_results import fhir_coding
from clinorm_worker.messages.translate import system_of
from clinorm_worker.terminology.parameters import Parameters

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

COUNT = 10
MOST_CODES = 1000  # in one answer, and in all the pages of one filter


def expand(given: Parameters, normalizer: "Normalizer") -> Json:
    """The final codes that match `filter`, the likeliest first. Without one, all of them, by use."""
    text, system = given.text("filter"), system_asked(given, normalizer)
    if len(text) > MAX_TEXT_LENGTH:
        raise web.HTTPBadRequest(text=f"`filter` has at most {MAX_TEXT_LENGTH:,} characters.")
    offset, count = given.number("offset", 0), min(given.number("count", COUNT), MOST_CODES)
    concepts, search = normalizer.concepts, normalizer.prepare_search()
    expansion: Json = {
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "offset": offset,
    }
    if text.strip():
        limit = min(offset + count, MOST_CODES) if count else MOST_CODES
        codes = [candidate["code"] for candidate in search.find(text, limit, system=system)]
        if len(codes) < limit or limit == MOST_CODES:  # or else there may be more
            expansion["total"] = len(codes)
        codes = codes[offset : offset + count]
    else:
        numbers = search.commonest(system)
        expansion["total"] = len(numbers)
        codes = [concepts.codes[number] for number in numbers[offset : offset + count].tolist()]
    if codes:  # FHIR has no empty lists
        expansion["contains"] = [fhir_coding(concepts.coding(code)) for code in codes]
    return {"resourceType": "ValueSet", "version": normalizer.id, "status": "active", "expansion": expansion}


def system_asked(given: Parameters, normalizer: "Normalizer") -> str | None:
    """The code system to which `url` limits an operation. Another value set's codes are not known here."""
    if "valueSet" in given or "codeSystem" in given or "context" in given:
        raise web.HTTPBadRequest(
            text="Only the model's own codes are known. Give their system as `url`, or none."
        )
    if not (url := given.text("url")):
        return None
    known = systems_of(normalizer)
    if (system := url if url in known else system_of(url)) not in known:
        advice = f"Leave it out, or give one of: {', '.join(known)}." if known else "Leave it out."
        raise web.HTTPNotFound(text=f"`url` names no code system of the model. {advice}")
    return system


def systems_of(normalizer: "Normalizer") -> dict[str, list[str]]:
    """Each system's versions."""
    systems: dict[str, list[str]] = {}
    for system, version in normalizer.concepts.systems:
        if system:
            systems.setdefault(system, []).extend(filter(None, [version]))
    return systems
