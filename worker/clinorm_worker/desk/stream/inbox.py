"""Brings results and decisions from Kafka into the database."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from pydantic import TypeAdapter, ValidationError

from clinorm.stream import kafka
from clinorm.stream.decisions import topic as decisions_topic
from clinorm.stream.kafka.watch import Layout, TopicWatch
from clinorm_schemas.entries import MAX_REVISION
from clinorm_schemas.results import Result
from clinorm_schemas.standing import supersedes
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import STEP, Desk, in_thread
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.entries import Arrival
from clinorm_worker.desk.store.mentions import wordings_of

log = logging.getLogger(__name__)

_RESULT = TypeAdapter(Result)

Place = tuple[Any, Any]  # topic and partition


class Inbox:
    def __init__(self, desk: Desk, settings: DeskSettings) -> None:
        self._desk, self._settings = desk, settings
        self._topics = [settings.normalized_topic, settings.review_topic, settings.decisions_topic]

    async def follow(self) -> None:
        """Runs until Kafka is out of reach or a topic has changed, and can then be run again."""
        desk, settings = self._desk, self._settings
        await in_thread(decisions_topic.prepare_topic, settings)
        await in_thread(kafka.ensure_topics, settings, self._topics)
        client = kafka.consumer(settings, {"enable.partition.eof": True, "auto.offset.reset": "error"})
        try:
            with kafka.explained(settings), TopicWatch(settings, self._topics) as watch:
                layouts = await in_thread(watch.look)
                self._note_ids(layouts)
                # Decisions first: a result can only be judged against all of them.
                await self._read(client, [settings.decisions_topic], watch, None)
                desk.has_decisions = True
                await desk.warm_model()
                await self._read(client, self._topics, watch, layouts)
        except kafka.KafkaUnavailable:
            await in_thread(client.close)  # not when cancelled, as a thread may still be inside it
            raise
        await in_thread(client.close)

    def _note_ids(self, layouts: Mapping[str, Layout]) -> None:
        """Offsets belong to a topic's id. One that has been made anew is read from its start."""
        db = self._desk.db
        for topic, layout in layouts.items():
            made_anew = scalar(db, "SELECT id != ? FROM topics WHERE topic = ?", layout.id, topic)
            if made_anew and topic == self._settings.decisions_topic:
                self._resend_decisions()
            with db:
                if made_anew:
                    log.warning("%s has been deleted and created again", topic)
                    db.execute("DELETE FROM offsets WHERE topic = ?", (topic,))
                db.execute("REPLACE INTO topics VALUES (?, ?)", (topic, layout.id))

    def _resend_decisions(self) -> None:
        log.error("%s has lost decisions; sending them all again", self._settings.decisions_topic)
        self._desk.journal.resend()
        self._desk.to_send.set()

    async def _read(
        self,
        client: Consumer,
        topics: Sequence[str],
        watch: TopicWatch,
        while_as: Mapping[str, Layout] | None,
    ) -> None:
        """To the present end or, given `while_as`, for as long as the topics stay so."""
        desk = self._desk
        ends = await self._assign(client, topics)
        desk.troubles.pop("reading", None)
        while watch.layouts == while_as if while_as else ends:
            if not watch.kafka_up:
                raise kafka.KafkaUnavailable("no broker answers")
            messages = await in_thread(client.consume, STEP, 0.05)
            self._take([message for message in messages if _is_record(message)])
            for message in messages:
                place = message.topic(), message.partition()
                if message.error() or (message.offset() or 0) + 1 >= ends.get(place, 0):
                    ends.pop(place, None)
            if while_as and not ends and not desk.caught_up:
                desk.caught_up = True
                desk.to_send.set()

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
                self._desk.troubles[missed] = {"name": "expired", "count": low - start, "topic": p.topic}
            if start is not None and start > high and p.topic == self._settings.decisions_topic:
                self._resend_decisions()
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
            desk.to_settle.set()
            desk.to_send.set()

    async def recall(self) -> None:
        """Fetches back, for as long as Kafka has them, purged entries whose answer a decision changes."""
        desk = self._desk
        query = (
            "SELECT decision, iif(entry IS NULL, wording, '')"
            " FROM recalls LEFT JOIN decisions ON id = decision"
        )
        while True:
            if wanted := dict(desk.db.execute(query).fetchall()):
                await desk.warm_model()
                found = await in_thread(self._mentioning, list(wanted), set(wanted.values()) - {"", None})
                for start in range(0, len(found), STEP):
                    with desk.db:
                        for arrival in found[start : start + STEP]:
                            desk.entries.take(arrival, desk.normalizer)
                    desk.to_send.set()
                    await asyncio.sleep(0.001)
                with desk.db:
                    desk.db.executemany("DELETE FROM recalls WHERE decision = ?", zip(wanted))
            desk.troubles.pop("recalling", None)
            await asyncio.sleep(1)

    def _mentioning(self, decisions: Sequence[str], wordings: set[str]) -> list[Arrival]:
        """The standing result of each entry that has had one of the decisions or one of the wordings."""
        marks = [decision.encode() for decision in decisions]
        found: dict[Any, Arrival] = {}
        for message in kafka.read_topics(self._settings, [self._settings.normalized_topic]):
            if message is None:
                break
            held, value = found.get(message.key()), message.value() or b""
            wanted = held or any(mark in value for mark in marks) or _has_any(value, wordings)
            if wanted and (result := decode(message)) and supersedes(result, held.result if held else None):
                found[message.key()] = Arrival(result, _time_of(message), in_order=False, recalled=True)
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


def _has_any(record: bytes, wordings: set[str]) -> bool:
    """Without the cost of checking that the record is a result."""
    try:
        return bool(wordings) and not wordings.isdisjoint(wordings_of(orjson.loads(record)))
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def _is_record(message: Message) -> bool:
    if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return not error


def _time_of(message: Message) -> float:
    milliseconds = message.timestamp()[1]
    return milliseconds / 1000 if milliseconds > 0 else time.time()
