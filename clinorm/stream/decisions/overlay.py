"""Lays coders' decisions over a model's results, and takes them off again."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from clinorm.model.private import HIDDEN
from clinorm.status import clear_ended
from clinorm.stream.decisions.log import DecisionLog, phrase
from clinorm.text.fold import fold
from clinorm_schemas.decisions import Decision
from clinorm_schemas.results import CONTEXT_REASONS, Finding, ModelAnswer, Reason, Result, Status

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

# Folding costs more than all the rest, and most findings repeat. The memo starts afresh at this size.
_REMEMBERED_SPANS = 100_000
# What a finding waits for when its decision cannot be applied.
OUTDATED: tuple[Reason, ...] = ("retired_code", "split_code")
_ANSWER_FIELDS = tuple(name for name in ModelAnswer.__annotations__ if name != "candidates")


class Overlay:
    """Applies a log, which may keep growing. Thread-safe."""

    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        self._wordings: dict[str, str] = {}
        self._version = 0
        self._taken_back: dict[str, dict[str, set[str]]] = {}  # code: wording: decision ids
        self._learned: tuple[str, frozenset[str]] = ("", frozenset())

    def apply(self, results: Iterable[Result], normalizer: "Normalizer") -> None:
        """Changes, in place, the findings that a decision covers. `results` must be a model's own."""
        log = self._log
        if not log.version:
            return
        with log.lock:
            self._refresh(normalizer)
            wordings, standing, taken_back = self._wordings, log.standing, self._taken_back
            for result in results:
                text = result["text"]
                for finding in result["findings"]:
                    span = text[finding["start"] : finding["end"]]
                    if (wording := wordings.get(span)) is None:
                        wording = wordings[span] = fold(span)
                    if wording in standing or ((about := finding["about"]) and about["code"] in taken_back):
                        findings = [
                            f for old in result["findings"] for f in self._decide(result, old, normalizer)
                        ]
                        set_findings(result, findings)
                        clear_ended(normalizer, result)
                        break

    def _refresh(self, normalizer: "Normalizer") -> None:
        if len(self._wordings) > _REMEMBERED_SPANS:
            self._wordings.clear()
        if self._learned[0] != normalizer.id:
            self._version = 0  # another model may know a code by another name
            self._learned = normalizer.id, frozenset(normalizer.manifest["decisions"])
        if self._version != self._log.version:
            self._version = self._log.version
            self._taken_back = {}
            for wording, decision in self._log.taken_back():
                code = normalizer.concepts.current(decision.codes[0]) or decision.codes[0]
                self._taken_back.setdefault(code, {}).setdefault(wording, set()).add(decision.id)

    def _decide(self, result: Result, finding: Finding, normalizer: "Normalizer") -> list[Finding]:
        span = result["text"][finding["start"] : finding["end"]]
        wording = self._wordings.get(span) or fold(span)
        decision = self._narrowest(result, finding, wording)
        if decision is None:
            unlearn = self._rests_on_taken_back(result, finding, wording)
            return [_reopened(finding, "decision_undone") if unlearn else finding]
        if not is_applicable(decision, normalizer):
            return [_retired(finding, decision, normalizer)]
        is_reviewed = map(normalizer.concepts.always_review, current_codes(decision, normalizer))
        if decision.scope != "entry" and any(is_reviewed):
            return [_reopened(finding, "always_review")]
        if decision.scope == "wording" and decision.codes and self.is_held(result, finding, normalizer):
            return [_reopened(finding, "held_back")]
        return _answered(finding, decision, result["text"], normalizer)

    def is_held(self, result: Result, finding: Finding, normalizer: "Normalizer") -> bool:
        """Whether another part of the entry is unread, and no coder has made a known problem of it.

        A decided wording is then held back as a coded one is, since that part may be a cue for it.
        """
        text = result["text"]
        open_parts = [
            other
            for other in result["findings"]
            if other is not finding and other["reason"] and not self._names_a_problem(text, other)
        ]
        return bool(open_parts) and any(
            start < other["end"] and other["start"] < end
            for start, end in normalizer.unread_spans(text)
            for other in open_parts
        )

    def _names_a_problem(self, text: str, finding: Finding) -> bool:
        decision = self._log.standing.get(fold(text[finding["start"] : finding["end"]]), {}).get(())
        return bool(decision and decision.codes) and finding["reason"] not in CONTEXT_REASONS

    def _narrowest(self, result: Result, finding: Finding, wording: str) -> Decision | None:
        if (decisions := self._log.standing.get(wording)) is None:
            return None
        # An entry's own decision outlives a new revision, unless the text or an unread status changes.
        own = decisions.get(entry := (result["id"], result["text"], finding["start"]))
        if own and own.entry and own.entry.unknown_status == result.get("unknown_status"):
            return own
        if finding["reason"] == "unknown_status" or "unknown_status" in result:
            return None  # what is in doubt is not in the text, so no other entry's answer settles it
        shared = decisions.get((phrase(result["text"]), finding["assertion"]))
        if not shared or (shared.assertion and result.get("assertion")):  # the sender's status outranks it
            # A code for "tbc" says nothing of "contacto con tbc".
            shared = None if finding["reason"] in CONTEXT_REASONS else decisions.get(())
        return None if shared and self._log.flagged_before(entry, shared) else shared

    def _rests_on_taken_back(self, result: Result, finding: Finding, wording: str) -> bool:
        """Whether the model learned this code, for this wording or one like it, from a withdrawn decision."""
        if not finding["about"] or not (withdrawn := self._taken_back.get(finding["about"]["code"])):
            return False
        ids = {
            i
            for taught, ids in withdrawn.items()
            if taught == wording or _matched(finding, taught)
            for i in ids
        }
        model, learned = self._learned
        # What an earlier model learned is not known here, so it is taken to have learned everything.
        return bool(ids & learned if result["model"] == model else ids)


