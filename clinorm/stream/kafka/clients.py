"""Kafka clients with the settings that delivery rests on."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata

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
# With `group.protocol=consumer` the brokers set these, and librdkafka refuses them.
CLASSIC_GROUP = {
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1_000,
}

Client = TypeVar("Client")
Options = dict[str, Any]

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


def _client(
    make: Callable[..., Client], role: str, settings: Settings, own: Options, defaults: Options | None = None
) -> Client:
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
        # New partitions are seen within seconds, where librdkafka would take five minutes.
        "topic.metadata.refresh.interval.ms": 5_000,
        "metadata.max.age.ms": 900_000,
        "logger": log,
    }
    try:
        return make(common | DEFAULTS[role] | (defaults or {}) | site | fixed)
    except KafkaException as error:
        raise InvalidSetting(f"Kafka settings: {error.args[0].str()}") from None


def producer(settings: Settings, own: dict[str, Any] | None = None) -> Producer:
    """An idempotent producer that partitions by key as Java clients do."""
    return _client(Producer, "producer", settings, own or {})


def consumer(settings: Settings, own: Options | None = None, defaults: Options | None = None) -> Consumer:
    """A read_committed consumer. Unless `own` says otherwise it commits nothing, and is for `assign`.

    A site's settings outrank `defaults`, and `own` outranks both.
    """
    reader = {"group.id": settings.group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    group = {} if site_options(settings).get("group.protocol") == "consumer" else CLASSIC_GROUP
    return _client(Consumer, "consumer", settings, reader | (own or {}), group | (defaults or {}))


def is_cooperative(settings: Settings) -> bool:
    """Whether a rebalance adds to a consumer's partitions, instead of replacing them all."""
    return "cooperative" in site_options(settings).get("partition.assignment.strategy", "cooperative")


def admin(settings: Settings) -> AdminClient:
    return _client(AdminClient, "admin", settings, {})


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns a Kafka failure into an error of one line."""
    try:
        yield
    except KafkaException as error:
        raise KafkaUnavailable(f"Kafka at {settings.kafka}: {error.args[0].str()}") from None


def is_embedded(cluster: ClusterMetadata) -> bool:
    """The embedded broker has no controller, and so answers no administrative request."""
    return cluster.controller_id not in cluster.brokers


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
