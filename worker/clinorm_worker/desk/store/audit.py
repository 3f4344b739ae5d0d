"""A random sample of the model's own codes, and the precision that coders' verdicts on it imply.

Any decision that covers a sampled finding is its verdict. If a corrected wording merely took its other
findings out of the sample, the sample would lose only wrong codes, and flatter the model.
"""

import hashlib
import sqlite3

from clinorm.intervals import wilson
from clinorm_schemas.results import Finding, Result
from clinorm_worker.desk.store.database import scalar

MOST_OPEN = 100  # sampling pauses while this many wait for a verdict
WINDOW = 500  # the latest verdicts, which the precision rests on


class Audit:
    def __init__(self, db: sqlite3.Connection, rate: float) -> None:
        self._db = db
        self._rate = rate

    def sample(self, entry: int, result: Result) -> None:
        """Draws by a hash of the id, so a database that is rebuilt from Kafka draws the same entries."""
        draw = hashlib.blake2b(f"{result['id']} {result['revision']}".encode(), digest_size=4).digest()
        if int.from_bytes(draw) / 2**32 < self._rate and self.open() < MOST_OPEN:
            starts = [f["start"] for f in result["findings"] if f["status"] == "coded" and not f["decision"]]
            self._db.executemany(
                "INSERT INTO audits (entry, start) VALUES (?, ?)", [(entry, s) for s in starts]
            )

    def judge(self, entry: int, result: Result) -> None:
        for n, start in self._db.execute("SELECT n, start FROM audits WHERE entry = ?", (entry,)).fetchall():
            verdict = _verdict([finding for finding in result["findings"] if finding["start"] == start])
            self._db.execute("UPDATE audits SET correct = ? WHERE n = ?", (verdict, n))

    def release(self, entry: int) -> None:
        """The entry is about to be replaced or removed."""
        self._db.execute("DELETE FROM audits WHERE entry = ? AND correct IS NULL", (entry,))
        self._db.execute("UPDATE audits SET entry = NULL WHERE entry = ?", (entry,))

    def open(self) -> int:
        return scalar(self._db, "SELECT count(*) FROM audits WHERE correct IS NULL")

    def precision(self) -> dict[str, float]:
        query = "SELECT correct FROM audits WHERE correct IS NOT NULL ORDER BY n DESC LIMIT ?"
        verdicts = [correct for (correct,) in self._db.execute(query, (WINDOW,))]
        low, high = wilson(sum(verdicts), len(verdicts))
        return {"right": sum(verdicts), "judged": len(verdicts), "low": low, "high": high}


def _verdict(findings: list[Finding]) -> bool | None:
    if not findings or not findings[0]["decision"] or "model_answer" not in findings[0]:
        return None
    model = findings[0]["model_answer"]
    codes = [finding["about"]["code"] for finding in findings if finding["about"]]
    same_code = model["about"] is not None and codes == [model["about"]["code"]]
    return same_code and findings[0]["assertion"] == model["assertion"]
