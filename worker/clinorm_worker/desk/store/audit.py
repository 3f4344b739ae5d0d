"""A random sample of the model's own codes, and the precision that coders' verdicts on it imply.

Any decision that covers a sampled finding is its verdict. If a corrected wording merely took its other
findings out of the sample, the sample would lose only wrong codes, and flatter the model.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import orjson

from clinorm.intervals import wilson
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay, without_decisions
from clinorm_schemas.decisions import Decision, Verdict
from clinorm_schemas.results import Finding, Result
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.mentions import wording_of

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

MOST_OPEN = 100  # sampling pauses while this many wait for a verdict
WINDOW = 500  # the latest verdicts, which the precision rests on
# A verdict outlives its entry, but not its decision.
STANDING = "correct IS NOT NULL AND NOT EXISTS (SELECT 1 FROM decisions AS undo WHERE undo.undoes = decision)"


class Audit:
    def __init__(self, db: sqlite3.Connection, rate: float) -> None:
        self._db = db
        self._rate = rate

    def sample(self, entry: int, result: Result) -> None:
        """Draws by a hash of the id, so a database that is rebuilt from Kafka draws the same entries."""
        draw = hashlib.blake2b(f"{result['id']} {result['revision']}".encode(), digest_size=4).digest()
        if int.from_bytes(draw) / 2**32 < self._rate and self.open() < MOST_OPEN:
            drawn = [f for f in result["findings"] if f["status"] == "coded" and not f["decision"]]
            self._db.executemany(
                "INSERT INTO audits (entry, start, wording) VALUES (?, ?, ?)",
                [(entry, finding["start"], wording_of(result, finding)) for finding in drawn],
            )

    def judge(self, entry: int, result: Result) -> None:
        for n, start in self._db.execute("SELECT n, start FROM audits WHERE entry = ?", (entry,)).fetchall():
            if findings := _at(result, start):
                self._db.execute(
                    "UPDATE audits SET correct = ?, decision = ?, wording = ? WHERE n = ?",
                    (_is_right(findings), findings[0]["decision"], wording_of(result, findings[0]), n),
                )

    def verdicts(
        self, new: Decision, wording: str, look_up: Callable[[str], Decision | None], normalizer: "Normalizer"
    ) -> Iterator[Verdict]:
        """What a decision, once made, will say of the sampled findings that it reaches."""
        query = (
            "SELECT result, start, decision FROM audits JOIN entries ON entries.n = entry"
            " WHERE wording = ? ORDER BY audits.n DESC LIMIT ?"
        )
        for record, start, earlier in self._db.execute(query, (wording, WINDOW)).fetchall():
            result = without_decisions(orjson.loads(record))
            models = _at(result, start)
            Overlay(DecisionLog(filter(None, [new, earlier and look_up(earlier)]))).apply(
                [result], normalizer
            )
            findings = _at(result, start)
            if findings and findings[0]["decision"] == new.id and (about := models[0]["about"]):
                names = f"{result['id']} {result['revision']} {result['model']} {start}"
                yield Verdict(
                    sample=hashlib.blake2b(names.encode(), digest_size=12).hexdigest(),
                    text=result["text"][start : models[0]["end"]],
                    model=result["model"],
                    code=about["code"],
                    confidence=models[0]["confidence"],
                    right=bool(_is_right(findings)),
                )

    def release(self, entry: int) -> None:
        """The entry is about to be replaced or removed."""
        self._db.execute("DELETE FROM audits WHERE entry = ? AND correct IS NULL", (entry,))
        self._db.execute("UPDATE audits SET entry = NULL, wording = NULL WHERE entry = ?", (entry,))

    def open(self) -> int:
        return scalar(self._db, "SELECT count(*) FROM audits WHERE correct IS NULL")

    def precision(self) -> dict[str, float]:
        query = f"SELECT correct FROM audits WHERE {STANDING} ORDER BY n DESC LIMIT ?"
        verdicts = [correct for (correct,) in self._db.execute(query, (WINDOW,))]
        low, high = wilson(sum(verdicts), len(verdicts))
        return {"right": sum(verdicts), "judged": len(verdicts), "low": low, "high": high}


def _at(result: Result, start: int) -> list[Finding]:
    return [finding for finding in result["findings"] if finding["start"] == start]


def _is_right(findings: list[Finding]) -> bool | None:
    """None while no decision covers them."""
    if not findings[0]["decision"] or "model_answer" not in findings[0]:
        return None
    model = findings[0]["model_answer"]
    codes = [finding["about"]["code"] for finding in findings if finding["about"]]
    same_code = model["about"] is not None and codes == [model["about"]["code"]]
    return same_code and findings[0]["assertion"] == model["assertion"]
