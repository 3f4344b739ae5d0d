"""Which of a consumer's errors pass by themselves."""

import logging
from typing import Any

from confluent_kafka import KafkaError, KafkaException

log = logging.getLogger(__name__)

# What a broker says while it or the group is changing. Waiting cures these.
_PASSING = {
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.STALE_MEMBER_EPOCH,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._ASSIGNMENT_LOST,
    KafkaError._WAIT_COORD,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError._ALL_BROKERS_DOWN,
}


def passes(error: KafkaError) -> bool:
    return not error.fatal() and (error.retriable() or error.code() in _PASSING)


def has_lost_its_place(message: Any) -> bool:
    """Of a message that is an error. Raises for one that neither waiting nor a new consumer cures."""
    error = message.error()
    if error.code() == KafkaError._AUTO_OFFSET_RESET:
        return True
    if not passes(error):
        raise KafkaException(error)
    log.warning("%s", error.str())
    return False
