"""Reads a batch of entries into the readings that their findings are made from."""

from collections.abc import Sequence
from typing import Any

from clinorm.context.carried import Carried
from clinorm.context.clauses import Clause, clauses_of
from clinorm.context.evidence import Asking, Evidence, best_code
from clinorm.context.marks import Mark
from clinorm.context.scanner import Scanner
from clinorm.context.scope import spread_cues
from clinorm.context.split import Splitter
from clinorm.context.weigh import Reading, Weigher
from clinorm.cues import Cues
from clinorm.matcher import Match, Matcher


class Reader:
    """Keeps nothing of a batch, so threads can share it."""

    def __init__(self, matcher: Matcher, cues: Cues) -> None:
        self._matcher = matcher
        self._scanner = Scanner(cues, matcher.knows_word, matcher.knows)
        self.carried = Carried(self._scanner, matcher.concepts.terms)
        self.has_cues = any(
            cue.role == "negated" and cue.before for cue in self._scanner.phrases.cues.values()
        )

    def read(self, texts: Sequence[str], evidence: Evidence | None = None) -> list[Match | list[Reading]]:
        """For each text its readings, or just its match if it is one plain problem."""
        evidence = evidence or Evidence(self._matcher)
        weigher = Weigher(evidence, self.carried, self._scanner.phrases.wordings)
        is_plain = self._scanner.is_plain
        wanted: list[str] = []
        steps: dict[str, Asking[list[Reading]]] = {}
        for text in dict.fromkeys(texts):
            if is_plain(text) or not (marks := self._scanner.scan(text)):
                wanted.append(text)
            else:
                steps[text] = self._read(text, marks, evidence, weigher)

        # Each round matches what all entries ask for in one call. Few entries need a second round.
        readings: dict[str, list[Reading]] = {}
        while steps or wanted:
            for text, step in list(steps.items()):
                try:
                    wanted += next(step)
                except StopIteration as done:
                    readings[text] = done.value
                    del steps[text]
            evidence.answer(wanted)
            wanted = []
        matches = evidence.matches
        return [readings.get(text) or matches[text] for text in texts]

    def _read(
        self, text: str, marks: list[Mark], evidence: Evidence, weigher: Weigher
    ) -> Asking[list[Reading]]:
        clauses = clauses_of(text, marks) or [Clause(0, len(marks), "but")]
        split = yield from Splitter(text, marks, clauses, evidence, self.carried).split()
        spread_cues([problem for problem, _ in split])
        yield from evidence.ask(wording for problem, _ in split for wording in weigher.texts(problem))
        readings = []
        for problem, parts in split:
            readings.append((yield from weigher.weigh(problem, parts)))
        return readings

    def explain(self, text: str) -> dict[str, Any]:
        """The marks found in a text, and every span that was matched to choose its reading."""
        evidence = Evidence(self._matcher)
        self.read([text], evidence)
        marks = self._scanner.scan(text)
        clauses_of(text, marks)
        return {
            "cues": [
                {"start": start, "end": end, "text": text[start:end], "role": cue.role, "value": cue.value}
                for start, end, _, cue in marks
                if cue.role not in ("word", "link", "resume")
            ],
            "readings": [
                {
                    "text": wording,
                    "code": (code := best_code(match)),
                    "display": match.candidates[0]["display"] if code else None,
                    "carries": sorted(self.carried.roles(code)) if code else [],
                    "confidence": match.confidence,
                    "reason": match.reason,
                    "known": match.known,
                    "unexplained": match.unexplained,
                }
                for wording, match in evidence.matches.items()
            ],
        }
