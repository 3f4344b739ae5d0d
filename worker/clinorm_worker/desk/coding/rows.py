"""A row as the page shows it. It comes whole, so that moving between rows needs no request."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, Field

from clinorm.stream.decisions.log import phrase
from clinorm.stream.decisions.overlay import OUTDATED
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_schemas.results import CONTEXT_REASONS, Candidate, Finding, Result
from clinorm_worker.desk.coding import options
from clinorm_worker.desk.coding.choices import is_entry_by_entry, likely_code, needs_look
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.mentions import leaves, wording_of

Row = dict[str, Any]

EXAMPLES = 8  # entries that come with a row, and with each request for more
MOST_FACTS, LONGEST_FACT = 12, 120  # of what a sender gave with an entry
_REMEMBERED_ROWS = 5000
# Of a row that waits: it is not flagged, and its entries are not just being answered.
IN_QUEUE = (
    "wording NOT IN (SELECT wording FROM stale_wordings WHERE decided) AND NOT EXISTS (SELECT 1 FROM flags"
    " WHERE flags.wording = rows.wording AND flags.entry IS NULL AND coalesce(phrase, '') = variant)"
)


class Mention(NamedTuple):
    result: Result
    start: int
    arrived: float | None = None


class Rest(BaseModel):
    """Where a row's further entries are."""

    wording: str
    kind: str
    variant: str
    after: int = Field(ge=0, lt=2**63)
    without: int = Field(0, ge=0, lt=2**63)  # one that has been shown ahead of its turn


def summary(desk: Desk, decision: Decision) -> Row:
    """A decision as the page tells of it."""
    return decision.model_dump(mode="json", exclude={"schema_version", "verdicts"}) | {
        "codes": [options.named(code, desk.normalizer) for code in decision.codes],
        "forgotten": desk.journal.forgotten(decision.id),
    }


def findings_at(result: Result, start: int) -> list[Finding]:
    return [finding for finding in result["findings"] if finding["start"] == start]


def as_shown(result: Result, finding: Finding) -> Row:
    entry = {"id": result["id"], "revision": result["revision"], "text": result["text"]}
    return entry | {"start": finding["start"], "assertion": finding["assertion"]}


def of_mentions(desk: Desk, wording: str, kind: str, variant: str, first: int = 0) -> Row:
    """A row of the table `rows`. It opens on the entry numbered `first`, if that is given."""
    place = wording, kind, variant
    where = "WHERE (wording, kind, variant) = (?, ?, ?)"
    count, live, alike = desk.db.execute(f"SELECT entries, live, alike FROM rows {where}", place).fetchone()
    mentions, rest = _read(desk, Rest(wording=wording, kind=kind, variant=variant, after=0, without=first))
    # Entries that read differently come ahead of repeats.
    distinct = {phrase(mention.result["text"]): mention for mention in reversed(mentions)}.values()
    mentions.sort(key=lambda mention: not any(mention is other for other in distinct))
    if first:
        query = f"SELECT result, start, arrived FROM mentions JOIN entries ON n = entry {where} AND entry = ?"
        record, start, arrived = desk.db.execute(query, (*place, first)).fetchone()
        mentions.insert(0, Mention(orjson.loads(record), start, arrived))
    row = of_entries(desk, "|".join(place), mentions)
    return row | {"count": count, "rest": rest, "alike": alike, "backfill": kind == "review" and not live}


def of_wording(desk: Desk, result: Result, start: int) -> Row:
    """A row with no entry on record. `result` is what a worker would answer now."""
    row = of_entries(
        desk, f"wording|{wording_of(result, findings_at(result, start)[0])}", [Mention(result, start)]
    )
    return row | {"count": 0, "examples": [], "alone": False, "shared": "wording", "likely": False}


