"""Each entry's standing result, kept in line with the decisions.

There is one way in which a result changes: take the decisions off it, lay the present ones over it, and,
if the answer differs, store it with the next sequence number, to be sent. Deciding, undoing, a request that
comes after its decision and recovery from a crash are all that one step, and repeating it does no harm.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import orjson

from clinorm.stream.decisions.log import phrase
from clinorm.stream.decisions.overlay import HIDDEN, Overlay, matched_text, set_findings, without_decisions
from clinorm.text.fold import fold
from clinorm_schemas.results import CONTEXT_REASONS, Finding, Result
from clinorm_schemas.standing import from_desk, precedence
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


class Outgoing(NamedTuple):
    id: str
    revision: int
    sequence: int
    in_review: bool
    record: bytes


class Entries:
    def __init__(self, db: sqlite3.Connection, journal: Journal, audit: Audit) -> None:
        self._db, self._journal, self._audit = db, journal, audit
        self._overlay = Overlay(journal.log)

    def get(self, entry_id: str) -> Result | None:
        record = scalar(self._db, "SELECT result FROM entries WHERE id = ?", entry_id)
        return orjson.loads(record) if record else None

    def would_be(self, text: str, normalizer: "Normalizer") -> Result:
        """What a worker would answer now."""
        results = normalizer.normalize([text], [""])
        self._overlay.apply(results, normalizer)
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
                if _answer(result) == _answer(held):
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
        n = self._store(n, settled or result, unsent or settled is not None, arrival.time)
        if not from_desk(arrival.result):
            self._audit.sample(n, result)
        if settled or held:
            self._audit.judge(n, settled or result)

    def catch_up(self, normalizer: "Normalizer", limit: int) -> bool:
        """Brings about `limit` entries in line with new decisions, latest first. False if none was left."""
        db, left = self._db, limit
        with db:
            for (entry_id,) in db.execute("SELECT id FROM stale_entries LIMIT ?", (limit,)).fetchall():
                if n := scalar(db, "SELECT n FROM entries WHERE id = ?", entry_id):
                    self._resettle(n, normalizer)
                db.execute("DELETE FROM stale_entries WHERE id = ?", (entry_id,))
                left -= 1
            latest = "SELECT wording, kind, variant, entry FROM stale_wordings ORDER BY rowid DESC LIMIT 1"
            while left > 0 and (job := db.execute(latest).fetchone()):
                mentions = db.execute(
                    "SELECT kind, variant, entry FROM mentions WHERE wording = ?"
                    " AND (kind, variant, entry) > (?, ?, ?) ORDER BY kind, variant, entry LIMIT ?",
                    (*job, left),
                ).fetchall()
                for *_, n in mentions:
                    self._resettle(n, normalizer)
                if len(mentions) < left:
                    db.execute("DELETE FROM stale_wordings WHERE wording = ?", (job[0],))
                else:
                    progress = "UPDATE stale_wordings SET kind = ?, variant = ?, entry = ? WHERE wording = ?"
                    db.execute(progress, (*mentions[-1], job[0]))
                left -= max(1, len(mentions))
        return left < limit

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

    def purge(self, answered_before: float, limit: int) -> int:
        """Removes up to `limit` entries that were answered and sent, and says how many."""
        db = self._db
        # An undo that is still on its way to these entries must find them.
        if scalar(db, "SELECT EXISTS (SELECT 1 FROM stale_wordings) OR EXISTS (SELECT 1 FROM stale_entries)"):
            return 0
        query = "SELECT n, result FROM entries WHERE answered < ? AND unsent = 0 LIMIT ?"
        with db:
            old = db.execute(query, (answered_before, limit)).fetchall()
            for n, record in old:
                used = zip(_decisions(orjson.loads(record)))
                db.executemany("UPDATE decisions SET forgotten = forgotten + 1 WHERE id = ?", used)
                self._audit.release(n)
                db.execute("DELETE FROM entries WHERE n = ?", (n,))
        return len(old)

    def _resettle(self, n: int, normalizer: "Normalizer") -> None:
        result = orjson.loads(scalar(self._db, "SELECT result FROM entries WHERE n = ?", n))
        if settled := self._settled(result, normalizer):
            self._store(n, settled, unsent=True)
            self._audit.judge(n, settled)

    def _settled(self, result: Result, normalizer: "Normalizer") -> Result | None:
        """The result that should follow this one, or None if it is right as it is."""
        if not all(map(self._journal.knows, _decisions(result))):
            return None  # its decision has been erased, which is not to undo it
        settled = without_decisions(result)
        self._overlay.apply([settled], normalizer)
        if any(finding["reason"] == "retired_code" for finding in settled["findings"]):
            set_findings(
                settled, [kept for f in settled["findings"] for kept in self._earlier_answer(result, f)]
            )
        if _answer(settled) == _answer(result):
            return None
        settled["sequence"] += 1
        return settled

    def _earlier_answer(self, result: Result, finding: Finding) -> list[Finding]:
        """An entry keeps a code that was valid when it got it."""
        if finding["reason"] != "retired_code":
            return [finding]
        earlier = [f for f in result["findings"] if f["start"] == finding["start"]]
        decision = earlier[0]["decision"]
        return earlier if decision and not self._journal.undo_of(decision) else [finding]

    def _store(self, n: int | None, result: Result, unsent: bool, arrived: float | None = None) -> int:
        db = self._db
        answered = None if result["status"] == "review" else time.time()
        state = result["revision"], result["sequence"], answered, unsent, orjson.dumps(result)
        if n is None:
            columns = "revision, sequence, answered, unsent, result, id, arrived"
            insert = f"INSERT INTO entries ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)"
            n = db.execute(insert, (*state, result["id"], arrived)).lastrowid or 0
        else:
            db.execute(
                "UPDATE entries SET revision = ?, sequence = ?, answered = ?, unsent = ?, result = ?,"
                " arrived = coalesce(?, arrived) WHERE n = ?",
                (*state, arrived, n),
            )
            db.execute("DELETE FROM mentions WHERE entry = ?", (n,))
        db.executemany(
            "INSERT OR IGNORE INTO mentions (entry, wording, kind, variant, start) VALUES (?, ?, ?, ?, ?)",
            [(n, *mention) for mention in _mentions(result)],
        )
        return n


def _mentions(result: Result) -> Iterator[tuple[str, str, str, int]]:
    text, findings = result["text"], result["findings"]
    for finding in findings:
        start = finding["start"]
        wording = fold(text[start : finding["end"]])
        if finding["status"] == "review":
            yield wording, "review", phrase(text) if finding["reason"] in CONTEXT_REASONS else "", start
        else:
            codes = [f["about"]["code"] for f in findings if f["start"] == start and f["about"]]
            yield wording, "answered", f" {' '.join(codes).lower()}|{finding['decision'] or ''}", start
        if about := finding.get("model_answer", finding)["about"]:
            matched = matched_text(finding)
            if (via := HIDDEN + about["code"] if HIDDEN in matched else fold(matched)) != wording:
                yield via, "via", "", start


def _decisions(result: Result) -> set[str]:
    return {finding["decision"] for finding in result["findings"] if finding["decision"]}


def _subject(result: Result) -> object:
    return result["text"], result["status"] == "withdrawn", result.get("assertion")


def _answer(result: Result) -> object:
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
