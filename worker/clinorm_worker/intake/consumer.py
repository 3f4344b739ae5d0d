"""The consumer's thread: polls batches, and stores their offsets once they are delivered."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from clinorm.stream import kafka
from clinorm_worker.batch import Batch
from clinorm_worker.intake.errors import has_lost_its_place, passes
from clinorm_worker.intake.offsets import Offsets
from clinorm_worker.settings import WorkerSettings

log = logging.getLogger(__name__)

IN_FLIGHT = 3  # batches: one being scored, one being delivered, one waiting
BATCH_BYTES = 256 * 1024
# librdkafka unpacks a whole fetch at once, and zstd can pack 5,000 bytes into one.
FETCH_BYTES = 16 * 1024
POLL_SECONDS = 0.1
HANDOVER_SECONDS = 10.0  # how long a rebalance waits for the batches in flight


class Intake:
    """An offset is stored only after `finish`, so whatever ends the process, the rest is read again.

    When the consumer's positions are in doubt, it is replaced by a new one, which checks them as at a start.
    """

    def __init__(self, settings: WorkerSettings) -> None:
        self.in_flight: deque[Batch] = deque()
        self.lag: dict[tuple[str, int], int] = {}
        self.offsets = Offsets(settings, self._begin_at)
        self.watch = kafka.TopicWatch(settings, settings.input_topics)
        self.progressed = time.monotonic()
        self._settings = settings
        self._cooperative = kafka.is_cooperative(settings)
        self._finished = threading.Condition()
        self._stopping = False
        self._handed_on: dict[tuple[str, int], int] = {}
        self._delivered: dict[tuple[str, int], TopicPartition] = {}
        self._consumer = self._connect()

    def run(self, hand_on: Callable[[Batch], None]) -> None:
        """Blocks until `stop`. Raises if the consumer cannot go on."""
        with kafka.explained(self._settings), self.watch:
            while True:
                try:
                    self._read(hand_on)
                except KafkaException as error:
                    if not passes(error.args[0]):
                        raise
                    log.warning("Joining the group again after: %s", error.args[0].str())
                    time.sleep(POLL_SECONDS)
                if not self._wait_for_room(1):
                    return
                self.close()
                self._handed_on, self.lag = {}, {}
                self._consumer = self._connect()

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

    def _begin_at(self, position: TopicPartition) -> None:
        with self._finished:
            self._delivered[_place(position)] = position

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

    def _connect(self) -> Consumer:
        own = {
            "enable.auto.commit": True,
            "auto.offset.reset": "error",
            "statistics.interval.ms": 1000,
            "stats_cb": self._measure_lag,
            "message.max.bytes": FETCH_BYTES,  # no fetch may be smaller; larger messages still come
        }
        return kafka.consumer(self._settings, own, {"fetch.max.bytes": FETCH_BYTES})

    def _read(self, hand_on: Callable[[Batch], None]) -> None:
        """Returns on `stop`, or when a new consumer is needed."""
        client, settings = self._consumer, self._settings
        self.offsets.prepare(client, self.watch.look())
        client.subscribe(settings.input_topics, on_assign=self._take_over, on_revoke=self._hand_over)
        while self._wait_for_room(IN_FLIGHT):
            if replaced := self.offsets.replaced(self.watch.layouts):
                log.error("The topic was made anew; reading it from its beginning", extra={"topic": replaced})
                return
            self._store()
            polled, troubles = self._poll()
            for batch in polled.split(BATCH_BYTES):
                if not self._wait_for_room(IN_FLIGHT):
                    return
                self.in_flight.append(batch)
                hand_on(batch)
            if lost := [message for message in troubles if has_lost_its_place(message)]:
                self._skip_to_oldest(lost)
                return

    def _wait_for_room(self, batches: int) -> bool:
        """Until fewer than that many are in flight. False once the worker is stopping."""
        with self._finished:
            self._finished.wait_for(lambda: len(self.in_flight) < batches or self._stopping)
            if not self.in_flight:
                self.progressed = time.monotonic()
            return not self._stopping

    def _poll(self) -> tuple[Batch, list[Message]]:
        taken = time.monotonic()
        # `consume` would wait for a full batch, and an entry should wait for nothing.
        first = self._consumer.poll(POLL_SECONDS)
        polled = []
        if first is not None:  # each message is copied as it is taken, so few large ones are taken at once
            more = min(self._settings.batch_size - 1, 4 * BATCH_BYTES // (len(first) + 1))
            polled = [first, *self._consumer.consume(more, 0)]
        messages = [message for message in polled if message.error() is None]
        # Positions, unlike the messages' offsets, also move past transaction markers and aborted records.
        positions = [
            self.offsets.labelled(position, position.offset)
            for position in self._consumer.position(self._consumer.assignment())
            if position.offset >= 0 and position.offset != self._handed_on.get(_place(position))
        ]
        self._handed_on.update((_place(position), position.offset) for position in positions)
        troubles = [message for message in polled if message.error()] if len(messages) < len(polled) else []
        return Batch(messages, positions, taken), troubles

    def _skip_to_oldest(self, lost: list[Any]) -> None:
        """For partitions whose next offset has gone while they were being read."""
        if not self._wait_for_room(1):
            return
        self._store()
        places = {(message.topic(), message.partition()) for message in lost}
        for partition in self._consumer.assignment():
            if _place(partition) in places:
                [stopped] = self._consumer.committed([partition], kafka.TIMEOUT)
                stopped.offset = self._handed_on.get(_place(partition), stopped.offset)
                # Stored too, or the parting commit would put the old offset back.
                self._begin_at(self.offsets.skip_to_oldest(self._consumer, stopped))

    def _take_over(self, client: Consumer, partitions: list[TopicPartition]) -> None:
        assign = client.incremental_assign if self._cooperative else client.assign
        assign(self.offsets.starts(client, partitions))
        if partitions:
            log.info("Took %d partitions", len(partitions))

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


def _place(partition: TopicPartition) -> tuple[str, int]:
    return partition.topic, partition.partition
