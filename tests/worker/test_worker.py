"""One real worker, on Apache Kafka or the embedded broker."""

import base64
import time

import orjson
import pytest

from benchmarks.cluster import Cluster, fresh_settings, wait_for
from clinorm.stream import kafka
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay
from clinorm_schemas.decisions import Decision
from clinorm_worker.commands.send import send_records
from clinorm_worker.commands.tail import follow_results
from clinorm_worker.http import MAX_BODY_BYTES, MAX_ENTRIES
from clinorm_worker.publish import Publisher
from tests.clinorm.decisions.given import decision
from tests.schemas.validation import validator
from tests.worker.streams import put, read, result_of, state


@pytest.fixture(scope="module")
def cluster(kafka, model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worker")
    with Cluster(fresh_settings(kafka, folder, partitions=4), folder) as cluster:
        cluster.deploy(model_path)
        wait_for(cluster.start_worker().is_ready)  # which shows that it has made its topics
        yield cluster


@pytest.fixture
def settings(cluster):
    return cluster.settings


def post(cluster, body, **headers):
    status, answer = cluster.workers[0].request(
        "/normalize", body if type(body) is bytes else orjson.dumps(body), headers
    )
    return status, orjson.loads(answer)


def test_an_entry_gets_the_librarys_result_with_its_own_fields_back(settings, normalizer):
    own = {"revision": 3, "patient": "p-1", "metadata": {"ward": ["4B"]}}
    put(settings, {"id": 17, "text": " Sospecha de HTA ", "unknown": 1, **own})
    result = result_of(settings, "17")
    assert result == normalizer.normalize([" Sospecha de HTA "], ["17"])[0] | own
    validator("result").validate(result)


def test_only_what_needs_a_person_is_repeated_for_review(settings):
    put(settings, {"id": "sure", "text": "hta"}, {"id": "unsure", "text": "turno para el martes"})
    result = result_of(settings, "unsure", status="review")
    wait_for(lambda: result in read(settings, settings.review_topic))
    assert "sure" not in {request["id"] for request in read(settings, settings.review_topic)}


def test_results_are_keyed_by_id_where_a_java_client_would_put_them(settings):
    # murmur2 of "21" and of "abc" is -973932308 and 479470107 in Java.
    put(settings, {"id": "21", "text": "hta"}, {"id": "abc", "text": "hta"})
    result_of(settings, "21"), result_of(settings, "abc")
    places = {m.key(): m.partition() for m in kafka.read_topics(settings, [settings.normalized_topic]) if m}
    assert (places[b"21"], places[b"abc"]) == ((-973932308 & 0x7FFFFFFF) % 4, 479470107 % 4)


def test_the_default_revision_is_the_records_timestamp(settings):
    stamp, client = int(time.time() * 1000) - 5000, kafka.producer(settings)
    client.produce(settings.entries_topic, b'{"id": "stamped", "text": "hta"}', timestamp=stamp)
    client.flush()
    assert result_of(settings, "stamped")["revision"] == stamp


def test_a_late_older_revision_does_not_stand(settings):
    entries = [
        {"id": "revised", "revision": 2, "text": "asma"},
        {"id": "revised", "revision": 1, "text": "hta"},
    ]
    put(settings, *entries, {"id": "revised", "revision": 2, "text": "asma"})
    put(settings, {"id": "revised", "revision": 3, "text": "epoc"})
    changes = (result for result in follow_results(settings) if result["id"] == "revised")
    assert [next(changes)["text"], next(changes)["text"]] == ["asma", "epoc"]


def test_a_flag_or_a_tombstone_withdraws_an_entry(settings):
    put(settings, {"id": "flag", "text": "hta"}, {"id": "flag", "withdrawn": True})
    put(settings, {"id": "tomb", "text": "hta"}, None, key=b"tomb")
    for entry_id in ("flag", "tomb"):
        result = result_of(settings, entry_id, status="withdrawn", findings=[])
        validator("result").validate(result)


def test_a_rejected_revision_leaves_no_stale_code_standing(settings):
    put(settings, {"id": "emptied", "text": "hta"}, {"id": "emptied", "text": ""})
    result_of(settings, "emptied", status="rejected", reason="empty_text", findings=[])


def test_bad_messages_are_rejected_with_their_bytes_and_stall_nothing(settings):
    nested = b'{"id": "deep", "text": "hta", "metadata": %s}' % (b"[" * 300 + b"]" * 300)
    bad = {
        b'{"id": "1", "te': "invalid_json",
        b"\xff\xfe{": "invalid_encoding",
        b'{"text": "asma"}': "missing_id",
        b'{"id": 123456789012345678901234, "text": "asma"}': "invalid_id",
        b'{"id": "r", "text": "asma", "revision": true}': "invalid_revision",
        b'{"id": "number", "text": 7}': "invalid_field",
        b'{"id": "maybe", "text": "asma", "withdrawn": "yes"}': "invalid_field",
        b'{"id": "long", "text": "%s"}' % (b"a" * 1001): "text_too_long",
        nested: "invalid_field",
    }
    put(settings, *bad, {"id": "after", "text": "a" * 1000}, key=b"bad")
    assert result_of(settings, "after")["status"] != "rejected"

    def rejections():
        found = [
            event for event in read(settings, settings.rejected_topic) if event["source"]["key"] == "YmFk"
        ]
        return found if len(found) == len(bad) else None

    for event in (events := wait_for(rejections)):
        validator("rejected").validate(event)
    assert {base64.b64decode(event["source"]["value"]): event["reason"] for event in events} == bad


def test_the_senders_status_outranks_the_text(settings):
    put(settings, {"id": "refuted", "text": "hta", "assertion": "negated"})
    [finding] = result_of(settings, "refuted", assertion="negated")["findings"]
    assert (finding["assertion"], finding["code"], finding["about"]["code"]) == ("negated", None, "I10")


def test_a_decision_applies_without_a_restart(cluster, settings):
    text = "tensión por las nubes"
    decision = Decision(
        id="d-1", action="code", text=text, codes=("I10",), author="a", time="2026-01-01T00:00:00Z"
    )
    client = kafka.producer(settings)
    client.produce(settings.decisions_topic, decision.to_json(), decision.id)
    client.flush()
    wait_for(lambda: post(cluster, {"text": text})[1]["status"] == "coded")
    put(settings, {"id": "decided", "text": text.upper()})
    result = result_of(settings, "decided", status="coded", sequence=0)
    assert (result["findings"][0]["code"], result["findings"][0]["decision"]) == ("I10", "d-1")
    validator("result").validate(result)


def test_http_gives_the_librarys_results_for_one_entry_or_many(cluster, normalizer):
    assert post(cluster, {"id": "e", "text": "hta"}) == (200, normalizer.normalize(["hta"], ["e"])[0])
    texts = ["no asma", "", "x" * 1001]
    assert post(cluster, [{"text": text} for text in texts]) == (200, normalizer.normalize(texts))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b'"hta"', 400),
        ({"id": "1", "text": "hta", "revision": "x"}, 400),
        ([{"text": "hta"}] * (MAX_ENTRIES + 1), 413),
        ({"text": "a" * MAX_BODY_BYTES}, 413),
    ],
    ids=["broken", "no object", "revision", "too many", "too large"],
)
def test_http_refuses_with_a_reason(cluster, body, status):
    answer = post(cluster, body)
    assert answer[0] == status and answer[1]["error"]


