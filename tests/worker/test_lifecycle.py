"""Workers that start in an unusual situation, each with topics of its own."""

import orjson
import pytest
from confluent_kafka import TopicPartition

from benchmarks import rollout
from benchmarks.cluster import Cluster, fresh_settings, wait_for
from clinorm.stream import kafka
from clinorm_worker.batch import Batch
from clinorm_worker.pipeline import OVERTAKEN_SECONDS, Pipeline
from clinorm_worker.settings import WorkerSettings
from tests import sample
from tests.worker.streams import put, read, result_of, state


@pytest.fixture
def cluster(apache_kafka, tmp_path):
    with Cluster(fresh_settings(apache_kafka, tmp_path, partitions=1), tmp_path) as cluster:
        cluster.create_topics()
        yield cluster


def test_on_the_embedded_broker_a_worker_waits_for_a_model_and_drains(model_path, tmp_path):
    with kafka.embedded_broker() as broker, Cluster(fresh_settings(broker, tmp_path), tmp_path) as cluster:
        worker = cluster.start_worker()
        put(cluster.settings, {"id": "early", "text": "hta"})
        wait_for(lambda: "Waiting for a model" in worker.log)
        statuses = [worker.request(*call)[0] for call in [["/healthz"], ["/readyz"], ["/normalize", b"{}"]]]
        assert statuses == [200, 503, 503] and not state(cluster.settings)
        result_of(cluster.settings, "early", model=cluster.deploy(model_path))
        assert worker.stop() == 0
        assert orjson.loads(cluster.command("status", "--json"))["lag"] == {cluster.settings.entries_topic: 0}


def test_entries_that_fell_out_of_retention_are_counted_aloud(cluster, model_path):
    settings = cluster.settings
    put(settings, *({"id": number, "text": "hta"} for number in range(10)))
    earlier_worker, admin = kafka.consumer(settings), kafka.admin(settings)
    earlier_worker.commit(offsets=[TopicPartition(settings.entries_topic, 0, 2)], asynchronous=False)
    earlier_worker.close()
    for outcome in admin.delete_records([TopicPartition(settings.entries_topic, 0, 7)]).values():
        outcome.result()
    cluster.deploy(model_path)
    worker = cluster.start_worker()
    result_of(settings, "9")
    assert set(state(settings)) == {"7", "8", "9"}
    [error] = [line for line in map(orjson.loads, worker.log.splitlines()) if line["level"] == "error"]
    assert error["message"].startswith("Missed 5 entries") and error["topic"] == settings.entries_topic
    assert worker.metric("clinorm_missed_entries_total") == 5


def test_a_worker_refuses_a_decisions_topic_that_can_expire(cluster):
    cluster.configure_topic(
        cluster.settings.decisions_topic, {"cleanup.policy": "delete", "retention.ms": 9999}
    )
    worker = cluster.start_worker()
    assert worker.process.wait(120) == 1 and "can expire" in worker.log


def test_replay_gives_rejected_messages_a_second_chance_under_their_first_revision(cluster, model_path):
    settings, legacy = cluster.settings, f"{cluster.settings.group}-legacy"
    cluster.deploy(model_path)
    kafka.ensure_topics(settings, [legacy])
    cluster.configure_topic(settings.normalized_topic, {"max.message.bytes": 3000})
    cluster.configure_topic(settings.rejected_topic, {"max.message.bytes": 3000})
    noise = "".join(str(7**power) for power in range(150))
    put(settings, {"id": "large", "text": "hta", "metadata": noise}, b"never JSON", key=None)
    put(settings, {"id": "fixed", "revision": 1, "text": ""}, {"id": "fixed", "revision": 2, "text": "asma"})
    put(settings.model_copy(update={"entries_topic": legacy}), {"key": "k", "text": "epoc"})
    wrongly_set = cluster.start_worker(CLINORM_INPUTS=f'{{"{legacy}": {{}}}}')
    wait_for(lambda: len(read(settings, settings.rejected_topic)) == 4)
    assert wrongly_set.stop() == 0
    first_sent = {event["reason"]: event["revision"] for event in read(settings, settings.rejected_topic)}

    cluster.configure_topic(settings.normalized_topic, {"max.message.bytes": 100_000})
    cluster.start_worker(CLINORM_INPUTS=f'{{"{legacy}": {{"id_field": "key"}}}}')
    assert cluster.command("replay", "--rejected").startswith("Submitted 3 messages.\nLeft out 1 ")
    result_of(settings, "k", status="coded", revision=first_sent["missing_id"])
    result_of(settings, "large", status="coded", revision=first_sent["too_large"], metadata=noise)
    assert state(settings)["fixed"]["text"] == "asma"
    assert len(read(settings, legacy)) == 1  # its other readers see nothing twice
    wait_for(lambda: len(read(settings, settings.rejected_topic)) == 5)
    assert "Would submit 1 " in cluster.command("replay", "--reason", "invalid_json", "--dry-run")


def test_a_batch_that_slept_through_a_deploy_ends_with_the_new_model(cluster, model_path, second_model_path):
    """A bad model can be replaced by a deploy as well as by a rollback."""
    settings = cluster.settings
    put(settings, {"id": "held", "text": "hta"})
    cluster.deploy(model_path)
    pipeline = Pipeline(WorkerSettings(**dict(settings)))
    pipeline.follower.start()
    try:
        batch = Batch([m for m in kafka.read_topics(settings, [settings.entries_topic]) if m], [])
        pipeline.intake.in_flight.append(batch)
        pipeline.score(batch)
        better = cluster.deploy(second_model_path)
        batch.taken -= OVERTAKEN_SECONDS
        pipeline.deliver(batch)
    finally:
        pipeline.follower.stop()
        pipeline.intake.close()
    assert state(settings)["held"]["model"] == better


def test_two_workers_go_through_a_deploy_a_rollback_and_a_kill(
    apache_kafka, redis_server, model_path, second_model_path, tmp_path
):
    settings = fresh_settings(apache_kafka, tmp_path, redis=redis_server.url, partitions=6)
    texts = sample.ENTRIES.read_text("utf-8").splitlines() * 12
    with Cluster(settings, tmp_path, {"CLINORM_RDKAFKA_SESSION_TIMEOUT_MS": "6000"}) as cluster:
        report = rollout.roll_out(cluster, [model_path, second_model_path], texts)
    assert (report.entries, report.missing, report.different) == (len(texts), 0, 0)
    assert len(report.by_model) == 2
