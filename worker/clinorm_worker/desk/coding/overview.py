"""The desk in figures: now, for the header and the metrics, and by week, for the lead."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.coding.rows import IN_QUEUE
from clinorm_worker.desk.refusals import NotReady
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.audit import STANDING
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.entries import REFUSED
from clinorm_worker.desk.store.tallies import REASON, monday_of

WEEKS = 8
MOST_REASONS = 8


def backlog(desk: Desk) -> dict[str, float]:
    oldest = scalar(desk.db, "SELECT min(arrived) FROM entries WHERE answered IS NULL")
    return {
        "waiting": scalar(desk.db, "SELECT count(*) FROM entries WHERE answered IS NULL"),
        "oldest": max(0.0, time.time() - oldest) if oldest else 0.0,
    }


def status(desk: Desk) -> dict[str, Any]:
    """It needs neither Kafka nor a model, and says so if one of them is what the desk is waiting for."""
    db, troubles = desk.db, list(desk.troubles.values())
    try:
        model, to_renew = desk.normalizer.id, len(retired(desk))
    except NotReady as cause:
        model, to_renew = None, 0
        troubles.insert(0, {"name": cause.name})
    if refused := scalar(db, f"SELECT count(*) FROM entries WHERE unsent > 0 AND unsent = {REFUSED}"):
        troubles.append({"name": "refused", "count": refused})
    set_aside = scalar(
        db,
        f"SELECT count(*) FROM rows WHERE +kind = 'review' AND NOT ({IN_QUEUE}) AND wording IN"
        " (SELECT wording FROM flags UNION SELECT wording FROM stale_wordings WHERE decided)",
    )
    return backlog(desk) | {
        "model": model,
        "queue": scalar(db, "SELECT count(*) FROM rows WHERE kind = 'review'") - set_aside + to_renew,
        "flagged": desk.journal.flags.count(),
        "audit": desk.audit.open(),
        "precision": desk.audit.precision(),
        "unsent": scalar(db, "SELECT count(*) FROM entries WHERE unsent > 0")
        + scalar(db, "SELECT count(*) FROM decisions WHERE unsent > 0"),
        "refused": refused,
        "troubles": troubles,
    }


def retired(desk: Desk) -> list[Decision]:
    """Decisions whose code the thesaurus has dropped, and whose wording has no row of its own to say so."""
    has_row = (
        "SELECT EXISTS (SELECT 1 FROM rows WHERE wording = ?1 AND kind = 'review')"
        " OR EXISTS (SELECT 1 FROM flags WHERE wording = ?1)"
    )
    decisions = desk.journal.retired(desk.normalizer)
    return [decision for wording, decision in decisions.items() if not scalar(desk.db, has_row, wording)]


def by_week(desk: Desk) -> dict[str, Any]:
    db, latest = desk.db, monday_of(time.time())
    mondays = [latest - timedelta(weeks=back) for back in range(WEEKS - 1, -2, -1)]
    starts = [time.mktime(monday.timetuple()) for monday in mondays]
    answers = (
        "SELECT author, count(*) FROM decisions WHERE time >= ? AND time < ?"
        " AND action IN ('code', 'no_code') GROUP BY author"
    )
    query = f"SELECT time, correct FROM audits CROSS JOIN decisions ON id = decision WHERE {STANDING}"
    verdicts = defaultdict(list)
    for moment, correct in db.execute(f"{query} AND time >= ?", starts[:1]):
        verdicts[monday_of(moment)].append(correct)
    weeks: list[dict[str, Any]] = []
    coders, reasons = [], []
    for monday, start, end in zip(mondays, starts, starts[1:], strict=False):
        tallies = dict(db.execute("SELECT name, value FROM tallies WHERE monday = ?", (monday.isoformat(),)))
        week = {name: tallies.get(name, 0) for name in ("entries", "automatic")}
        week |= (
            backlog(desk) if monday == latest else {name: tallies.get(name) for name in ("waiting", "oldest")}
        )
        weeks.append(
            week | {"monday": monday, "right": sum(verdicts[monday]), "judged": len(verdicts[monday])}
        )
        coders.append(dict(db.execute(answers, (start, end))))
        reasons.append(
            {name.removeprefix(REASON): n for name, n in tallies.items() if name.startswith(REASON)}
        )
    # Ages go by the hour, so that the page is not drawn afresh for nothing.
    weeks[-1]["oldest"] -= weeks[-1]["oldest"] % 3600
    return {"weeks": weeks, "coders": _ranked(coders), "reasons": _ranked(reasons)[:MOST_REASONS]}


def _ranked(weekly: Sequence[Mapping[str, int]]) -> list[dict[str, Any]]:
    totals: Counter[str] = sum(map(Counter, weekly), Counter())
    return [
        {"name": name, "total": total, "counts": [week.get(name, 0) for week in weekly]}
        for name, total in totals.most_common()
    ]
