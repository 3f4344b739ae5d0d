"""Removes answered entries after a time, and remembers enough to tell when a decision needs them back."""

import hashlib
import sqlite3

import orjson

from clinorm.stream.decisions.overlay import decisions_in
from clinorm_schemas.results import Result
from clinorm_worker.desk.store.audit import Audit
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.mentions import wordings_of


def purge(db: sqlite3.Connection, audit: Audit, answered_before: float, limit: int) -> int:
    """Removes up to `limit` entries that were answered and sent, and are not flagged. Says how many."""
    # An undo that is still on its way to these entries must find them.
    if scalar(db, "SELECT EXISTS (SELECT 1 FROM stale_wordings) OR EXISTS (SELECT 1 FROM stale_entries)"):
        return 0
    query = (
        "SELECT n, result FROM entries WHERE answered < ? AND unsent = 0"
        " AND NOT EXISTS (SELECT 1 FROM flags WHERE entry = id) LIMIT ?"
    )
    with db:
        old = db.execute(query, (answered_before, limit)).fetchall()
        for n, record in old:
            count_departure(db, orjson.loads(record), 1)
            audit.release(n)
            db.execute("DELETE FROM entries WHERE n = ?", (n,))
    return len(old)


def count_departure(db: sqlite3.Connection, result: Result, change: int) -> None:
    """1 as an entry leaves, and -1 if it comes back."""
    db.executemany(
        "UPDATE decisions SET forgotten = max(0, forgotten + ?) WHERE id = ?",
        [(change, decision) for decision in decisions_in(result)],
    )
    db.executemany(
        "INSERT INTO departed VALUES (?1, max(0, ?2))"
        " ON CONFLICT DO UPDATE SET entries = max(0, entries + ?2)",
        [(_hashed(wording), change) for wording in wordings_of(result)],
    )


def departed(db: sqlite3.Connection, wording: str) -> int:
    return scalar(db, "SELECT entries FROM departed WHERE wording = ?", _hashed(wording)) or 0


def _hashed(wording: str) -> bytes:
    return hashlib.blake2b(wording.encode(), digest_size=8).digest()
