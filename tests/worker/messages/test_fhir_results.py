import copy

import pytest

from clinorm.answer import answer
from clinorm.icd.codes import ICD10
from clinorm_worker.messages import MessageFormat, decoder, fhir_writer, to_fhir
from clinorm_worker.messages.fhir_statuses import CLINICAL
from tests.worker.messages.samples import PID, Topic, bundle, condition, encoded, hl7, status, valid

LOCAL = {"system": "urn:example:local", "code": "L1"}


@pytest.fixture
def output(normalizer):
    """The validated resources for a Condition, an HL7 message or a plain entry."""

    def resources(sent, **changes):
        form = "hl7v2" if isinstance(sent, bytes) else "fhir" if "resourceType" in sent else "json"
        [result] = Topic(normalizer, format=form).send(sent if form == "hl7v2" else encoded(sent)).results
        result["findings"] = [finding | changes for finding in result["findings"]]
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
        (condition("no hta", clinical=None), "inactive", "refuted"),
        (condition("sospecha de hta"), "active", "provisional"),
        (condition("hta", clinical=None, verification="refuted"), "inactive", "refuted"),
        (condition("hta", verification="refuted"), "active", "refuted"),
        (condition("hta", clinical="remission"), "remission", None),
        (hl7(PID, "PRB|AD||^hta|7|||||||||3^Descartada^L"), "inactive", "refuted"),
        (condition("hta", verification="differential"), "active", "differential"),
        (condition("hta", clinical="resolved"), "resolved", None),
        (condition("hta", clinical=None, abatementDateTime="2020"), "resolved", None),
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
    assert resource["subject"]["identifier"] == {"value": "P1", "assigner": {"display": "H"}}


@pytest.mark.parametrize("sent", [condition(verification="entered-in-error"), {"id": "1", "withdrawn": True}])
def test_a_withdrawal_is_entered_in_error(output, sent):
    [resource] = output(sent)
    assert status(resource, "verificationStatus") == "entered-in-error"


def test_a_deleted_condition_keeps_its_id(output):
    [resource] = output(bundle({"request": {"method": "DELETE", "url": "Condition/c8"}}))
    assert resource["id"] == "c8"


@pytest.mark.parametrize(
    ("sent", "ours"),
    [
        (condition("no hta", verification="confirmed"), ("inactive", "refuted")),
        (condition("sospecha de hta", verification="confirmed"), ("active", "provisional")),
        (condition(clinical=None, code={"text": "no hta", "coding": [LOCAL]}), ("inactive", "refuted")),
    ],
)
def test_what_we_read_never_changes_the_senders_status_or_coding(output, sent, ours):
    senders, found = output(sent)
    assert {name: value for name, value in senders.items() if name != "meta"} == sent
    assert (status(found, "clinicalStatus"), status(found, "verificationStatus")) == ours
    assert codes(found["code"]) == ["I10"]


@pytest.mark.parametrize(
    "more",
    [
        {"verificationStatus": {"coding": [LOCAL], "text": "Dudosa"}},
        {"clinicalStatus": {"coding": [{"system": CLINICAL, "code": "unknown"}]}},
        {"modifierExtension": [{"url": "urn:example:absent", "valueBoolean": True}]},
    ],
)
def test_what_is_not_understood_comes_back_as_it_was_and_without_a_code(output, more):
    sent = condition(clinical=None, **more)
    [resource] = output(sent)
    assert {name: value for name, value in resource.items() if name != "meta"} == sent


def test_a_relatives_past_problem_keeps_the_senders_status(output):
    [resource] = output(condition("padre con hta", clinical="resolved"))
    assert status(resource["condition"][0]["extension"][0], "valueCodeableConcept") == "resolved"


@pytest.mark.parametrize(
    ("code", "clinical"), [("I10", "active"), (None, "inactive"), ("Z86.79", "inactive")]
)
def test_a_past_problem_is_active_only_if_its_own_code_still_holds(output, code, clinical):
    [resource] = output({"id": "1", "text": "hta"}, assertion="history", code=code)
    assert (status(resource, "clinicalStatus"), codes(resource["code"])) == (clinical, ["I10"])


@pytest.mark.parametrize(
    ("given", "written"), [([], ["I10"]), ([{"system": ICD10, "code": "I10X"}], ["I10X"])]
)
def test_a_lists_own_spelling_of_a_code_is_written_as_published_and_only_once(output, given, written):
    about = {"code": "I10X", "system": ICD10, "version": None, "display": "hta"}
    [resource] = output(condition(code={"text": "hta", "coding": given}), about=about, code="I10X")
    assert codes(resource["code"]) == written


def test_a_sites_pack_adds_statuses_and_relatives(normalizer, tmp_path):
    (tmp_path / "messages.toml").write_text('statuses.family = ["Familiar"]\nrelatives.mutter = "MTH"')
    sent = encoded(condition(verificationStatus={"text": "FAMILIAR"}))
    [result] = answer(decoder(MessageFormat(format="fhir"), tmp_path)(sent)[:1], normalizer, None)
    result["findings"][0]["relative"] = "mutter"
    assert status(fhir_writer(tmp_path)(result)["entry"][0]["resource"], "relationship") == "MTH"


def test_a_family_history_code_is_not_given_as_what_the_relative_has(output):
    about = {"code": "Z82.49", "system": None, "version": None, "display": "historia familiar"}
    candidates = [{"code": code, "display": code, "score": 1.0} for code in ("Z82.49", "I10")]
    [resource] = output(condition("padre con hta"), about=about, code="Z82.49", candidates=candidates)
    assert (codes(resource["reasonCode"][0]), codes(resource["condition"][0]["code"])) == (
        ["Z82.49"],
        ["I10"],
    )


def test_a_denial_that_we_cannot_code_leaves_the_senders_condition_alone(output):
    sent = condition(verification="confirmed", code={"text": "no madrugador", "coding": [LOCAL]})
    [resource] = output(sent, assertion="negated")
    assert {name: value for name, value in resource.items() if name != "meta"} == sent


@pytest.mark.parametrize(
    ("given", "written"), [(None, "active"), ("active", "active"), ("resolved", "resolved")]
)
def test_a_lifelong_problem_in_the_patients_history_is_active_unless_its_sender_ends_it(
    output, given, written
):
    [resource] = output(condition("antecedentes de hta", clinical=given))
    assert (status(resource, "clinicalStatus"), codes(resource["code"])) == (written, ["I10"])
