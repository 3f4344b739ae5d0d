"""A batch of Kafka messages on its way through the worker."""

import re
import time
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import Message, TopicPartition

from clinorm_schemas.entries import Entry
from clinorm_schemas.rejected import InvalidMessage, Rejected
from clinorm_schemas.results import SCHEMA_VERSION, Result

# A replayed message says before its key when and where it was first sent, and so keeps its default
# revision and its format; with no topic, it is in our own. A header cannot serve: confluent-kafka
# ends the process when it is asked for the headers of a message that has one whose name is not UTF-8.
_REPLAYED = re.compile(rb"clinorm-replayed (\d{1,18}) ([\w.-]{0,249}) ")


@dataclass(slots=True, repr=False, eq=False)
class Batch:
    messages: list[Message]
    positions: list[TopicPartition]  # the offsets to store once all of it is delivered
    taken: float = field(default_factory=time.monotonic)
    model: str = ""
    # These three run in step. An entry that is rejected but has an id has a result too.
    entries: list[Entry] = field(default_factory=list)
    origins: list[Message] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    unusable: list[tuple[Message, InvalidMessage]] = field(default_factory=list)  # these have no id

    def rejections(self) -> list[Rejected]:
        """All that belongs on `problem-rejected`. A message's bytes go with its first rejection alone."""
        found: list[tuple[Message, InvalidMessage, Result | None]] = [
            (message, problem, None) for message, problem in self.unusable
        ]
        for message, result in zip(self.origins, self.results, strict=True):
            if result["status"] == "rejected":
                found.append((message, InvalidMessage(result["reason"]), result))  # type: ignore[arg-type]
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
            "sequence": 0,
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
        return int(mark[1]), mark[2].decode(), key[mark.end() :] or None
    timestamp = message.timestamp()[1]
    return timestamp if timestamp > 0 else 0, message.topic(), key


def replay_key(timestamp: int, topic: str, key: bytes | None) -> bytes:
    return f"clinorm-replayed {timestamp} {topic} ".encode() + (key or b"")


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