def test_without_a_token_only_a_loopback_name_is_answered(cluster):
    assert post(cluster, {"text": "hta"}, Host="localhost:1")[0] == 200
    assert post(cluster, {"text": "hta"}, Host="rebound.example")[0] == 403
    assert cluster.workers[0].request("/healthz", headers={"Host": "pod.example"})[0] == 200


def test_send_tail_status_and_metrics_agree(cluster, settings, normalizer, tmp_path):
    worker = cluster.workers[0]
    for name, text in [("a.txt", "Asma.\n"), ("b.txt", "Epoc.\n")]:
        (tmp_path / name).write_text(text)
        assert "Sent 1 " in cluster.command("send", tmp_path / name)
    # Neither file has ids, and yet the second does not revise the first.
    wait_for(lambda: {"Asma.", "Epoc."} <= {result["text"] for result in state(settings).values()})
    printed = [orjson.loads(line) for line in cluster.command("tail", "--once").splitlines()]
    assert sorted(result["id"] for result in printed) == sorted(state(settings))
    wait_for(lambda: f"Waiting on {settings.entries_topic}: 0" in cluster.command("status"))
    [beat] = orjson.loads(cluster.command("status", "--json"))["workers"]
    assert beat["model"] == normalizer.id and {"lag", "entries_per_second"} <= set(beat["stats"])
    assert worker.metric("clinorm_model_info", model=normalizer.id) == 1
    sent = sum(message is not None for message in kafka.read_topics(settings, [settings.entries_topic]))
    assert worker.metric("clinorm_results_total") == worker.metric("clinorm_latency_seconds_count") == sent


