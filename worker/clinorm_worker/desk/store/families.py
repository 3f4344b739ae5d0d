"""Keeps waiting wordings that say the same in families, whose heads rise in the queue by their size."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clinorm_worker.desk.store.kinship import Kinship, agrees

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

# A row that waits for the words around its wording is in no family.
WAITING = "kind = 'review' AND variant = ''"
WORTH_ASKING = 8  # rows that a family needs to rise, for each time that the model was overruled in it
BY_FAMILY = f"rows INDEXED BY rows_by_family WHERE {WAITING}"


class Families:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._kinship: Kinship | None = None
        self._reviewed: str | None = None  # the wording that a pass under a new model has reached
        self._dissents: Counter[str] = Counter()

    def note_answer(self, wording: str, codes: Sequence[str]) -> None:
        """Few kin are offered when the model is overruled, so its family must not go on leading the queue."""
        for family in self._column(f"SELECT family FROM rows WHERE wording = ? AND +{WAITING}", wording):
            if family and not agrees(family, codes):
                self._dissents[family] += 1

    def kinship(self, normalizer: "Normalizer") -> Kinship:
        if self._kinship is None or self._kinship.model != normalizer.id:
            self._kinship, self._reviewed = Kinship(normalizer), ""
        return self._kinship

    def catch_up(self, normalizer: "Normalizer", limit: int) -> bool:
        """Does about `limit` rows' worth of work. False if none was left."""
        kinship = self.kinship(normalizer)
        with self._db as db:
            stale = db.execute("SELECT family FROM stale_families LIMIT ?", (limit,)).fetchall()
            for (family,) in stale:
                self._choose_head(family)
            db.executemany("DELETE FROM stale_families WHERE family = ?", stale)
            wordings = self._column(f"SELECT wording FROM {BY_FAMILY} AND family IS NULL LIMIT ?", limit)
            if not wordings and self._reviewed is not None:
                query = f"SELECT wording FROM rows WHERE wording > ? AND +{WAITING} ORDER BY wording LIMIT ?"
                wordings = self._column(query, self._reviewed, limit)
                self._reviewed = wordings[-1] if wordings else None
            if wordings:
                self._assign(wordings, kinship)
        return bool(stale or wordings)

    def _column(self, query: str, *parameters: object) -> list[str]:
        return [value for (value,) in self._db.execute(query, parameters)]

    def _assign(self, wordings: Sequence[str], kinship: Kinship) -> None:
        found = zip(kinship.of(wordings), kinship.likeness.gists(wordings), wordings, strict=True)
        self._db.executemany(
            f"UPDATE rows SET family = ?1, plain = ?2, confidence = ?3 WHERE wording = ?4 AND {WAITING}"
            " AND (family, plain) IS NOT (?1, ?2)",
            [(kin.family, gist.plain, kin.confidence, w) for kin, gist, w in found],
        )

    def _choose_head(self, family: str) -> None:
        """The row that a coder is asked about first: a live one, then the commonest, then the clearest."""
        query = (
            f"SELECT wording, plain, entries, alike FROM {BY_FAMILY} AND family = ?"
            " ORDER BY live > 0 DESC, entries DESC, confidence DESC, first"
        )
        members = self._db.execute(query, (family,)).fetchall()
        is_split = len(members) < WORTH_ASKING * self._dissents[family]
        heads: dict[str, str] = {}
        others: Counter[str] = Counter()
        for wording, plain, entries, _ in members:
            if (head := heads.setdefault(plain if is_split else family, wording)) != wording:
                others[head] += entries
        update = f"UPDATE rows SET alike = ? WHERE wording = ? AND {WAITING}"
        self._db.executemany(update, [(others[w], w) for w, *_, alike in members if alike != others[w]])
