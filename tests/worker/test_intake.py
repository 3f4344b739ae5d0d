"""The consumer by itself, against a real broker."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from benchmarks.cluster import fresh_settings, wait_for
from clinorm.stream import kafka
from clinorm_worker.intake.consumer import BATCH_BYTES, Intake
from clinorm_worker.intake.errors import has_lost_its_place
from clinorm_worker.settings import WorkerSettings
from tests.worker.streams import put


@pytest.fixture
def settings(apache_kafka, tmp_path):
    settings = WorkerSettings(**dict(fresh_settings(apache_kafka, tmp_path, partitions=1)))
    kafka.ensure_topics(settings, [settings.entries_topic, settings.normalized_topic])
    return settings


@contextmanager
def taking(intake):
    """Gives a function that waits for a message with this value, and gives all batches so far."""
    batches = []

    def until(value):
        wait_for(lambda: running.done() or any(m.value() == value for b in batches for m in b.messages))
        return running.result() if running.done() else batches

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(intake.run, lambda batch: (batches.append(batch), intake.finish(batch)))
        try:
            yield until
        finally:
            intake.stop()
    intake.close()


def delete_before(settings, offset):
    admin = kafka.admin(settings)
    for outcome in admin.delete_records([TopicPartition(settings.entries_topic, 0, offset)]).values():
        outcome.result()


def test_a_batch_is_bounded_in_bytes_and_only_a_polls_last_carries_its_offset(settings):
    put(settings, *[b"x" * 100_000] * 20, b"last")
    with taking(Intake(settings)) as until:
        batches = until(b"last")
    assert sum(len(batch.messages) for batch in batches) == 21
    for batch in batches:
        assert sum(map(len, batch.messages)) <= BATCH_BYTES
        assert all(position.offset == batch.messages[-1].offset() + 1 for position in batch.positions)


def test_a_coordinator_that_has_moved_is_waited_for(settings):
    moved = KafkaError(KafkaError.NOT_COORDINATOR)
    assert not has_lost_its_place(SimpleNamespace(error=lambda: moved))
    intake = Intake(settings)

    def fail_once(*_):
        del intake.offsets.starts
        raise KafkaException(moved)

    intake.offsets.starts = fail_once
    put(settings, b"entry")
    with taking(intake) as until:
        assert [len(batch.messages) for batch in until(b"entry")] == [1]


def test_a_new_pipeline_on_an_old_topic_has_missed_nothing(settings):
    put(settings, b"expired", b"kept")
    delete_before(settings, 1)
    with taking(intake := Intake(settings)) as until:
        until(b"kept")
    assert intake.offsets.missed == 0


def read_first(settings):
    """A healthy pipeline, which has answered one entry."""
    put(settings, b"first")
    put(settings.model_copy(update={"entries_topic": settings.normalized_topic}), b"result")
    with taking(Intake(settings)) as until:
        until(b"first")


def test_a_new_input_topic_has_missed_nothing(settings):
    read_first(settings)
    source = settings.model_copy(update={"entries_topic": f"{settings.group}-source"})
    put(source, b"expired", b"kept")
    delete_before(source, 1)
    both = settings.model_copy(update={"inputs": {source.entries_topic: {}}})
    with taking(intake := Intake(both)) as until:
        until(b"kept")
    assert intake.offsets.missed == 0


@pytest.mark.parametrize("unread", [0, 2])
def test_a_new_group_has_missed_only_what_the_old_one_did(settings, unread):
    read_first(settings)
    put(settings, *[b"expired"] * unread, b"kept")
    delete_before(settings, 1 + unread)
    with taking(intake := Intake(settings.model_copy(update={"group": f"{settings.group}-2"}))) as until:
        until(b"kept")
    assert intake.offsets.missed == unread


def test_entries_that_expire_on_a_topic_that_had_always_been_empty_are_counted(settings):
    source = settings.model_copy(update={"entries_topic": f"{settings.group}-source"})
    kafka.ensure_topics(source, [source.entries_topic])
    both = settings.model_copy(update={"inputs": {source.entries_topic: {}}})
    read_first(both)
    put(source, b"expired", b"kept")
    delete_before(source, 1)
    with taking(intake := Intake(both)) as until:
        until(b"kept")
    assert intake.offsets.missed == 1


def test_entries_that_expire_while_a_partition_is_being_read_are_counted(settings):
    put(settings, b"first")
    intake, partition = Intake(settings), [TopicPartition(settings.entries_topic, 0)]

    def expire_some(batch):
        del intake.finish
        intake.finish(batch)
        intake._consumer.pause(partition)
        put(settings, b"expired", b"expired", b"kept")
        delete_before(settings, 3)
        intake._consumer.resume(partition)

    intake.finish = expire_some
    with taking(intake) as until:
        values = [message.value() for batch in until(b"kept") for message in batch.messages]
    assert (values, intake.offsets.missed) == ([b"first", b"kept"], 2)