def of_entries(desk: Desk, key: str, mentions: Sequence[Mention]) -> Row:
    result, start, _ = mentions[0]
    findings = findings_at(result, start)
    finding, normalizer = findings[0], desk.normalizer
    text = result["text"][start : finding["end"]]
    wording, reason = fold(text), finding["reason"]
    answer = _codes(findings)
    decision = desk.journal.get(finding["decision"]) if finding["decision"] else None
    if reason in OUTDATED:
        decision = desk.journal.retired(normalizer).get(wording)
    scope = decision and decision.scope
    candidates = options.candidates(text, offered(desk, key, mentions), answer, normalizer)
    first = candidates[0]["code"] if candidates and candidates[0]["selectable"] and len(answer) < 2 else ""
    return {
        "key": key,
        "text": text,
        "seen": desk.journal.version(wording),
        "status": finding["status"],
        "reason": reason,
        "shared": "phrase" if reason in CONTEXT_REASONS or scope == "phrase" else "wording",
        "alone": is_entry_by_entry(finding, wording) or scope == "entry",
        "needs_look": needs_look(finding, wording),
        "likely": first == likely_code(desk, finding, wording),
        "answer": [options.named(code, normalizer) for code in answer],
        "decision": decision and summary(desk, decision),
        "flags": [],
        "count": len(mentions),
        "since": min((mention.arrived for mention in mentions if mention.arrived), default=None),
        "examples": [_example(desk, mention) for mention in mentions],
        "rest": None,
        "candidates": candidates,
    }


def offered(desk: Desk, key: str, mentions: Sequence[Mention]) -> list[Candidate]:
    """The row's candidates. They keep their order while its entries are decided one by one.

    Entries of one wording can have different candidates ("ira" and "IRA"), and a key must keep its meaning.
    """
    findings = [findings_at(mention.result, mention.start)[0] for mention in mentions]
    place = key, mentions[0].result["model"]
    if place in desk.offered:
        return desk.offered[place]
    if len(findings) == 1:
        return findings[0]["candidates"]
    if len(desk.offered) >= _REMEMBERED_ROWS:
        del desk.offered[next(iter(desk.offered))]
    same = (c for f in findings if f["assertion"] == findings[0]["assertion"] for c in f["candidates"])
    return desk.offered.setdefault(place, sorted(same, key=lambda candidate: -candidate["score"]))


def more_entries(desk: Desk, rest: Rest) -> Row:
    mentions, further = _read(desk, rest)
    return {"examples": [_example(desk, mention) for mention in mentions], "rest": further}


def _read(desk: Desk, rest: Rest) -> tuple[list[Mention], Row | None]:
    found = desk.db.execute(
        "SELECT entry, result, start, arrived FROM mentions JOIN entries ON n = entry"
        " WHERE (wording, kind, variant) = (?, ?, ?) AND entry > ? AND entry != ? ORDER BY entry LIMIT ?",
        (rest.wording, rest.kind, rest.variant, rest.after, rest.without, EXAMPLES + 1),
    ).fetchall()
    mentions = [
        Mention(orjson.loads(record), start, arrived) for _, record, start, arrived in found[:EXAMPLES]
    ]
    return mentions, rest.model_dump() | {"after": found[-2][0]} if len(found) > EXAMPLES else None


def _codes(findings: Sequence[Finding]) -> list[str]:
    return [finding["about"]["code"] for finding in findings if finding["about"]]


def _example(desk: Desk, mention: Mention) -> Row:
    result, start, _ = mention
    finding, text = findings_at(result, start)[0], result["text"]
    flags = desk.journal.flags.thread(wording_of(result, finding), entry=result["id"])
    others = dict.fromkeys(other["start"] for other in result["findings"] if other["start"] != start)
    return as_shown(result, finding) | {
        # JavaScript counts characters differently, so the text comes cut.
        "parts": [text[:start], text[start : finding["end"]], text[finding["end"] :]],
        "laterality": finding["laterality"],
        "relative": finding["relative"],
        "given": list(islice(_given(result), MOST_FACTS)),
        "flags": [summary(desk, flag) for flag in flags],
        "others": [_other(desk, text, findings_at(result, other)) for other in others],
    }


def _other(desk: Desk, text: str, findings: Sequence[Finding]) -> Row:
    first = findings[0]
    return {
        "text": text[first["start"] : first["end"]],
        "reason": first["reason"],
        "assertion": first["assertion"],
        "answer": [options.named(code, desk.normalizer) for code in _codes(findings)],
    }


def _given(result: Any) -> Iterator[tuple[str, str, str]]:
    """What the sender said of the problem's status and of the patient, which may settle a short form."""
    for part in ("unknown_status", "assertion", "patient", "metadata"):
        for name, value in leaves(result.get(part)):
            if name != "backfill":
                yield part, name[:LONGEST_FACT], value[:LONGEST_FACT]
