"""CPU time to decode each kind of message and to write FHIR: `python -m benchmarks.messages MODEL`."""

import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import typer

from clinorm import Normalizer
from clinorm_worker.messages import MessageFormat, decoder, to_fhir
from clinorm_worker.messages.fhir_statuses import CLINICAL

CONDITION = {
    "resourceType": "Condition",
    "id": "c1",
    "clinicalStatus": {"coding": [{"system": CLINICAL, "code": "active"}]},
    "category": [{"coding": [{"system": "urn:example:category", "code": "problem-list-item"}]}],
    "code": {"text": "sospecha de hta"},
    "subject": {"reference": "Patient/p1"},
    "encounter": {"reference": "Encounter/e1"},
    "recordedDate": "2026-01-01",
}
ADMISSION = [
    "MSH|^~\\&|EHR|NORTH|||20260101||ADT^A08|M1|P|2.5||||||UNICODE UTF-8",
    "PID|1||P1^^^NORTH^MR||PEREZ^ANA||19600101|F|||CALLE MAYOR 1^^MADRID^^28001",
    "PV1|1|I|3A^12^1" + "|" * 16 + "V1",
    *["OBX|1|NM|8480-6^Systolic pressure^LN||142|mm[Hg]|||||F"] * 10,
]


def message(kind: str, problems: int) -> bytes:
    if kind == "hl7v2":
        return "\r".join(ADMISSION + [f"DG1|{n}||^sospecha de hta|||W" for n in range(problems)]).encode()
    return orjson.dumps({"resourceType": "Bundle", "entry": [{"resource": CONDITION}] * problems})


def report(name: str, work: Callable[[], object], problems: int = 1) -> None:
    calls = max(1, 2000 // problems)
    seconds = min(timeit.repeat(work, timer=time.process_time, number=calls, repeat=5))
    print(f"{name:28} {seconds / calls / problems * 1e6:6.1f} µs a problem")


def main(model: Path) -> None:
    renamed = decoder(MessageFormat(id_field="key", text_field="problem.dx"))
    report("framed JSON, other fields", partial(renamed, b'\0\0\0\0\1{"key": 1, "problem": {"dx": "hta"}}'))
    for form in (MessageFormat(format="hl7v2"), MessageFormat(format="fhir")):
        for problems in (1, 10, 1000):
            work = partial(decoder(form), message(form.format, problems))
            report(f"{form.format}, {problems} a message", work, problems)
    result: Any = Normalizer.load(model).normalize(["sospecha de hta"])[0]
    report("FHIR out, from JSON", lambda: orjson.dumps(to_fhir(result)))
    report("FHIR out, from a Condition", lambda: orjson.dumps(to_fhir(result | {"condition": CONDITION})))


if __name__ == "__main__":
    typer.run(main)
