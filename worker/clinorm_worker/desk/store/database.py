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
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


class UnusableDatabase(ClinormError):
    """The file is not a desk's, is from a later release, is in use, or cannot be written."""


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
            try:
                yield db
            except sqlite3.OperationalError as error:
                if not is_disk_fault(error):
                    raise
                raise UnusableDatabase(f"cannot write {path}: {error}; make room on its disk") from None


def is_disk_fault(error: sqlite3.OperationalError) -> bool:
    """A disk that is full gives either code, depending on the file that SQLite was writing."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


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
        db.executescript(f"BEGIN; {script.read_text('utf-8')} {marks} COMMIT;")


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
