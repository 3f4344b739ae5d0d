"""How an entry is found again: by its wordings, and by its patient."""

import re
import sqlite3
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

from clinorm.stream.decisions.log import phrase
from clinorm.stream.decisions.overlay import HIDDEN, matched_text
from clinorm.text.fold import fold
from clinorm_schemas.results import CONTEXT_REASONS, Finding, Result

MOST_KEYS = 12  # for one patient
_PARTS = re.compile(r"[/|^]")  # of "Patient/4711", "urn:oid:1.2|4711" and "4711^^^HOSP"


def wording_of(result: Result, finding: Finding) -> str:
    return fold(result["text"][finding["start"] : finding["end"]])


def wordings_of(result: Result) -> set[str]:
    return {wording_of(result, finding) for finding in result["findings"]}


def is_backfill(result: Result) -> bool:
    metadata = result.get("metadata")
    return isinstance(metadata, dict) and metadata.get("backfill") is True


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The plain values inside whatever JSON a sender gave, each with the names that lead to it."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, f"{path} {name}".lstrip())
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    elif value is not None and value != "":
        yield path, str(value).lower() if isinstance(value, bool) else str(value)


def index(db: sqlite3.Connection, n: int, result: Result, flagged: Container[str]) -> None:
    """`flagged` has the wordings for which the entry is set aside."""
    db.execute("DELETE FROM mentions WHERE entry = ?", (n,))
    db.execute("DELETE FROM patients WHERE entry = ?", (n,))
    live = not is_backfill(result)
    db.executemany(
        "INSERT OR IGNORE INTO mentions (entry, live, wording, kind, variant, start)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [(n, live, *mention) for mention in _mentions(result, flagged)],
    )
    if "patient" in result:
        values = (value.strip().casefold() for _, value in leaves(result["patient"]))
        keys = (key for value in values for key in {value, *_PARTS.split(value)} if key)
        db.executemany(
            "INSERT OR IGNORE INTO patients VALUES (?, ?)", [(k, n) for k in islice(keys, MOST_KEYS)]
        )


def _mentions(result: Result, flagged: Container[str]) -> Iterator[tuple[str, str, str, int]]:
    findings = result["findings"]
    for finding in findings:
        start, wording = finding["start"], wording_of(result, finding)
        if finding["status"] == "review":
            variant = phrase(result["text"]) if finding["reason"] in CONTEXT_REASONS else ""
            yield wording, "flagged" if wording in flagged else "review", variant, start
        else:
            codes = [f["about"]["code"] for f in findings if f["start"] == start and f["about"]]
            yield wording, "answered", f" {' '.join(codes).lower()}|{finding['decision'] or ''}", start
        if about := finding.get("model_answer", finding)["about"]:
            matched = matched_text(finding)
            if (via := HIDDEN + about["code"] if HIDDEN in matched else fold(matched)) != wording:
                yield via, "via", "", start
