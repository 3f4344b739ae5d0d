"""Turns what a coder asks for into decisions, unless it goes beyond what was shown or clashes with news.

A step is one stroke of a coder's. It is saved whole or not at all, and only once however often it is sent.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from clinorm.stream.decisions.overlay import without_decisions
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision, Example
from clinorm_schemas.results import CONTEXT_REASONS, Finding, Result
from clinorm_worker.desk.coding.choices import Choice, Shown, likely_code, needs_look
from clinorm_worker.desk.refusals import Conflict, Refused
from clinorm_worker.desk.state import STEP, Desk

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

Fields = dict[str, Any]  # of a decision, but for its id, author and time


def decide(
    desk: Desk, choices: Sequence[Choice], author: str, step: str | None = None, *, in_bulk: bool = False
) -> list[Decision]:
    if saved := desk.journal.of_step(step or ""):
        return saved
    in_bulk = in_bulk or len(choices) > 1
    # In bulk nobody reads each row's candidates, so rows get one code between them, or their likely ones.
    if len({tuple(choice.codes) for choice in choices if choice.action == "code"}) > 1:
        raise Refused("not_understood")
    asked = [(choice, fields) for choice in choices for fields in _fields(desk, choice, in_bulk)]
    decisions = stamped(desk, [fields for _, fields in asked], author, step)
    for (choice, _), decision in zip(asked, decisions, strict=True):
        if rival := desk.journal.rival(decision, choice.seen):
            whose = "own" if rival.author == author else rival.action
            raise Conflict(
                f"rival_{whose}", author=rival.author, text=rival.text, codes=" + ".join(rival.codes)
            )
    for choice in choices:
        if in_bulk or choice.action == "approve":
            _check_in_bulk(desk, choice)
    if not in_bulk and decisions[0].scope == "wording" and decisions[0].action != "flag":
        desk.families.note_answer(fold(decisions[0].text), decisions[0].codes)
    return record(desk, decisions)


def overrule(
    desk: Desk, ids: Sequence[str], like: str, author: str, step: str | None = None
) -> list[Decision]:
    """Gives the phrases and entries that have the decisions `ids` the answer of the decision `like`."""
    if saved := desk.journal.of_step(step or ""):
        return saved
    model = desk.journal.get(like)
    narrower = [decision for decision in map(desk.journal.get, dict.fromkeys(ids)) if decision]
    if model is None or not narrower or any(fold(d.text) != fold(model.text) for d in narrower):
        raise Refused("no_such_decision")
    if not all(map(desk.journal.log.stands, [model, *narrower])):
        raise Conflict("decisions_changed", text=model.text)
    _check_codes(model.codes, desk.normalizer)
    answer = {"action": model.action, "codes": model.codes}
    fields = [answer | d.model_dump(include={"text", "scope", "entry", "assertion"}) for d in narrower]
    return record(desk, stamped(desk, fields, author, step))


def stamped(desk: Desk, fields: Iterable[Fields], author: str, step: str | None = None) -> list[Decision]:
    step = step or uuid.uuid4().hex
    return [
        Decision.model_validate({"id": f"{step}-{number}", "author": author, "time": time, **each})
        for number, (each, time) in enumerate(zip(fields, desk.journal.clock(), strict=False))
    ]


def record(desk: Desk, decisions: Sequence[Decision]) -> list[Decision]:
    normalizer = desk.normalizer

    def with_verdicts(decision: Decision) -> Decision:
        verdicts = desk.audit.verdicts(decision, fold(decision.text), desk.journal.get, normalizer)
        return decision.model_copy(update={"verdicts": tuple(verdicts)})

    made = list(map(with_verdicts, decisions))
    desk.journal.record(made, unsent=True)
    desk.to_settle.set()
    desk.to_send.set()
    # Most rows are done here and now; a large one goes on in the background.
    desk.entries.catch_up(normalizer, max(STEP, len(made)))
    return made


def _fields(desk: Desk, choice: Choice, in_bulk: bool) -> Iterator[Fields]:
    """The decision asked for and, where the entry on the screen would not follow it, one for that entry."""
    codes = tuple(dict.fromkeys(choice.codes))
    action = "code" if choice.action == "approve" else choice.action
    if (action == "code") != bool(codes) or not choice.text.strip():
        raise Refused("not_understood")
    _check_codes(codes, desk.normalizer)
    common = {"action": action, "text": choice.text, "codes": codes, "comment": choice.comment.strip()}
    alone = choice.alone or any(map(desk.normalizer.concepts.always_review, codes))
    if action == "flag" and (question := desk.journal.get(choice.replies_to or "")):
        yield common | question.model_dump(include={"text", "scope", "entry"})
    elif choice.entry:
        yield from (common | reach for reach in _reaches(desk, choice, choice.entry, alone, in_bulk))
    elif alone or choice.assertion or choice.action == "approve":
        raise Refused("needs_entry")
    else:
        yield common


def _reaches(desk: Desk, choice: Choice, shown: Shown, alone: bool, in_bulk: bool) -> Iterator[Fields]:
    """The decision goes as far as the coder asks, unless that could give other entries a wrong code."""
    result, now = _as_shown(desk, choice, shown)
    wording = fold(choice.text)
    models = without_decisions(result)
    read = _finding_at(models, now["start"], wording) or now
    assertion = choice.assertion or now["assertion"]
    corrected = assertion != read["assertion"] and choice.action != "flag"
    earlier = desk.journal.get(now["decision"]) if now["decision"] else None
    unknown = result.get("unknown_status")
    entry = Example(
        id=result["id"],
        text=result["text"],
        start=now["start"],
        assertion=read["assertion"],
        unknown_status=unknown,
    )
    own = {"scope": "entry", "entry": entry, "assertion": assertion if corrected else None}
    if alone or unknown or read["reason"] == "unknown_status" or (corrected and result.get("assertion")):
        yield own
        return
    by_phrase = (
        corrected
        or read["reason"] in CONTEXT_REASONS
        or now["reason"] == "held_back"
        or (earlier and earlier.scope == "phrase")
        or _states_context(choice, now, desk.normalizer)
    )
    yield own | {"scope": "phrase"} if by_phrase else {}
    if (
        choice.codes
        and not (by_phrase or in_bulk)
        and desk.entries.overlay.is_held(models, read, desk.normalizer)
    ):
        yield own | {"scope": "phrase"}  # the coder has read the rest of this one
    set_apart = (earlier and earlier.scope == "entry") or wording in desk.journal.flags.wordings_of(
        result["id"]
    )
    if set_apart and choice.action != "flag":
        yield own


def _check_in_bulk(desk: Desk, choice: Choice) -> None:
    """Nobody has read the row's entry, so it can get neither an assertion nor a code that rests on that."""
    refused = bool(choice.assertion)
    if choice.entry and choice.codes:
        finding, wording = _as_shown(desk, choice, choice.entry)[1], fold(choice.text)
        unlikely = choice.action == "approve" and choice.codes != [likely_code(desk, finding, wording)]
        refused = refused or unlikely or needs_look(finding, wording)
    if refused:
        raise Refused("needs_look", text=choice.text)