def test_replay_of_a_model_answers_again_above_what_stands(cluster, settings, normalizer):
    old = [result | {"model": "0ld", "revision": 5} for result in normalizer.normalize(["hta"] * 3, "xyz")]
    old[0] |= {"metadata": {"ward": 4}, "assertion": "history"}
    old[1] |= {"sequence": 2}  # decided at the desk, and undone
    Publisher(settings).publish([*old, old[2] | {"revision": 6, "model": "0ther"}])
    assert "Would submit 2 " in cluster.command("replay", "--model", "0ld", "--dry-run")
    assert "Submitted 2 " in cluster.command("replay", "--model", "0ld")
    again = result_of(settings, "x", model=normalizer.id, revision=5, metadata={"ward": 4})
    assert again["findings"][0]["assertion"] == "history"
    result_of(settings, "y", model=normalizer.id, revision=5, sequence=1000)
    assert state(settings)["z"]["model"] == "0ther"


def test_replay_renews_the_models_findings_and_keeps_the_coders(cluster, settings, normalizer):
    """The bad model also took `asma, epoc` for one problem, which the good one does not."""
    texts = {"fiebre; vahído": "vahído", "fiebre; asma, epoc": "asma, epoc"}
    made = [decision(span, "R55") for span in texts.values()]
    send_records(settings, [(settings.decisions_topic, d.id.encode(), d.to_json(), None) for d in made])
    bad = normalizer.normalize(["fiebre; vahído"] * 2, texts)
    for result in bad:
        result |= {"text": result["id"], "model": "bad", "revision": 1, "sequence": 1}
        normalizer.assign(result["findings"][0], "I10")
        result["findings"][1]["end"] = len(result["text"])
    Overlay(DecisionLog(made)).apply(bad, normalizer)
    Publisher(settings).publish(bad)
    cluster.command("replay", "--model", "bad")
    for text, kept in zip(texts, made, strict=True):
        findings = result_of(settings, text, model=normalizer.id)["findings"]
        assert [(f["code"], f["decision"]) for f in findings] == [("R50.9", None), ("R55", kept.id)]


def test_replay_answers_again_what_was_published_under_a_retired_code(cluster, settings, normalizer):
    [old] = normalizer.normalize(["hta"], ["retired"])
    old["findings"][0]["code"] = old["findings"][0]["about"]["code"] = "I10.X"
    Publisher(settings).publish([old])
    assert "Submitted 1 " in cluster.command("replay", "--retired")
    assert result_of(settings, "retired", sequence=1000)["findings"][0]["code"] == "I10"


CORRECTIONS = {
    b'{"id": "%s", "revision": "2", "text": "hta"}': "coded",
    b'{"id": "%s", "revision": 2.0, "withdrawn": true}': "withdrawn",
    b'{"id": "%s", "revision": 2, "text": "neumon\xeda"}': "rejected",
    b'{"metadata": {"id": NaN}, "id": "%s", "revision": 2, "text": "hta"}': "rejected",
    b'{"id": "%s", "revision": "second", "text": "hta"}': "rejected",
    b'{"revision": 2, "text": "hta", "id": "%s': "rejected",
    b"%s is not JSON": "rejected",
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_correction_however_written_clears_the_old_code_and_blocks_no_later_one(settings, correction):
    key = b"corrected-%d" % list(CORRECTIONS).index(correction)
    entry = {"id": key.decode(), "text": "asma"}
    put(settings, entry | {"revision": 1}, correction % key, key=key)
    result_of(settings, entry["id"], revision=2, status=CORRECTIONS[correction])
    put(settings, entry | {"revision": 3}, key=key)
    result_of(settings, entry["id"], revision=3, status="coded")
