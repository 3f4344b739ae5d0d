"""A batch of Kafka messages on its way through the worker."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import Message, TopicPartition

from clinorm_schemas.entries import Entry
from clinorm_schemas.rejected import InvalidMessage, Rejected
from clinorm_schemas.results import SCHEMA_VERSION, Result

# A replayed message says before its key when and where it was first sent, and so keeps its default
# revision and its format; with no topic, it is in our own. The number after the dot is the sequence
# that its answer is to have. A header cannot serve: confluent-kafka
# ends the process when it is asked for the headers of a message that has one whose name is not UTF-8.
_MARK = b"clinorm-replayed "
_REPLAYED = re.compile(_MARK + rb"(\d{1,18})(?:\.(\d{1,18}))? ([\w.-]{0,249}) ")


@dataclass(slots=True, repr=False, eq=False)
class Batch:
    messages: list[Message]
    positions: list[TopicPartition]  # the offsets to store once all of it is delivered
    taken: float = field(default_factory=time.monotonic)
    model: str = ""
    rollbacks: int = 0  # as of that model
    replays: dict[int, int] = field(
        default_factory=dict
    )  # by a message's `id`, the sequence that it asks for
    # These three run in step. An entry that is rejected but has an id has a result too.
    entries: list[Entry] = field(default_factory=list)
    origins: list[Message] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    unusable: list[tuple[Message, InvalidMessage]] = field(default_factory=list)  # these have no id
    details: dict[int, str | None] = field(default_factory=dict)  # of those that were given one, by `id`

    def split(self, limit: int) -> Iterator["Batch"]:
        """In parts of `limit` bytes, or of one larger message. The offsets go with the last."""
        start = size = 0
        if sum(map(len, self.messages)) > limit:
            for index, message in enumerate(self.messages):
                if size and size + len(message) > limit:
                    yield Batch(self.messages[start:index], [], self.taken)
                    start, size = index, 0
                size += len(message)
        if self.messages or self.positions:
            yield Batch(self.messages[start:], self.positions, self.taken)

    def find_replays(self) -> None:
        for message in self.messages:
            if (key := message.key()) and _MARK in key and (mark := _REPLAYED.match(key)):
                self.replays[id(message)] = int(mark[2] or 0)

    def rejections(self) -> list[Rejected]:
        """All that belongs on `problem-rejected`. A message's bytes go with its first rejection alone."""
        found: list[tuple[Message, InvalidMessage, Result | None]] = [
            (message, problem, None) for message, problem in self.unusable
        ]
        for message, result in zip(self.origins, self.results, strict=True):
            if result["status"] == "rejected":
                reason: Any = result["reason"]
                found.append((message, InvalidMessage(reason, self.details.get(id(message))), result))
        rejections, seen = [], set()
        for message, problem, about in found:
            rejections.append(self._rejection(message, problem, about, whole=id(message) not in seen))
            seen.add(id(message))
        return rejections

    def _rejection(
        self, message: Any, problem: InvalidMessage, result: Result | None, whole: bool
    ) -> Rejected:
        timestamp, first_topic, key = first_sent(message)
        return {
            "schema": SCHEMA_VERSION,
            "id": result["id"] if result else None,
            "revision": result["revision"] if result else timestamp,
            "sequence": result["sequence"] if result else 0,
            "text": result["text"] if result else "",
            "status": "rejected",
            "model": self.model,
            "findings": [],
            "reason": problem.reason,
            "detail": problem.detail,
            "source": {
                "topic": message.topic(),
                "partition": message.partition(),
                "offset": message.offset(),
                "timestamp": timestamp,
                "first_topic": first_topic,
                "key": _base64(key) if whole else None,
                "value": _base64(message.value()) if whole else None,
                "truncated": not whole,
            },
        }


def first_sent(message: Any) -> tuple[int, str, bytes | None]:
    """When a message was first sent, in milliseconds, to which topic, and with what key."""
    key = message.key()
    if key and (mark := _REPLAYED.match(key)):
        return int(mark[1]), mark[3].decode(), key[mark.end() :] or None
    timestamp = message.timestamp()[1]
    return timestamp if timestamp > 0 else 0, message.topic(), key


def replay_key(timestamp: int, topic: str, key: bytes | None, sequence: int) -> bytes:
    return _MARK + f"{timestamp}.{sequence} {topic} ".encode() + (key or b"")


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