def _as_shown(desk: Desk, choice: Choice, shown: Shown) -> tuple[Result, Finding]:
    result = desk.entries.get(shown.id)
    if result and (result["revision"], result["text"]) == (shown.revision, shown.text):
        finding = _finding_at(result, shown.start, fold(choice.text))
        # If a coder has changed its assertion, the clash with that decision says more.
        if finding and (
            finding["assertion"] == shown.assertion or desk.journal.version(fold(choice.text)) > choice.seen
        ):
            return result, finding
    raise Conflict("entry_changed", text=shown.text)


def _states_context(choice: Choice, finding: Finding, normalizer: "Normalizer") -> bool:
    """Whether a code says what only the cues around the wording say.

    "Family history of diabetes" fits "madre con dbt", and must not become the code of "dbt".
    """
    if finding["assertion"] == "present" or not any(map(normalizer.carries, choice.codes)):
        return False
    [by_itself] = normalizer.normalize([fold(choice.text)])
    return [f["assertion"] for f in by_itself["findings"]] != [finding["assertion"]]


def _check_codes(codes: Sequence[str], normalizer: "Normalizer") -> None:
    for code in codes:
        if code not in normalizer.concepts:
            raise Refused("no_such_code", code=code)
        if not normalizer.concepts.selectable(code):
            raise Refused("category", code=code)


def _finding_at(result: Result, start: int, wording: str) -> Finding | None:
    for finding in result["findings"]:
        if finding["start"] == start and fold(result["text"][start : finding["end"]]) == wording:
            return finding
    return None
