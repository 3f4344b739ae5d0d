"""A standard FHIR client against a real worker."""

import json

import pytest
from fhir.resources.R4B import get_fhir_model_class
from fhirclient.client import FHIRClient
from fhirclient.models.parameters import Parameters
from fhirclient.models.valueset import ValueSet

from benchmarks.cluster import Cluster, fresh_settings, wait_for
from clinorm import Normalizer
from clinorm.readers import read_thesaurus
from clinorm.thesaurus import Concept
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample

OWN, LOCAL = "https://example.org/problems", "https://example.org/local"
ICD10 = "http://hl7.org/fhir/sid/icd-10"
EXPAND = "/fhir/ValueSet/$expand"
TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def two_systems(cached_model):
    def build():
        thesaurus = read_thesaurus([sample.THESAURUS], "es")
        for concept in thesaurus.values():
            concept.system, concept.version = OWN, "2026"
        thesaurus["L089"] = Concept("L089", ["piodermia rara"], ICD10)
        thesaurus["L1"] = Concept("L1", ["dolores raros"], LOCAL, selectable=False)
        thesaurus["L1a"] = Concept("L1a", ["dolor de sombrero"], LOCAL, parents=["L1"])
        return train(thesaurus, [], TrainingOptions("es"))

    return cached_model("two-systems", build, __file__)


@pytest.fixture(scope="module")
def normalizer(two_systems):
    return Normalizer.load(two_systems)


