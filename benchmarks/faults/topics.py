"""Topics and consumer groups that change under the workers."""

import signal
from contextlib import closing
from datetime import UTC, datetime

import orjson
from confluent_kafka import OFFSET_END, TopicPartition

from benchmarks.cluster import wait_for
from benchmarks.faults.run import Run
from clinorm.stream import kafka
from clinorm_worker.commands.send import send_entries


def _make_anew(run: Run) -> None:
    """The new topic grows past the old offsets at once, so that the broker has nothing to object to."""
    settings = run.cluster.settings
    admin = kafka.admin(settings)
    with closing(kafka.consumer(settings)) as client:
        partitions = kafka.partitions_of(client, [settings.entries_topic])
        held = sum(kafka.span_of(client, partition)[1] for partition in partitions)
    admin.delete_topics([settings.entries_topic])[settings.entries_topic].result()
    wait_for(lambda: settings.entries_topic not in admin.list_topics(timeout=kafka.TIMEOUT).topics)
    run.cluster.create_topics()
    run.feed.reconnect()
    run.feed.send_up_to(run.feed.sent + held + held // 4 + 200)


def topic_made_anew(run: Run) -> None:
    """Under a worker that is suspended, under one that runs, and between one's last commit and a restart."""
    settings = run.cluster.settings
    [worker] = run.begin()
    with run.idle():
        worker.process.send_signal(signal.SIGSTOP)
        _make_anew(run)
        worker.process.send_signal(signal.SIGCONT)
    run.recover()
    with run.idle():
        _make_anew(run)
    run.recover()
    assert "made anew" in worker.log
    with run.idle(), closing(kafka.consumer(settings)) as client:
        assert worker.stop() == 0
        old = client.committed(kafka.partitions_of(client, [settings.entries_topic]), kafka.TIMEOUT)
        _make_anew(run)
        client.commit(offsets=old, asynchronous=False)
    run.cluster.start_worker()
    run.recover()


def offsets_expired(run: Run) -> None:
    """After a long outage, 500 entries and the group's offsets have both expired. That must be said."""
    settings, admin = run.cluster.settings, kafka.admin(run.cluster.settings)
    [worker] = run.begin()
    with run.idle():
        assert worker.stop() == 0
        send_entries(settings, [{"id": f"expired-{number}", "text": "asma"} for number in range(500)])
        ends = [TopicPartition(settings.entries_topic, p, OFFSET_END) for p in range(settings.partitions)]
        for outcomes in (admin.delete_records(ends), admin.delete_consumer_groups([settings.group])):
            for outcome in outcomes.values():
                outcome.result()
    worker = run.cluster.start_worker()
    run.recover()
    assert worker.metric("clinorm_missed_entries_total") >= 500 and "Missed up to" in worker.log


def partitions_added(run: Run) -> None:
    """To the entries and to the decisions, each of which then gets records there."""
    settings = run.cluster.settings
    [worker] = run.begin()
    run.cluster.add_partitions(settings.entries_topic, 9)
    run.cluster.add_partitions(settings.decisions_topic, 2)
    with run.idle():
        run.feed.reconnect()
        run.feed.send(100)
    text = "tensión por las nubes"
    decision = {
        "id": "d",
        "action": "code",
        "text": text,
        "codes": ["I10"],
        "author": "a",
        "time": datetime.now(UTC),
    }
    client = kafka.producer(settings)
    client.produce(settings.decisions_topic, orjson.dumps(decision), "d", partition=1)
    client.flush()
    run.recover()
    question = orjson.dumps({"text": text})
    wait_for(lambda: b'"decision":"d"' in worker.request("/normalize", question)[1], 60)


def group_protocols(run: Run) -> None:
    """Workers share partitions by range, all at once, and later under the protocol of Kafka 4."""
    first, second = run.begin(workers=2, CLINORM_RDKAFKA_PARTITION_ASSIGNMENT_STRATEGY="range")
    assert first.stop() == 0, first.log
    run.recover()
    assert second.stop() == 0, second.log
    run.cluster.variables.pop("CLINORM_RDKAFKA_SESSION_TIMEOUT_MS", None)  # that protocol has none
    run.cluster.start_worker(CLINORM_RDKAFKA_GROUP_PROTOCOL="consumer").wait_until_working()
    run.flow()


FAULTS = [topic_made_anew, group_protocols, offsets_expired, partitions_added]
