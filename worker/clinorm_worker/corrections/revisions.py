"""Looks on Kafka for the revision that an entry had before some message.

Only what came before that message counts, so every worker finds the same, however often it is read again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from clinorm.stream import kafka

REACH = 1_000_000  # records of a topic; each takes 33 bytes here
_ROW = np.dtype([("id", "i8"), ("revision", "i8"), ("is_key", "?"), ("offset", "i8"), ("time", "i8")])

# A record's entries: the id, the revision, and whether the record's key is that id.
Read = Callable[[Any], Iterable[tuple[str, int, bool]]]


class Question(NamedTuple):
    id: str
    time: int  # of the message, in milliseconds
    partition: int | None = None  # if the message is on the topic that is asked
    offset: int = 0


class Earlier(NamedTuple):
    revision: int
    is_key: bool


class Revisions:
    """Of one topic. Nothing is read until it is asked, and then only what it has not read yet."""

    def __init__(self, topic: str, read: Read) -> None:
        self._topic, self._read = topic, read
        self._rows: dict[int, np.ndarray] = {}
        self._covered: dict[int, range] = {}

    def lowest(self) -> int | None:
        """Of all that has been read."""
        return min((int(rows["revision"].min()) for rows in self._rows.values() if len(rows)), default=None)

    def before(self, client: Consumer, questions: Sequence[Question]) -> list[Earlier | None]:
        """Each id's highest earlier revision. Raises KafkaException or KafkaUnavailable."""
        self._catch_up(client, questions)
        wanted = [hash(question.id) for question in questions]
        near = {partition: rows[np.isin(rows["id"], wanted)] for partition, rows in self._rows.items()}
        return [max(_earlier(question, near), default=None) for question in questions]

    def _catch_up(self, client: Consumer, questions: Sequence[Question]) -> None:
        latest = max(question.time for question in questions)
        asked = [
            TopicPartition(p.topic, p.partition, latest) for p in kafka.partitions_of(client, [self._topic])
        ]
        reach = REACH // len(asked)
        for bound in client.offsets_for_times(asked, kafka.TIMEOUT):
            partition = bound.partition
            oldest, end = kafka.span_of(client, bound)
            own = [question.offset for question in questions if question.partition == partition]
            stop = min(max([end if bound.offset < 0 else bound.offset, *own]), end)
            start, covered = max(oldest, stop - reach), self._covered.get(partition)
            if covered is None or stop < covered.start or not start <= covered.stop <= end:
                covered = self._covered[partition] = range(start, start)
                self._rows[partition] = np.empty(0, _ROW)
            if covered.stop < stop:
                messages = kafka.read_span(client, TopicPartition(self._topic, partition, covered.stop), stop)
                held, rows = self._rows[partition], np.fromiter(self._rows_of(messages), _ROW)
                self._rows[partition] = np.concatenate([held[held["offset"] >= start], rows])
                self._covered[partition] = range(max(start, covered.start), stop)

    def _rows_of(self, messages: Iterable[Any]) -> Iterator[tuple[int, int, bool, int, int]]:
        for message in messages:
            for entry_id, revision, is_key in self._read(message):
                yield hash(entry_id), revision, is_key, message.offset(), message.timestamp()[1]


def _earlier(question: Question, near: dict[int, np.ndarray]) -> Iterator[Earlier]:
    for partition, rows in near.items():
        came_first = (
            rows["offset"] < question.offset
            if partition == question.partition
            else rows["time"] < question.time
        )
        if len(found := rows[came_first & (rows["id"] == hash(question.id))]):
            yield Earlier(int(found["revision"].max()), bool(found["is_key"].any()))
