"""A result as a FHIR R4 Bundle of Conditions and FamilyMemberHistories."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from clinorm.icd.codes import as_published
from clinorm.languages.messages import relatives_roles
from clinorm.readers.conditions import STATUS_FIELDS, is_id
from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm_schemas.results import Coding, Finding, Result
from clinorm_worker.messages.fhir_statuses import (
    STATED,
    VERIFICATION,
    concept_of,
    contradicted,
    with_statuses,
)

ENTRY_SYSTEM = "urn:clinorm:entry"
STATUS_SYSTEM = "urn:clinorm:status"
MODEL_SYSTEM = "urn:clinorm:model"
ROLES = "http://terminology.hl7.org/CodeSystem/v3-RoleCode"

_UNKNOWN = {
    "extension": [
        {"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "unknown"}
    ]
}
# What a Condition says of its whole text, and may not hold for each problem in it.
_OF_THE_WHOLE = ("code", "identifier", "bodySite", "severity", "stage", "evidence")


def fhir_writer(site_pack: Path | None) -> Callable[[Result], Json | None]:
    return partial(to_fhir, roles=relatives_roles(site_pack))


def to_fhir(result: Result, roles: Mapping[str, str] | None = None) -> Json | None:
    """The entry's whole state, which replaces its last Bundle. None for a rejected entry."""
    if result["status"] == "rejected":
        return None
    original = _original(result)
    own_id = result["id"] if text_at(original, "id") == result["id"] else ""
    entries = []
    for number, (resource, status) in enumerate(_resources(result, original)):
        uuid = uuid5(NAMESPACE_URL, f"{ENTRY_SYSTEM}:{number}:{result['id']}")
        keeps_id = number == 0 and resource["resourceType"] == "Condition" and is_id(own_id)
        resource["id"] = own_id if keeps_id else str(uuid)
        resource["meta"] = _meta(original, resource["resourceType"], status, result["model"])
        if resource["resourceType"] == "FamilyMemberHistory":
            relative = resource["relationship"]
            role = (roles or relatives_roles()).get(relative.get("text", ""), "FAMMEMB")  # any relative
            relative |= concept_of(ROLES, role)
        entries.append({"fullUrl": f"urn:uuid:{uuid}", "resource": resource})
    return {
        "resourceType": "Bundle",
        "meta": {"versionId": f"{result['revision']}.{result['sequence']}"},
        "identifier": {"system": ENTRY_SYSTEM, "value": result["id"]},
        "type": "collection",
        "entry": entries,
    }


def fhir_coding(coding: Coding) -> Json:
    """With the code as its system writes it: a list's own J459 is J45.9."""
    published = {**coding, "code": as_published(coding["code"], coding["system"])}
    return {name: value for name, value in published.items() if value}


def _concept(coding: Mapping[str, Any]) -> tuple[str, str]:
    system = text_at(coding, "system")
    return system, as_published(text_at(coding, "code"), system)


def _resources(result: Result, original: Json) -> Iterator[tuple[Json, str]]:
    text, findings = result["text"], result["findings"]
    if result["status"] == "withdrawn":
        original.pop("clinicalStatus", None)  # con-5
        yield original | {"verificationStatus": concept_of(VERIFICATION, "entered-in-error")}, "withdrawn"
        return
    whole = {"text": text} | next(iter(objects_at(original, "code")), {})
    senders = base = original | {"code": whole}
    if len(findings) == 1 and _is_one_with(senders, findings[0], result):
        yield from _of_finding(senders, whole, findings[0], result)
        return
    if len(findings) == 1 and not findings[0]["about"] and findings[0]["assertion"] != "family":
        yield with_statuses(senders, result.get("assertion"), result, as_sent=True), findings[0]["status"]
        return  # with no code, we have nothing to set beside it
    # The sender's codings and statuses are of its whole text, so they stay with it and are not changed.
    if "id" in original or "coding" in whole or any(name in original for name in STATUS_FIELDS):
        yield with_statuses(senders, result.get("assertion"), result, as_sent=True), "split"
    base = {name: value for name, value in base.items() if name not in _OF_THE_WHOLE}
    base["note"] = [*objects_at(base, "note"), {"text": text}]
    for finding in findings:
        yield from _of_finding(base, {"text": text[finding["start"] : finding["end"]]}, finding, result)


def _reading(finding: Finding) -> str:
    """A lifelong condition, or a concept such as "non-smoker", is true as it stands."""
    about = finding["about"]
    holds = about and about["code"] == finding["code"] and finding["assertion"] != "family"
    return "present" if holds else finding["assertion"]


