"""Puts the entries that wait to a new model, and sends the answers that it can give."""

import sqlite3
from typing import TYPE_CHECKING, Any

import orjson

from clinorm.answer import answer
from clinorm.stream.decisions.overlay import decisions_in
from clinorm_schemas.entries import CARRIED
from clinorm_schemas.results import Result
from clinorm_worker.desk.store.audit import Audit
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.entries import UNSENT, Entries, answer_of
from clinorm_worker.desk.store.journal import Journal
from clinorm_worker.desk.store.mentions import wordings_of

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

_LOOKED_AT = 2000  # entries in a step, at most


class Renewal:
    """One pass over the entries here now. A later one may come from a model newer than the desk's."""

    def __init__(
        self,
        db: sqlite3.Connection,
        entries: Entries,
        journal: Journal,
        audit: Audit,
        normalizer: "Normalizer",
    ) -> None:
        self._db, self._entries, self._journal, self._audit = db, entries, journal, audit
        self._normalizer = normalizer
        self._done = 0
        self._last = scalar(db, "SELECT max(n) FROM entries") or 0

    def step(self, limit: int) -> bool:
        """Answers up to `limit` entries afresh. False once the pass is over."""
        if self._done >= self._last:
            return False
        end = min(self._done + _LOOKED_AT, self._last)
        query = (
            "SELECT n, unsent, result FROM entries NOT INDEXED WHERE n > ? AND n <= ? AND answered IS NULL"
            " AND model != ? ORDER BY n LIMIT ?"
        )
        found = self._db.execute(query, (self._done, end, self._normalizer.id, limit)).fetchall()
        held = [orjson.loads(record) for *_, record in found]
        fresh = answer([_entry(result) for result in held], self._normalizer, self._entries.overlay)
        with self._db:
            for (n, unsent, _), old, new in zip(found, held, fresh, strict=True):
                self._replace(n, unsent, old, new)
        self._done = found[-1][0] if len(found) == limit else end
        return True

    def _replace(self, n: int, unsent: int, old: Result, new: Result) -> None:
        flags = self._journal.flags
        # A model that cuts the entry elsewhere would drop what a coder has answered or asked.
        if not new["findings"] or not decisions_in(old) <= decisions_in(new):
            return
        if flags.wordings_of(old["id"]) or any(map(flags.any_on, wordings_of(old))):
            return
        differs = answer_of(new) != answer_of(old)  # if not, only coders need the new candidates
        new["sequence"] = old["sequence"] + differs
        self._entries.store(n, new, UNSENT if differs else unsent)
        if differs:
            self._audit.release(n)
            self._audit.sample(n, new)


def _entry(result: Any) -> dict[str, Any]:
    return {name: result[name] for name in ("id", "text", "revision", *CARRIED) if name in result}
