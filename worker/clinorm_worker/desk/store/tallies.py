"""Weekly counts for the overview. A week goes by the date of its Monday, in the desk's time zone."""

import sqlite3
import time
from datetime import date, timedelta

from clinorm.stream.decisions.overlay import without_decisions
from clinorm_schemas.results import Result
from clinorm_schemas.standing import from_desk

REASON = "reason "  # before a reason for review, as a tally's name


def monday_of(moment: float) -> date:
    day = date.fromtimestamp(min(moment, time.time()))
    return day - timedelta(day.weekday())


def count_entry(db: sqlite3.Connection, result: Result, arrived: float) -> None:
    """Once for each entry, as its worker answered it."""
    if not result["findings"]:
        return
    findings = (without_decisions(result) if from_desk(result) else result)["findings"]
    reasons = {f"{REASON}{finding['reason']}" for finding in findings if finding["status"] == "review"}
    monday = monday_of(arrived).isoformat()
    db.executemany(
        "INSERT INTO tallies VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET value = value + 1",
        [(monday, name) for name in ("entries", *(reasons or ["automatic"]))],
    )


def note_backlog(db: sqlite3.Connection, waiting: float, oldest: float) -> None:
    """The last note of a week stands for it."""
    monday = monday_of(time.time()).isoformat()
    with db:
        db.execute(
            "REPLACE INTO tallies VALUES (?1, 'waiting', ?2), (?1, 'oldest', ?3)", (monday, waiting, oldest)
        )
