"""The desk's SQLite file."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from clinorm.errors import ClinormError

APPLICATION_ID = 0x636C6E64  # "clnd"

# The file's `user_version` is the number of these that it has had. Append; never edit one that is released.
# Wordings are stored folded, so a change to `fold` needs a step that computes them again.
MIGRATIONS = [
    """
    -- Each entry's standing result.
    CREATE TABLE entries (
        n INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        revision INTEGER NOT NULL,
        sequence INTEGER NOT NULL,
        arrived REAL NOT NULL,
        answered REAL,  -- NULL while it is in review
        unsent INTEGER NOT NULL,  -- 1 until Kafka has this result; 2 if the broker will not take it
        result BLOB NOT NULL
    );
    CREATE INDEX entries_by_age ON entries (answered, arrived);
    CREATE INDEX entries_unsent ON entries (unsent) WHERE unsent > 0;

    -- Which entries a wording bears on. `kind` is 'review', 'answered', or 'via' where the model coded
    -- another wording by matching this one ("…" and the code, if words of the match were hidden).
    -- `variant` parts a wording's rows, by answer or by phrase.
    CREATE TABLE mentions (
        wording TEXT NOT NULL,
        kind TEXT NOT NULL,
        variant TEXT NOT NULL,
        entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
        start INTEGER NOT NULL,
        PRIMARY KEY (wording, kind, variant, entry)
    ) WITHOUT ROWID;
    CREATE INDEX mentions_by_entry ON mentions (entry);

    -- The mentions, counted as they come and go, so that listing never has to group them.
    CREATE TABLE rows (
        wording TEXT NOT NULL,
        kind TEXT NOT NULL,
        variant TEXT NOT NULL,
        entries INTEGER NOT NULL,
        first INTEGER NOT NULL,
        PRIMARY KEY (wording, kind, variant)
    ) WITHOUT ROWID;
    CREATE INDEX rows_by_size ON rows (kind, entries DESC, first);
    CREATE TRIGGER mention_added AFTER INSERT ON mentions WHEN new.kind != 'via' BEGIN
        INSERT INTO rows VALUES (new.wording, new.kind, new.variant, 1, new.entry)
        ON CONFLICT (wording, kind, variant) DO UPDATE SET entries = entries + 1;
    END;
    CREATE TRIGGER mention_removed AFTER DELETE ON mentions WHEN old.kind != 'via' BEGIN
        DELETE FROM rows WHERE (wording, kind, variant, entries) = (old.wording, old.kind, old.variant, 1);
        UPDATE rows SET entries = entries - 1
        WHERE (wording, kind, variant) = (old.wording, old.kind, old.variant);
    END;

    -- A copy of the decisions topic, and what is still to be put on it.
    CREATE TABLE decisions (
        n INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        wording TEXT NOT NULL,
        phrase TEXT,  -- set unless the scope is the wording
        entry TEXT,  -- set in entry scope
        action TEXT NOT NULL,
        undoes TEXT,
        time REAL NOT NULL,
        unsent INTEGER NOT NULL,
        forgotten INTEGER NOT NULL DEFAULT 0,  -- entries that used it and have left the database
        record BLOB NOT NULL
    );
    CREATE INDEX decisions_by_wording ON decisions (wording);
    CREATE INDEX decisions_by_time ON decisions (time);
    CREATE INDEX decisions_undone ON decisions (undoes) WHERE undoes IS NOT NULL;
    CREATE INDEX decisions_unsent ON decisions (unsent) WHERE unsent > 0;
    CREATE TABLE flags (wording TEXT PRIMARY KEY, decision TEXT NOT NULL) WITHOUT ROWID;

    -- What a decision has yet to reach. It is written with the decision, so a crash forgets none of it.
    CREATE TABLE stale_entries (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE stale_wordings (
        wording TEXT NOT NULL UNIQUE,
        decided INTEGER NOT NULL,  -- its row is kept off the queue meanwhile
        kind TEXT NOT NULL DEFAULT '',  -- with the next two, the last mention done
        variant TEXT NOT NULL DEFAULT '',
        entry INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE recalls (decision TEXT PRIMARY KEY) WITHOUT ROWID;

    -- The sample of automatic codes. A verdict outlives its entry.
    CREATE TABLE audits (
        n INTEGER PRIMARY KEY,
        entry INTEGER REFERENCES entries ON DELETE SET NULL,
        start INTEGER NOT NULL,
        correct INTEGER
    );
    CREATE INDEX audits_by_entry ON audits (entry);
    CREATE INDEX audits_open ON audits (n) WHERE correct IS NULL;

    -- Kept with what was read from them, so that the two cannot part.
    CREATE TABLE offsets (
        topic TEXT NOT NULL,
        partition INTEGER NOT NULL,
        next INTEGER NOT NULL,
        PRIMARY KEY (topic, partition)
    ) WITHOUT ROWID;
    """,
]


class UnusableDatabase(ClinormError):
    """The file is not a desk's, is from a later release, or is in use."""


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Creates or upgrades the file, for its owner's eyes only, and keeps a second desk out of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnusableDatabase(f"another desk is using {path}") from None
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(sqlite3.connect(path)) as db:
            try:
                _prepare(db, path)
            except sqlite3.DatabaseError as error:
                raise UnusableDatabase(f"{path}: {error}") from None
            yield db


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    version = scalar(db, "PRAGMA user_version")
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID and scalar(
        db, "SELECT count(*) FROM sqlite_master"
    ):
        raise UnusableDatabase(f"{path} is not a desk's database")
    if version > len(MIGRATIONS):
        raise UnusableDatabase(f"{path} was written by a later release of clinorm; upgrade")
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
        "PRAGMA secure_delete = ON; PRAGMA cache_size = -65536; PRAGMA temp_store = MEMORY;"
    )
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number};"
        db.executescript(f"BEGIN; {script} {marks} COMMIT;")


@contextmanager
def durably(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction that outlives a power cut. Others need only outlive the process: Kafka repeats them."""
    db.execute("PRAGMA synchronous = FULL")
    try:
        with db:
            yield
    finally:
        db.execute("PRAGMA synchronous = NORMAL")


def scalar(db: sqlite3.Connection, query: str, *parameters: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None
