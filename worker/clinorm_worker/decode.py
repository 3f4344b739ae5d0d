"""Turns a batch's messages into entries. No bytes make it raise."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from clinorm.settings import Settings
from clinorm_schemas.entries import identify
from clinorm_schemas.rejected import InvalidMessage
from clinorm_worker.batch import Batch, first_sent
from clinorm_worker.messages import MessageFormat, decoder
from clinorm_worker.messages.conditions import read_tombstone
from clinorm_worker.messages.lists import Listed, Lists, ListTopic, place_of
from clinorm_worker.messages.records import id_in_key

log = logging.getLogger(__name__)

MAX_PROBLEMS = 10_000  # in one record
_OWN = MessageFormat()


class Decoder:
    def __init__(self, formats: Mapping[str, MessageFormat], settings: Settings | None = None) -> None:
        """Without `settings`, what messages say of lists is not shared with other workers."""
        self._formats = formats
        pack = settings.language_pack if settings else None
        self._decoders = {topic: decoder(form, pack) for topic, form in formats.items()}
        self._own_format = decoder(_OWN)
        has_lists = any(form.format != "json" for form in formats.values())
        self.lists = Lists(ListTopic(settings) if settings and has_lists else None)

    def decode(self, batch: Batch) -> None:
        """Fills the batch's `entries`, `origins` and `unusable`."""
        said: list[tuple[Listed, str]] = []
        speakers: list[Any] = []
        idle: dict[int, Any] = {}
        for message in batch.messages:
            timestamp, topic, key = first_sent(message)
            says_something = False
            for index, found in enumerate(self._read(message, topic, key)):
                if type(found) is Listed:
                    said.append((found, place_of(timestamp, message.offset() or 0, index)))
                    speakers.append(message)
                    says_something |= not found.if_known
                else:
                    self._add(batch, message, found, timestamp)
                    says_something = True
            if not says_something:
                idle[id(message)] = message
        for index, outcome in self.lists.settle(said) if said else ():
            self._add(batch, speakers[index], outcome, 0)
            idle.pop(id(speakers[index]), None)
        batch.unusable += [(message, InvalidMessage("nothing_to_code")) for message in idle.values()]

    def _add(self, batch: Batch, message: Any, fields: Any, timestamp: int) -> None:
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
        read = self._decoders.get(topic)
        if read is None and value is not None:
            try:
                return [orjson.loads(value)]
            except orjson.JSONDecodeError:
                pass  # the decoder knows framing, and can say what is wrong
        try:
            if value is None:
                form = self._formats.get(topic, _OWN)
                named = id_in_key(key, form.id_field) if key else None
                return read_tombstone(named) if form.format == "fhir" else [{"id": named, "withdrawn": True}]
            found = (read or self._own_format)(value)
            if len(found) > MAX_PROBLEMS and sum(type(one) is not Listed for one in found) > MAX_PROBLEMS:
                raise InvalidMessage("too_large", f"over {MAX_PROBLEMS:,} problems in one record")
            return found
        except InvalidMessage as problem:
            return [InvalidMessage(problem.reason, problem.detail)]
        except Exception:
            place = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
            log.exception("A message made its decoder fail", extra=place)
            return [InvalidMessage("invalid_message")]
