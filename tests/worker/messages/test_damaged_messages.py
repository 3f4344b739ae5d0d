"""Any bytes give results or a clear refusal. FUZZ_EXAMPLES sets the length of a run."""

import logging
import os

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm_worker.messages import to_fhir
from tests.damage import damaged
from tests.schemas.validation import validator
from tests.worker.messages.samples import PID, PV1, Topic, bundle, condition, encoded, hl7, segment
from tests.worker.messages.test_decoders import XML

FULL = condition(
    "no asma, hta",
    verification="provisional",
    meta={"tag": [{"code": "a"}]},
    note=[{"text": "b"}],
    identifier=[{"system": "urn:x", "value": "1"}],
    modifierExtension=[{"url": "urn:y", "valueCode": "z"}],
    contained=[condition("madre con asma", subject={"reference": "#c1"})],
)
SOUND = {
    "hl7v2": hl7(
        PID + "~9^^^N&1.2&ISO",
        PV1,
        segment("PRB", f1="AD", f3=r"I10^h\T\ta\XC3B1\^I10", f4="77^^1.2", f13="P^Probable", f14="R"),
        "DG1|1|I10|R05^tos",
        "ORC|NW|1",
        "OBR|1|1",
        segment("DG1", f3="^asma", f20="4", f21="D"),
        charset="UNICODE UTF-8",
    )
    + hl7(PID, PV1, 'DG1|""'),
    "fhir": encoded(
        bundle(
            {"resource": FULL, "request": {"method": "PUT", "url": "Condition/c1"}},
            {"resource": condition(code={"coding": [{"display": "no hta"}]}), "request": {"method": "POST"}},
            {"request": {"method": "DELETE", "url": "Condition?identifier=urn:x|1"}},
        )
    ),
    "fhir xml": XML,
    "json": encoded({"op": "d", "ts_ms": 5, "before": {"pk": 7, "dx": ["hta"], "v": 1, "s": "activo"}}),
}
FIELDS = {
    "id_field": "after.pk",
    "text_field": "after.dx.0",
    "revision_field": "after.v",
    "status_field": "after.s",
}


class Crashes(logging.Handler):
    """The worker logs a decoder's crash and goes on; here it must fail the test."""

    def emit(self, record):
        raise record.exc_info[1]


@pytest.fixture(scope="module", autouse=True)
def crashes_fail():
    log = logging.getLogger("clinorm_worker.decode")
    log.addHandler(handler := Crashes())
    yield
    log.removeHandler(handler)


@pytest.mark.parametrize("name", SOUND)
@settings(
    derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)), database=None
)
@given(data=st.data())
def test_no_bytes_make_a_decoder_or_the_fhir_output_crash(normalizer, name, data):
    topic = Topic(normalizer, format=name.split()[0], **FIELDS).send(data.draw(damaged(SOUND[name])))
    for result in topic.results:
        validator("result").validate(result)
        output = to_fhir(result)
        assert (output is None) == (result["status"] == "rejected")
        orjson.dumps(output)
