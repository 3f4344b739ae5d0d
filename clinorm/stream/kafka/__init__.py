"""Kafka's clients, its topics, and the reading of a whole topic."""

from clinorm.stream.kafka.clients import (
    OPTION_PREFIX,
    TIMEOUT,
    KafkaUnavailable,
    admin,
    consumer,
    embedded_broker,
    explained,
    is_cooperative,
    producer,
    site_options,
)
from clinorm.stream.kafka.reading import partitions_of, read_span, read_topics, span_of
from clinorm.stream.kafka.topics import DECISIONS_CONFIG, MissingTopic, ensure_topics, topic_config
from clinorm.stream.kafka.watch import Layout, TopicWatch

__all__ = [
    "DECISIONS_CONFIG",
    "OPTION_PREFIX",
    "TIMEOUT",
    "KafkaUnavailable",
    "Layout",
    "MissingTopic",
    "TopicWatch",
    "admin",
    "consumer",
    "embedded_broker",
    "ensure_topics",
    "explained",
    "is_cooperative",
    "partitions_of",
    "producer",
    "read_span",
    "read_topics",
    "site_options",
    "span_of",
    "topic_config",
]