@pytest.fixture(scope="module")
def worker(kafka, two_systems, tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminology")
    with Cluster(fresh_settings(kafka, folder, partitions=1), folder) as cluster:
        cluster.create_topics()
        cluster.deploy(two_systems)
        worker = cluster.start_worker(CLINORM_TOKEN=TOKEN)
        wait_for(worker.is_ready)
        yield worker


@pytest.fixture(scope="module")
def server(worker):
    server = FHIRClient(
        settings={"app_id": "tests", "api_base": f"http://127.0.0.1:{worker.port}/fhir"}
    ).server
    server.session.trust_env = False
    server.session.headers["Authorization"] = f"Bearer {TOKEN}"
    return server


def ask(worker, path, body=None):
    """The status, and the resource, which must be valid."""
    status, content = worker.request(path, body, {"Authorization": f"Bearer {TOKEN}"})
    resource = json.loads(content)
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return status, resource


def post(server, operation, *parameters):
    return server.post_json(operation, Parameters({"parameter": list(parameters)}).as_json()).json()


def values(resource):
    return {p.name: p.valueString or p.valueBoolean for p in Parameters(resource).parameter if not p.part}


def test_a_client_learns_the_operations(server, worker):
    offered = {(r.type, o.name) for r in server.capabilityStatement.rest[0].resource for o in r.operation}
    assert {("ValueSet", "expand"), ("CodeSystem", "lookup"), ("CodeSystem", "validate-code")} < offered
    _, terminology = ask(worker, "/fhir/metadata?mode=terminology")
    assert [system["uri"] for system in terminology["codeSystem"]] == [OWN, ICD10, LOCAL]


def test_get_and_post_give_the_librarys_search(server, normalizer):
    expected = [(found["code"], found["display"]) for found in normalizer.search("crón ren", 3)]
    got = ValueSet.read_from("ValueSet/$expand?filter=crón+ren&count=3", server)
    posted = post(
        server,
        "ValueSet/$expand",
        {"name": "url", "valueUri": f"{OWN}?fhir_vs"},
        {"name": "filter", "valueString": "crón ren"},
        {"name": "count", "valueInteger": 3},
    )
    for found in (got.expansion.contains, ValueSet(posted).expansion.contains):
        assert [(coding.code, coding.display) for coding in found] == expected
        assert [coding.system for coding in found] == [OWN] * 3


def test_a_url_limits_the_codes_to_its_system(worker):
    for query in ("", "&filter=dolor", "/vs", "%3Ffhir_vs"):
        found = ask(worker, f"{EXPAND}?url={LOCAL}{query}")[1]["expansion"]["contains"]
        assert [coding["code"] for coding in found] == ["L1a"]


def test_a_lists_code_without_its_dot_goes_out_and_comes_back_with_it(worker):
    [coding] = ask(worker, f"{EXPAND}?url={ICD10}")[1]["expansion"]["contains"]
    assert coding["code"] == "L08.9"
    for operation in ("lookup", "validate-code"):
        answer = values(ask(worker, f"/fhir/CodeSystem/${operation}?system={ICD10}&code=L08.9")[1])
        assert (answer["display"], answer.get("result", True)) == ("piodermia rara", True)


def test_a_category_has_children_and_may_not_be_recorded(worker):
    parts = [
        p["part"] for p in ask(worker, "/fhir/CodeSystem/$lookup?code=L1")[1]["parameter"] if "part" in p
    ]
    assert [(name["valueCode"], value) for name, value in parts] == [
        ("notSelectable", {"name": "value", "valueBoolean": True}),
        ("child", {"name": "value", "valueCode": "L1a"}),
    ]
    check = f"/fhir/CodeSystem/$validate-code?url={LOCAL}&code=L1"
    assert values(ask(worker, check)[1])["result"] is False
    assert values(ask(worker, f"{check}&abstract=true")[1])["result"] is True


@pytest.mark.parametrize("query", ["filter=dol&", ""])
def test_pages_follow_each_other(worker, query):
    whole = ask(worker, f"{EXPAND}?{query}count=1000")[1]["expansion"]
    page = ask(worker, f"{EXPAND}?{query}count=2&offset=1")[1]["expansion"]
    counted = ask(worker, f"{EXPAND}?{query}count=0")[1]["expansion"]
    assert page["contains"] == whole["contains"][1:3]
    assert (counted["total"], "contains" in counted) == (len(whole["contains"]), False)


def test_a_code_is_looked_up(server, normalizer):
    coding = normalizer.concepts.coding("I10")
    got = server.request_json(f"CodeSystem/$lookup?system={coding['system']}&code=I10")
    assert values(got)["display"] == coding["display"]
    assert post(server, "CodeSystem/$lookup", {"name": "coding", "valueCoding": coding}) == got


@pytest.mark.parametrize("resource", ["CodeSystem", "ValueSet"])
@pytest.mark.parametrize(
    ("change", "is_valid"),
    [
        ({}, True),
        ({"code": "I10.7"}, False),
        ({"system": "http://snomed.info/sct"}, False),
        ({"code": "i10"}, False),
        ({"version": "2025"}, False),
        ({"display": "asma"}, False),
    ],
)
def test_a_code_is_validated(server, normalizer, resource, change, is_valid):
    concept = {"coding": [normalizer.concepts.coding("I10") | change]}
    answer = values(
        post(
            server, f"{resource}/$validate-code", {"name": "codeableConcept", "valueCodeableConcept": concept}
        )
    )
    assert (answer["result"], "message" not in answer) == (is_valid, is_valid)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (f"{EXPAND}?count=-1", None, 400),
        (f"{EXPAND}?count=ten", None, 400),
        (f"{EXPAND}?filter={'a' * 1001}", None, 400),
        (f"{EXPAND}?url=http://hl7.org/fhir/ValueSet/administrative-gender", None, 404),
        (EXPAND, b"[]", 400),
        (
            EXPAND,
            b'{"resourceType": "Parameters", "parameter": [{"name": "filter", "valueInteger": 5}]}',
            400,
        ),
        ("/fhir/CodeSystem/$lookup", None, 400),
        ("/fhir/CodeSystem/$lookup?code=I10.7", None, 404),
        ("/fhir/Patient", None, 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_refusal_is_an_operation_outcome(worker, path, body, status):
    answered, resource = ask(worker, path, body)
    assert (answered, resource["resourceType"]) == (status, "OperationOutcome")


def test_a_search_needs_the_token_and_is_not_logged(worker):
    assert worker.request(f"{EXPAND}?filter=zoraida")[0] == 401
    assert ask(worker, f"{EXPAND}?filter=zoraida")[1]["expansion"]["total"] == 0
    assert "zoraida" not in worker.log
