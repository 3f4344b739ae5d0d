"""The desk's copy of the decisions: stored before anything acts on them, and sent to Kafka from here."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from clinorm.stream.decisions.log import DecisionLog, phrase, reach_of
from clinorm.stream.decisions.overlay import HIDDEN, is_applicable
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.store.database import durably, scalar
from clinorm_worker.desk.store.flags import Flags
from clinorm_worker.desk.store.retention import departed

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer


class Journal:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.log = DecisionLog(self)
        self.flags = Flags(db)
        self._retired: dict[str, Decision] = {}
        self._retired_from = ""  # the model for which `_retired` was worked out
        self._unchecked: set[str] = set()  # wordings decided since then

    def __iter__(self) -> Iterator[Decision]:
        """Every decision, oldest first. Others may use the database between two steps."""
        done = 0
        query = "SELECT n, record FROM decisions WHERE n > ? ORDER BY n LIMIT 500"
        while page := self._db.execute(query, (done,)).fetchall():
            yield from (Decision.model_validate_json(record) for _, record in page)
            done = page[-1][0]

    def record(self, decisions: Sequence[Decision], *, unsent: bool) -> None:
        """Stores all or none, with the work that they call for. Those already known are passed over."""
        with durably(self._db):
            for decision in decisions:
                self._insert(decision, unsent)
        self.log.add(decisions)
        self._unchecked.update(fold(decision.text) for decision in decisions)

    def erase(self, decision_id: str) -> None:
        """Follows a tombstone, with which an operator has taken a decision's text off the topic."""
        with self._db:
            self._db.execute("DELETE FROM flags WHERE decision = ?", (decision_id,))
            self._db.execute("DELETE FROM decisions WHERE id = ?", (decision_id,))

    def get(self, decision_id: str) -> Decision | None:
        return self._one("SELECT record FROM decisions WHERE id = ?", decision_id)

    def of_step(self, step: str) -> list[Decision]:
        """The decisions that a coder made at one stroke. Their ids are the step's, a dash and a number."""
        query = "SELECT record FROM decisions WHERE id > ?1 || '-' AND id < ?1 || '.' ORDER BY n"
        return [Decision.model_validate_json(record) for (record,) in self._db.execute(query, (step,))]

    def knows(self, decision_id: str) -> bool:
        return bool(scalar(self._db, "SELECT 1 FROM decisions WHERE id = ?", decision_id))

    def undo_of(self, decision_id: str) -> Decision | None:
        return self._one("SELECT record FROM decisions WHERE undoes = ?", decision_id)

    def forgotten(self, decision_id: str) -> int:
        """How many entries that used the decision have left the database."""
        return scalar(self._db, "SELECT forgotten FROM decisions WHERE id = ?", decision_id) or 0

    def retired(self, normalizer: "Normalizer") -> dict[str, Decision]:
        """By wording, the standing decisions with a code that the model's thesaurus lacks."""
        if self._retired_from != normalizer.id:
            self._retired_from = normalizer.id
            self._unchecked.update(self.log.standing)
        while self._unchecked:
            wording = self._unchecked.pop()
            self._retired.pop(wording, None)
            decision = self.log.standing.get(wording, {}).get(())
            if decision and not is_applicable(decision, normalizer):
                self._retired[wording] = decision
        return self._retired

    def state(self, decision: Decision, normalizer: "Normalizer") -> str:
        """One of "in_force", "undone", "replaced" and "retired"; a flag ends as "resolved"."""
        if decision.undoes:
            return ""
        if self.undo_of(decision.id):
            return "undone"
        if decision.action == "flag":
            return "in_force" if self.flags.is_open(decision.id) else "resolved"
        if not self.log.stands(decision):
            return "replaced"
        return "in_force" if is_applicable(decision, normalizer) else "retired"

    def version(self, wording: str) -> int:
        """Rises with everything that is decided, flagged or undone for the wording."""
        return scalar(self._db, "SELECT max(n) FROM decisions WHERE wording = ?", wording) or 0

    def rival(self, decision: Decision, seen: int) -> Decision | None:
        """What has happened where a new decision would apply, since its wording had the version `seen`."""
        return self._one(
            "SELECT record FROM decisions WHERE wording = ? AND coalesce(phrase = ?, 1)"
            " AND coalesce(entry = ?, 1) AND n > ? ORDER BY n DESC",
            *_place(decision),
            seen,
        )

    def clock(self) -> Iterator[datetime]:
        """Times for new decisions. They give the order, so they rise even if the clock is set back."""
        latest = datetime.fromtimestamp(scalar(self._db, "SELECT max(time) FROM decisions") or 0, UTC)
        while True:
            latest = max(datetime.now(UTC), latest + timedelta(microseconds=10))
            yield latest

    def unsent(self, limit: int) -> list[tuple[str, bytes]]:
        query = "SELECT id, record FROM decisions WHERE unsent > 0 ORDER BY unsent, n LIMIT ?"
        return self._db.execute(query, (limit,)).fetchall()

    def resend(self) -> None:
        with self._db:
            self._db.execute("UPDATE decisions SET unsent = 1")

    def mark_sent(self, ids: Sequence[str]) -> None:
        with self._db:
            self._db.executemany("UPDATE decisions SET unsent = 0 WHERE id = ?", zip(ids))

    def _one(self, query: str, *parameters: object) -> Decision | None:
        record = scalar(self._db, query, *parameters)
        return Decision.model_validate_json(record) if record else None

    def _insert(self, decision: Decision, unsent: bool) -> None:
        db = self._db
        wording, _, entry = place = _place(decision)
        what = (
            decision.id,
            *place,
            decision.action,
            decision.undoes,
            decision.author,
            " ".join(decision.codes),
        )
        if not db.execute(
            "INSERT OR IGNORE INTO decisions"
            " (id, wording, phrase, entry, action, undoes, author, codes, time, unsent, record)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*what, decision.time.timestamp(), unsent, decision.to_json()),
        ).rowcount:
            return
        self.flags.update(wording)
        if entry is not None:
            db.execute("INSERT OR IGNORE INTO stale_entries VALUES (?)", (entry,))
        elif decision.action != "flag":
            decided = decision.scope == "wording" and not decision.undoes
            db.execute("REPLACE INTO stale_wordings (wording, decided) VALUES (?, ?)", (wording, decided))
            if earlier := self.log.standing.get(wording, {}).get(()):
                keys = [(HIDDEN + code,) for code in earlier.codes]
                db.executemany("REPLACE INTO stale_wordings (wording, decided) VALUES (?, 0)", keys)
        if decision.action != "flag":
            self._recall_for(decision, wording)

    def _recall_for(self, decision: Decision, wording: str) -> None:
        """Has entries that the decision may change, and that are past retention, fetched back from Kafka."""
        replaced = self.log.standing.get(wording, {}).get(reach_of(decision))
        ended = decision.undoes or (replaced and replaced.id)
        if ended and self.forgotten(ended):
            self._db.execute("INSERT OR IGNORE INTO recalls VALUES (?)", (ended,))
        if decision.scope != "entry" and not decision.undoes and departed(self._db, wording):
            self._db.execute("INSERT OR IGNORE INTO recalls VALUES (?)", (decision.id,))


def _place(decision: Decision) -> tuple[str, str | None, str | None]:
    """The wording, phrase and entry that a decision is for. None stands for all."""
    if (entry := decision.entry) is None:
        return fold(decision.text), None, None
    return fold(decision.text), phrase(entry.text), entry.id if decision.scope == "entry" else None
