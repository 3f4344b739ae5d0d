"""Finds the entry that an unusable JSON message was meant to change, so that its old code is cleared."""

import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, KafkaException

from clinorm.answer import rejected
from clinorm.stream import kafka
from clinorm_schemas.entries import MAX_REVISION, Entry, identify
from clinorm_schemas.rejected import InvalidMessage, RejectReason
from clinorm_worker.batch import Batch, first_sent
from clinorm_worker.corrections.revisions import Earlier, Question, Revisions
from clinorm_worker.decode import Decoder
from clinorm_worker.intake.consumer import FETCH_BYTES
from clinorm_worker.intake.errors import passes
from clinorm_worker.messages import MessageFormat, decoder
from clinorm_worker.messages.records import id_in_key
from clinorm_worker.settings import InputSettings

log = logging.getLogger(__name__)

_CLOCK = 10**11  # a revision above this is a timestamp, and not a count
_OWN = MessageFormat()
_STRING = r'"(?:[^"\\]|\\.)*+"'
_WHOLE_FIELDS = re.compile(rf"\{{(?:\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[\w.+-]++)\s*+,)*+")
_PLACED_WRONG: set[RejectReason] = {"missing_id", "invalid_id", "not_an_entry"}


@dataclass
class _Damaged:
    """What can be made out of an unusable message."""

    message: Any
    reason: RejectReason
    id: str
    by_key: bool  # the id is the key's, and not legible in the message
    revision: int | None
    counts: bool  # it has a revision of its own, legible or not

    def question(self, topic: str) -> Question:
        message, sent = self.message, first_sent(self.message)
        in_place = message.topic() == topic and message.key() == sent[2]  # a replay is not where it was sent
        return Question(self.id, sent[0], message.partition() if in_place else None, message.offset())


class Salvage:
    """The id is the message's if it is legible, or else the key's.

    A revision that is not legible has to be guessed with care: one that is too high would outrank all
    that the sender says of the entry later. So it is the one after the entry's last on Kafka.
    """

    def __init__(self, settings: InputSettings, layouts: Callable[[], Mapping[str, kafka.Layout]]) -> None:
        self._settings, self._layouts = settings, layouts
        self._decoder = Decoder(settings.inputs)
        self._revisions: dict[tuple[str, str | None], Revisions] = {}  # by topic and its id

    def settle(self, batch: Batch) -> None:
        """Gives each unusable message that names an entry a `rejected` result, in its turn. May block."""
        damaged = [found for row in batch.unusable if (found := self._make_out(row[0], row[1].reason))]
        if not damaged:
            return
        entries = self._entries(damaged)
        rows = list(zip(batch.origins, batch.entries, batch.results, strict=True))
        unusable, batch.unusable = batch.unusable, []
        for message, problem in unusable:
            if entry := entries.get(id(message)):
                rows.append((message, entry, rejected(entry, batch.model, problem.reason)))
                batch.details[id(message)] = problem.detail
            else:
                batch.unusable.append((message, problem))
        place = {id(message): number for number, message in enumerate(batch.messages)}
        rows.sort(key=lambda row: place[id(row[0])])
        batch.origins = [row[0] for row in rows]
        batch.entries = [row[1] for row in rows]
        batch.results = [row[2] for row in rows]

    def _make_out(self, message: Any, reason: RejectReason) -> _Damaged | None:
        timestamp, topic, _ = first_sent(message)
        form = self._settings.inputs.get(topic, _OWN)
        if form.format != "json" or reason == "nothing_to_code":
            return None  # the key of a FHIR or HL7 record is seldom an entry's id
        fields, whole = _legible(message.value() or b"", form)
        own = _identified(fields.get("id"))
        if not (entry_id := own["id"] if own else self._key_of(message)):
            return None
        counts = "revision" in fields
        told = _identified(entry_id, fields["revision"]) if counts else None
        revision = told["revision"] if told else timestamp if own and whole and not counts else None
        return _Damaged(message, reason, entry_id, not own, revision, counts)

    def _entries(self, damaged: Sequence[_Damaged]) -> dict[int, Entry]:
        """By each message's `id`."""
        revisions: list[tuple[_Damaged, int | None]] = []
        doubtful: dict[str, list[_Damaged]] = {}
        for one in damaged:
            if one.by_key or one.revision is None:
                topic = first_sent(one.message)[1]
                known = topic in self._settings.input_topics
                doubtful.setdefault(topic if known else self._settings.entries_topic, []).append(one)
            else:
                revisions.append((one, one.revision))
        for topic, some in doubtful.items():
            found = self._ask(topic, some)
            if unknown := [index for index, earlier in enumerate(found) if earlier is None]:
                answers = self._ask(self._settings.normalized_topic, [some[index] for index in unknown])
                for index, earlier in zip(unknown, answers, strict=True):
                    found[index] = earlier
            lowest = self._of(topic).lowest()
            revisions += [
                (one, _revision(one, earlier, lowest)) for one, earlier in zip(some, found, strict=True)
            ]
        return {
            id(d.message): {"id": d.id, "revision": number} for d, number in revisions if number is not None
        }

    def _ask(self, topic: str, damaged: Sequence[_Damaged]) -> list[Earlier | None]:
        """Waits for a Kafka that is away."""
        while True:
            try:
                return self._of(topic).before(self._client, [one.question(topic) for one in damaged])
            except KafkaException as error:
                if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    log.warning(
                        "May not read %s, so a damaged correction can leave an old code standing", topic
                    )
                    return [None] * len(damaged)
                if not passes(error.args[0]):
                    raise
            except kafka.KafkaUnavailable:
                pass
            log.warning("Cannot read %s for a damaged message's entry; trying again", topic)
            time.sleep(1)

    def _of(self, topic: str) -> Revisions:
        layout = self._layouts().get(topic)
        read = _in_result if topic == self._settings.normalized_topic else self._in_input
        return self._revisions.setdefault((topic, layout.id if layout else None), Revisions(topic, read))

    @cached_property
    def _client(self) -> Consumer:
        own = {"enable.partition.eof": True, "fetch.wait.max.ms": 5, "message.max.bytes": FETCH_BYTES}
        return kafka.consumer(self._settings, own, {"fetch.max.bytes": FETCH_BYTES})

    def _in_input(self, message: Any) -> Iterator[tuple[str, int, bool]]:
        self._decoder.decode(batch := Batch([message], []))
        for entry in batch.entries:
            is_key = message.key() == entry["id"].encode() or self._key_of(message) in (None, entry["id"])
            yield entry["id"], entry["revision"], is_key

    def _key_of(self, message: Any) -> str | None:
        _, topic, key = first_sent(message)
        with suppress(InvalidMessage):
            if key and (
                entry := _identified(id_in_key(key, self._settings.inputs.get(topic, _OWN).id_field))
            ):
                return entry["id"]
        return None


