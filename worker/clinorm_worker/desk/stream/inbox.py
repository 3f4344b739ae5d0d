"""Brings results and decisions from Kafka into the database."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from pydantic import TypeAdapter, ValidationError

from clinorm.stream import kafka
from clinorm.stream.decisions import topic as decisions_topic
from clinorm_schemas.entries import MAX_REVISION
from clinorm_schemas.results import Result
from clinorm_schemas.standing import supersedes
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import STEP, Desk, in_thread
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.entries import Arrival

log = logging.getLogger(__name__)

LOOK_AGAIN = 30.0  # seconds between looks for new partitions, which also notice that the broker has gone
_RESULT = TypeAdapter(Result)

Place = tuple[Any, Any]  # topic and partition


class Inbox:
    def __init__(self, desk: Desk, settings: DeskSettings) -> None:
        self._desk, self._settings = desk, settings
        self._topics = [settings.normalized_topic, settings.review_topic, settings.decisions_topic]

    async def follow(self) -> None:
        """Runs until Kafka is out of reach, and can then be run again."""
        desk, settings = self._desk, self._settings
        await in_thread(decisions_topic.prepare_topic, settings)
        await in_thread(kafka.ensure_topics, settings, self._topics)
        client = kafka.consumer(settings, {"enable.partition.eof": True, "auto.offset.reset": "error"})
        try:
            with kafka.explained(settings):
                # Decisions first: a result can only be judged against all of them.
                await self._read(client, [settings.decisions_topic], follow=False)
                desk.has_decisions = True
                await desk.warm_model()
                await self._read(client, self._topics, follow=True)
        except kafka.KafkaUnavailable:
            await in_thread(client.close)  # not when cancelled, as a thread may still be inside it
            raise

    async def _read(self, client: Consumer, topics: Sequence[str], follow: bool) -> None:
        desk = self._desk
        ends = await self._assign(client, topics)
        partitions, looked = len(ends), time.monotonic()
        desk.troubles.pop("reading", None)
        while ends or follow:
            messages = await in_thread(client.consume, STEP, 0.05)
            self._take([message for message in messages if _is_record(message)])
            for message in messages:
                place = message.topic(), message.partition()
                if message.error() or (message.offset() or 0) + 1 >= ends.get(place, 0):
                    ends.pop(place, None)
            if follow and not ends and not desk.caught_up:
                desk.caught_up = True
                desk.to_send.set()
            if time.monotonic() - looked > LOOK_AGAIN:
                if len(await in_thread(kafka.partitions_of, client, topics)) != partitions:
                    return await self._read(client, topics, follow)
                looked = time.monotonic()

    async def _assign(self, client: Consumer, topics: Sequence[str]) -> dict[Place, int]:
        """Goes on from where the database left off, and gives each partition's present end."""
        starts, ends = [], {}
        for p in await in_thread(kafka.partitions_of, client, topics):
            low, high = await in_thread(client.get_watermark_offsets, p, kafka.TIMEOUT)
            query = "SELECT next FROM offsets WHERE (topic, partition) = (?, ?)"
            start = scalar(self._desk.db, query, p.topic, p.partition)
            if start is not None and start < low:
                missed = f"{low - start} records of {p.topic}, partition {p.partition}, expired unread"
                log.error("%s", missed)
                self._desk.troubles[missed] = f"{missed}. Tell an operator: entries may be missing here."
            if start is not None and start > high and p.topic == self._settings.decisions_topic:
                log.error("%s has lost decisions; sending them all again", p.topic)
                self._desk.journal.resend()
                self._desk.to_send.set()
            starts.append(
                TopicPartition(p.topic, p.partition, start if start and low <= start <= high else low)
            )
            ends[p.topic, p.partition] = high
        client.assign(starts)
        return ends

    def _take(self, messages: Sequence[Message]) -> None:
        desk, settings = self._desk, self._settings
        decisions, arrivals = [], []
        for message in messages:
            if message.topic() != settings.decisions_topic:
                if result := decode(message):
                    in_order = message.topic() == settings.normalized_topic
                    arrivals.append(Arrival(result, _time_of(message), in_order))
            elif decision := decisions_topic.decode(message):
                decisions.append(decision)
            elif message.value() is None and (key := message.key()):
                erased = key.decode(errors="replace")
                decisions = [decision for decision in decisions if decision.id != erased]
                desk.journal.erase(erased)
        if decisions := [decision for decision in decisions if not desk.journal.knows(decision.id)]:
            desk.journal.record(decisions, unsent=False)
            desk.to_settle.set()
        offsets = {(m.topic(), m.partition()): (m.offset() or 0) + 1 for m in messages}
        with desk.db:
            for arrival in arrivals:
                desk.entries.take(arrival, desk.normalizer)
            desk.db.executemany(
                "REPLACE INTO offsets VALUES (?, ?, ?)", [(*p, o) for p, o in offsets.items()]
            )
        if arrivals:
            desk.to_send.set()

    async def recall(self) -> None:
        """Fetches back, for as long as Kafka has them, purged entries that used a decision since undone."""
        desk = self._desk
        while True:
            if ids := [decision for (decision,) in desk.db.execute("SELECT decision FROM recalls")]:
                await desk.warm_model()
                found = await in_thread(self._users_of, ids)
                for start in range(0, len(found), STEP):
                    with desk.db:
                        for arrival in found[start : start + STEP]:
                            desk.entries.take(arrival, desk.normalizer)
                    desk.to_send.set()
                    await asyncio.sleep(0.001)
                with desk.db:
                    desk.db.executemany("DELETE FROM recalls WHERE decision = ?", zip(ids))
            desk.troubles.pop("recalling", None)
            await asyncio.sleep(1)

    def _users_of(self, ids: Sequence[str]) -> list[Arrival]:
        marks = [decision.encode() for decision in ids]
        found: dict[Any, Arrival] = {}
        for message in kafka.read_topics(self._settings, [self._settings.normalized_topic]):
            if message is None:
                break
            held, value = found.get(message.key()), message.value() or b""
            wanted = held or any(mark in value for mark in marks)
            if wanted and (result := decode(message)) and supersedes(result, held.result if held else None):
                found[message.key()] = Arrival(result, _time_of(message), in_order=False)
        return list(found.values())


def decode(message: Message) -> Result | None:
    """None for a record that is not a result. Fields and reasons of a later release pass through."""
    if (value := message.value()) is None:
        return None
    try:
        result = orjson.loads(value)
        try:
            _RESULT.validate_python(result, strict=True)
        except ValidationError as error:
            if any(p["loc"][-1:] != ("reason",) or not isinstance(p["input"], str) for p in error.errors()):
                raise
        spans_fit = all(0 <= f["start"] < f["end"] <= len(result["text"]) for f in result["findings"])
        if spans_fit and 0 <= result["revision"] <= MAX_REVISION and 0 <= result["sequence"] < MAX_REVISION:
            return result
    except ValueError:
        pass
    place = message.topic(), message.partition(), message.offset()
    log.error("Skipped a record that is not a result, at %s, partition %s, offset %s", *place)
    return None


def _is_record(message: Message) -> bool:
    if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return not error


def _time_of(message: Message) -> float:
    milliseconds = message.timestamp()[1]
    return milliseconds / 1000 if milliseconds > 0 else time.time()
