import orjson

from clinorm_worker.desk.coding import deciding, views
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.entries import SENT, Arrival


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
                Arrival(orjson.loads(orjson.dumps(result)), 1.0, in_order), self.normalizer
            )
        return result

    def rows(self, view="queue", text="", offset=0):
        return views.listing(self.desk, view, text, offset)["rows"]

    def decide(self, row, *codes, author="first", **fields):
        choice = {
            "action": "code" if codes else "no_code",
            "codes": codes,
            "entry": next(iter(row["examples"]), None),
            **{name: row[name] for name in ("text", "seen", "alone")},
        }
        return deciding.decide(self.desk, [deciding.Choice(**choice | fields)], author)[0]

    def undo(self, decision):
        deciding.undo(self.desk, [decision.id], "first")

    def sent(self):
        """By id, the results that go out once all work is done."""
        while self.desk.entries.catch_up(self.normalizer, 7):
            pass
        outgoing = self.desk.entries.unsent(10_000)
        self.desk.entries.mark(outgoing, SENT)
        return {entry.id: orjson.loads(entry.record) for entry in outgoing}

    def codes(self):
        return {
            key: [finding["code"] for finding in result["findings"]] for key, result in self.sent().items()
        }
