import copy

import pytest

from clinorm.answer import apply_status
from clinorm_worker.messages import MessageFormat, decoder, to_fhir
from tests.worker.messages.samples import PID, condition, encoded, hl7, status, valid

LOCAL = {"system": "urn:example:local", "code": "L1"}


@pytest.fixture
def output(normalizer):
    """The validated resources for a Condition, an HL7 message or a plain entry."""

    def resources(sent, **changes):
        entry = sent
        if isinstance(sent, bytes):
            [entry] = decoder(MessageFormat(format="hl7v2"))(sent)
        elif "resourceType" in sent:
            [entry] = decoder(MessageFormat(format="fhir"))(encoded(sent))
        [result] = normalizer.normalize([entry.get("text", "")])
        if "assertion" in entry:
            apply_status(normalizer, result, entry["assertion"])
        result = result | entry | changes
        before = copy.deepcopy(result)
        bundle = valid(to_fhir(result))
        assert result == before
        assert bundle["identifier"]["value"] == result["id"]
        return [entry["resource"] for entry in bundle["entry"]]

    return resources


def codes(concept):
    return [coding["code"] for coding in concept.get("coding", ())]


def test_the_senders_condition_is_kept_and_our_coding_added(output):
    restricted = {"security": [{"code": "R"}], "versionId": "4"}
    sent = condition(code={"text": "HTA", "coding": [LOCAL]}, onsetDateTime="2020", meta=restricted)
    [resource] = output(sent)
    assert (resource["code"]["text"], codes(resource["code"])) == ("HTA", ["L1", "I10"])
    assert all(resource[name] == sent[name] for name in sent.keys() - {"code", "meta"})
    assert resource["meta"].keys() == {"security", "tag"}


@pytest.mark.parametrize(
    ("sent", "clinical", "verification"),
    [
        (condition("hta", clinical=None), "active", None),
        (condition("no hta", verification="confirmed"), "inactive", "refuted"),
        (condition("sospecha de hta", verification="confirmed"), "active", "provisional"),
        (condition("antecedente de hta"), "inactive", None),
        (condition("hta", verification="refuted"), "inactive", "refuted"),
        (condition("hta", verification="differential"), "active", "differential"),
        (condition("hta", clinical="resolved"), "resolved", None),
        (condition("hta", clinical=None, abatementDateTime="2020"), "resolved", None),
        (condition("hta", abatementDateTime="2020"), "inactive", None),
        (condition("hta", clinicalStatus={"coding": {"code": "resolved"}}), "resolved", None),
    ],
)
def test_the_assertion_sets_the_statuses(output, sent, clinical, verification):
    [resource] = output(sent)
    assert (status(resource, "clinicalStatus"), status(resource, "verificationStatus")) == (
        clinical,
        verification,
    )
    assert codes(resource["code"]) == ["I10"]


def test_a_relatives_problem_is_never_a_condition(output):
    resources = output(condition("madre y hermano con hta"))
    assert {resource["resourceType"] for resource in resources} == {"FamilyMemberHistory"}
    assert [status(resource, "relationship") for resource in resources] == ["MTH", "BRO"]
    assert resources[0]["patient"] == {"reference": "Patient/p1"}
    assert codes(resources[0]["condition"][0]["code"]) == ["I10"]


def test_each_problem_of_an_entry_gets_a_resource_and_the_senders_coding_stays_with_the_whole(output):
    resources = output(condition(code={"text": "hta, no asma", "coding": [LOCAL]}))
    assert [(r["code"]["text"], codes(r["code"]), status(r, "verificationStatus")) for r in resources] == [
        ("hta, no asma", ["L1"], None),
        ("hta", ["I10"], None),
        ("asma", ["J45.909"], "refuted"),
    ]
    assert len({resource["id"] for resource in resources}) == 3


def test_an_entry_in_review_has_its_text_and_no_code(output):
    [resource] = output({"id": "e/1", "text": "turno para el martes"})
    assert resource["code"] == {"text": "turno para el martes"}
    assert resource["meta"]["tag"][0]["code"] == "review"


def test_an_hl7_problem_keeps_its_coding_and_patient(output):
    [resource] = output(hl7(PID, "PRB|AD||401.9^hta^I9|77"))
    assert codes(resource["code"]) == ["401.9", "I10"]
    assert resource["subject"]["identifier"] == {"value": "P1"}


@pytest.mark.parametrize("sent", [condition(verification="entered-in-error"), {"id": "1"}])
def test_a_withdrawal_is_entered_in_error(output, sent):
    [resource] = output(sent, status="withdrawn")
    assert status(resource, "verificationStatus") == "entered-in-error"
