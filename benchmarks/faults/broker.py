"""A broker that goes away, or refuses what it is sent."""

import base64
import random
import signal
import time

import orjson
from confluent_kafka.cimpl import NewTopic

from benchmarks.cluster import wait_for
from benchmarks.faults.run import Run
from clinorm.stream import kafka
from clinorm_worker.commands.send import send_records

TOPIC_LIMIT = 200_000  # bytes


def broker_restarted(run: Run) -> None:
    """Once in good order, and once by kill -9."""
    broker = run.own_broker()
    [worker] = run.begin()
    for how in (signal.SIGTERM, signal.SIGKILL):
        broker.stop(how)
        broker.start()
        run.recover()
    wait_for(worker.is_ready)


def brokers_dead_while_idle(run: Run) -> None:
    """With nothing to deliver, the worker must still notice."""
    broker = run.own_broker()
    [worker] = run.begin()
    with run.idle():
        broker.stop(signal.SIGKILL)
        wait_for(lambda: not worker.is_ready(), 60)
        metrics = worker.request("/metrics")[1]
        assert b"clinorm_kafka_up 0" in metrics and b"clinorm_lag{" not in metrics
        broker.start()
    run.recover()
    wait_for(worker.is_ready)


def broker_of_three_lost(run: Run) -> None:
    """For good, with its disk. The topics are as clinorm creates them, but one that the site made."""
    *_, lost = run.three_brokers()
    settings, admin = run.cluster.settings, kafka.admin(run.cluster.settings)
    admin.create_topics([NewTopic("fragile", 1, 1)])["fragile"].result()
    [worker] = run.begin(CLINORM_INPUTS='{"fragile": {}}')
    assert "fragile can lose records" in worker.log and worker.log.count("can lose records") == 1
    for topic in (settings.entries_topic, settings.normalized_topic, settings.decisions_topic):
        assert {len(p.replicas) for p in admin.list_topics(topic).topics[topic].partitions.values()} == {3}
        assert (kafka.topic_config(admin, topic) or {})["min.insync.replicas"] == "2"
    lost.stop(signal.SIGKILL)
    run.recover()


def broker_outage(run: Run) -> None:
    """The broker answers nothing until the worker's producer has given up on the results in hand."""
    broker = run.own_broker()
    [worker] = run.begin()
    assert broker.process
    while not worker.metric("clinorm_delivery_retries_total"):
        # While the worker is frozen, a fetch reaches its socket: it will have results to send.
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        broker.process.send_signal(signal.SIGSTOP)
        worker.process.send_signal(signal.SIGCONT)
        time.sleep(2)
        if worker.metric("clinorm_lag_seconds"):
            wait_for(lambda: worker.metric("clinorm_delivery_retries_total"))
        broker.process.send_signal(signal.SIGCONT)
        run.recover()
    wait_for(worker.is_ready)


def produce_refused(run: Run) -> None:
    """An error that no retry cures: the topic takes no timestamp from the past."""
    [worker] = run.begin()
    topic, setting = run.cluster.settings.normalized_topic, "message.timestamp.before.max.ms"
    run.cluster.configure_topic(topic, {setting: 0})
    assert worker.process.wait(120) == 1
    assert f"Kafka did not take a record for {topic}" in worker.log
    run.cluster.configure_topic(topic, {setting: 2**63 - 1})
    run.cluster.start_worker()
    run.recover()


def message_too_large(run: Run) -> None:
    """Results and rejections that pass the topic's limit, and some that pass the producer's own."""
    settings = run.cluster.settings
    for topic in (settings.normalized_topic, settings.rejected_topic):
        run.cluster.configure_topic(topic, {"max.message.bytes": TOPIC_LIMIT})
    run.begin()
    noise = base64.b64encode(random.Random(0).randbytes(750_000))
    values: dict[str, bytes] = {}
    for size in (2 * TOPIC_LIMIT, 999_800):
        entry = {"id": f"large-{size}", "text": run.plan.texts[0], "metadata": noise[:size].decode()}
        values |= {f"large-{size}": orjson.dumps(entry), f"broken-{size}": noise[:size]}
    send_records(
        settings, [(settings.entries_topic, key.encode(), value, None) for key, value in values.items()]
    )
    run.recover()
    wait_for(lambda: len(run.ledger.rejections) == len(values))
    assert sorted(run.ledger.rejections.values()) == [("invalid_json", True)] * 2 + [("too_large", True)] * 2
    results = [
        orjson.loads(m.value() or b"") for m in kafka.read_topics(settings, [settings.rejected_topic]) if m
    ]
    assert {result["id"] for result in results} == set(values)


FAULTS = [
    broker_outage,
    broker_restarted,
    broker_of_three_lost,
    brokers_dead_while_idle,
    produce_refused,
    message_too_large,
]
