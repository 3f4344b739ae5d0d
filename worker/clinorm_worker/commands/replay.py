"""Submits entries again. Each keeps its revision, so a coder's result, with its higher sequence, stands.

Everything goes to the entries topic: other systems may be reading the topic that a message came from.
"""

import hashlib
from base64 import b64decode
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

import orjson
from confluent_kafka import Consumer, TopicPartition

from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_schemas.entries import CARRIED
from clinorm_schemas.rejected import Source
from clinorm_worker.batch import first_sent, replay_key
from clinorm_worker.commands.tail import current_results, events
from clinorm_worker.publish import Record

# What is passed over, and why, is counted under these.
SETTLED = "have been answered, revised or withdrawn since"
GONE = "were too large to keep, and have left their topic"
DECIDED = "carry a coder's decision"


def answered_by(settings: Settings, model: str, passed: Counter[str]) -> Iterator[Record]:
    """The entries whose current result came from this model, whose id may be cut short."""
    for result in current_results(settings):
        if not result["model"].startswith(model) or result["status"] in ("withdrawn", "rejected"):
            continue
        if result["sequence"]:
            passed[DECIDED] += 1
            continue
        fields: Any = result
        entry = {name: fields[name] for name in ("id", "revision", "text", *CARRIED) if name in fields}
        yield settings.entries_topic, replay_key(0, "", result["id"].encode()), orjson.dumps(entry), None


def rejected(settings: Settings, reasons: Collection[str], passed: Counter[str]) -> Iterator[Record]:
    """The messages that were rejected for these reasons, each once, unless their entry has moved on."""
    # The lowest revision of each entry that is still worth an answer.
    open_from = {r["id"]: r["revision"] + (r["status"] != "rejected") for r in current_results(settings)}
    seen: set[object] = set()
    with (
        kafka.explained(settings),
        closing(kafka.consumer(settings, {"auto.offset.reset": "error"})) as client,
    ):
        for _, event in events(kafka.read_topics(settings, [settings.rejected_topic])):
            if event.get("reason") not in reasons:
                continue
            if event["revision"] < open_from.get(event["id"], 0):
                passed[SETTLED] += 1
                continue
            source = event["source"]
            place = source["topic"], source["partition"], source["offset"]
            if place in seen:
                continue
            if not (found := _bytes_of(source, client)):
                passed[GONE] += 1
                continue
            key, value = replay_key(source["timestamp"], source["first_topic"], found[0]), found[1]
            # A message that fails again after a replay is on the topic twice.
            content = hashlib.blake2b(repr((key, value)).encode(), digest_size=16).digest()
            if content not in seen:
                yield settings.entries_topic, key, value, None
            seen.update((place, content))


def _bytes_of(source: Source, client: Consumer) -> tuple[bytes | None, bytes | None] | None:
    """A message's key and value: from the rejection or, if they did not fit in it, from their topic."""
    if not source["truncated"]:
        key, value = source["key"], source["value"]
        return None if key is None else b64decode(key), None if value is None else b64decode(value)
    client.assign([TopicPartition(source["topic"], source["partition"], source["offset"])])
    message = client.poll(kafka.TIMEOUT)
    client.unassign()
    if message is None or message.error() or message.offset() != source["offset"]:
        return None
    return first_sent(message)[2], message.value()
