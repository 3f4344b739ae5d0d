import pytest
from pydantic import ValidationError

from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.messages import MessageFormat, decoder
from tests.worker.messages.samples import Topic, bundle, condition, encoded, reader

read_fhir = reader(format="fhir")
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
        (condition(clinical="remission"), "history"),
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
        {"request": {"method": "DELETE", "url": "Condition?_id=c6"}},
        {"request": {"method": "DELETE", "url": "Observation/c5"}},
    )
    assert [(entry["id"], "withdrawn" in entry) for entry in read_fhir(encoded(sent))] == [
        *[("c1", True), ("c2", False), ("urn:x|3", False), (None, False), ("c4", True), ("c6", True)]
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


def test_an_extension_on_a_text_in_xml_does_not_hide_it():
    text = b'<text value="tos"><extension url="urn:x"><valueCode value="es"/></extension></text></code>'
    assert read_fhir(XML.replace(b"</code>", text))[0]["text"] == "tos"


def test_a_contained_condition_is_an_entry_and_an_allergy_is_refused_by_name():
    inner = condition("tos", subject={"reference": "#"})
    patient = {"resourceType": "Patient", "id": "p7", "contained": [inner]}
    allergy = {"resourceType": "AllergyIntolerance", "id": "a1", "code": {"text": "penicilina"}}
    entry, refusal = read_fhir(encoded(bundle({"resource": patient}, {"resource": allergy})))
    assert (entry["id"], entry["text"], entry["patient"]) == ("Patient/p7#c1", "tos", "Patient/p7")
    assert "AllergyIntolerance" in refusal.detail


def change(op, before=None, after=None):
    return encoded({"op": op, "before": before, "after": after, "ts_ms": 50})


@pytest.mark.parametrize(
    "removal",
    [
        change("d", before={"pk": 4, "dx": None}),
        (b'{"pk": 4}', None),
        (FRAME + b'{"schema": {}, "payload": {"pk": 4}}', None),
        (b"Struct{site=1,pk=4}", None),
        (b'"4"', None),
    ],
)
def test_a_deleted_row_is_withdrawn(normalizer, removal):
    topic = Topic(normalizer, id_field="after.pk", text_field="after.dx")
    assert topic.send(change("c", after={"pk": 4, "dx": "tos"})).texts == ["tos"]
    assert (topic.send(removal).texts, len(topic.results), topic.rejected) == ([], 2, [])


def test_a_deletion_outranks_the_revision_of_its_row(normalizer):
    topic = Topic(normalizer, id_field="after.pk", text_field="after.dx", revision_field="after.v")
    topic.send(change("d", before={"pk": 4, "v": 0}), change("u", after={"pk": 4, "dx": "tos", "v": 7}))
    assert topic.texts == []


@pytest.mark.parametrize("form", [{}, {"withdrawn_field": "__deleted"}])
def test_a_flattened_deletion_withdraws_its_row_though_its_columns_are_blank(normalizer, form):
    topic = Topic(normalizer, text_field="dx", revision_field="v", **form)
    topic.send(encoded({"id": 4, "dx": "tos", "v": 7, "__deleted": "false"}))
    assert topic.texts == ["tos"]
    topic.send(encoded({"id": 4, "dx": "", "v": 0, "__deleted": "true"}), at=1000)
    assert (topic.texts, topic.rejected) == ([], [])


@pytest.mark.parametrize(
    ("flag", "status"), [("false", "coded"), ("true", "withdrawn"), (0, "coded"), ("?", "rejected")]
)
def test_a_deleted_flag_may_be_text(normalizer, flag, status):
    topic = Topic(normalizer, withdrawn_field="__deleted")
    topic.send(encoded({"id": 1, "text": "hta", "__deleted": flag}))
    assert topic.results[0]["status"] == status
