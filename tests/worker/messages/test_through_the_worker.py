import json

import pytest

from benchmarks.cluster import Cluster, fresh_settings, wait_for
from clinorm.stream.kafka import admin, ensure_topics, producer, read_topics
from clinorm.stream.kafka.topics import topic_config
from clinorm_schemas.standing import standing
from clinorm_worker.commands.tail import current_results
from clinorm_worker.decode import Decoder
from clinorm_worker.messages import MessageFormat
from clinorm_worker.messages.former import adopt_results
from tests.worker.messages.samples import PID, PV1, Topic, bundle, condition, encoded, hl7, status, valid

TRANSLATE = "/fhir/ConceptMap/$translate"
FORMATS = {
    "hl7": {"format": "hl7v2"},
    "fhir": {"format": "fhir"},
    "own": {"id_field": "key", "text_field": "problem.dx"},
}


@pytest.fixture(scope="module")
def cluster(kafka, model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    settings = fresh_settings(kafka, folder, partitions=1)
    settings = settings.model_copy(update={"fhir_topic": f"{settings.group}-out"})
    inputs = {f"{settings.group}-{name}": form for name, form in FORMATS.items()}
    with Cluster(settings, folder) as cluster:
        ensure_topics(settings, [*inputs, settings.fhir_topic])
        cluster.create_topics()
        cluster.deploy(model_path)
        wait_for(cluster.start_worker(CLINORM_INPUTS=json.dumps(inputs)).is_ready)
        yield cluster


def records(settings, topic, count):
    found = []
    for message in read_topics(settings, [topic], follow=True):
        if message is not None:
            found.append(json.loads(message.value()))
        if len(found) == count:
            return found


def test_each_kind_of_message_ends_as_results_and_as_fhir(cluster):
    settings = cluster.settings
    sent = [
        ("hl7", hl7(PID, "PRB|AD||^hta|1", "PRB|AD||^asma|2", "PRB|AD||^epoc|3")),
        (
            "hl7",
            hl7(
                PID, "PRB|UP||^hipertensión arterial|1||||||||||Resolved", charset="8859/1", encoding="cp1252"
            ),
        ),
        ("hl7", hl7(PID, "PRB|DE||^asma|2")),
        ("hl7", hl7(PID, PV1)),
        ("fhir", encoded(bundle({"resource": condition("asma", verification="refuted")}))),
        ("fhir", b"not FHIR"),
        ("own", b"\0\0\0\0\x01" + encoded({"key": 9, "problem": {"dx": "dm2"}})),
    ]
    client = producer(settings)
    for name, value in sent:
        client.produce(f"{settings.group}-{name}", value)
    client.flush()

    results = standing(records(settings, settings.normalized_topic, 7))
    assert {
        key: [(f["assertion"], f["code"]) for f in result["findings"]] for key, result in results.items()
    } == {
        "EHR/NORTH/PRB/1": [("history", None)],
        "EHR/NORTH/PRB/2": [],
        "EHR/NORTH/PRB/3": [("present", "J44.9")],
        "c1": [("negated", None)],
        "9": [("present", "E11.9")],
    }
    rejected = records(settings, settings.rejected_topic, 2)
    assert {record["reason"] for record in rejected} == {"nothing_to_code", "invalid_message"}
    bundles = records(settings, settings.fhir_topic, 7)
    latest = {valid(b)["identifier"]["value"]: b["entry"][0]["resource"] for b in bundles}
    assert status(latest["EHR/NORTH/PRB/1"], "clinicalStatus") == "resolved"
    assert status(latest["EHR/NORTH/PRB/2"], "verificationStatus") == "entered-in-error"
    assert (status(latest["c1"], "verificationStatus"), status(latest["c1"], "code")) == (
        "refuted",
        "J45.909",
    )


def test_a_snapshot_withdraws_what_another_worker_and_the_last_release_published(cluster, normalizer):
    settings, visit = cluster.settings, PV1.replace("|V1", "|V7")
    [old] = normalizer.normalize(["gota"], ["EHR/NORTH/VISIT/P1/V7/3"])
    old |= {"patient": "P1", "metadata": {"message": "M0", "visit": "V7"}}
    client = producer(settings)
    client.produce(settings.normalized_topic, encoded(old), old["id"])
    client.flush()
    adopt_results(settings)
    other = Topic(normalizer)
    other.decoder = Decoder({"in": MessageFormat(format="hl7v2")}, settings)
    other.send(hl7(PID, visit, "DG1|1||^tos|||||||||||||||||D1|A"))
    client.produce(f"{settings.group}-hl7", hl7(PID, visit, "DG1|1||^asma"))
    client.flush()

    def states():
        return {r["id"]: r["status"] for r in current_results(settings) if "/V7/" in r["id"]}

    wait_for(lambda: len(states()) == 3 and states()[old["id"]] == "withdrawn")
    assert states()[other.results[0]["id"]] == "withdrawn"
    assert list(states().values()).count("coded") == 1
    assert topic_config(admin(settings), settings.lists_topic)["cleanup.policy"] == "compact"


def parameters(**parameter):
    return encoded({"resourceType": "Parameters", "parameter": [parameter]})


def of_text(text):
    return parameters(name="codeableConcept", valueCodeableConcept={"text": text})


@pytest.mark.parametrize(
    ("query", "body", "matches", "message"),
    [
        ("", of_text("hta"), ["I10"], ""),
        ("", parameters(name="text", valueString="hta, no asma"), ["I10"], "negated"),
        ("?text=dm2", None, ["E11.9"], ""),
        ("?text=dm2&targetsystem=urn:other", None, [], "target system"),
        ("?text=dm2&target=http://loinc.org/vs", None, [], "target system"),
        ("", of_text("sospecha de hta"), [], "suspected"),
        ("", of_text("hta, turno para el martes"), [], "review"),
    ],
)
def test_translate_matches_only_what_is_true_of_the_patient(cluster, query, body, matches, message):
    code, answer = cluster.workers[0].request(TRANSLATE + query, body)
    result, *rest = valid(json.loads(answer))["parameter"]
    assert (code, result) == (200, {"name": "result", "valueBoolean": bool(matches)})
    assert [p["part"][1]["valueCoding"]["code"] for p in rest if p["name"] == "match"] == matches
    assert message in "".join(p.get("valueString", "") for p in rest)


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        (b"{", {}, 400),
        (encoded(condition()), {}, 400),
        (parameters(name="system", valueUri="urn:x"), {}, 400),
        (of_text("x" * 1001), {}, 400),
        (
            of_text("hta").replace(b"}]", b'}, {"name": "target", "valueUri": "urn:x?fhir_vs=isa/1"}]'),
            {},
            400,
        ),
        (of_text("hta"), {"Host": "example.org"}, 403),
    ],
    ids=["not JSON", "not Parameters", "no text", "long text", "part of a system", "another host"],
)
def test_a_translate_error_is_an_operation_outcome(cluster, body, headers, expected):
    code, answer = cluster.workers[0].request(TRANSLATE, body, headers)
    assert (code, valid(json.loads(answer))["resourceType"]) == (expected, "OperationOutcome")
