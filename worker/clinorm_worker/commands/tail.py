"""The reference consumer: reads `problem-normalized`, and applies the rule for which result stands."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from confluent_kafka import Message

from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_schemas.results import Result
from clinorm_schemas.standing import Standing

log = logging.getLogger(__name__)


def follow_results(settings: Settings) -> Iterator[Result]:
    """Each result that changes its entry's state, from the beginning and without end."""
    standing: Standing[int] = Standing()
    for message, result in events(kafka.read_topics(settings, [settings.normalized_topic], follow=True)):
        content = hash(message.value())
        repeat = standing.get(result["id"]) == content
        if standing.offer(result, content) and not repeat:
            yield result


def current_results(settings: Settings) -> Iterator[Result]:
    """Each entry's state as it is now. The topic is read twice, so that only positions are held."""
    standing: Standing[tuple[Any, Any]] = Standing()
    for message, result in events(kafka.read_topics(settings, [settings.normalized_topic])):
        standing.offer(result, (message.partition(), message.offset()))
    for message, result in events(kafka.read_topics(settings, [settings.normalized_topic])):
        if standing.get(result["id"]) == (message.partition(), message.offset()):
            yield result


def events(messages: Iterable[Message | None]) -> Iterator[tuple[Message, Any]]:
    """Parses the worker's records, and passes over what anyone else has put on its topics."""
    for message in messages:
        if message is None or (value := message.value()) is None:
            continue
        try:
            event = orjson.loads(value)
            ours = (
                type(event["revision"]) is type(event["sequence"]) is int and {"id", "status"} <= event.keys()
            )
        except (ValueError, LookupError, TypeError):
            ours = False
        if ours:
            yield message, event
        else:
            place = message.topic(), message.partition(), message.offset()
            log.warning("Skipped a record that is not a result: %s, partition %s, offset %s", *place)
