"""Messages as an EHR sends them, and a check of FHIR against two independent libraries."""

import json

from fhir.resources.R4B import get_fhir_model_class
from fhirclient.models.fhirelementfactory import FHIRElementFactory

from clinorm_worker.messages.fhir_results import CLINICAL, VERIFICATION

PID = "PID|1||P1^^^H^MR||PEREZ^ANA"
PV1 = "PV1|1|I" + "|" * 17 + "V1"


def hl7(*segments, charset="", encoding="utf-8", control="M1"):
    header = f"MSH|^~\\&|EHR|NORTH|||20260101||PPR^PC1|{control}|P|2.5||||||{charset}"
    return "\r".join([header, *segments]).encode(encoding) + b"\r"


def segment(name, **fields):
    """`segment("PRB", f1="AD")`"""
    return "|".join([name, *(fields.get(f"f{number}", "") for number in range(1, 22))])


def condition(text="hta", clinical="active", verification=None, **more):
    resource = {"resourceType": "Condition", "id": "c1", "subject": {"reference": "Patient/p1"}}
    for name, system, code in (
        ("clinicalStatus", CLINICAL, clinical),
        ("verificationStatus", VERIFICATION, verification),
    ):
        if code:
            resource[name] = {"coding": [{"system": system, "code": code}]}
    resource = resource | {"code": {"text": text}} | more
    return {name: value for name, value in resource.items() if value is not None}


def bundle(*entries, kind="collection"):
    return {"resourceType": "Bundle", "type": kind, "entry": list(entries)}


def encoded(resource):
    return json.dumps(resource).encode()


def status(resource, name):
    return resource[name]["coding"][0]["code"] if name in resource else None


def valid(resource):
    """fhirclient checks R4's structure, fhir.resources its primitives, and neither its invariants."""
    FHIRElementFactory.instantiate(resource["resourceType"], resource).as_json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    for entry in resource.get("entry", ()):
        if (inner := entry["resource"])["resourceType"] == "Condition":
            clinical = status(inner, "clinicalStatus")
            in_error = status(inner, "verificationStatus") == "entered-in-error"
            assert (clinical is None) == in_error, "con-3 and con-5"
            if clinical and any(name.startswith("abatement") for name in inner):
                assert clinical in ("inactive", "resolved", "remission"), "con-4"
    return resource
