"""Submits entries again. Each keeps its revision, and asks for a sequence above that of its result.

Everything goes to the entries topic: other systems may be reading the topic that a message came from.
"""

import hashlib
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import Any

import orjson
from confluent_kafka import Consumer, TopicPartition

from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm.stream.registry.records import RegistryError
from clinorm.stream.registry.registry import open_registry
from clinorm.stream.registry.rollout import active_model
from clinorm_schemas.entries import CARRIED
from clinorm_schemas.rejected import Source
from clinorm_schemas.results import Result
from clinorm_schemas.standing import replayed
from clinorm_worker.batch import first_sent, replay_key
from clinorm_worker.commands.tail import current_results, events
from clinorm_worker.corrections.replays import DECIDED, decided_parts
from clinorm_worker.publish import Record

# What is passed over, and why, is counted under these.
SETTLED = "have been answered, revised or withdrawn since"
GONE = "were too large to keep, and have left their topic"


def answered_by(settings: Settings, model: str) -> Iterator[Record]:
    """The entries whose current result came from this model, whose id may be cut short."""
    return _again(settings, lambda result: result["model"].startswith(model))


def under_retired_codes(settings: Settings) -> Iterator[Record]:
    """The entries whose current result has a code that the active model lacks, or has as a category."""
    if (normalizer := active_model(open_registry(settings))) is None:
        raise RegistryError("No model is active, so no code is known to be retired.")
    concepts = normalizer.concepts

    def is_retired(result: Result) -> bool:
        codes = [about["code"] for finding in result["findings"] if (about := finding["about"])]
        return not all(code in concepts and concepts.selectable(code) for code in codes)

    return _again(settings, is_retired)


def _again(settings: Settings, chosen: Callable[[Result], bool]) -> Iterator[Record]:
    for result in current_results(settings):
        if result["status"] not in ("withdrawn", "rejected") and chosen(result):
            fields: Any = result
            entry = {name: fields[name] for name in ("id", "revision", "text", *CARRIED) if name in fields}
            if parts := decided_parts(result):
                entry[DECIDED] = parts
            key = replay_key(0, "", result["id"].encode(), replayed(result["sequence"]))
            yield settings.entries_topic, key, orjson.dumps(entry), None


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
            first, value = (source["timestamp"], source["first_topic"], found[0]), found[1]
            key = replay_key(*first, replayed(event["sequence"]) if event["id"] else 0)
            # A message that fails again after a replay is on the topic twice.
            content = hashlib.blake2b(repr((first, value)).encode(), digest_size=16).digest()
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
