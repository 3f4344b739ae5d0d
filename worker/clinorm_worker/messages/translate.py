"""FHIR's `ConceptMap/$translate`, from free text."""

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import orjson
from aiohttp import web

from clinorm.readers.fhir import Json, objects_at, parse_resource, text_at
from clinorm_schemas.rejected import REJECT_REASONS
from clinorm_schemas.results import REASONS, Finding, Result
from clinorm_worker.messages.fhir_results import fhir_coding

PATHS = ("/ConceptMap/$translate", "/fhir/ConceptMap/$translate")

_ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    413: "too-long",
    503: "transient",
}
_NO_TEXT = "Give the text as the parameter `text`, or as the text of `codeableConcept`."
_TARGETS = ("target", "targetScope", "targetsystem", "targetSystem")
_NOT_A_SYSTEM = "The target must be a whole code system, such as http://snomed.info/sct?fhir_vs."


def translate_routes(normalize: Callable[[list[Any]], Awaitable[list[Result]]]) -> list[web.RouteDef]:
    async def translate(request: web.Request) -> web.Response:
        if request.method not in ("GET", "POST"):
            return fhir_error(405, "Use GET or POST.")
        try:
            given: dict[str, str] = dict(request.query)
            if request.method == "POST":
                given |= _parameters(await request.read())
            # A client that has only `code` to put text in sends it without a system.
            text = given.get("text") or ("" if given.get("system") else given.get("code"))
            if not text:
                return fhir_error(400, _NO_TEXT)
            if given.get("reverse") == "true":
                return fhir_error(400, "Free text cannot be translated in reverse.")
            systems = {system_of(given[name]) for name in _TARGETS if given.get(name)}
            if None in systems:
                return fhir_error(400, _NOT_A_SYSTEM)
            [result] = await normalize([{"id": "1", "text": text}])
        except _NotParameters:
            return fhir_error(400, "The body is not a FHIR Parameters resource.")
        except web.HTTPException as refusal:
            return fhir_error(refusal.status, refusal.reason)
        if result["status"] == "rejected":
            reason: Any = result["reason"]
            return fhir_error(400, REJECT_REASONS[reason])
        return _response(_answer(result, systems), 200)

    return [web.route("*", path, translate) for path in PATHS]


def fhir_error(status: int, message: str) -> web.Response:
    issue = {"severity": "error", "code": _ISSUE_TYPES.get(status, "exception"), "diagnostics": message}
    return _response({"resourceType": "OperationOutcome", "issue": [issue]}, status)


class _NotParameters(Exception):
    pass


def _parameters(body: bytes) -> dict[str, str]:
    try:
        resource = parse_resource(body)
    except ValueError:
        raise _NotParameters from None
    if resource["resourceType"] != "Parameters":
        raise _NotParameters
    given: dict[str, str] = {}
    for parameter in objects_at(resource, "parameter"):
        concept = parameter.get("valueCodeableConcept")
        codings = objects_at(concept, "coding") + objects_at(parameter, "valueCoding")
        if text := text_at(concept, "text") or next(
            filter(None, (text_at(c, "display") for c in codings)), ""
        ):
            given.setdefault("text", text)
        for kind in ("valueString", "valueCode", "valueUri", "valueUrl", "valueCanonical"):
            if value := text_at(parameter, kind):
                given[text_at(parameter, "name")] = value
        if parameter.get("valueBoolean") is True:
            given[text_at(parameter, "name")] = "true"
    return given


def system_of(target: str) -> str | None:
    """The system whose codes a value set has. None for a part of one, which cannot be checked here."""
    uri = re.sub(r"\?fhir_vs$|/vs$", "", target.partition("|")[0])
    uri = re.sub(r"(?<=^http://snomed\.info/sct)/\d+(/version/\d+)?$", "", uri)  # an edition
    return None if "?" in uri or "/ValueSet/" in uri else uri


def _answer(result: Result, systems: set[str | None]) -> Json:
    """A caller takes every match as true of the patient, so only a finding's `code` is ever one."""
    findings = result["findings"]
    matches = [] if result["status"] == "review" else [m for f in findings for m in _matches(f, systems)]
    notes = [_why_not(finding) for finding in findings if not finding["code"]]
    if not (matches or notes):
        notes = ["The concept has no code in the target system."]
    parameters: list[Json] = [{"name": "result", "valueBoolean": bool(matches)}]
    if notes:
        parameters.append({"name": "message", "valueString": " ".join(dict.fromkeys(notes))})
    return {"resourceType": "Parameters", "parameter": parameters + matches}


def _matches(finding: Finding, systems: set[str | None]) -> Iterator[Json]:
    if (code := finding["code"]) and (own := finding["about"]):
        if own["code"] != code:  # the personal history of the problem that the text names
            own = {"code": code, "system": own["system"], "version": own["version"], "display": ""}
        for coding in [own, *finding.get("mapped", ())]:
            if systems <= {coding["system"]}:
                # A map's target is equal to its source or broader, and the model does not keep which.
                equivalence = "equivalent" if coding is own else "relatedto"
                parts = [
                    {"name": "equivalence", "valueCode": equivalence},
                    {"name": "concept", "valueCoding": fhir_coding(coding)},
                ]
                yield {"name": "match", "part": parts}


def _why_not(finding: Finding) -> str:
    if finding["status"] == "review" and finding["reason"]:
        return f"Needs review ({finding['reason']}): {REASONS[finding['reason']]}"
    if about := finding["about"]:
        return f"{about['code']} is not given as a match, because its assertion is {finding['assertion']}."
    return "A coder has decided that this has no code."


def _response(resource: Json, status: int) -> web.Response:
    return web.Response(body=orjson.dumps(resource), status=status, content_type="application/fhir+json")
