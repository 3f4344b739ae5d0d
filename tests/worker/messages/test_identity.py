"""No problem replaces or withdraws another, and none stands after its sender has dropped it."""

import pytest

from clinorm_worker.messages.fhir_results import to_fhir
from clinorm_worker.messages.former import lists_of
from clinorm_worker.messages.lists import Listed, place_of
from tests.worker.messages.samples import PID, PV1, Topic, bundle, condition, encoded, hl7, segment

OTHER_VISIT = PV1.replace("|V1", "|V2")


def dg1(text, action="", identifier=""):
    return segment("DG1", f1="1", f3=f"^{text}", f20=identifier, f21=action)


def visit(*segments, **header):
    return hl7(PID, PV1, *segments, **header)


HL7 = {
    "one DG1-20 in two visits": (
        [visit(dg1("tos", "A", "1")), hl7(PID, OTHER_VISIT, dg1("hta", "A", "1"))],
        ["hta", "tos"],
    ),
    "an update by DG1-20": ([visit(dg1("tos", "A", "1")), visit(dg1("hta", "U", "1"))], ["hta"]),
    "additions": ([visit(dg1("tos", "A")), visit(dg1("hta", "A"))], ["hta", "tos"]),
    "a deletion by text": ([visit(dg1("tos"), dg1("hta")), visit(dg1("HTA", "D"))], ["tos"]),
    "two orders": (
        [visit(dg1("tos")), visit("ORC|NW|1", "OBR|1", dg1("hta"), "ORC|NW|2", dg1("asma"), kind="ORM^O01")],
        ["asma", "hta", "tos"],
    ),
    "a charge": ([visit(dg1("tos")), visit(dg1("hta"), kind="DFT^P03")], ["hta", "tos"]),
    "a snapshot shrinks": ([visit(dg1("tos"), dg1("hta"), dg1("asma")), visit(dg1("hta"))], ["hta"]),
    "and grows again": ([visit(dg1("tos")), visit(dg1("hta")), visit(dg1("tos"))], ["tos"]),
    "in one batch": ([visit(dg1("tos")) + visit(dg1("hta"))], ["hta"]),
    "nulls empty the list": ([visit(dg1("tos")), visit('DG1|""|""|""')], []),
    "an empty DG1 does not": ([visit(dg1("tos")), visit("DG1|1"), visit()], ["tos"]),
    "two authorities": (
        [visit(dg1("tos")), hl7(PID.replace("^H^", "^K^"), PV1, dg1("hta"))],
        ["hta", "tos"],
    ),
    "identifiers in another order": (
        [hl7("PID|1||9^^^N^SS~P1^^^H^MR", PV1, dg1("tos")), visit(dg1("tos", "D"))],
        [],
    ),
    "two OIDs": ([hl7("PRB|AD||^tos|1^^1.1^ISO", "PRB|AD||^hta|1^^1.2^ISO")], ["hta", "tos"]),
}


@pytest.mark.parametrize("name", HL7)
def test_what_stands_after_hl7_messages(normalizer, name):
    sent, standing = HL7[name]
    topic = Topic(normalizer, format="hl7v2").send(*sent)
    assert topic.texts == standing
    assert {rejected["reason"] for rejected in topic.rejected} <= {"nothing_to_code"}


def test_a_site_whose_sender_gives_only_changes_turns_snapshots_off(normalizer):
    topic = Topic(normalizer, format="hl7v2", snapshots=False)
    assert topic.send(visit(dg1("tos")), visit(dg1("hta"))).texts == ["hta", "tos"]


def test_a_snapshot_that_is_read_late_does_not_stand(normalizer):
    topic = Topic(normalizer, format="hl7v2").send(visit(dg1("hta")), at=9)
    assert topic.send(visit(dg1("tos"), dg1("hta")), at=5).texts == ["hta"]


def test_a_withdrawal_is_repeated_only_when_its_message_is(normalizer):
    topic = Topic(normalizer, format="hl7v2").send(visit(dg1("tos")))
    for at, withdrawals in ((5, 1), (6, 1), (5, 2)):
        topic.send(visit(dg1("hta")), at=at)
        assert [result["status"] for result in topic.results].count("withdrawn") == withdrawals
    assert {result["patient"] for result in topic.results} == {"P1^^^H"}


@pytest.mark.parametrize("change", [dg1("", "D"), dg1("hta", "D"), dg1("hta", "U")])
def test_a_change_that_reaches_no_diagnosis_is_rejected(normalizer, change):
    topic = Topic(normalizer, format="hl7v2").send(visit(dg1("tos")), visit(change))
    assert ("tos" in topic.texts, [r["reason"] for r in topic.rejected]) == (True, ["missing_id"])


