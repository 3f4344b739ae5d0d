"""Kafka clients with the settings that delivery rests on, and the topics that they need."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka import TopicPartition as Partition
from confluent_kafka.admin import AdminClient, ClusterMetadata
from confluent_kafka.cimpl import NewTopic

from clinorm.errors import ClinormError
from clinorm.settings import InvalidSetting, Settings

TIMEOUT = 20.0  # seconds that a request may take before the broker counts as unreachable
REPEAT_INTERVAL = 10.0  # seconds before a line of librdkafka's is logged again
OPTION_PREFIX = "CLINORM_RDKAFKA_"

# A site may change these.
DEFAULTS: dict[str, dict[str, Any]] = {
    "admin": {},
    "producer": {"compression.type": "lz4", "message.timeout.ms": 30_000},
    "consumer": {
        "partition.assignment.strategy": "cooperative-sticky",
        "session.timeout.ms": 10_000,
        "heartbeat.interval.ms": 1_000,
        "auto.commit.interval.ms": 1_000,
        # A small read-ahead keeps memory flat under any backlog; it is topped up without delay.
        "queued.min.messages": 5_000,
        "queued.max.messages.kbytes": 8_192,
        "max.partition.fetch.bytes": 131_072,  # a megabyte can unpack into 30,000 entries
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": 100,
    },
}
# A site may not change these: entries could be lost, or one id's results spread over partitions.
FIXED: dict[str, dict[str, Any]] = {
    "admin": {},
    "producer": {"enable.idempotence": "true", "acks": "all", "partitioner": "murmur2_random"},
    "consumer": {"enable.auto.offset.store": "false", "isolation.level": "read_committed"},
}
DECISIONS_CONFIG = {"cleanup.policy": "compact", "retention.ms": "-1", "retention.bytes": "-1"}
_NO_LEADER = {
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}

Client = TypeVar("Client")

log = logging.getLogger("clinorm.kafka")
_last_said: dict[object, float] = {}


def _is_news(record: logging.LogRecord) -> bool:
    """While a broker is away, librdkafka says the same many times a second."""
    label, _, text = record.getMessage().partition(" ")
    if label == "CONFWARN" and "will be ignored" in text:
        return False  # each kind of client gets all of the site's settings
    kind = label, re.sub(r"\d+", "", text)[:200]
    if record.levelno > logging.DEBUG and record.created - _last_said.get(kind, 0) < REPEAT_INTERVAL:
        return False
    if len(_last_said) > 1000:
        _last_said.clear()
    _last_said[kind] = record.created
    return True


log.addFilter(_is_news)


class KafkaUnavailable(ClinormError):
    """The broker cannot be reached, or refuses what was asked."""


class MissingTopic(ClinormError):
    """A topic does not exist, or is hidden from this client, and the broker will not create it."""


def site_options(settings: Settings) -> dict[str, str]:
    """librdkafka settings from the site's file, then from `CLINORM_RDKAFKA_SASL_USERNAME` and the like."""
    options = {}
    if settings.kafka_config:
        for number, line in enumerate(settings.kafka_config.read_text("utf-8-sig").splitlines(), 1):
            name, equals, value = line.strip().partition("=")
            if name and not name.startswith("#"):
                if not equals:
                    raise InvalidSetting(f"{settings.kafka_config}, line {number}: expected name=value")
                options[name.strip()] = value.strip()
    for name, value in os.environ.items():
        if name.startswith(OPTION_PREFIX):
            options[name.removeprefix(OPTION_PREFIX).lower().replace("_", ".")] = value
    return options


def _client(make: Callable[..., Client], role: str, settings: Settings, own: dict[str, Any]) -> Client:
    site = site_options(settings)
    fixed = FIXED[role] | own
    for name, value in site.items():
        if name in FIXED[role] and value != FIXED[role][name]:
            raise InvalidSetting(f"the Kafka setting {name} must stay {fixed[name]}: delivery rests on it")
    common = {
        "bootstrap.servers": settings.kafka,
        "client.id": "clinorm",
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 2_000,
        "logger": log,
    }
    try:
        return make(common | DEFAULTS[role] | site | fixed)
    except KafkaException as error:
        raise InvalidSetting(f"Kafka settings: {error.args[0].str()}") from None


def producer(settings: Settings, own: dict[str, Any] | None = None) -> Producer:
    """An idempotent producer that partitions by key as Java clients do."""
    return _client(Producer, "producer", settings, own or {})


def consumer(settings: Settings, own: dict[str, Any] | None = None) -> Consumer:
    """A read_committed consumer. Unless `own` says otherwise it commits nothing, and is for `assign`."""
    reader = {"group.id": settings.group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    return _client(Consumer, "consumer", settings, reader | (own or {}))


def admin(settings: Settings) -> AdminClient:
    return _client(AdminClient, "admin", settings, {})


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns a Kafka failure into an error of one line."""
    try:
        yield
    except KafkaException as error:
        raise KafkaUnavailable(f"Kafka at {settings.kafka}: {error.args[0].str()}") from None


def _reach(client: AdminClient) -> ClusterMetadata:
    """Waits in short steps, because a client logs why it cannot connect only when it is polled."""
    for _ in range(int(TIMEOUT / 2) - 1):
        with suppress(KafkaException):
            return client.list_topics(timeout=2)
        client.poll(0)
    return client.list_topics(timeout=2)


def ensure_topics(settings: Settings, topics: Iterable[str]) -> None:
    """Creates those that are missing, with the broker's replication default."""
    client = admin(settings)
    with explained(settings):
        cluster = _reach(client)
        missing = sorted(set(topics) - set(cluster.topics))
        if not missing:
            return
        refusals = {}
        if cluster.controller_id in cluster.brokers:  # the embedded broker has none, and creates on first use
            requests = [
                NewTopic(name, 1, config=DECISIONS_CONFIG)
                if name in (settings.decisions_topic, settings.lists_topic)
                else NewTopic(name, settings.partitions)
                for name in missing
            ]
            for name, outcome in client.create_topics(requests, request_timeout=TIMEOUT).items():
                if (error := outcome.exception()) and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    refusals[name] = error.args[0].str()
        deadline = time.monotonic() + TIMEOUT
        for name in missing:
            while problem := client.list_topics(name, timeout=TIMEOUT).topics[name].error:
                if name in refusals or time.monotonic() > deadline:
                    cause = refusals.get(name) or problem.str()
                    raise MissingTopic(f"the topic {name} is missing and cannot be created: {cause}")
                time.sleep(0.1)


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

    With `follow` it goes on, and yields None again whenever it has waited a moment for nothing.
    It joins no group and commits nothing. Raises KafkaUnavailable if it cannot reach the end.
    """
    with explained(settings), closing(consumer(settings, {"enable.partition.eof": True})) as client:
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
        while follow:
            latest = client.poll(0.2)
            yield latest if latest is not None and _is_record(latest) else None


def _is_record(message: Message) -> bool:
    error = message.error()
    if error and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return not error


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Runs librdkafka's built-in broker on loopback, and gives its address.

    It is for demonstrations: it keeps about 5 MB a partition, in memory, and drops the rest in silence.
    """
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    broker = next(iter(owner.list_topics(timeout=TIMEOUT).brokers.values()))
    try:
        yield f"{broker.host}:{broker.port}"
    finally:
        del owner  # the broker lives as long as the client that made it
