"""Corrections that cannot be read, met by a worker that has never seen their entry."""

import time

import orjson
import pytest

from benchmarks.cluster import fresh_settings
from clinorm.stream import kafka
from clinorm_worker.batch import Batch
from clinorm_worker.corrections import revisions
from clinorm_worker.corrections.salvage import Salvage
from clinorm_worker.decode import Decoder
from clinorm_worker.settings import WorkerSettings

ILLEGIBLE = b'{"id": "e", "revision": "next", "text": "hta"}'
CUT = b'{"id": "e", "text": "ht'


class Sender:
    def __init__(self, settings):
        self.settings, self.time = settings, int(time.time() * 1000) - 60_000
        self.salvage = Salvage(settings, dict)
        self._client = kafka.producer(settings)

    def send(self, value, key="e", partition=0, topic=None):
        self.time += 1
        value = orjson.dumps(value) if isinstance(value, dict) else value
        self._client.produce(topic or self.settings.entries_topic, value, key, partition, timestamp=self.time)
        self._client.flush()

    def entry(self, revision, entry_id="e", **where):
        self.send({"id": entry_id, "revision": revision, "text": "asma"}, **{"key": entry_id} | where)

    def cleared(self, value):
        """The id and revision that the last message with this value clears."""
        *_, message = (
            m
            for m in kafka.read_topics(self.settings, [self.settings.entries_topic])
            if m and m.value() == value
        )
        Decoder({}).decode(batch := Batch([message], []))
        self.salvage.settle(batch)
        return [(result["id"], result["revision"]) for result in batch.results]


@pytest.fixture
def sender(apache_kafka, tmp_path):
    settings = WorkerSettings(**dict(fresh_settings(apache_kafka, tmp_path)))
    kafka.ensure_topics(settings, [settings.entries_topic, settings.normalized_topic])
    return Sender(settings)


@pytest.mark.parametrize("partition", [0, 1])
def test_it_follows_the_highest_earlier_revision_and_none_that_came_later(sender, partition):
    for revision in (7, 6):
        sender.entry(revision, partition=partition)
    sender.send(ILLEGIBLE)
    sender.entry(8, partition=partition)
    sender.send(CUT)
    assert [sender.cleared(value) for value in (ILLEGIBLE, CUT, ILLEGIBLE)] == [[("e", n)] for n in (8, 9, 8)]


def test_an_entry_that_has_left_its_topic_is_found_among_the_results(sender):
    results = sender.settings.normalized_topic
    sender.send(b"not a result", topic=results)
    sender.send({"id": "e", "revision": 4, "status": "coded"}, topic=results)
    sender.send(ILLEGIBLE)
    assert sender.cleared(ILLEGIBLE) == [("e", 5)]


def test_an_entry_that_has_left_kafka_gets_the_senders_first_number_whoever_sent_last(sender):
    sender.entry(1, "counted")
    sender.entry(None, "stamped")
    sender.send(CUT)
    assert sender.cleared(CUT) == [("e", 1)]


def test_where_nobody_counts_it_gets_its_timestamp(sender):
    sender.entry(None, "stamped")
    sender.send(CUT)
    assert sender.cleared(CUT) == [("e", sender.time)]


def test_a_patients_number_in_the_key_clears_no_entry_with_that_number(sender):
    sender.entry(1, "17", key="204")
    sender.send(b"not JSON", key="17")
    assert sender.cleared(b"not JSON") == []


def test_only_the_last_records_are_held(sender, monkeypatch):
    monkeypatch.setattr(revisions, "REACH", 6)
    sender.entry(9)
    sender.send(CUT)
    assert sender.cleared(CUT) == [("e", 10)]
    for revision in (1, 2, 3):
        sender.entry(revision)
    sender.send(ILLEGIBLE)
    assert sender.cleared(ILLEGIBLE) == [("e", 4)]
