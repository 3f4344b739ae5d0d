"""What follows a decision: what it left as it was, and what the coder may want to answer the same way."""

from collections.abc import Sequence
from typing import Any

import orjson

from clinorm.stream.decisions.log import phrase
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.coding import rows
from clinorm_worker.desk.coding.choices import MOST_AT_ONCE, Choice, needs_look
from clinorm_worker.desk.coding.options import marked
from clinorm_worker.desk.coding.rows import IN_QUEUE, Row
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.families import BY_FAMILY, WAITING
from clinorm_worker.desk.store.kinship import answered_by
from clinorm_worker.desk.store.retention import departed


def aftermath(desk: Desk, choices: Sequence[Choice], made: Sequence[Decision]) -> dict[str, Any]:
    answers = [decision for decision in made if decision.action != "flag"]
    shared = [decision for decision in answers if decision.scope != "entry"]
    kept = [narrower for decision in shared for narrower in _kept(desk, decision)]
    offers = []
    single = len(choices) == 1 and bool(answers)
    if single and kept:
        offers.append({"kind": "kept", "items": [_kept_item(desk, d) for d in kept[:MOST_AT_ONCE]]})
    if single and (items := alike(desk, made[0])):
        offers.append({"kind": "alike", "items": items})
    return {
        "decisions": [rows.summary(desk, decision) for decision in made],
        "narrowed": max(0, sum(not choice.alone for choice in choices) - len(shared)) if answers else 0,
        "kept": len(kept),
        "departed": sum(departed(desk.db, fold(decision.text)) for decision in shared),
        "offers": offers,
        "next": _held_back(desk, choices[0].entry.id) if single and choices[0].entry else None,
    }


def alike(desk: Desk, decision: Decision) -> list[Row]:
    """The waiting wordings that differ by nothing that counts from a decided one, or from its concept."""
    if decision.scope != "wording":
        return []
    kinship, decided = desk.families.kinship(desk.normalizer), [fold(decision.text)]
    likeness = kinship.likeness
    [gist], [(family, _)] = likeness.gists(decided), kinship.of(decided)
    query = (
        f"SELECT wording, entries FROM rows WHERE +{WAITING} AND {IN_QUEUE} AND wording IN"
        f" (SELECT wording FROM {BY_FAMILY} AND family IN (SELECT value FROM json_each(?1))"
        f" UNION SELECT wording FROM rows INDEXED BY rows_by_plain WHERE {WAITING} AND plain = ?2)"
        " ORDER BY plain != ?2, entries DESC, confidence DESC, wording LIMIT ?3"
    )
    families = orjson.dumps(answered_by(family, decision.codes)).decode()
    counts = dict(desk.db.execute(query, (families, gist.plain, 2 * MOST_AT_ONCE)))
    titles = [desk.normalizer.concepts.coding(code)["display"] for code in decision.codes]
    known, items = " ".join([decision.text, *titles]), []
    for wording in likeness.with_the_same_codes(gist, list(counts), decision.codes)[:MOST_AT_ONCE]:
        query = (
            f"SELECT result, start FROM mentions JOIN entries ON n = entry WHERE wording = ? AND {WAITING}"
        )
        record, start = desk.db.execute(query, (wording,)).fetchone()
        result = orjson.loads(record)
        finding = rows.findings_at(result, start)[0]
        if not needs_look(finding, wording):
            text = result["text"][start : finding["end"]]
            item = {
                "text": text,
                "seen": desk.journal.version(wording),
                "entry": rows.as_shown(result, finding),
            }
            items.append(item | {"count": counts[wording], "words": marked(text, known), "ticked": True})
    return items


def _kept(desk: Desk, decision: Decision) -> list[Decision]:
    """The narrower decisions within this one's reach that give another answer, and go on doing so."""
    within = decision.entry and phrase(decision.entry.text)
    return [
        other
        for other in desk.journal.log.standing.get(fold(decision.text), {}).values()
        if other.entry
        and other.codes != decision.codes
        and (not within or (other.scope == "entry" and phrase(other.entry.text) == within))
    ]


def _kept_item(desk: Desk, decision: Decision) -> Row:
    """An entry that says more than the wording may have had its own answer for that, and is not ticked."""
    plain = decision.entry is not None and fold(decision.entry.text) == fold(decision.text)
    return rows.summary(desk, decision) | {"ticked": plain and decision.scope == "entry"}


def _held_back(desk: Desk, entry_id: str) -> Row | None:
    """The entry's next finding that waited only for the part just answered. No answer releases it unseen."""
    query = (
        "SELECT wording, kind, variant, start, n FROM entries JOIN mentions INDEXED BY mentions_by_entry"
        " ON n = entry WHERE id = ? AND kind = 'review' ORDER BY start"
    )
    result = desk.entries.get(entry_id)
    for wording, kind, variant, start, n in desk.db.execute(query, (entry_id,)).fetchall():
        if result and rows.findings_at(result, start)[0]["reason"] == "held_back":
            return rows.of_mentions(desk, wording, kind, variant, first=n)
    return None
