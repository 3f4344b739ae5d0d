"""The lists that the page shows, each narrowed by what the coder has typed."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import orjson

from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_schemas.results import CONTEXT_REASONS
from clinorm_worker.desk.coding import options, overview, rows
from clinorm_worker.desk.coding.rows import IN_QUEUE, Mention, Row
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.flags import SHOWN
from clinorm_worker.desk.store.mentions import wording_of

View = Literal["queue", "flagged", "audit", "coded", "decisions", "overview"]

PAGE = 40
# The numbers of the entries that have ?1 as their id, or ?2 in their patient.
# The limit is for a value that many patients share, such as their sex.
_NAMED = (
    "SELECT n FROM entries WHERE id = ?1"
    " UNION SELECT entry FROM (SELECT entry FROM patients WHERE key = ?2 LIMIT 1000)"
)


def listing(desk: Desk, view: View, text: str, offset: int) -> dict[str, Any]:
    if view == "overview":
        return {"rows": [], **overview.by_week(desk)}
    found = _VIEWS[view](desk, text.strip(), offset)
    return {"rows": found[:PAGE], "more": len(found) > PAGE, "page": PAGE}


def _holding(text: str, column: str = "wording") -> tuple[str, list[str]]:
    """The condition that a column has every word of `text`, and its parameters."""
    words = fold(text).split()[:10]
    return " AND ".join([f"instr({column}, ?)"] * len(words)) or "1", words


def _ranked(desk: Desk, condition: str, parameters: Sequence[object], offset: int) -> list[Row]:
    """Rows with a live entry come first, and then those through which most entries can be answered."""
    query = (
        f"SELECT wording, kind, variant FROM rows INDEXED BY rows_in_order WHERE {condition}"
        " ORDER BY live > 0 DESC, entries + alike DESC, first LIMIT ? OFFSET ?"
    )
    found = desk.db.execute(query, (*parameters, PAGE + 1, offset)).fetchall()
    return [rows.of_mentions(desk, *place) for place in found]


def _named(desk: Desk, text: str, kinds: Sequence[str], offset: int) -> list[Row]:
    """The rows of the entry or patient with this id, each opening on that entry."""
    query = (
        "SELECT wording, kind, variant, min(entry) FROM mentions INDEXED BY mentions_by_entry"
        f" WHERE entry IN ({_NAMED}) AND instr(?3, kind) GROUP BY 1, 2, 3 ORDER BY 4 LIMIT ?4 OFFSET ?5"
    )
    found = desk.db.execute(query, (text, text.casefold(), " ".join(kinds), PAGE + 1, offset)).fetchall()
    return [
        row | {"key": f"{row['key']}|{place[3]}"}
        for place in found
        for row in [rows.of_mentions(desk, *place)]
    ]


def _queue(desk: Desk, text: str, offset: int) -> list[Row]:
    if named := _named(desk, text, ["review", "flagged"], offset):
        return named
    holds, words = _holding(text)
    retired = [d for d in overview.retired(desk) if all(word in fold(d.text) for word in words)]
    first = [_retired_row(desk, d) for d in retired[offset : offset + PAGE + 1]]
    return first + _ranked(
        desk, f"kind = 'review' AND {holds} AND {IN_QUEUE}", words, max(0, offset - len(retired))
    )


def _retired_row(desk: Desk, decision: Decision) -> Row:
    row = _whole_wording(desk, decision.text) | {
        "reason": "retired_code",
        "decision": rows.summary(desk, decision),
    }
    successors = [code for old in decision.codes for code in desk.normalizer.concepts.successors.among(old)]
    if successors:
        row |= {"reason": "split_code", "candidates": options.candidates("", [], successors, desk.normalizer)}
    return row


def _whole_wording(desk: Desk, text: str) -> Row:
    """A row for this very wording, even if the present model would read it as several."""
    result = desk.entries.would_be(text, desk.normalizer)
    row = rows.of_wording(desk, result, result["findings"][0]["start"])
    return row | {"key": f"wording|{fold(text)}", "text": text, "seen": desk.journal.version(fold(text))}


def _flagged(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text)
    query = (
        "SELECT wording, phrase, entry FROM flags"
        f" WHERE (entry IN (SELECT id FROM entries WHERE n IN ({_NAMED}))"
        f" OR {holds}) AND {SHOWN} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT ? OFFSET ?"
    )
    places = desk.db.execute(query, (text, text.casefold(), *words, PAGE + 1, offset)).fetchall()
    return [_flagged_row(desk, *place) for place in places]


def _flagged_row(desk: Desk, wording: str, phrase: str | None, entry: str | None) -> Row:
    thread = desk.journal.flags.thread(wording, phrase, entry)
    flags = {"key": f"flag|{thread[0].id}", "flags": [rows.summary(desk, flag) for flag in thread]}
    if example := thread[0].entry:
        query = (
            "SELECT result, start, arrived, kind, variant, n FROM entries"
            " JOIN mentions INDEXED BY mentions_by_entry ON n = entry"
            " WHERE id = ? AND wording = ? AND kind != 'via'"
        )
        if found := desk.db.execute(query, (example.id, wording)).fetchone():
            if entry is None:
                return rows.of_mentions(desk, wording, *found[3:]) | flags
            return rows.of_entries(desk, "", [Mention(orjson.loads(found[0]), *found[1:3])]) | flags
    query = (
        "SELECT kind, variant FROM rows WHERE wording = ? AND kind != 'flagged'"
        " ORDER BY variant = ? DESC, kind DESC, entries DESC"
    )
    place = desk.db.execute(query, (wording, phrase or "")).fetchone()
    return (
        rows.of_mentions(desk, wording, *place) if place else _whole_wording(desk, thread[0].text)
    ) | flags


def _audit(desk: Desk, text: str, offset: int) -> list[Row]:
    holds, words = _holding(text)
    query = (
        "SELECT audits.n, result, start, arrived FROM audits INDEXED BY audits_open"
        f" JOIN entries ON entries.n = entry WHERE correct IS NULL AND (entry IN ({_NAMED}) OR {holds})"
        " ORDER BY audits.n LIMIT ? OFFSET ?"
    )
    found = desk.db.execute(query, (text, text.casefold(), *words, PAGE + 1, offset)).fetchall()
    return [
        rows.of_entries(desk, f"audit|{n}", [Mention(orjson.loads(record), start, arrived)]) | {"alone": True}
        for n, record, start, arrived in found
    ]


def _coded(desk: Desk, text: str, offset: int) -> list[Row]:
    if named := _named(desk, text, ["answered"], offset):
        return named
    holds, words = _holding(text)
    code = options.code_in(text, desk.normalizer)
    condition = f"kind = 'answered' AND ({holds} OR instr(variant, ?))"
    found = _ranked(desk, condition, (*words, f" {(code or text).lower()}"), offset)
    is_id = desk.db.execute(_NAMED, (text, text.casefold())).fetchone()
    return found if found or offset or code or is_id or not words else _read_as_entry(desk, text)


def _read_as_entry(desk: Desk, text: str) -> list[Row]:
    """The wordings in a text, without its cues. One with no entry can be corrected before it comes."""
    result = desk.entries.would_be(text, desk.normalizer)
    found = []
    for finding in {wording_of(result, f): f for f in result["findings"]}.values():
        wording = wording_of(result, finding)
        query = (
            "SELECT variant FROM rows WHERE (wording, kind) = (?, 'answered') ORDER BY entries DESC LIMIT ?"
        )
        if variants := desk.db.execute(query, (wording, PAGE)).fetchall():
            found += [rows.of_mentions(desk, wording, "answered", variant) for (variant,) in variants]
        elif finding["reason"] not in CONTEXT_REASONS:
            # Its code may owe something to the cues, so it is shown as it would be coded without them.
            found.append(_whole_wording(desk, text[finding["start"] : finding["end"]]))
    return found


def _decisions(desk: Desk, text: str, offset: int) -> list[Row]:
    """By words of the wording or of the coder's name, by the start of a code, or by an entry's id."""
    holds, words = _holding(text)
    authors = [name for (name,) in desk.db.execute("SELECT DISTINCT author FROM decisions")] if words else []
    query = (
        f"SELECT id FROM decisions WHERE action != 'undo' AND ({holds} OR entry = ? OR instr(' ' || codes, ?)"
        " OR author IN (SELECT value FROM json_each(?))) ORDER BY n DESC LIMIT ? OFFSET ?"
    )
    by = orjson.dumps([name for name in authors if all(word in fold(name) for word in words)]).decode()
    code = options.code_in(text, desk.normalizer) or text
    found = []
    for (decision_id,) in desk.db.execute(query, (*words, text, f" {code}", by, PAGE + 1, offset)).fetchall():
        if decision := desk.journal.get(decision_id):
            undo = desk.journal.undo_of(decision_id)
            undone = undo and {"author": undo.author, "time": undo.time}
            state = desk.journal.state(decision, desk.normalizer)
            found.append(
                rows.summary(desk, decision) | {"key": decision_id, "undone": undone, "state": state}
            )
    return found


_VIEWS: dict[View, Callable[[Desk, str, int], list[Row]]] = {
    "queue": _queue,
    "flagged": _flagged,
    "audit": _audit,
    "coded": _coded,
    "decisions": _decisions,
}
