"""The desk as a process: killed, restarted, and without its database."""

import signal
import sqlite3
from contextlib import closing

import pytest

from clinorm.stream import kafka
from clinorm.stream.decisions.topic import read_decisions
from clinorm.stream.registry import Registry
from tests.services import wait_for
from tests.worker.desk.running import RunningDesk, current, publish, records

WAITING = {f"e{number}": "soponcio" for number in range(500)}


@pytest.fixture
def settings(stream_settings, model_path):
    Registry(stream_settings.models, None).deploy(model_path.read_bytes())
    return stream_settings


def approve(desk, count):
    [row] = wait_for(lambda: [row for row in desk.rows() if row["count"] == count])
    choice = {"action": "code", "codes": ["R55"], "text": row["text"], "seen": row["seen"]}
    return (desk.call("decide", choices=[choice]) or {}).get("decisions")


def all_are(settings, status):
    return [result["status"] for result in current(settings).values()] == [status] * len(WAITING)


def test_kill_9_at_each_step_loses_no_request_and_no_decision(settings, normalizer, tmp_path):
    def run_until_killed(step, action=lambda desk: None):
        with RunningDesk(settings, tmp_path, dies_at=step) as desk:
            action(desk)
            assert desk.process.wait(90) == -signal.SIGKILL, step

    publish(settings, normalizer, WAITING)
    run_until_killed("storing requests")
    run_until_killed("decision stored", lambda desk: approve(desk, len(WAITING)))
    assert records(settings, settings.decisions_topic) == []
    run_until_killed("decision delivered")
    run_until_killed("answering entries")
    run_until_killed("results delivered")
    assert not all_are(settings, "coded")
    with RunningDesk(settings, tmp_path) as desk:
        wait_for(lambda: all_are(settings, "coded"))
        [decision_id] = read_decisions(settings).history()
        assert {r["findings"][0]["decision"] for r in current(settings).values()} == {decision_id}
        assert desk.call("undo", ids=[decision_id])  # and it is killed at once

    with RunningDesk(settings, tmp_path) as desk:
        wait_for(lambda: all_are(settings, "review"))
        assert read_decisions(settings).history() == {}
        assert [row["count"] for row in desk.rows()] == [len(WAITING)]
        desk.process.terminate()
        assert desk.process.wait(60) == 0


def test_a_lost_database_or_topic_is_rebuilt_and_decisions_reach_entries_that_were_purged(
    settings, normalizer, tmp_path
):
    publish(settings, normalizer, {"waiting": "turno para el martes"})
    producer = kafka.producer(settings)
    for junk in (b"\xff", b"[]", b'{"id": "x", "text": "secreto", "findings": [1]}', None):
        producer.produce(settings.review_topic, junk, b"x")
    producer.flush()
    publish(settings, normalizer, {"a": "soponcio", "b": "soponcio"})
    with RunningDesk(settings, tmp_path) as desk:
        [made] = approve(desk, 2)
        wait_for(lambda: current(settings)["a"]["status"] == current(settings)["b"]["status"] == "coded")
        desk.said("not a result")
        assert "secreto" not in desk.log.read_text()

    (elsewhere := tmp_path / "elsewhere").mkdir()
    with RunningDesk(settings, elsewhere, "--desk-retention-days", 0.5 / 86_400) as desk:
        wait_for(lambda: [row for row in desk.rows("decisions") if row["forgotten"] >= 2])
        wait_for(lambda: [row["text"] for row in desk.rows()] == ["turno para el martes"])
        [row] = desk.rows("coded", "soponcio")
        choice = {"action": "code", "codes": ["I95.9"], "text": row["text"], "seen": row["seen"]}
        corrected = desk.call("decide", choices=[choice])
        assert corrected["departed"] >= 2
        wait_for(lambda: {current(settings)[key]["findings"][0]["code"] for key in "ab"} == {"I95.9"})
        desk.call("undo", ids=[made["id"], corrected["decisions"][0]["id"]])
        wait_for(lambda: {result["status"] for result in current(settings).values()} == {"review"})

    with closing(sqlite3.connect(elsewhere / "desk.db")) as db, db:
        renamed = settings.model_copy(update={"decisions_topic": settings.decisions_topic + "-empty"})
        db.execute(
            "UPDATE offsets SET topic = ? WHERE topic = ?",
            (renamed.decisions_topic, settings.decisions_topic),
        )
    with RunningDesk(renamed, elsewhere) as desk:
        desk.said("has lost decisions")
        wait_for(
            lambda: records(renamed, renamed.decisions_topic) == records(settings, settings.decisions_topic)
        )


def test_topics_that_are_made_anew_while_the_desk_is_away_are_read_from_their_start(
    apache_kafka, settings, normalizer, tmp_path
):
    publish(settings, normalizer, {"before": "soponcio"})
    with RunningDesk(settings, tmp_path) as desk:
        wait_for(desk.rows)
    client, topics = kafka.admin(settings), [settings.normalized_topic, settings.review_topic]
    for deletion in client.delete_topics(topics).values():
        deletion.result()
    wait_for(lambda: client.list_topics().topics.keys().isdisjoint(topics))
    publish(settings, normalizer, WAITING)
    with RunningDesk(settings, tmp_path) as desk:
        wait_for(lambda: [row["count"] for row in desk.rows()] == [len(WAITING) + 1])
