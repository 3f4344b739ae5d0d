"""Turns what a coder asks for into decisions, unless it clashes with what has happened since."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field

from clinorm.stream.decisions.overlay import without_decisions
from clinorm.text.fold import fold
from clinorm_schemas.decisions import MAX_CODES, MAX_COMMENT_LENGTH, Decision, Example, Scope, Text
from clinorm_schemas.results import CONTEXT_REASONS, Assertion, Finding, Result
from clinorm_worker.desk.state import STEP, Desk

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

MOST_AT_ONCE = 100


class Refused(Exception):
    """The message is for the coder, and is not logged."""


class Conflict(Refused):
    """The row is no longer what the coder saw."""


class Shown(BaseModel):
    """The entry that was on the screen."""

    id: str
    text: Text
    start: int


class Choice(BaseModel):
    action: Literal["code", "no_code", "flag"]
    alone: bool = False  # for this entry alone
    text: Text
    seen: Annotated[int, Field(ge=0, lt=2**63)]  # the wording's version when it was shown
    entry: Shown | None = None
    codes: list[str] = Field([], max_length=MAX_CODES)
    assertion: Assertion | None = None
    comment: str = Field("", max_length=MAX_COMMENT_LENGTH)


def decide(desk: Desk, choices: Sequence[Choice], author: str) -> list[Decision]:
    """Records all the choices or none."""
    clock = desk.journal.clock()
    decisions = [_decision(desk, choice, author, next(clock)) for choice in choices]
    _record(desk, decisions)
    return decisions


def undo(desk: Desk, ids: Sequence[str], author: str) -> list[Decision]:
    """Takes back all the decisions or none, and gives them."""
    taken_back = []
    for decision_id in dict.fromkeys(ids):
        decision = desk.journal.get(decision_id)
        if decision is None or decision.undoes:
            raise Refused("There is no such decision.")
        if earlier := desk.journal.undo_of(decision_id):
            raise Conflict(f"{earlier.author} has already undone the decision on “{decision.text}”.")
        taken_back.append(decision)
    undos = [
        _new(author, time, action="undo", undoes=d.id, text=d.text, scope=d.scope, entry=d.entry)
        for d, time in zip(taken_back, desk.journal.clock(), strict=False)
    ]
    _record(desk, undos)
    return taken_back


def _record(desk: Desk, decisions: list[Decision]) -> None:
    normalizer = desk.normalizer
    desk.journal.record(decisions, unsent=True)
    desk.to_settle.set()
    desk.to_send.set()
    # Most rows are done here and now; a large one goes on in the background.
    desk.entries.catch_up(normalizer, max(STEP, len(decisions)))


def _new(author: str, time: datetime, **fields: Any) -> Decision:
    return Decision.model_validate({"id": uuid.uuid4().hex, "author": author, "time": time, **fields})


def _decision(desk: Desk, choice: Choice, author: str, time: datetime) -> Decision:
    codes = tuple(dict.fromkeys(choice.codes))
    _check_codes(choice, codes, desk.normalizer)
    fields = {} if choice.action == "flag" else _reach(desk, choice)
    comment = choice.comment.strip()
    decision = _new(
        author, time, action=choice.action, text=choice.text, codes=codes, comment=comment, **fields
    )
    if rival := desk.journal.rival(decision, choice.seen):
        raise Conflict(f"{rival.author} has just {_deed(rival)}. Nothing of yours was saved.")
    return decision


def _reach(desk: Desk, choice: Choice) -> dict[str, Any]:
    """The decision goes as far as the coder asks, unless that could give other entries a wrong code."""
    normalizer, shown = desk.normalizer, choice.entry
    alone = choice.alone or any(map(normalizer.concepts.always_review, choice.codes))
    if shown is None:
        if alone or choice.assertion:
            raise Refused("That can only be decided for an entry, and this row has none.")
        return {}
    result = desk.entries.get(shown.id)
    now = result and result["text"] == shown.text and _finding_at(result, shown.start, choice.text)
    if not (result and now):
        raise Conflict(f"The entry “{shown.text}” has just been changed or withdrawn. Nothing was saved.")
    read = _finding_at(without_decisions(result), shown.start, choice.text) or now
    assertion = choice.assertion or now["assertion"]
    corrected = assertion != read["assertion"]
    earlier = desk.journal.get(now["decision"]) if now["decision"] else None
    scope: Scope
    if alone or (corrected and result.get("assertion")):
        scope = "entry"
    elif (
        corrected
        or read["reason"] in CONTEXT_REASONS
        or (earlier and earlier.scope == "phrase")
        or _states_context(choice, now, normalizer)
    ):
        scope = "phrase"
    else:
        return {}
    example = Example(**shown.model_dump(), assertion=read["assertion"])
    return {"scope": scope, "entry": example, "assertion": assertion if corrected else None}


def _states_context(choice: Choice, finding: Finding, normalizer: "Normalizer") -> bool:
    """Whether a code says what only the cues around the wording say.

    "Family history of diabetes" fits "madre con dbt", and must not become the code of "dbt".
    """
    if finding["assertion"] == "present" or not any(map(normalizer.carries, choice.codes)):
        return False
    [by_itself] = normalizer.normalize([fold(choice.text)])
    return [f["assertion"] for f in by_itself["findings"]] != [finding["assertion"]]


def _check_codes(choice: Choice, codes: Sequence[str], normalizer: "Normalizer") -> None:
    if (choice.action == "code") != bool(codes):
        raise Refused("Choose a code first." if choice.action == "code" else "That takes no code.")
    for code in codes:
        if code not in normalizer.concepts:
            raise Refused(f"The thesaurus has no code {code}. It may have been retired.")
        if not normalizer.concepts.selectable(code):
            raise Refused(f"{code} is a category. Choose one of the codes under it.")


def _finding_at(result: Result, start: int, text: str) -> Finding | None:
    for finding in result["findings"]:
        if finding["start"] == start and fold(result["text"][start : finding["end"]]) == fold(text):
            return finding
    return None


def _deed(decision: Decision) -> str:
    text = f"“{decision.text}”"
    return {
        "code": f"coded {text} as {' + '.join(decision.codes)}",
        "no_code": f"decided that {text} has no code",
        "flag": f"flagged {text}",
        "undo": f"undone a decision on {text}",
    }[decision.action]
