"""A result as a FHIR R4 Bundle of Conditions and FamilyMemberHistories."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from clinorm.icd.codes import as_published
from clinorm.languages.messages import relatives_roles
from clinorm.readers.conditions import STATUS_FIELDS, is_abated, status_values
from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm_schemas.results import Coding, Finding, Result

CLINICAL = "http://terminology.hl7.org/CodeSystem/condition-clinical"
VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"
ENTRY_SYSTEM = "urn:clinorm:entry"
STATUS_SYSTEM = "urn:clinorm:status"
MODEL_SYSTEM = "urn:clinorm:model"
ROLES = "http://terminology.hl7.org/CodeSystem/v3-RoleCode"

_OVER = ("inactive", "resolved", "remission")
_DOUBTED = ("provisional", "differential", "unconfirmed")
_SYSTEMS = {"clinicalStatus": CLINICAL, "verificationStatus": VERIFICATION}
_CODES = {
    "clinicalStatus": (*_OVER, "active", "recurrence", "relapse"),
    "verificationStatus": (*_DOUBTED, "refuted", "confirmed"),
}
# The statuses in which FHIR says each assertion. The first field is the one that a sender says it in.
_STATED: dict[str, dict[str, tuple[str, ...]]] = {
    "negated": {"verificationStatus": ("refuted",), "clinicalStatus": _OVER},
    "suspected": {"verificationStatus": _DOUBTED},
    "history": {"clinicalStatus": _OVER},
}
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
    # A Condition that was deleted leaves no resource, only its id.
    is_deleted = result["status"] == "withdrawn" and "condition" not in result
    own_id = result["id"] if is_deleted or text_at(original, "id") == result["id"] else ""
    entries = []
    for number, (resource, status) in enumerate(_resources(result, original)):
        uuid = uuid5(NAMESPACE_URL, f"{ENTRY_SYSTEM}:{number}:{result['id']}")
        keeps_id = number == 0 and resource["resourceType"] == "Condition" and _is_id(own_id)
        resource["id"] = own_id if keeps_id else str(uuid)
        resource["meta"] = _meta(original, resource["resourceType"], status, result["model"])
        if resource["resourceType"] == "FamilyMemberHistory":
            relative = resource["relationship"]
            role = (roles or relatives_roles()).get(relative.get("text", ""), "FAMMEMB")  # any relative
            relative |= _status(ROLES, role)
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
        yield original | {"verificationStatus": _status(VERIFICATION, "entered-in-error")}, "withdrawn"
        return
    whole = {"text": text} | next(iter(objects_at(original, "code")), {})
    senders = base = original | {"code": whole}
    if len(findings) == 1 and _is_one_with(senders, findings[0], result):
        yield from _of_finding(senders, whole, findings[0], result)
        return
    # The sender's codings and statuses are of its whole text, so they stay with it and are not changed.
    if "id" in original or "coding" in whole or any(name in original for name in STATUS_FIELDS):
        yield _with_statuses(senders, result.get("assertion"), result, True), "split"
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
    return not (_contradicted(senders, reading, result) or (codes_other and reading in _STATED))


def _contradicted(base: Json, reading: str, result: Result) -> list[str]:
    """The sender's statuses that cannot stand beside our reading."""
    said = result.get("assertion", "present")
    if reading == said:
        return []
    wanted = _STATED.get(reading, {})
    return [
        name
        for name in STATUS_FIELDS
        if name in base
        and (
            not _standard(base, name, wanted[name])
            if name in wanted
            else name == "verificationStatus" and said in ("negated", "suspected")
        )
    ]


def _of_finding(base: Json, code: Json, finding: Finding, result: Result) -> Iterator[tuple[Json, str]]:
    reading, code = _reading(finding), _with_codings(code, finding)
    if reading == "family":
        for relative in (finding["relative"] or "").split(", "):
            yield _family_history(base, code, relative), finding["status"]
        return
    dropped = _contradicted(base, reading, result)
    condition = {name: value for name, value in base.items() if name not in dropped} | {"code": code}
    yield _with_statuses(condition, reading, result), finding["status"]


def _with_codings(code: Json, finding: Finding) -> Json:
    codings = objects_at(code, "coding")
    about = finding["about"]
    # Beside a personal-history code, the map's targets are that code's and not the past problem's.
    for ours in [about, *(finding.get("mapped", ()) if about and about["code"] == finding["code"] else ())]:
        if ours and _concept(ours) not in map(_concept, codings):
            codings.append(fhir_coding(ours) | {"userSelected": False})
    return code | {"coding": codings} if codings else code


def _with_statuses(base: Json, reading: str | None, result: Result, as_sent: bool = False) -> Json:
    """Fills in the statuses that are missing, and puts FHIR's code beside a sender's own word for one."""
    condition, stated = dict(base), _STATED.get(reading or "", {})
    decisive = next(iter(stated), None) if reading == result.get("assertion") else None
    defaults = {name: codes[0] for name, codes in stated.items()}
    if is_abated(base) or reading == "history":
        defaults["clinicalStatus"] = "resolved"
    elif not (as_sent or result.get("unknown_status")):
        defaults.setdefault("clinicalStatus", "active")  # con-3 wants one on every problem-list item
    for name, system in _SYSTEMS.items():
        if name not in base:
            if name in defaults:
                condition[name] = _status(system, defaults[name])
            continue
        given = base[name] if isinstance(base[name], dict) else {"text": str(base[name])}
        codings = objects_at(given, "coding")
        if not any(coding.get("system") == system for coding in codings):
            code = _standard(base, name, _CODES[name]) or (stated[name][0] if name == decisive else None)
            if not code and name == "clinicalStatus" and not result.get("unknown_status"):
                code = None if result.get("assertion") else "active"
            codings += [{"system": system, "code": code}] if code else []
        condition[name] = given | {"coding": codings} if codings else given
    return condition


def _standard(condition: Json, field: str, codes: tuple[str, ...]) -> str | None:
    values = [value.lower() for value in status_values(condition, field)]
    return next((code for code in codes if code in values), None)


def _family_history(base: Json, code: Json, relative: str) -> Json:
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


def _status(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}


def _is_id(text: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9.-]{1,64}", text) is not None
