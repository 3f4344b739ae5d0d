import time

import orjson

from clinorm_worker.desk.coding import deciding, offers, overview, undoing, views
from clinorm_worker.desk.coding.choices import Choice
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store import retention
from clinorm_worker.desk.store.entries import SENT, Arrival


def waiting(normalizer, entry_id, text, reason, score=0.9):
    [result] = normalizer.normalize([text], [entry_id])
    candidate = {"code": "R55", "display": "síncope", "score": score, "origin": "list"}
    for finding in result["findings"]:
        matched = candidate | {"matched": text[finding["start"] : finding["end"]]}
        finding.update(status="review", reason=reason, code=None, about=None, candidates=[matched])
    return result | {"status": "review", "revision": 1}


def holding_back(normalizer, entry_id, held, unread):
    """An entry of two findings, the first of which waits only because the second was not understood."""
    first, second = (
        waiting(normalizer, entry_id, held, "held_back"),
        waiting(normalizer, "", unread, "no_match"),
    )
    text = f"{held}; {unread}"
    moved = second["findings"][0] | {"start": len(held) + 2, "end": len(text)}
    return first | {"text": text, "findings": [*first["findings"], moved]}


def choice(row, *codes, **fields):
    usual = {
        "action": "code" if codes else "no_code",
        "codes": codes,
        "entry": next(iter(row["examples"]), None),
    }
    return Choice(**usual | {name: row[name] for name in ("text", "seen", "alone")} | fields)


class Bench:
    """A desk without Kafka or a page: the test hands it results, and collects what it would send."""

    def __init__(self, db, normalizer, audit_rate=0.0):
        self.normalizer = normalizer
        self.desk = Desk(db, lambda: self.normalizer, audit_rate)
        self.desk.has_decisions = True

    def arrive(self, entry_id, text, in_order=True, **fields):
        result = self.normalizer.normalize([text or "x"], [entry_id])[0] | {"revision": 1} | fields
        return self.take(
            result if text else result | {"text": "", "status": "withdrawn", "findings": []}, in_order
        )

    def take(self, result, in_order=True):
        with self.desk.db:
            self.desk.entries.take(
                Arrival(orjson.loads(orjson.dumps(result)), time.time(), in_order), self.normalizer
            )
        return result

    def waits(self, entry_id, text, reason, score=0.9, **fields):
        """An entry whose findings wait for this reason, with R55 as their candidate."""
        return self.take(waiting(self.normalizer, entry_id, text, reason, score) | fields)

    def fill(self, *texts):
        for number, text in enumerate(texts):
            self.arrive(f"e{number}", text)
        return self.rows()

    def status(self):
        return overview.status(self.desk)

    def purge(self, before=float("inf")):
        return retention.purge(self.desk.db, self.desk.audit, before, 100)

    def rows(self, view="queue", text="", offset=0):
        return views.listing(self.desk, view, text, offset)["rows"]

    def decide(self, row, *codes, author="first", **fields):
        """`aftermath` is then what the page is told."""
        choices = [choice(row, *codes, **fields)]
        made = deciding.decide(self.desk, choices, author)
        self.aftermath = offers.aftermath(self.desk, choices, made)
        return made[0]

    def undo(self, decision):
        undoing.undo(self.desk, [decision.id], "first")

    def sent(self):
        """By id, the results that go out once all work is done."""
        while self.desk.entries.catch_up(self.normalizer, 7) or self.desk.families.catch_up(
            self.normalizer, 7
        ):
            pass
        outgoing = self.desk.entries.unsent(10_000)
        self.desk.entries.mark(outgoing, SENT)
        return {entry.id: orjson.loads(entry.record) for entry in outgoing}

    def codes(self):
        return {
            key: [finding["code"] for finding in result["findings"]] for key, result in self.sent().items()
        }