def _revision(damaged: _Damaged, earlier: Earlier | None, lowest: int | None) -> int | None:
    """None if the message names no entry after all. `lowest` is the lowest revision on its topic."""
    if earlier and damaged.by_key and not earlier.is_key:
        return None  # the sender's keys are something else, such as the patient
    if damaged.revision is not None:
        return damaged.revision
    if earlier:
        return min(earlier.revision + 1, MAX_REVISION)
    if damaged.reason in _PLACED_WRONG:
        return None  # more likely a topic's format is set wrong, and the key is anybody's guess
    if lowest is None or lowest <= _CLOCK:
        return min(lowest or 0, 1)  # the sender's first number, which can outrank no later one
    return 0 if damaged.counts else first_sent(damaged.message)[0]


def _in_result(message: Any) -> Iterator[tuple[str, int, bool]]:
    with suppress(ValueError, LookupError, TypeError, InvalidMessage):  # anyone may write to that topic
        result = identify(orjson.loads(message.value()), 0)
        if result["status"] != "rejected":  # type: ignore[typeddict-item]
            yield result["id"], result["revision"], True


def _identified(entry_id: Any, revision: Any = 0) -> Entry | None:
    with suppress(InvalidMessage):
        return identify({"id": entry_id, "revision": revision}, 0)
    return None


def _legible(value: bytes, form: MessageFormat) -> tuple[dict[str, Any], bool]:
    """The fields of JSON in the wrong encoding, with NaN or cut short, and whether they are all there."""
    body = value[value.find(b"{") :]
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = body.decode("latin-1")
    start = _WHOLE_FIELDS.match(text)
    for attempt in (text, start[0].rstrip(",") + "}" if start else ""):
        with suppress(ValueError, TypeError, RecursionError, InvalidMessage):
            [fields] = decoder(form)(orjson.dumps(json.loads(attempt, strict=False)))
            if type(fields) is dict:
                return {name: value for name, value in fields.items() if value is not None}, attempt is text
    return {}, False
