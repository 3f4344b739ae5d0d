"""Which entries belong to each of a sender's lists, so that one that a list drops can be withdrawn.

A visit's diagnoses are such a list: each message repeats them all, and says nothing of those that have
gone. Another worker may have read the last message, so all workers keep the lists on a compacted topic,
and each has a copy in a temporary database.
"""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException

from clinorm.readers.conditions import deleted
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_schemas.entries import Fields
from clinorm_schemas.rejected import InvalidMessage

log = logging.getLogger(__name__)

_WHOLE = ""  # stands among the members for the last message that gave the whole list
_REVISION_DIGITS = 19

Row = tuple[str, str, str]  # a list's key, a member's id, and the place of the last message that named it


class Listed(NamedTuple):
    """What a message says of one list."""

    name: tuple[str, ...]
    ids: Sequence[str] = ()
    whole: bool = False  # the list has no other members
    if_known: bool = False  # nothing is kept of a list that has never had a member
    # The message changes this member or, if it is empty, any. If there is none, `otherwise` says why.
    needs: str | None = None
    otherwise: str = ""
    patient: str = ""  # whose list it is, for the withdrawals
    of_conditions: bool = False  # its members are the ids of FHIR resources


def place_of(revision: int, offset: int = 0, index: int = 0) -> str:
    """Text that sorts as messages were sent, also within a millisecond and within a record."""
    return f"{revision:0{_REVISION_DIGITS}}.{offset:019}.{index:07}"


def key_of(name: tuple[str, ...]) -> str:
    return hashlib.blake2b(repr(name).encode(), digest_size=12).hexdigest()


class ListTopic:
    """The lists' topic. Its methods block through any outage."""

    def __init__(self, settings: Settings) -> None:
        from clinorm_worker.publish import Delivery  # which imports this package for FHIR

        self._settings = settings
        self._delivery = Delivery(settings)
        self._client: Consumer | None = None
        self._next: dict[int, int] = {}  # for each partition, the offset that has not been read

    def write(self, rows: Sequence[Row]) -> None:
        topic = self._settings.lists_topic
        self._delivery.deliver([(topic, f"{key} {one}".encode(), at.encode(), None) for key, one, at in rows])

    def news(self) -> Iterator[Row]:
        """What all workers have written since the last call."""
        while True:
            try:
                yield from self._read()
                return
            except (KafkaException, kafka.KafkaUnavailable):
                log.warning("Waiting to read %s", self._settings.lists_topic)
                if self._client:
                    self._client.close()
                self._client = None  # reading it all again is harmless
                time.sleep(1)

    def _read(self) -> Iterator[Row]:
        if self._client is None:
            kafka.ensure_topics(self._settings, [self._settings.lists_topic])
            self._client = kafka.consumer(self._settings)
            self._partitions = kafka.partitions_of(self._client, [self._settings.lists_topic])
            self._client.assign(self._partitions)
            self._next = {}
        for partition in self._partitions:
            start, end = kafka.span_of(self._client, partition)
            if end < self._next.get(partition.partition, 0):
                raise kafka.KafkaUnavailable("the topic was made anew")
            heard = time.monotonic()
            while (left := end - self._next.get(partition.partition, start)) > 0:
                messages: list[Any] = self._client.consume(min(left, 1000), 0.1)
                if any(message.error() for message in messages) or time.monotonic() - heard > kafka.TIMEOUT:
                    raise kafka.KafkaUnavailable("no answer")
                for message in messages:
                    self._next[message.partition()], heard = message.offset() + 1, time.monotonic()
                    key, _, member = (message.key() or b"").decode(errors="replace").partition(" ")
                    place = (message.value() or b"").decode(errors="replace")
                    if member != key and place[:_REVISION_DIGITS].isdecimal():
                        yield key, member, place


class Lists:
    """For one thread at a time. Without a topic it remembers only what this process has seen."""

    def __init__(self, topic: ListTopic | None = None) -> None:
        self._topic = topic
        self._db = sqlite3.connect("", check_same_thread=False)  # on disk once it outgrows its cache
        self._db.execute(
            "CREATE TABLE members (list, id, place, withdrawn_by, PRIMARY KEY (list, id)) WITHOUT ROWID"
        )

    def catch_up(self) -> None:
        if self._topic:
            with self._db:
                for row in self._topic.news():
                    self._note(row)

    def settle(self, said: Sequence[tuple[Listed, str]]) -> Iterator[tuple[int, Fields | InvalidMessage]]:
        """Takes what messages said, each with its place. Gives withdrawals and refusals, by cause's index."""
        self.catch_up()
        news: list[Row] = []
        touched = []
        for index, (listed, place) in enumerate(said):
            key = key_of(listed.name)
            if listed.needs is not None and not self._has(key, listed.needs):
                yield index, InvalidMessage("missing_id", listed.otherwise)
            if not listed.if_known or self._has(key):
                rows = [(key, one, place) for one in (*listed.ids, *[_WHOLE] * listed.whole)]
                news += [row for row in rows if self._note(row)]
                touched.append((index, key, place))
        if news and self._topic:
            # Of two workers that change one list at once, the second to write then sees both changes.
            self._topic.write(news)
            self.catch_up()
        done = set()
        for index, key, place in reversed(touched):
            if key not in done:
                done.add(key)
                listed = said[index][0]
                whose = {"patient": listed.patient} if listed.patient else {}
                for withdrawal in self._dropped(key, place):
                    yield index, withdrawal | (deleted(withdrawal["id"]) if listed.of_conditions else whose)
        self._db.commit()

    def _has(self, key: str, member: str = "") -> bool:
        query = "SELECT 1 FROM members WHERE list = ? AND id != '' AND ? IN ('', id)"
        return self._db.execute(query, (key, member)).fetchone() is not None

    def _note(self, row: Row) -> bool:
        """Whether it is newer than what was known."""
        query = """INSERT INTO members VALUES (?, ?, ?, NULL) ON CONFLICT (list, id)
            DO UPDATE SET place = excluded.place, withdrawn_by = NULL WHERE excluded.place > place"""
        return self._db.execute(query, row).rowcount > 0

    def _dropped(self, key: str, cause: str) -> Iterator[Fields]:
        """Each is withdrawn once, and again if that message comes again: its results may not have left."""
        members = self._db.execute("SELECT id, place, withdrawn_by FROM members WHERE list = ?", (key,))
        places = {member: (place, by) for member, place, by in members}
        whole, _ = places.pop(_WHOLE, ("", None))
        for member, (place, withdrawn_by) in places.items():
            if place < whole and cause <= (withdrawn_by or cause):
                query = "UPDATE members SET withdrawn_by = ? WHERE list = ? AND id = ?"
                self._db.execute(query, (withdrawn_by or cause, key, member))
                yield {"id": member, "withdrawn": True, "revision": int(whole[:_REVISION_DIGITS])}