def _is_one_with(senders: Json, finding: Finding, result: Result) -> bool:
    """Whether one resource can say what the sender did and what we found, without changing either."""
    reading, about = _reading(finding), finding["about"]
    ours = about and _concept(about)
    codes_other = any(_concept(c) != ours for c in objects_at(senders["code"], "coding"))
    if reading == "family":
        return "coding" not in senders["code"]
    if reading == result.get("assertion", "present"):
        return True
    return not (contradicted(senders, reading, result) or (codes_other and reading in STATED))


def _of_finding(base: Json, code: Json, finding: Finding, result: Result) -> Iterator[tuple[Json, str]]:
    if (reading := _reading(finding)) == "family":
        for relative in (finding["relative"] or "").split(", "):
            yield _family_history(base, code, finding, relative), finding["status"]
        return
    code = _with_codings(code, finding)
    dropped = contradicted(base, reading, result)
    condition = {name: value for name, value in base.items() if name not in dropped} | {"code": code}
    yield with_statuses(condition, reading, result), finding["status"]


def _with_codings(code: Json, finding: Finding) -> Json:
    codings = objects_at(code, "coding")
    about = finding["about"]
    # Beside a personal-history code, the map's targets are that code's and not the past problem's.
    for ours in [about, *(finding.get("mapped", ()) if about and about["code"] == finding["code"] else ())]:
        if ours and _concept(ours) not in map(_concept, codings):
            codings.append(fhir_coding(ours) | {"userSelected": False})
    return code | {"coding": codings} if codings else code


def _family_history(base: Json, code: Json, finding: Finding, relative: str) -> Json:
    reason = {}
    if (about := finding["about"]) and about["code"] == finding["code"]:
        # "Family history of asthma" is true of the patient. What the relative has is the candidate that
        # led to it, which has the same score.
        reason = {"reasonCode": [_with_codings({}, finding)]}
        for first, other in pairwise(finding["candidates"][:2]):
            if (first["code"], first["score"]) == (about["code"], other["score"]):
                problem: Coding = {**about, "code": other["code"], "display": other["display"]}
                code = code | {"coding": [fhir_coding(problem) | {"userSelected": False}]}
    else:
        code = _with_codings(code, finding)
    kept = ("identifier", "contained", "note", "modifierExtension", "implicitRules")
    # This resource has no field for the sender's statuses.
    statuses = [
        {"url": f"urn:clinorm:{name}", "valueCodeableConcept": base[name]}
        for name in STATUS_FIELDS
        if isinstance(base.get(name), dict)
    ]
    return {
        "resourceType": "FamilyMemberHistory",
        **{name: base[name] for name in kept if name in base},
        "status": "partial",
        "patient": base["subject"],
        "relationship": {"text": relative} if relative else {},
        **reason,
        "condition": [{"code": code} | ({"extension": statuses} if statuses else {})],
    }


def _original(result: Result) -> Json:
    """The sender's Condition, or an empty one, with a subject."""
    given = result.get("condition")
    original = _repaired(given) if isinstance(given, dict) else {}
    original["resourceType"] = "Condition"
    original.setdefault("subject", _subject(result.get("patient")))
    return original


def _repaired(node: Any) -> Any:
    """A copy without the slips that senders make and FHIR forbids: empty values, a coding outside a list."""
    if isinstance(node, list):
        return [_repaired(item) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {name: _repaired(value) for name, value in node.items()}
    if isinstance(fields.get("coding"), dict):
        fields["coding"] = [fields["coding"]]
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def _subject(patient: Any) -> Json:
    if isinstance(patient, dict):
        patient = patient.get("reference") or patient.get("id")
    if type(patient) not in (str, int) or not str(patient).strip():
        return _UNKNOWN
    if re.search(r"(?:^|/)Patient/[A-Za-z0-9.-]{1,64}$", str(patient)):
        return {"reference": patient}
    number, _, authority = str(patient).partition("^^^")  # as HL7 v2 writes it
    assigner = {"assigner": {"display": authority}} if authority else {}
    return {"type": "Patient", "identifier": {"value": number, **assigner}}


def _meta(original: Json, kind: str, status: str, model: str) -> Json:
    # Security labels must follow the data. The version and its time belong to the sender's copy.
    kept = ("security", "profile", "source") if kind == "Condition" else ("security", "source")
    meta = {
        name: value for given in objects_at(original, "meta") for name, value in given.items() if name in kept
    }
    tags = [
        t
        for t in objects_at(original.get("meta"), "tag")
        if t.get("system") not in (STATUS_SYSTEM, MODEL_SYSTEM)
    ]
    return meta | {
        "tag": [*tags, {"system": STATUS_SYSTEM, "code": status}, {"system": MODEL_SYSTEM, "code": model}]
    }