def is_applicable(decision: Decision, normalizer: "Normalizer") -> bool:
    """False if a code has been deleted or split, or has become a category with finer codes under it."""
    return all(map(normalizer.concepts.current, decision.codes))


def current_codes(decision: Decision, normalizer: "Normalizer") -> list[str]:
    """The codes of an applicable decision, as the model's thesaurus has them."""
    return list(dict.fromkeys(filter(None, map(normalizer.concepts.current, decision.codes))))


def matched_text(finding: Finding) -> str:
    """The term or past entry through which the model reached its first candidate."""
    return finding["candidates"][0]["matched"] if finding["candidates"] else ""


def _matched(finding: Finding, wording: str) -> bool:
    """Whether that was this wording or, where rare words of it are hidden, may have been."""
    text = matched_text(finding)
    return set(fold(text).split()) <= set(wording.split()) if HIDDEN in text else fold(text) == wording


def without_decisions(result: Result) -> Result:
    """A copy of `result` as its model gave it."""
    findings: list[Finding] = []
    for finding in result["findings"]:
        if "model_answer" not in finding:
            findings.append(finding)
        elif not findings or findings[-1]["start"] != finding["start"]:  # several codes share one span
            kept = {name: value for name, value in finding.items() if name not in ("model_answer", "mapped")}
            findings.append(cast(Finding, {**kept, **finding["model_answer"], "decision": None}))
    original = result.copy()
    if findings:
        set_findings(original, findings)
    return original


def decisions_in(result: Result) -> set[str]:
    return {finding["decision"] for finding in result["findings"] if finding["decision"]}


def set_findings(result: Result, findings: list[Finding]) -> None:
    statuses = {finding["status"] for finding in findings}
    status: Status = "review" if "review" in statuses else "coded" if "coded" in statuses else "no_code"
    result["findings"], result["status"] = findings, status


def _overruled(finding: Finding, **changes: Any) -> Finding:
    fields: dict[str, Any] = dict(finding)
    answer = {name: fields[name] for name in _ANSWER_FIELDS if name in fields}
    fields.pop("mapped", None)
    return cast(Finding, {**fields, "code": None, "about": None, "model_answer": answer, **changes})


def _reopened(finding: Finding, reason: Reason) -> Finding:
    return _overruled(finding, status="review", reason=reason)


def _retired(finding: Finding, decision: Decision, normalizer: "Normalizer") -> Finding:
    """The successors of a code that was split become the candidates, in the model's order."""
    concepts = normalizer.concepts
    if not (codes := [code for old in decision.codes for code in concepts.successors.among(old)]):
        return _reopened(finding, "retired_code")
    offered = {found["code"]: found for found in finding["candidates"] if found["code"] in codes}
    for code in codes:
        display = concepts.coding(code)["display"]
        offered.setdefault(code, {"code": code, "display": display, "score": 0, "matched": display})
    reopened = _overruled(finding, status="review", reason="split_code", candidates=[*offered.values()])
    reopened["model_answer"]["candidates"] = finding["candidates"]
    return reopened


def _answered(finding: Finding, decision: Decision, text: str, normalizer: "Normalizer") -> list[Finding]:
    assertion = decision.assertion or finding["assertion"]
    answer = _overruled(
        finding,
        status="coded" if decision.codes else "no_code",
        reason=None,
        decision=decision.id,
        assertion=assertion,
        relative=finding["relative"] if assertion == finding["assertion"] else None,
        confidence=1.0,
    )
    codes = current_codes(decision, normalizer)
    findings = [answer.copy() for _ in codes]
    for coded, code in zip(findings, codes, strict=True):
        # A coder who corrects the assertion to history says that the problem is over.
        normalizer.assign(coded, code, "" if decision.assertion else text)
    return findings or [answer]