@pytest.mark.parametrize(
    ("old_id", "message", "standing"),
    [
        ("VISIT/P1/V1/2", visit(dg1("hta")), ["hta"]),
        ("VISIT/P1/V1/2", visit(dg1("tos", "D")), []),
        ("VISIT/P1/V1/2", visit(dg1("hta", "A")), ["hta", "tos"]),
        ("DG1/P1/7", visit(dg1("hta", "U", "7")), ["hta"]),
        ("DG1/P1/7", hl7(PID, OTHER_VISIT, dg1("hta", "A", "7")), ["hta", "tos"]),
        ("PRB/7", hl7(PID, "PRB|UP||^hta|7^^1.1"), ["hta"]),
        ("PRB/7", hl7(PID, "PRB|UP||^hta|7"), ["hta"]),
    ],
)
def test_a_result_under_a_former_id_goes_when_its_successor_comes(normalizer, old_id, message, standing):
    topic = Topic(normalizer, format="hl7v2")
    [old] = topic.results = normalizer.normalize(["tos"], [f"EHR/NORTH/{old_id}"])
    old |= {"patient": "P1", "metadata": {"message": "M0", "visit": "V1"}}
    list(topic.decoder.lists.settle([(Listed(name, [old["id"]]), place_of(0)) for name in lists_of(old)]))
    assert topic.send(message).texts == standing


def request(method, url, resource=None):
    return encoded(bundle({"request": {"method": method, "url": url}, "resource": resource}))


def encounter(*contained):
    return encoded({"resourceType": "Encounter", "id": "e1", "contained": list(contained)})


NAMED = encoded(condition("tos", identifier=[{"system": "urn:x", "value": "3"}]))
FHIR = {
    "one id in two POSTs": (
        [request("POST", "Condition", condition(t)) for t in ("tos", "hta")],
        ["hta", "tos"],
    ),
    "a conditional delete": ([NAMED, request("DELETE", "Condition?identifier=urn:x%7C3")], []),
    "a conditional update": (
        [NAMED, request("PUT", "Condition?identifier=urn:x|3", condition(id=None))],
        ["hta"],
    ),
    "a tombstone with the id": ([NAMED, (b"c1", None)], []),
    "a tombstone with a reference": ([NAMED, (b"Condition/c1", None)], []),
    "a container's tombstone": ([encounter(condition()), (b"Encounter/e1", None)], []),
    "a container drops one": ([encounter(condition()), encounter()], []),
    "a container is deleted": ([encounter(condition()), request("DELETE", "Encounter/e1")], []),
}


@pytest.mark.parametrize("name", FHIR)
def test_what_stands_after_fhir_messages(normalizer, name):
    sent, standing = FHIR[name]
    topic = Topic(normalizer, format="fhir").send(*sent)
    assert (topic.texts, topic.rejected) == (standing, [])


@pytest.mark.parametrize("search", ["identifier=urn:x|4", "subject=p1", "identifier=urn:x|3&code=1"])
def test_a_delete_that_cannot_be_followed_is_rejected(normalizer, search):
    topic = Topic(normalizer, format="fhir").send(NAMED, request("DELETE", f"Condition?{search}"))
    assert (len(topic.results), [r["reason"] for r in topic.rejected]) == (1, ["missing_id"])


@pytest.mark.parametrize(
    ("form", "sent"),
    [
        ("fhir", [NAMED, request("DELETE", "Condition/c1")]),
        ("fhir", [NAMED, request("DELETE", "Condition?identifier=urn:x|3")]),
        ("fhir", [request("PUT", "Condition/c1", condition(id=None)), (b"c1", None)]),
        ("json", [encoded({"id": 7, "text": "tos"}), (b"7", None)]),
    ],
)
def test_a_withdrawal_in_fhir_has_the_id_that_the_live_resource_had(normalizer, form, sent):
    results = Topic(normalizer, format=form).send(*sent).results
    live, withdrawn = (to_fhir(result)["entry"][0]["resource"]["id"] for result in results)
    assert live == withdrawn
    assert (live == "c1") == (form == "fhir")


def test_a_patch_is_not_passed_over_in_silence(normalizer):
    patch = {"request": {"method": "PATCH", "url": "Condition/c2"}, "resource": {"resourceType": "Binary"}}
    topic = Topic(normalizer, format="fhir").send(encoded(bundle({"resource": condition()}, patch)))
    assert (topic.texts, [r["reason"] for r in topic.rejected]) == (["hta"], ["invalid_message"])


def test_a_record_of_too_many_problems_is_refused_whole(normalizer):
    topic = Topic(normalizer, format="hl7v2").send(visit(*["DG1|||tos"] * 10_001))
    assert (topic.results, [r["reason"] for r in topic.rejected]) == ([], ["too_large"])
