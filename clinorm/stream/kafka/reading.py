"""Reads whole topics, outside any consumer group."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message
from confluent_kafka import TopicPartition as Partition

from clinorm.settings import Settings
from clinorm.stream.kafka.clients import TIMEOUT, KafkaUnavailable, consumer, explained
from clinorm.stream.kafka.watch import TopicWatch

_TO_THE_END = {"enable.partition.eof": True}
_NO_LEADER = {
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}


def partitions_of(client: Consumer, topics: Iterable[str], timeout: float = TIMEOUT) -> list[Partition]:
    """Every partition of the topics, each set to its beginning."""
    partitions = []
    for topic in topics:
        found = client.list_topics(topic, timeout=timeout).topics[topic]
        if found.error:
            raise KafkaUnavailable(f"the topic {topic} cannot be read: {found.error.str()}")
        partitions += [Partition(topic, number, OFFSET_BEGINNING) for number in found.partitions]
    return partitions


def span_of(client: Consumer, partition: Partition, timeout: float = TIMEOUT) -> tuple[int, int]:
    """A partition's oldest offset and its end. Waits for a leader that is new or being elected."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return client.get_watermark_offsets(partition, timeout)
        except KafkaException as error:
            if error.args[0].code() not in _NO_LEADER or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def read_topics(settings: Settings, topics: Iterable[str], follow: bool = False) -> Iterator[Message | None]:
    """Yields every record from the beginning, then None once all that was there at the start has come.

    With `follow` it goes on, and yields None again whenever it has waited a moment for nothing. If a topic
    gains partitions or is made anew, everything comes again.
    It commits nothing. Raises KafkaUnavailable if it cannot reach the end.
    """
    topics = list(topics)
    with explained(settings):
        if not follow:
            with closing(consumer(settings, _TO_THE_END)) as client:
                yield from _so_far(settings, client, topics)
            return
        with TopicWatch(settings, topics) as watch:
            while True:
                layouts = watch.look()
                with closing(consumer(settings, _TO_THE_END)) as client:
                    yield from _so_far(settings, client, topics)
                    while watch.layouts == layouts:
                        latest = client.poll(0.2)
                        yield latest if latest is not None and _is_record(latest) else None


def read_span(client: Consumer, start: Partition, stop: int) -> Iterator[Message]:
    """A partition's records from an offset to just before another. `client` must report a partition's end."""
    client.assign([start])
    try:
        while True:
            if (message := client.poll(TIMEOUT)) is None:
                raise KafkaUnavailable(f"Kafka stopped answering for {start.topic}")
            if not _is_record(message) or (offset := message.offset() or 0) >= stop:
                return
            yield message
            if offset + 1 == stop:
                return
    finally:
        client.unassign()


def _so_far(settings: Settings, client: Consumer, topics: Iterable[str]) -> Iterator[Message | None]:
    partitions = partitions_of(client, topics)
    ends = {(p.topic, p.partition): span_of(client, p)[1] for p in partitions}
    client.assign(partitions)
    heard = time.monotonic()
    while ends:
        if time.monotonic() - heard > TIMEOUT:
            raise KafkaUnavailable(f"Kafka at {settings.kafka} stopped answering")
        for message in client.consume(1000, 0.02):
            place: Any = (message.topic(), message.partition())
            if _is_record(message):
                yield message
            if message.error() or (message.offset() or 0) + 1 >= ends.get(place, 0):
                ends.pop(place, None)
            heard = time.monotonic()  # after the yield: the caller may take its time
    yield None


def _is_record(message: Message) -> bool:
    error = message.error()
    if error and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return not error
