"""The consumer's thread: polls batches, and stores their offsets once they are delivered."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from clinorm.stream import kafka
from clinorm_worker.batch import Batch
from clinorm_worker.settings import WorkerSettings

log = logging.getLogger(__name__)

IN_FLIGHT = 3  # batches: one being scored, one being delivered, one waiting
POLL_SECONDS = 0.1
HANDOVER_SECONDS = 10.0  # how long a rebalance waits for the batches in flight


class Intake:
    """An offset is stored only after `finish`, so whatever ends the process, the rest is read again."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.in_flight: deque[Batch] = deque()
        self.lag: dict[tuple[str, int], int] = {}
        self.missed = 0
        self.progressed = time.monotonic()
        self._settings = settings
        self._finished = threading.Condition()
        self._stopping = False
        self._handed_on: dict[tuple[str, int], int] = {}
        self._delivered: dict[tuple[str, int], TopicPartition] = {}
        self._consumer = kafka.consumer(
            settings,
            {
                "enable.auto.commit": True,
                "auto.offset.reset": "error",
                "statistics.interval.ms": 1000,
                "stats_cb": self._measure_lag,
            },
        )

    def run(self, hand_on: Callable[[Batch], None]) -> None:
        """Blocks until `stop`. Raises if the consumer cannot go on."""
        self._consumer.subscribe(self._settings.input_topics, on_assign=_log_share, on_revoke=self._hand_over)
        while True:
            with self._finished:
                self._finished.wait_for(lambda: len(self.in_flight) < IN_FLIGHT or self._stopping)
                if self._stopping:
                    return
                if not self.in_flight:
                    self.progressed = time.monotonic()
            with kafka.explained(self._settings):
                self._store()
                batch = self._poll()
            if batch:
                self.in_flight.append(batch)
                hand_on(batch)

    def finish(self, batch: Batch) -> None:
        """Call it for each batch, in order, once the broker has all of its results."""
        with self._finished:
            self._delivered.update((_place(position), position) for position in batch.positions)
            self.in_flight.remove(batch)
            self.progressed = time.monotonic()
            self._finished.notify_all()

    def stop(self) -> None:
        with self._finished:
            self._stopping = True
            self._finished.notify_all()

    def close(self) -> None:
        """Commits what is stored and leaves the group. Call it once `run` has returned."""
        self._store()
        self._consumer.close()

    def _store(self) -> None:
        # Here and not in `finish`: the consumer lets no other thread in while this one polls.
        with self._finished:
            delivered, self._delivered = self._delivered, {}
        for position in delivered.values():
            try:
                self._consumer.store_offsets(offsets=[position])
            except KafkaException as error:
                if error.args[0].code() != KafkaError._STATE:  # the partition has gone to another worker
                    raise

    def _poll(self) -> Batch | None:
        # `consume` would wait for a full batch, and an entry should wait for nothing.
        first = self._consumer.poll(POLL_SECONDS)
        polled = [] if first is None else [first, *self._consumer.consume(self._settings.batch_size - 1, 0)]
        messages = [message for message in polled if message.error() is None]
        # Positions, unlike the messages' offsets, also move past transaction markers and aborted records.
        positions = [
            position
            for position in self._consumer.position(self._consumer.assignment())
            if position.offset >= 0 and position.offset != self._handed_on.get(_place(position))
        ]
        self._handed_on.update((_place(position), position.offset) for position in positions)
        if len(messages) < len(polled):
            for message in polled:
                if error := message.error():
                    self._handle(error, message)
        return Batch(messages, positions) if messages or positions else None

    def _handle(self, error: KafkaError, message: Message) -> None:
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._start_at_oldest(message)
        elif error.code() in (KafkaError._MAX_POLL_EXCEEDED, KafkaError.UNKNOWN_TOPIC_OR_PART):
            log.error("%s", error.str())
        elif error.retriable() and not error.fatal():
            log.warning("%s", error.str())
        else:
            raise KafkaException(error)

    def _start_at_oldest(self, message: Any) -> None:
        """For a partition that the group has never read, or whose next offset is no longer there."""
        partition = TopicPartition(message.topic(), message.partition(), OFFSET_BEGINNING)
        if _place(partition) not in map(_place, self._consumer.assignment()):
            return
        committed = self._consumer.committed([partition], kafka.TIMEOUT)[0].offset
        expected = max(committed, self._handed_on.get(_place(partition), -1))
        if expected >= 0:
            oldest, _ = kafka.span_of(self._consumer, partition)
            place = {"topic": partition.topic, "partition": partition.partition, "offset": expected}
            if oldest > expected:
                self.missed += oldest - expected
                said = "Missed %d entries that fell out of retention; going on from offset %d"
                log.error(said, oldest - expected, oldest, extra=place | {"missed": oldest - expected})
            else:
                log.error("The partition was cut short or made anew; reading all of it again", extra=place)
        self._consumer.incremental_unassign([partition])
        self._consumer.incremental_assign([partition])

    def _hand_over(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        """What is stored by the time this returns gets committed, so the next owner repeats nothing."""
        if not self._stopping:
            with self._finished:
                self._finished.wait_for(lambda: not self.in_flight, HANDOVER_SECONDS)
            self._store()
        for partition in partitions:
            self._handed_on.pop(_place(partition), None)
        log.info("Gave up %d partitions", len(partitions))

    def _measure_lag(self, statistics: str) -> None:
        lag = {}
        for topic, about in orjson.loads(statistics)["topics"].items():
            for partition in about["partitions"].values():
                if partition["desired"] and partition["ls_offset"] >= 0:
                    done = max(
                        partition["stored_offset"], partition["committed_offset"], partition["lo_offset"]
                    )
                    lag[topic, partition["partition"]] = max(partition["ls_offset"] - done, 0)
        self.lag = lag


def _log_share(_: Consumer, partitions: list[TopicPartition]) -> None:
    if partitions:
        log.info("Took %d partitions", len(partitions))


def _place(partition: TopicPartition) -> tuple[str, int]:
    return partition.topic, partition.partition
