"""Creates topics so that they outlive a broker, and warns of those that would not."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata, ConfigResource
from confluent_kafka.cimpl import NewTopic

from clinorm.errors import ClinormError
from clinorm.settings import Settings
from clinorm.stream.kafka.clients import TIMEOUT, admin, explained, is_embedded

SAFE_REPLICAS = 3  # two of them take every record, and the third may be away
DECISIONS_CONFIG = {"cleanup.policy": "compact", "retention.ms": "-1", "retention.bytes": "-1"}
_WILL_NOT_SAY = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError._UNSUPPORTED_FEATURE,
)

log = logging.getLogger(__name__)


class MissingTopic(ClinormError):
    """A topic does not exist, or is hidden from this client, and the broker will not create it."""


def ensure_topics(settings: Settings, topics: Iterable[str]) -> None:
    """Creates those that are missing, and warns of others that one broker's loss would take records from."""
    client = admin(settings)
    with explained(settings):
        cluster, topics = _reach(client), set(topics)
        missing, refusals = sorted(topics - set(cluster.topics)), {}
        replicas = settings.replicas or min(len(cluster.brokers), SAFE_REPLICAS)
        if not is_embedded(cluster):  # which creates a topic on its first use
            for name in sorted(topics & set(cluster.topics)):
                _warn_if_fragile(client, cluster, name, min(replicas, SAFE_REPLICAS))
            for name in missing:
                outcome = client.create_topics([_new(settings, name, replicas)], request_timeout=TIMEOUT)[
                    name
                ]
                if (error := outcome.exception()) and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    refusals[name] = error.args[0].str()
        deadline = time.monotonic() + TIMEOUT
        for name in missing:
            while problem := client.list_topics(name, timeout=TIMEOUT).topics[name].error:
                if name in refusals or time.monotonic() > deadline:
                    cause = refusals.get(name) or problem.str()
                    raise MissingTopic(f"the topic {name} is missing and cannot be created: {cause}")
                time.sleep(0.1)


def topic_config(client: AdminClient, topic: str) -> dict[str, str] | None:
    """None if the broker will not tell this client."""
    resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
    answer: Any = client.describe_configs([resource], request_timeout=TIMEOUT)[resource]
    if (error := answer.exception()) and error.args[0].code() in _WILL_NOT_SAY:
        return None
    return {name: entry.value for name, entry in answer.result().items()}


def _new(settings: Settings, name: str, replicas: int) -> NewTopic:
    config = {"min.insync.replicas": "2"} if replicas >= SAFE_REPLICAS else {}
    if name in (settings.decisions_topic, settings.lists_topic):
        return NewTopic(name, 1, replicas, config=config | DECISIONS_CONFIG)
    return NewTopic(name, settings.partitions, replicas, config=config)


def _warn_if_fragile(client: AdminClient, cluster: ClusterMetadata, topic: str, wanted: int) -> None:
    replicas = min((len(p.replicas) for p in cluster.topics[topic].partitions.values()), default=wanted)
    risk = "The topic %s can lose records with one broker: "
    if replicas < wanted:
        log.warning(risk + "it has %d of %d replicas", topic, replicas, wanted)
    elif wanted >= SAFE_REPLICAS and (topic_config(client, topic) or {}).get("min.insync.replicas") == "1":
        log.warning(risk + "set min.insync.replicas=2 on it", topic)


def _reach(client: AdminClient) -> ClusterMetadata:
    """Waits in short steps, because a client logs why it cannot connect only when it is polled."""
    for _ in range(int(TIMEOUT / 2) - 1):
        with suppress(KafkaException):
            return client.list_topics(timeout=2)
        client.poll(0)
    return client.list_topics(timeout=2)
