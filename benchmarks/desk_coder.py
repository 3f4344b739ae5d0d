"""How many entries of a backfill a coder's first decisions settle.

    python -m benchmarks.desk_coder MODEL LABELLED.tsv

The simulated coder takes the queue's first row, gives it the label of the entry on the screen, and confirms
the whole group that is then offered. The row and the group count as one decision each.
"""

import csv
import tempfile
import time
from itertools import islice
from pathlib import Path

import typer

from clinorm import Normalizer
from clinorm_worker.desk.coding import deciding, offers, overview, views
from clinorm_worker.desk.coding.choices import Choice
from clinorm_worker.desk.state import STEP, Desk
from clinorm_worker.desk.store import database
from clinorm_worker.desk.store.entries import Arrival


def catch_up(desk: Desk) -> None:
    while desk.entries.catch_up(desk.normalizer, STEP) or desk.families.catch_up(desk.normalizer, STEP):
        pass


def answer_first_row(desk: Desk, labels: dict[str, str | None], may_confirm: bool) -> int:
    """Gives the number of decisions that it took."""
    row = views.listing(desk, "queue", "", 0)["rows"][0]
    label = labels[row["examples"][0]["id"]]
    codes = [label] if label and desk.normalizer.concepts.selectable(label) else []
    answer = {"action": "code" if codes else "no_code", "codes": codes}
    choice = Choice.model_validate(
        answer | {"text": row["text"], "seen": row["seen"], "entry": row["examples"][0]}
    )
    made = deciding.decide(desk, [choice], "simulated")[0]
    group = offers.alike(desk, made) if may_confirm else []
    if group:
        deciding.decide(
            desk, [Choice.model_validate(answer | item) for item in group], "simulated", in_bulk=True
        )
    catch_up(desk)
    return 2 if group else 1


def report(desk: Desk, waiting: list[str], labels: dict[str, str | None], after: str) -> None:
    results = [result for result in map(desk.entries.get, waiting) if result and result["status"] != "review"]
    agreeing = sum(
        any(
            finding["about"] and finding["about"]["code"] == labels[result["id"]]
            for finding in result["findings"]
        )
        for result in results
    )
    print(f"{after}: {len(results):,} entries settled, {agreeing / len(results):.1%} with their own label")


def main(model: Path, labelled: Path, entries: int = 20_000, decisions: int = 500) -> None:
    normalizer = Normalizer.load(model)
    with labelled.open(encoding="utf-8", newline="") as file:
        rows = list(islice(csv.DictReader(file, delimiter="\t"), entries))
    results = normalizer.normalize([row["text"] for row in rows])
    labels = {
        result["id"]: normalizer.concepts.find(row["code"]) for result, row in zip(results, rows, strict=True)
    }
    waiting = [result["id"] for result in results if result["status"] == "review"]
    with tempfile.TemporaryDirectory() as folder, database.opened(Path(folder, "desk.db")) as db:
        desk = Desk(db, lambda: normalizer, audit_rate=0)
        desk.has_decisions = True
        with db:
            for result in results:
                desk.entries.take(Arrival(result, time.time(), in_order=True), normalizer)
        catch_up(desk)
        print(f"{len(waiting):,} of {len(rows):,} entries wait, in {overview.status(desk)['queue']:,} rows")
        made = answered = 0
        while made < decisions:
            made, answered = made + answer_first_row(desk, labels, made + 1 < decisions), answered + 1
        report(desk, waiting, labels, f"After {made} decisions")
        for _ in range(decisions - answered):
            answer_first_row(desk, labels, may_confirm=True)
        report(desk, waiting, labels, f"After {decisions} rows, each with its group")


if __name__ == "__main__":
    typer.run(main)
