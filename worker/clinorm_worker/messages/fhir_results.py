"""A result as a FHIR R4 Bundle of Conditions and FamilyMemberHistories."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm_schemas.results import Coding, Finding, Result
from clinorm_worker.messages.conditions import codes_of, is_abated
from clinorm_worker.messages.relatives import relationship

CLINICAL = "http://terminology.hl7.org/CodeSystem/condition-clinical"
VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"
ENTRY_SYSTEM = "urn:clinorm:entry"
STATUS_SYSTEM = "urn:clinorm:status"
MODEL_SYSTEM = "urn:clinorm:model"

_OVER = ("resolved", "remission", "inactive")
_CLINICAL_CODES = (*_OVER, "recurrence", "relapse", "active")
_DOUBTED = ("provisional", "differential", "unconfirmed")
_VERIFICATION_CODES = ("refuted", *_DOUBTED, "confirmed")
_UNKNOWN = {
    "extension": [
        {"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "unknown"}
    ]
}
# What a Condition says of its whole text, and may not hold for each problem in it.
_OF_THE_WHOLE = ("code", "identifier", "bodySite", "severity", "stage", "evidence")


def to_fhir(result: Result) -> Json | None:
    """The entry's whole state, which replaces its last Bundle. None for a rejected entry."""
    if result["status"] == "rejected":
        return None
    original = _original(result)
    own_id = text_at(original, "id")
    entries = []
    for number, (resource, status) in enumerate(_resources(result, original)):
        uuid = uuid5(NAMESPACE_URL, f"{ENTRY_SYSTEM}:{number}:{result['id']}")
        keeps_id = number == 0 and resource["resourceType"] == "Condition" and _is_id(own_id)
        resource["id"] = own_id if keeps_id else str(uuid)
        resource["meta"] = _meta(original, resource["resourceType"], status, result["model"])
        entries.append({"fullUrl": f"urn:uuid:{uuid}", "resource": resource})
    return {
        "resourceType": "Bundle",
        "meta": {"versionId": f"{result['revision']}.{result['sequence']}"},
        "identifier": {"system": ENTRY_SYSTEM, "value": result["id"]},
        "type": "collection",
        "entry": entries,
    }


def fhir_coding(coding: Coding) -> Json:
    return {name: value for name, value in coding.items() if value}


def _resources(result: Result, original: Json) -> Iterator[tuple[Json, str]]:
    text, findings = result["text"], result["findings"]
    if result["status"] == "withdrawn":
        original.pop("clinicalStatus", None)  # con-5
        yield original | {"verificationStatus": _status(VERIFICATION, "entered-in-error")}, "withdrawn"
        return
    whole = {"text": text} | next(iter(objects_at(original, "code")), {})
    base = original | {"code": whole}
    if len(findings) > 1:
        # Codings in one `code` must all mean the same, so the sender's stay with the sender's text.
        if "condition" in result:
            yield _condition(base, result.get("assertion", "present")), "split"
        base = {name: value for name, value in base.items() if name not in _OF_THE_WHOLE}
        base["note"] = [*objects_at(base, "note"), {"text": text}]
    for finding in findings:
        code = whole if len(findings) == 1 else {"text": text[finding["start"] : finding["end"]]}
        code = _with_codings(code, finding)
        if finding["assertion"] == "family":
            for relative in (finding["relative"] or "").split(", "):
                yield _family_history(base, code, relative), finding["status"]
        else:
            # A concept that carries its context ("non-smoker") is true as it stands, and is not refuted.
            assertion = "present" if finding["code"] else finding["assertion"]
            yield _condition(base | {"code": code}, assertion), finding["status"]


def _with_codings(code: Json, finding: Finding) -> Json:
    codings = objects_at(code, "coding")
    for ours in [finding["about"], *finding.get("mapped", ())]:
        if ours and not any(
            (c.get("system"), c.get("code")) == (ours["system"], ours["code"]) for c in codings
        ):
            codings.append(fhir_coding(ours) | {"userSelected": False})
    return code | {"coding": codings} if codings else code


def _condition(base: Json, assertion: str) -> Json:
    condition = dict(base)
    clinical = _first_of(_CLINICAL_CODES, codes_of(base, "clinicalStatus"))
    verification = _first_of(_VERIFICATION_CODES, codes_of(base, "verificationStatus"))
    if assertion == "negated":
        verification = "refuted"
    elif assertion == "suspected" and verification not in _DOUBTED:
        verification = "provisional"
    # con-3 wants a clinical status on every problem-list item, and con-4 one of these once it has abated.
    if clinical not in _OVER and (assertion in ("negated", "history") or is_abated(base)):
        clinical = "inactive" if assertion == "negated" or clinical else "resolved"
    for name, system, code in (
        ("clinicalStatus", CLINICAL, clinical or "active"),
        ("verificationStatus", VERIFICATION, verification),
    ):
        if not code:
            condition.pop(name, None)
        elif not any(
            c.get("system") == system and c.get("code") == code for c in objects_at(base.get(name), "coding")
        ):
            condition[name] = _status(system, code)
    return condition


def _family_history(base: Json, code: Json, relative: str) -> Json:
    return {
        "resourceType": "FamilyMemberHistory",
        **{name: base[name] for name in ("identifier", "contained", "note") if name in base},
        "status": "partial",
        "patient": base["subject"],
        "relationship": relationship(relative),
        "condition": [{"code": code}],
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
    return {"type": "Patient", "identifier": {"value": str(patient)}}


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


def _first_of(known: tuple[str, ...], codes: list[str]) -> str | None:
    return next((code for code in known if code in codes), None)


def _is_id(text: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9.-]{1,64}", text) is not None
