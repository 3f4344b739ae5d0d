"""Each entry's standing result, kept in line with the decisions.

There is one way in which a result changes: take the decisions off it, lay the present ones over it, and,
if the answer differs, store it with the next sequence number, to be sent. Deciding, undoing, a request that
comes after its decision and recovery from a crash are all that one step, and repeating it does no harm.
"""

import sqlite3
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import orjson

from clinorm.stream.decisions.overlay import OUTDATED, Overlay, decisions_in, set_findings, without_decisions
from clinorm_schemas.results import Finding, Result
from clinorm_schemas.standing import from_desk, precedence
from clinorm_worker.desk.store import mentions, retention, tallies
from clinorm_worker.desk.store.audit import Audit
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.journal import Journal

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

SENT, UNSENT, REFUSED = range(3)


class Arrival(NamedTuple):
    result: Result
    time: float
    in_order: bool  # from `problem-normalized`, whose order breaks ties, and not a repeat from elsewhere
    recalled: bool = False  # it was here before, and is wanted back only if a decision changes it


class Outgoing(NamedTuple):
    id: str
    revision: int
    sequence: int
    in_review: bool
    record: bytes


class Entries:
    def __init__(self, db: sqlite3.Connection, journal: Journal, audit: Audit) -> None:
        self._db, self._journal, self._audit = db, journal, audit
        self.overlay = Overlay(journal.log)

    def get(self, entry_id: str) -> Result | None:
        record = scalar(self._db, "SELECT result FROM entries WHERE id = ?", entry_id)
        return orjson.loads(record) if record else None

    def would_be(self, text: str, normalizer: "Normalizer") -> Result:
        """What a worker would answer now."""
        results = normalizer.normalize([text], [""])
        self.overlay.apply(results, normalizer)
        return results[0]

    def take(self, arrival: Arrival, normalizer: "Normalizer") -> None:
        """Stores a result from Kafka if it stands. The caller commits."""
        result, unsent = arrival.result, False
        row = self._db.execute("SELECT n, result FROM entries WHERE id = ?", (result["id"],)).fetchone()
        n, held = (row[0], orjson.loads(row[1])) if row else (None, None)
        if held and precedence(result) <= precedence(held):
            if not arrival.in_order or result["revision"] < held["revision"]:
                return
            if result == held or (precedence(result) == precedence(held) and from_desk(result)):
                if answer_of(result) == answer_of(held):
                    self._db.execute("UPDATE entries SET unsent = 0 WHERE n = ? AND unsent > 0", (n,))
                return
            if held["sequence"] > result["sequence"]:
                if from_desk(result) or _subject(result) == _subject(held):
                    return
                # Withdrawn or rewritten without a new revision. The coder's answer to the old text
                # would go on standing, so the change is sent again above it.
                result, unsent = {**result, "sequence": held["sequence"] + 1}, True
        if n is not None and not from_desk(arrival.result):
            self._audit.release(n)
        settled = self._settled(result, normalizer)
        if held is None and not arrival.recalled:
            tallies.count_entry(self._db, result, arrival.time)
        elif held is None:
            if settled is None:
                return
            retention.count_departure(self._db, result, -1)
        n = self.store(n, settled or result, unsent or settled is not None, arrival.time)
        if not from_desk(arrival.result) and not arrival.recalled:
            self._audit.sample(n, result)
        if settled or held:
            self._audit.judge(n, settled or result)

    def catch_up(self, normalizer: "Normalizer", limit: int) -> bool:
        """Brings about `limit` entries in line with new decisions, latest first. False if none was left."""
        db, left = self._db, limit
        with db:
            for (entry_id,) in db.execute("SELECT id FROM stale_entries LIMIT ?", (limit,)).fetchall():
                if n := scalar(db, "SELECT n FROM entries WHERE id = ?", entry_id):
                    self._index(n, self._resettle(n, normalizer))  # a flag moves it without changing it
                db.execute("DELETE FROM stale_entries WHERE id = ?", (entry_id,))
                left -= 1
            latest = "SELECT wording, kind, variant, entry FROM stale_wordings ORDER BY rowid DESC LIMIT 1"
            while left > 0 and (job := db.execute(latest).fetchone()):
                batch = db.execute(
                    "SELECT kind, variant, entry FROM mentions WHERE wording = ?"
                    " AND (kind, variant, entry) > (?, ?, ?) ORDER BY kind, variant, entry LIMIT ?",
                    (*job, left),
                ).fetchall()
                for *_, n in batch:
                    self._resettle(n, normalizer)
                if len(batch) < left:
                    db.execute("DELETE FROM stale_wordings WHERE wording = ?", (job[0],))
                else:
                    progress = "UPDATE stale_wordings SET kind = ?, variant = ?, entry = ? WHERE wording = ?"
                    db.execute(progress, (*batch[-1], job[0]))
                left -= max(1, len(batch))
        return left < limit

    def index_old(self, limit: int) -> bool:
        """Works out what an earlier release did not store, for `limit` entries. False if none was left."""
        query = "SELECT n, arrived, result FROM entries WHERE model IS NULL LIMIT ?"
        with self._db as db:
            old = db.execute(query, (limit,)).fetchall()
            for n, arrived, record in old:
                result = orjson.loads(record)
                db.execute("UPDATE entries SET model = ? WHERE n = ?", (result["model"], n))
                tallies.count_entry(db, result, arrived)
                self._index(n, result)
                self._audit.judge(n, result)
        return bool(old)

    def reconsider_waiting(self) -> None:
        """After a change of model, a decision whose code was retired may apply again."""
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO stale_wordings (wording, decided) SELECT DISTINCT wording, 0 FROM rows"
                " WHERE kind = 'review' AND wording IN (SELECT wording FROM decisions)"
            )

    def unsent(self, limit: int) -> list[Outgoing]:
        query = "SELECT id, revision, sequence, answered IS NULL, result FROM entries"
        rows = self._db.execute(f"{query} WHERE unsent > 0 AND unsent = {UNSENT} LIMIT ?", (limit,))
        return list(map(Outgoing._make, rows))

    def mark(self, results: Sequence[Outgoing], state: int) -> None:
        """Passes over an entry that has changed again since it was handed out."""
        with self._db:
            self._db.executemany(
                "UPDATE entries SET unsent = ? WHERE (id, revision, sequence) = (?, ?, ?)",
                [(state, result.id, result.revision, result.sequence) for result in results],
            )

    def retry_refused(self) -> None:
        with self._db:
            self._db.execute(f"UPDATE entries SET unsent = {UNSENT} WHERE unsent > 0")

    def _resettle(self, n: int, normalizer: "Normalizer") -> Result:
        result = orjson.loads(scalar(self._db, "SELECT result FROM entries WHERE n = ?", n))
        if settled := self._settled(result, normalizer):
            self.store(n, settled, unsent=True)
            self._audit.judge(n, settled)
        return settled or result

    def _settled(self, result: Result, normalizer: "Normalizer") -> Result | None:
        """The result that should follow this one, or None if it is right as it is."""
        if not all(map(self._journal.knows, decisions_in(result))):
            return None  # its decision has been erased, which is not to undo it
        settled = without_decisions(result)
        self.overlay.apply([settled], normalizer)
        if any(finding["reason"] in OUTDATED for finding in settled["findings"]):
            set_findings(
                settled, [kept for f in settled["findings"] for kept in self._earlier_answer(result, f)]
            )
        if answer_of(settled) == answer_of(result):
            return None
        settled["sequence"] += 1
        return settled

    def _earlier_answer(self, result: Result, finding: Finding) -> list[Finding]:
        """An entry keeps a code that was valid when it got it."""
        if finding["reason"] not in OUTDATED:
            return [finding]
        earlier = [f for f in result["findings"] if f["start"] == finding["start"]]
        decision = earlier[0]["decision"]
        return earlier if decision and not self._journal.undo_of(decision) else [finding]

    def store(self, n: int | None, result: Result, unsent: int, arrived: float | None = None) -> int:
        """Makes this the standing result of the entry numbered `n`, or of a new one. The caller commits."""
        db = self._db
        answered = None if result["status"] == "review" else time.time()
        state = (
            result["revision"],
            result["sequence"],
            result["model"],
            answered,
            unsent,
            orjson.dumps(result),
        )
        if n is None:
            columns = "revision, sequence, model, answered, unsent, result, id, arrived"
            insert = f"INSERT INTO entries ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            n = db.execute(insert, (*state, result["id"], arrived)).lastrowid or 0
        else:
            db.execute(
                "UPDATE entries SET revision = ?, sequence = ?, model = ?, answered = ?, unsent = ?,"
                " result = ?, arrived = coalesce(?, arrived) WHERE n = ?",
                (*state, arrived, n),
            )
        self._index(n, result)
        return n

    def _index(self, n: int, result: Result) -> None:
        mentions.index(self._db, n, result, self._journal.flags.wordings_of(result["id"]))


def _subject(result: Result) -> object:
    return (
        result["text"],
        result["status"] == "withdrawn",
        result.get("assertion"),
        result.get("unknown_status"),
    )


def answer_of(result: Result) -> object:
    """What a consumer acts on. A concept's display or version may change without calling for a result."""
    return _subject(result), [
        (
            f["start"],
            f["status"],
            f["reason"],
            f["decision"],
            f["assertion"],
            f["about"] and f["about"]["code"],
        )
        for f in result["findings"]
    ]
