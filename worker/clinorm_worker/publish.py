"""Puts results on their topics, and returns only when the broker has them."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson
from confluent_kafka import KafkaError, KafkaException, Message

from clinorm.errors import ClinormError
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_schemas.rejected import Rejected, RejectReason
from clinorm_schemas.results import Result

log = logging.getLogger(__name__)

# Topic, key, value, and the event that the value was made from.
Record = tuple[str, bytes | None, bytes | None, Any]

RETRY_DELAY = 0.2  # seconds
_TOO_LARGE = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE}
# What is left when librdkafka's own retries run out of time. Waiting longer can still cure these.
_PASSING = {
    KafkaError._MSG_TIMED_OUT,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_ENOUGH_REPLICAS,
    KafkaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.KAFKA_STORAGE_ERROR,
}


class DeliveryFailed(ClinormError):
    """The broker refuses a record for a reason that trying again cannot cure."""


class Delivery:
    """A producer whose every delivery report is checked. For one thread at a time.

    Without `patient`, a broker that stays away past the producer's timeout is a failure too.
    """

    def __init__(self, settings: Settings, patient: bool = True) -> None:
        self.retries = 0
        self.waiting = False  # for a broker that is away
        self.patient = patient
        self._failures: dict[tuple[Any, Any], KafkaError] = {}
        reports = {"delivery.report.only.error": True, "on_delivery": self._report}
        self._producer = kafka.producer(settings, reports)

    def connect(self, topics: Iterable[str]) -> None:
        """Finds the topics' leaders ahead of the first record."""
        for topic in topics:
            self._producer.list_topics(topic, timeout=kafka.TIMEOUT)

    def deliver(self, records: Sequence[Record]) -> list[Record]:
        """Blocks until the broker has every record but those too large for it, which are returned."""
        too_large = []
        while records := self._attempt(records):
            codes = {error.code() for error in self._failures.values()}
            for (topic, _), error in self._failures.items():
                if error.code() not in _TOO_LARGE and not (self.patient and error.code() in _PASSING):
                    raise DeliveryFailed(f"Kafka did not take a record for {topic}: {error.str()}")
            if codes & _PASSING:
                self.retries += 1
                self.waiting = True
                log.warning("Kafka has not taken %d records; trying again", len(records))
                time.sleep(RETRY_DELAY)
                continue
            # The broker refuses a whole batch for one record in it, or for its sum.
            half = len(records) // 2
            too_large = self.deliver(records[:half]) + self.deliver(records[half:]) if half else list(records)
            break
        self.waiting = False
        return too_large

    def _attempt(self, records: Sequence[Record]) -> list[Record]:
        """Gives what to send again: all records of each key that had a failure, to keep their order."""
        self._failures = {}
        produce = self._producer.produce
        for topic, key, value, _ in records:
            while True:
                try:
                    produce(topic, value, key)
                except BufferError:
                    self._producer.poll(0.1)
                    continue
                except KafkaException as error:
                    self._failures[topic, key] = error.args[0]
                break
        while self._producer.flush(1):
            pass
        if not self._failures:
            return []
        return [record for record in records if record[:2] in self._failures] or list(records)

    def _report(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._failures[message.topic(), message.key()] = error


class Publisher:
    """Knows where each event goes. Its methods block, through any outage, and raise DeliveryFailed."""

    def __init__(self, settings: Settings) -> None:
        self.delivery = Delivery(settings)
        self._settings = settings
        self._to_fhir: Callable[[Result], Any] | None = None
        if settings.fhir_topic:
            from clinorm_worker.messages import fhir_writer

            self._to_fhir = fhir_writer(settings.language_pack)

    def publish(self, results: Sequence[Result]) -> None:
        if refused := self.offer(results):
            raise DeliveryFailed(f"{len(refused)} results cannot be published: {refused[0][1]}")

    def offer(self, results: Sequence[Result]) -> list[tuple[Result, RejectReason]]:
        """Publishes all that can be, and gives the rest: too large, or not expressible as JSON or FHIR."""
        normalized, review = self._settings.normalized_topic, self._settings.review_topic
        fhir_topic, to_fhir = self._settings.fhir_topic, self._to_fhir
        records: list[Record] = []
        refused: dict[int, tuple[Result, RejectReason]] = {}
        for result in results:
            key = result["id"].encode()
            try:
                value = orjson.dumps(result)
                if fhir_topic and to_fhir and (resource := to_fhir(result)):
                    records.append((fhir_topic, key, orjson.dumps(resource), result))
            except Exception:  # what a sender has us carry back can be anything
                refused[id(result)] = result, "invalid_field"
                continue
            records.append((normalized, key, value, result))
            if result["status"] == "review":
                records.append((review, key, value, result))
        for *_, result in self.delivery.deliver(records):
            refused[id(result)] = result, "too_large"
        return list(refused.values())

    def reject(self, rejections: Sequence[Rejected]) -> None:
        """One that is too large goes without its bytes, and still says where the message is."""
        too_large = self.delivery.deliver([self._rejection(rejected) for rejected in rejections])
        for *_, rejected in too_large:
            rejected["text"] = ""
            rejected["source"].update(key=None, value=None, truncated=True)
        if self.delivery.deliver([self._rejection(record[3]) for record in too_large]):
            raise DeliveryFailed(f"{self._settings.rejected_topic} refuses even the smallest record")

    def _rejection(self, rejected: Rejected) -> Record:
        source = rejected["source"]
        key = rejected["id"] or f"{source['topic']}/{source['partition']}/{source['offset']}"
        return self._settings.rejected_topic, key.encode(), orjson.dumps(rejected), rejected
