"""Turns a batch's messages into entries. No bytes make it raise."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from clinorm_schemas.entries import identify
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.batch import Batch, first_sent
from clinorm_worker.messages import MessageFormat, decoder

log = logging.getLogger(__name__)


class Decoder:
    def __init__(self, formats: Mapping[str, MessageFormat]) -> None:
        self._decoders = {topic: decoder(form) for topic, form in formats.items()}
        self._own_format = decoder(MessageFormat())

    def decode(self, batch: Batch) -> None:
        """Fills the batch's `entries`, `origins` and `unusable`."""
        for message in batch.messages:
            timestamp, topic, key = first_sent(message)
            for fields in self._read(message, topic, key):
                try:
                    if type(fields) is InvalidMessage:
                        raise fields
                    batch.entries.append(identify(fields, timestamp))
                    batch.origins.append(message)
                except InvalidMessage as problem:
                    # A copy: the traceback would tie the whole batch into a cycle.
                    batch.unusable.append((message, InvalidMessage(problem.reason, problem.detail)))

    def _read(self, message: Any, topic: str, key: bytes | None) -> Sequence[Any]:
        value = message.value()
        if value is None:
            return [_withdrawal(key)]
        read = self._decoders.get(topic)
        if read is None:
            try:
                return [orjson.loads(value)]
            except orjson.JSONDecodeError:
                read = self._own_format  # which knows framing, and can say what is wrong
        try:
            found = read(value)
        except InvalidMessage as problem:
            return [InvalidMessage(problem.reason, problem.detail)]
        except Exception:
            place = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
            log.exception("A message made its decoder fail", extra=place)
            return [InvalidMessage("invalid_message")]
        return found or [InvalidMessage("nothing_to_code")]


def _withdrawal(key: bytes | None) -> dict[str, Any] | InvalidMessage:
    try:
        return {"id": key.decode() if key else None, "withdrawn": True}
    except UnicodeDecodeError:
        return InvalidMessage("invalid_encoding", "the tombstone's key")
