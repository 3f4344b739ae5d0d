import os
from contextlib import suppress

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages import MessageFormat, decoder, to_fhir
from tests.damage import damaged
from tests.worker.messages.samples import PID, PV1, bundle, condition, encoded, hl7

read_fhir = decoder(MessageFormat(format="fhir"))
RENAMED = MessageFormat(id_field="problem.key", text_field="lines.0.dx", withdrawn_field="deleted")
FRAME = b"\0\0\0\0\x07"
XML = b"""<Bundle xmlns="http://hl7.org/fhir"><entry><resource><Condition><id value="c1"/>
  <text><div xmlns="http://www.w3.org/1999/xhtml">hta</div></text><identifier><value value="1"/></identifier>
  <code><coding><display value="hta"/><userSelected value="true"/></coding></code>
  <subject><reference value="Patient/p1"/></subject><onsetAge><value value="52"/></onsetAge>
</Condition></resource></entry></Bundle>"""


def test_a_condition_gives_its_id_text_and_patient():
    sent = condition()
    assert read_fhir(encoded(sent)) == [
        {"id": "c1", "text": "hta", "patient": "Patient/p1", "condition": sent}
    ]


def test_xml_gives_what_json_gives():
    code = {"coding": [{"display": "hta", "userSelected": True}]}
    same = condition(clinical=None, code=code, identifier=[{"value": "1"}], onsetAge={"value": 52})
    assert read_fhir(XML) == read_fhir(encoded(same))
    assert read_fhir(XML)[0]["text"] == "hta"


@pytest.mark.parametrize(
    ("sent", "assertion"),
    [
        (condition(verification="confirmed"), None),
        (condition(clinical="remission"), None),
        (condition(verification="differential"), "suspected"),
        (condition(clinical="inactive", verification="refuted"), "negated"),
        (condition(clinical="resolved"), "history"),
        (condition(clinicalStatus="resolved"), "history"),
        (condition(clinical=None, abatementString="in May"), "history"),
    ],
)
def test_a_conditions_status_becomes_its_assertion(sent, assertion):
    assert read_fhir(encoded(sent))[0].get("assertion") == assertion


def test_a_bundle_gives_each_condition_and_each_deletion():
    sent = bundle(
        {"resource": {"resourceType": "Patient", "id": "p1"}},
        {"resource": bundle({"resource": condition(verification="entered-in-error")})},
        {"resource": condition(id=None), "request": {"method": "PUT", "url": "Condition/c2"}},
        {
            "resource": condition(id=None, identifier=[{"system": "urn:x", "value": "3"}]),
            "fullUrl": "urn:uuid:1",
        },
        {"resource": condition(id=None)},
        {"request": {"method": "DELETE", "url": "Condition/c4"}},
        {"request": {"method": "DELETE", "url": "Condition?identifier=urn:x%7C3"}},
        {"request": {"method": "DELETE", "url": "Observation/c5"}},
    )
    assert [(entry["id"], "withdrawn" in entry) for entry in read_fhir(encoded(sent))] == [
        *[("c1", True), ("c2", False), ("urn:x|3", False), (None, False), ("c4", True), ("urn:x|3", True)]
    ]


def test_the_newest_version_of_a_history_comes_last():
    sent = bundle({"resource": condition("new")}, {"resource": condition("old")}, kind="history")
    assert [entry["text"] for entry in read_fhir(encoded(sent))] == ["old", "new"]


def test_an_existing_topics_fields_are_settings():
    sent = {"id": "message-1", "problem": {"key": 7}, "lines": [{"dx": "hta"}], "deleted": False}
    assert decoder(RENAMED)(FRAME + encoded(sent)) == [{"id": 7, "text": "hta", "withdrawn": False}]


@pytest.mark.parametrize("prefix", [b"", FRAME, b"\xef\xbb\xbf"])
def test_framing_is_taken_off(prefix):
    assert decoder(MessageFormat())(prefix + b'{"id": "1"}') == [{"id": "1"}]


@pytest.mark.parametrize(
    ("value", "reason", "detail"),
    [
        (FRAME + b"\x02a\x06hta", "invalid_json", "Avro"),
        (b'"\xf1"', "invalid_encoding", ""),
        (b"{", "invalid_json", ""),
    ],
)
def test_what_is_not_json_says_why(value, reason, detail):
    with pytest.raises(InvalidMessage, match=reason) as raised:
        decoder(MessageFormat())(value)
    assert detail in (raised.value.detail or "")


@pytest.mark.parametrize("setting", [{"format": "cda"}, {"txt_field": "a"}, {"encoding": "klingon"}])
def test_a_mistyped_setting_is_refused(setting):
    with pytest.raises(ValidationError):
        MessageFormat(**setting)


FULL = condition(
    "no asma, hta", verification="provisional", meta={"tag": [{"code": "a"}]}, note=[{"text": "b"}]
)
SOUND = {
    "hl7v2": hl7(PID, PV1, r"PRB|AD||I10^h\T\ta\XC3B1\^I10|77", "DG1|1||^tos", charset="UNICODE UTF-8"),
    "fhir": encoded(bundle({"resource": FULL, "request": {"method": "PUT", "url": "Condition/c1"}})),
    "fhir xml": XML,
    "json": FRAME + b'{"problem": {"key": 7}, "lines": [{"dx": "hta"}]}',
}


@pytest.mark.parametrize("name", SOUND)
@settings(
    derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 150)), database=None
)
@given(data=st.data())
def test_no_bytes_make_a_decoder_or_the_fhir_output_crash(normalizer, name, data):
    read = decoder(RENAMED.model_copy(update={"format": name.split()[0]}))
    entries = []
    with suppress(InvalidMessage):
        entries = [entry for entry in read(data.draw(damaged(SOUND[name]))) if isinstance(entry, dict)]
    for entry in entries:
        [result] = normalizer.normalize([str(entry.get("text") or "hta")])
        output = to_fhir(entry | result)
        assert (output is None) == (result["status"] == "rejected")
        orjson.dumps(output)
