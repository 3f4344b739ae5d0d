"""Messages as an EHR sends them, and a check of FHIR against two independent libraries."""

import json
from types import SimpleNamespace

from fhir.resources.R4B import get_fhir_model_class
from fhirclient.models.fhirelementfactory import FHIRElementFactory

from clinorm.answer import answer
from clinorm_schemas.standing import standing
from clinorm_worker.batch import Batch
from clinorm_worker.decode import Decoder
from clinorm_worker.messages import MessageFormat, decoder
from clinorm_worker.messages.fhir_statuses import CLINICAL, VERIFICATION

PID = "PID|1||P1^^^H^MR||PEREZ^ANA"
PV1 = "PV1|1|I" + "|" * 17 + "V1"


def hl7(*segments, charset="", encoding="utf-8", control="M1", kind="ADT^A08"):
    header = f"MSH|^~\\&|EHR|NORTH|||20260101||{kind}|{control}|P|2.5||||||{charset}"
    return "\r".join([header, *segments]).encode(encoding) + b"\r"


def segment(name, **fields):
    """`segment("PRB", f1="AD")`"""
    return "|".join([name, *(fields.get(f"f{number}", "") for number in range(1, 22))])


def reader(**form):
    """A message's entries and refusals, without what it says of lists."""
    decode = decoder(MessageFormat(**form))
    return lambda value: [found for found in decode(value) if not isinstance(found, tuple)]


class Topic:
    """Passes records through the worker's stages, without Kafka. A record is a value or (key, value)."""

    def __init__(self, normalizer, **form):
        self.normalizer, self.decoder = normalizer, Decoder({"in": MessageFormat(**form)})
        self.results, self.rejected, self.clock = [], [], 0

    def send(self, *records, at=None):
        for record in records:
            key, value = record if isinstance(record, tuple) else (None, record)
            self.clock += 1
            fields = {"key": key, "value": value, "topic": "in", "partition": 0, "offset": at or self.clock}
            fields["timestamp"] = 1, at or self.clock
            batch = Batch([SimpleNamespace(**{name: lambda v=v: v for name, v in fields.items()})], [])
            self.decoder.decode(batch)
            batch.results = answer(batch.entries, self.normalizer, None)
            self.results += batch.results
            self.rejected += batch.rejections()
        return self

    @property
    def texts(self):
        """Of the entries that stand."""
        return sorted(r["text"] for r in standing(self.results).values() if r["status"] != "withdrawn")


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
    codings = resource.get(name, {}).get("coding")
    return codings[-1]["code"] if codings else None


def valid(resource):
    """fhirclient checks R4's structure, fhir.resources its primitives, and neither its invariants."""
    FHIRElementFactory.instantiate(resource["resourceType"], resource).as_json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    for entry in resource.get("entry", ()):
        if (inner := entry["resource"])["resourceType"] == "Condition":
            clinical = status(inner, "clinicalStatus")
            in_error = status(inner, "verificationStatus") == "entered-in-error"
            assert not (clinical and in_error), "con-5"
            assert clinical or inner["meta"]["tag"][-2]["code"] != "coded", "con-3"
            if clinical and any(name.startswith("abatement") for name in inner):
                assert clinical in ("inactive", "resolved", "remission"), "con-4"
    return resource
