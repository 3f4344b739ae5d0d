"""Open flags. Each is on one place (a wording, a phrase or an entry), and only an answer there closes it."""

import sqlite3

from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.store.database import scalar

# An entry that has been withdrawn or rewritten takes its flag with it.
SHOWN = (
    "(flags.entry IS NULL OR EXISTS (SELECT 1 FROM entries JOIN mentions INDEXED BY mentions_by_entry"
    " ON n = mentions.entry WHERE id = flags.entry AND mentions.wording = flags.wording AND kind != 'via'))"
)


class Flags:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def update(self, wording: str) -> None:
        """After anything has been decided, flagged or undone for the wording. The caller commits."""
        self._db.execute("DELETE FROM flags WHERE wording = ?", (wording,))
        self._db.execute(
            "INSERT INTO flags SELECT id, wording, iif(entry IS NULL, phrase, NULL), entry"
            " FROM decisions AS flag WHERE wording = ?1 AND action = 'flag'"
            " AND NOT EXISTS (SELECT 1 FROM decisions WHERE undoes = flag.id)"
            " AND NOT EXISTS (SELECT 1 FROM decisions AS later WHERE wording = ?1 AND n > flag.n"
            "  AND action IN ('code', 'no_code') AND entry IS flag.entry"
            "  AND (entry IS NOT NULL OR phrase IS flag.phrase)"
            "  AND NOT EXISTS (SELECT 1 FROM decisions WHERE undoes = later.id))"
            " ORDER BY n",
            (wording,),
        )

    def is_open(self, flag_id: str) -> bool:
        return bool(scalar(self._db, "SELECT 1 FROM flags WHERE decision = ?", flag_id))

    def thread(self, wording: str, phrase: str | None = None, entry: str | None = None) -> list[Decision]:
        """The flags on a place: the question, then the replies."""
        query = (
            "SELECT record FROM flags JOIN decisions ON id = decision"
            " WHERE flags.wording = ? AND flags.phrase IS ? AND flags.entry IS ? ORDER BY n"
        )
        records = self._db.execute(query, (wording, phrase, entry))
        return [Decision.model_validate_json(record) for (record,) in records]

    def wordings_of(self, entry: str) -> set[str]:
        """Those for which this entry is flagged by itself."""
        return {
            wording for (wording,) in self._db.execute("SELECT wording FROM flags WHERE entry = ?", (entry,))
        }

    def any_on(self, wording: str) -> bool:
        """Whether the wording is flagged, or a phrase with it."""
        return bool(scalar(self._db, "SELECT 1 FROM flags WHERE wording = ? AND entry IS NULL", wording))

    def count(self) -> int:
        return scalar(
            self._db,
            f"SELECT count(*) FROM (SELECT DISTINCT wording, phrase, entry FROM flags WHERE {SHOWN})",
        )
