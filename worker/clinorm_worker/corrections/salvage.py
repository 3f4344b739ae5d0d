"""Finds the entry that an unusable JSON message was meant to change, so that its old code is cleared."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any

import orjson

from clinorm.answer import rejected
from clinorm_schemas.entries import MAX_REVISION, Entry, identify
from clinorm_schemas.rejected import InvalidMessage, RejectReason
from clinorm_worker.batch import Batch, first_sent
from clinorm_worker.messages import MessageFormat, decoder
from clinorm_worker.messages.records import id_in_key

REMEMBERED = 100_000  # the revisions of at least this many ids are kept, and of at most twice as many
_CLOCK = 10**11  # a revision above this is a timestamp, and not a count
_OWN = MessageFormat()
_STRING = r'"(?:[^"\\]|\\.)*+"'
_WHOLE_FIELDS = re.compile(rf"\{{(?:\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[\w.+-]++)\s*+,)*+")
_ID_AND_REVISION = itemgetter("id", "revision")
_PLACED_WRONG: set[RejectReason] = {"missing_id", "invalid_id", "not_an_entry"}


class Salvage:
    """The id is the message's if it is legible, or else the key's.

    A revision that is not legible has to be guessed with care: one that is too high would outrank all
    that the sender says of the entry later. So it is the one after the last that this worker has seen.
    """

    def __init__(self, formats: Mapping[str, MessageFormat]) -> None:
        self._formats = formats
        self._recent: dict[str, int] = {}
        self._older: dict[str, int] = {}
        self._by_clock = False  # whether the last entry had a timestamp for its revision

    def settle(self, batch: Batch) -> None:
        """Gives each unusable message that names an entry a `rejected` result, in its turn."""
        if len(self._recent) > REMEMBERED:
            self._recent, self._older = {}, self._recent
        if not batch.unusable:
            self._remember(batch.entries)
            return
        place = {id(message): number for number, message in enumerate(batch.messages)}
        rows: list[Any] = [*zip(batch.origins, batch.entries, batch.results, strict=True), *batch.unusable]
        batch.origins, batch.entries, batch.results, batch.unusable = [], [], [], []
        for message, *about in sorted(rows, key=lambda row: place[id(row[0])]):
            if len(about) == 2:
                entry, result = about
                self._remember([entry])
            elif entry := self._entry(message, about[0]):
                result = rejected(entry, batch.model, about[0].reason)
                batch.details[id(message)] = about[0].detail
            else:
                batch.unusable.append((message, about[0]))
                continue
            batch.origins.append(message)
            batch.entries.append(entry)
            batch.results.append(result)

    def _remember(self, entries: list[Entry]) -> None:
        if entries:
            self._recent.update(map(_ID_AND_REVISION, entries))
            self._by_clock = entries[-1]["revision"] > _CLOCK

    def _entry(self, message: Any, problem: InvalidMessage) -> Entry | None:
        timestamp, topic, key = first_sent(message)
        form = self._formats.get(topic, _OWN)
        if form.format != "json" or problem.reason == "nothing_to_code":
            return None  # the key of a FHIR or HL7 record is seldom an entry's id
        fields, whole = _legible(message.value() or b"", form)
        entry = _identified(fields.get("id"))
        if entry is None and key:
            with suppress(InvalidMessage):
                entry = _identified(id_in_key(key, form.id_field))
        if entry is None:
            return None
        last = self._recent.get(entry["id"], self._older.get(entry["id"]))
        if "revision" in fields and (told := _identified(entry["id"], fields["revision"])):
            return told
        if last is not None:
            entry["revision"] = min(last + 1, MAX_REVISION)
        elif problem.reason in _PLACED_WRONG:
            return None  # more likely a topic's format is set wrong, and the key is anybody's guess
        elif "revision" not in fields and (whole or self._by_clock):
            entry["revision"] = timestamp
        return entry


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
