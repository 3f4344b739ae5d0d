"""The lists that the page shows. A row comes whole, so that moving between rows needs no request."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import orjson

from clinorm.stream.decisions.log import phrase
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_schemas.results import CONTEXT_REASONS, REASONS, Finding, Result
from clinorm_worker.desk.coding import options
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.database import scalar
from clinorm_worker.desk.store.entries import REFUSED

View = Literal["queue", "flagged", "audit", "coded", "decisions"]
Row = dict[str, Any]

PAGE = 40
EXAMPLES = 5  # entries shown for a row, out of the first EXAMPLES_READ
EXAMPLES_READ = 12
LONGEST_SOURCE = 300
SHORT_FORM = (
    3  # letters, at most, in a wording that is taken for a short form even if the model does not know it
)
# What the wording means depends on the patient, or the site wants every entry seen.
ENTRY_BY_ENTRY = ("ambiguous_short_form", "ambiguous_wording", "always_review")

_FLAGGED = "wording IN (SELECT wording FROM flags)"
_BEING_ANSWERED = "wording IN (SELECT wording FROM stale_wordings WHERE decided)"
_QUEUE = f"kind = 'review' AND NOT {_FLAGGED} AND NOT {_BEING_ANSWERED}"


def listing(desk: Desk, view: View, text: str, offset: int) -> dict[str, Any]:
    """One page of a view, narrowed to the rows that hold every word of `text`."""
    rows = {"queue": _queue, "flagged": _flagged, "audit": _audit, "coded": _coded, "decisions": _decisions}[
        view
    ](desk, text, offset)
    return {"rows": rows[:PAGE], "more": len(rows) > PAGE, "page": PAGE}


def status(desk: Desk) -> dict[str, Any]:
    db = desk.db
    oldest = scalar(db, "SELECT min(arrived) FROM entries WHERE answered IS NULL")
    in_review = scalar(db, "SELECT count(*) FROM rows WHERE kind = 'review'")
    set_aside = scalar(
        db,
        "SELECT count(*) FROM rows WHERE kind = 'review' AND wording IN"
        " (SELECT wording FROM flags UNION SELECT wording FROM stale_wordings WHERE decided)",
    )
    return {
        "waiting": scalar(db, "SELECT count(*) FROM entries WHERE answered IS NULL"),
        "oldest": max(0.0, time.time() - oldest) if oldest else 0.0,
        "queue": in_review - set_aside + len(_retired(desk)),
        "flagged": scalar(db, "SELECT count(*) FROM flags"),
        "audit": desk.audit.open(),
        "precision": desk.audit.precision(),
        "unsent": scalar(db, "SELECT count(*) FROM entries WHERE unsent > 0")
        + scalar(db, "SELECT count(*) FROM decisions WHERE unsent > 0"),
        "refused": scalar(db, f"SELECT count(*) FROM entries WHERE unsent > 0 AND unsent = {REFUSED}"),
        "troubles": list(desk.troubles.values()),
    }


def summary(desk: Desk, decision: Decision) -> Row:
    """A decision as the page tells of it."""
    return decision.model_dump(mode="json", exclude={"schema_version"}) | {
        "codes": [options.named(code, desk.normalizer) for code in decision.codes],
        "forgotten": desk.journal.forgotten(decision.id),
    }


def _holding(text: str, columns: str) -> tuple[str, list[str]]:
    words = fold(text).split()[:10]
    return " AND ".join([f"instr({columns}, ?)"] * len(words)) or "1", words


def _counted(desk: Desk, condition: str, parameters: Sequence[object], offset: int) -> list[Row]:
    query = (
        f"SELECT wording, kind, variant, entries FROM rows INDEXED BY rows_by_size WHERE {condition}"
        " ORDER BY entries DESC, first LIMIT ? OFFSET ?"
    )
    found = desk.db.execute(query, (*parameters, PAGE + 1, offset)).fetchall()
    return [_mentioned(desk, *row) for row in found]


def _mentioned(desk: Desk, wording: str, kind: str, variant: str, count: int) -> Row:
    mentions = desk.db.execute(
        "SELECT result, start, arrived FROM mentions JOIN entries ON n = entry"
        " WHERE (wording, kind, variant) = (?, ?, ?) ORDER BY entry LIMIT ?",
        (wording, kind, variant, EXAMPLES_READ),
    ).fetchall()
    shown = [(orjson.loads(record), start) for record, start, _ in mentions]
    return _row(desk, f"{kind}|{wording}|{variant}", shown) | {"count": count, "since": mentions[0][2]}


def _queue(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text, "wording")
    retired = [d for d in _retired(desk) if all(word in fold(d.text) for word in words)]
    first = [_retired_row(desk, d) for d in retired[offset : offset + PAGE + 1]]
    return first + _counted(desk, f"{_QUEUE} AND {holds}", words, max(0, offset - len(retired)))


def _retired(desk: Desk) -> list[Decision]:
    """Decisions whose code the thesaurus has dropped, and whose wording has no row of its own to say so."""
    has_row = (
        "SELECT EXISTS (SELECT 1 FROM rows WHERE wording = ?1 AND kind = 'review')"
        " OR EXISTS (SELECT 1 FROM flags WHERE wording = ?1)"
    )
    retired = desk.journal.retired(desk.normalizer)
    return [decision for wording, decision in retired.items() if not scalar(desk.db, has_row, wording)]


def _retired_row(desk: Desk, decision: Decision) -> Row:
    """It is for the decision's own wording, even if the present model would read that as several."""
    return _without_entry(desk, decision.text) | {
        "text": decision.text,
        "seen": desk.journal.version(fold(decision.text)),
        "reason": "retired_code",
        "why": REASONS["retired_code"],
        "decision": summary(desk, decision),
    }


