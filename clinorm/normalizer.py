"""Turns entries into results. The library, the command line and the worker all go through here."""

import gc
import re
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from clinorm.context.interpretation.course import goes_on
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.reader import Reader
from clinorm.errors import DamagedModel
from clinorm.match.matcher import Match, Matcher
from clinorm_schemas.rejected import MAX_FINDINGS
from clinorm_schemas.results import (
    MAX_TEXT_LENGTH,
    SCHEMA_VERSION,
    Assertion,
    Candidate,
    Finding,
    Reason,
    Result,
)

if TYPE_CHECKING:
    from clinorm.search.index import Search

# A concept with one of these in its name is not what an entry without the cue speaks of.
_NOT_THE_PATIENTS = frozenset({"family", "suspected", "other_person"})


class Normalizer:
    """A loaded model. Threads can share it, and an entry's findings depend on its text alone."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.id: str = matcher.id
        self.manifest = matcher.manifest
        self.concepts = matcher.concepts
        self._language = Language(matcher, self.manifest.get("cues") or {})
        self._reader = Reader(self._language)
        self._search: Search | None = None

    @classmethod
    def load(cls, source: str | PathLike[str] | bytes) -> Self:
        """Opens a model from its path or its bytes. Raises `DamagedModel`."""
        return cls(Matcher.load(source))

    def normalize(self, texts: Iterable[str], ids: Iterable[str] | None = None) -> list[Result]:
        """One result for each text, in order. Ids count from "1" unless they are given."""
        if isinstance(texts, str):
            raise TypeError("normalize takes a list of texts, not one text")
        texts = list(texts)
        # Results hold no cycles, and looking for some in thousands of new dictionaries takes long.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._results(texts, map(str, range(1, len(texts) + 1)) if ids is None else ids)
        finally:
            if collecting:
                gc.enable()

    def _results(self, texts: list[str], ids: Iterable[str]) -> list[Result]:
        spans = ["" if len(text) > 2 * MAX_FINDINGS and _excess(text) else text.strip() for text in texts]
        outcomes = iter(self._reader.read([span for span in spans if span]))

        results: list[Result] = []
        seen: set[str] = set()
        for entry_id, text, span in zip(ids, texts, spans, strict=True):
            findings: list[Finding] = []
            result: Result = {
                "schema": SCHEMA_VERSION,
                "id": entry_id,
                "revision": 0,
                "sequence": 0,
                "text": text,
                "status": "coded",
                "model": self.id,
                "findings": findings,
            }
            results.append(result)
            if not span:
                result["status"] = "rejected"
                result["reason"] = _excess(text) or "empty_text"
                continue
            shift = 0 if span is text else text.index(span)
            outcome = next(outcomes)
            if isinstance(outcome, list) and len(outcome) > MAX_FINDINGS:
                result["status"], result["reason"] = "rejected", "too_many_problems"
            elif isinstance(outcome, list):
                findings += [self._finding_of(reading, shift) for reading in outcome]
                if any(finding["reason"] for finding in findings):
                    result["status"] = "review"
            else:
                match = _copy(outcome) if span in seen else outcome
                seen.add(span)
                findings.append(self._finding(shift, shift + len(span), match, match.reason))
                result["status"] = findings[0]["status"]
        return results

    def _finding_of(self, reading: Reading, shift: int) -> Finding:
        start, end = reading.span
        match, assertion = _copy(reading.match), reading.assertion
        finding = self._finding(start + shift, end + shift, match, reading.reason, assertion, reading.holds)
        finding["laterality"], finding["relative"] = reading.laterality, reading.relative
        return finding

    def _finding(
        self,
        start: int,
        end: int,
        match: Match,
        reason: Reason | None,
        assertion: Assertion = "present",
        holds: bool = False,
    ) -> Finding:
        if reason is None and not match.known:
            reason = self._doubt(match, assertion)
        finding: Finding = {
            "start": start,
            "end": end,
            "status": "review" if reason else "coded",
            "reason": reason,
            "decision": None,
            "assertion": assertion,
            "laterality": None,
            "relative": None,
            "code": None,
            "about": None,
            "confidence": match.confidence,
            "candidates": match.candidates,
        }
        if reason is None:
            code = match.candidates[0]["code"]
            self._assign(finding, code, holds or assertion == "present" or assertion in self.carries(code))
        return finding

    def _doubt(self, match: Match, assertion: Assertion) -> Reason | None:
        """Why a new wording that the matcher would code must still go to a person."""
        if match.unexplained and not self._language.has_cues:
            return "unread_words"
        carried = self._language.names.named_contexts(match.candidates[0]["code"])
        if assertion not in carried and not carried.isdisjoint(_NOT_THE_PATIENTS):
            return "unclear_context"
        return None

    def assign(self, finding: Finding, code: str, text: str = "") -> None:
        """Makes a finding speak of a concept. `code` and `mapped` are set if it is true of the patient.

        Only the entry's `text` can show that a lifelong problem in the patient's history has not ended.
        """
        assertion = finding["assertion"]
        holds = assertion == "present" or assertion in self.carries(code)
        if assertion == "history" and not holds:
            cues = [mark.cue for mark in self._language.scanner.scan(text)]
            holds = goes_on(cues, self.concepts.course(code))
        self._assign(finding, code, holds)

    def _assign(self, finding: Finding, code: str, holds: bool) -> None:
        finding["about"] = self.concepts.coding(code)
        finding["code"] = code if holds else None
        if holds and (mapped := self.concepts.mapped(code)):
            finding["mapped"] = mapped
        elif "mapped" in finding:
            del finding["mapped"]

    def unread_spans(self, text: str) -> list[tuple[int, int]]:
        """Where an entry of several parts has a word or a sign that is not accounted for."""
        [outcome], shift = self._reader.read([text.strip()]), len(text) - len(text.lstrip())
        readings = outcome if isinstance(outcome, list) else []
        return [(each.span[0] + shift, each.span[1] + shift) for each in readings if each.unread]

    def carries(self, code: str) -> frozenset[str]:
        """The contexts that a concept itself states: {"family"} for "family history of diabetes"."""
        return self._language.names.contexts(code)

    def search(self, text: str, limit: int = 10, categories: bool = False) -> list[Candidate]:
        """Final codes, and `categories` if asked, for what has been typed so far, the likeliest first."""
        return self.prepare_search().find(text, limit, categories)

    def prepare_search(self) -> "Search":
        """Builds the search's index, which the first search would otherwise wait for."""
        if self._search is None:
            from clinorm.search.index import Search

            self._search = Search(self.matcher.model)
        return self._search

    def explain(self, text: str) -> dict[str, Any]:
        """Why an entry got its answer: its `cues`, the `readings` that were weighed, and the `result`."""
        [result] = self.normalize([text])
        if result["status"] == "rejected":
            return {"cues": [], "readings": [], "result": result}
        return {**self._reader.explain(text), "result": result}

    def warm(self) -> None:
        """Compiles the kernels and scores a term of the model. Raises `DamagedModel` if that fails."""
        codes = self.concepts.codes[:20]
        terms = [self.concepts.terms(code)[0][: MAX_TEXT_LENGTH // 4] for code in codes]
        results = self.normalize([*terms, f"{terms[0]}x, {terms[-1]} x?"])
        if not any(finding["candidates"] for result in results for finding in result["findings"]):
            raise DamagedModel(f"model {self.id} finds no concept for its own terms")


def _excess(text: str) -> str | None:
    """Which limit a text is past, as far as that shows without reading it."""
    if len(text) > MAX_TEXT_LENGTH:
        return "text_too_long"
    return "too_many_problems" if len(re.findall(r"[;,]\s*[^\W\d]", text)) >= MAX_FINDINGS else None


def _copy(match: Match) -> Match:
    """A text that comes twice in a batch is matched once, but its results must share nothing."""
    return Match([candidate.copy() for candidate in match.candidates], *match[1:])