def _flagged(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text, "wording")
    query = f"SELECT wording FROM flags WHERE {holds} ORDER BY wording LIMIT ? OFFSET ?"
    largest = (
        "SELECT wording, kind, variant, entries FROM rows WHERE wording = ? ORDER BY kind DESC, entries DESC"
    )
    rows = []
    for (wording,) in desk.db.execute(query, (*words, PAGE + 1, offset)).fetchall():
        if row := desk.db.execute(largest, (wording,)).fetchone():
            rows.append(_mentioned(desk, *row))
        elif flag := desk.journal.flag(wording):
            rows.append(_without_entry(desk, flag.text))
    return rows


def _audit(desk: Desk, text: str, offset: int) -> list[Row]:
    query = (
        "SELECT audits.n, result, start, arrived FROM audits INDEXED BY audits_open"
        " JOIN entries ON entries.n = entry WHERE correct IS NULL ORDER BY audits.n"
    )
    words = fold(text).split()
    sample = [(n, orjson.loads(record), start, since) for n, record, start, since in desk.db.execute(query)]
    found = [item for item in sample if all(word in fold(item[1]["text"]) for word in words)]
    return [
        _row(desk, f"audit|{n}", [(result, start)]) | {"count": 1, "since": since, "alone": True}
        for n, result, start, since in found[offset : offset + PAGE + 1]
    ]


def _coded(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text, "wording")
    condition = f"kind = 'answered' AND ({holds} OR instr(variant, ?))"
    rows = _counted(desk, condition, (*words, f" {text.strip().lower()}"), offset)
    # Nothing that is still kept reads like this, but it can be corrected before it comes again.
    return rows or ([_without_entry(desk, text.strip())] if words and not offset else [])


def _decisions(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text, "wording")
    query = f"SELECT id FROM decisions WHERE action != 'undo' AND {holds} ORDER BY n DESC LIMIT ? OFFSET ?"
    rows = []
    for (decision_id,) in desk.db.execute(query, (*words, PAGE + 1, offset)).fetchall():
        if decision := desk.journal.get(decision_id):
            undo = desk.journal.undo_of(decision_id)
            undone = undo and {"author": undo.author, "time": undo.time}
            state = desk.journal.state(decision, desk.normalizer)
            rows.append(summary(desk, decision) | {"key": decision_id, "undone": undone, "state": state})
    return rows


def _without_entry(desk: Desk, text: str) -> Row:
    """A row for a wording of which no entry is kept: what a worker would answer now."""
    result = desk.entries.would_be(text, desk.normalizer)
    row = _row(desk, f"wording|{fold(text)}", [(result, result["findings"][0]["start"])])
    return row | {"count": 0, "since": None, "examples": [], "alone": False, "shared": "wording"}


def _row(desk: Desk, key: str, shown: Sequence[tuple[Result, int]]) -> Row:
    result, start = shown[0]
    findings = [finding for finding in result["findings"] if finding["start"] == start]
    finding, normalizer = findings[0], desk.normalizer
    text = result["text"][start : finding["end"]]
    wording, reason = fold(text), finding["reason"]
    answer = [f["about"]["code"] for f in findings if f["about"]]
    decision = desk.journal.get(finding["decision"]) if finding["decision"] else None
    if reason == "retired_code":
        decision = desk.journal.retired(normalizer).get(wording)
    flag = desk.journal.flag(wording)
    alone = reason in ENTRY_BY_ENTRY or (bool(reason) and len(wording.replace(" ", "")) <= SHORT_FORM)
    return {
        "key": key,
        "text": text,
        "seen": desk.journal.version(wording),
        "status": finding["status"],
        "reason": reason,
        "why": REASONS.get(reason, reason) if reason else None,
        "shared": "phrase"
        if reason in CONTEXT_REASONS or (decision and decision.scope == "phrase")
        else "wording",
        "alone": alone or (decision is not None and decision.scope == "entry"),
        "answer": [options.named(code, normalizer) for code in answer],
        "decision": decision and summary(desk, decision),
        "flag": flag and summary(desk, flag),
        "examples": list(_examples(shown)),
        "candidates": options.candidates(text, finding, answer, normalizer),
    }


def _examples(shown: Sequence[tuple[Result, int]]) -> Iterator[Row]:
    """The first entries, those that read differently ahead of repeats."""
    distinct: dict[str, str] = {}
    for result, _ in shown:
        distinct.setdefault(phrase(result["text"]), result["id"])
    for result, start in sorted(shown, key=lambda item: item[0]["id"] not in distinct.values())[:EXAMPLES]:
        finding: Finding = next(f for f in result["findings"] if f["start"] == start)
        text, end = result["text"], finding["end"]
        yield {
            "id": result["id"],
            "text": text,
            "start": start,
            "parts": [text[:start], text[start:end], text[end:]],  # JavaScript counts characters differently
            "repeat": result["id"] not in distinct.values(),
            "source": _source(result),
            "assertion": finding["assertion"],
            "laterality": finding["laterality"],
            "relative": finding["relative"],
        }


def _source(result: Result) -> str:
    """Whatever helps a coder to find the chart, which alone can tell what a short form means."""
    parts = [f"entry {result['id']}"]
    for label, value in [("patient ", result.get("patient")), ("", result.get("metadata"))]:
        if value is not None:
            parts.append(label + (value if isinstance(value, str) else orjson.dumps(value).decode()))
    return " · ".join(parts)[:LONGEST_SOURCE]
