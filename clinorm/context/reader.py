"""Reads a batch of entries into the readings that their findings are made from."""

from collections.abc import Sequence
from typing import Any

from clinorm.context.carried import Carried
from clinorm.context.clauses import clauses_of
from clinorm.context.evidence import Asking, Evidence, best_code
from clinorm.context.lists import Lists
from clinorm.context.marks import INERT, Mark
from clinorm.context.mention import Mention
from clinorm.context.reading import Reading
from clinorm.context.scanner import Scanner
from clinorm.context.scope import Problem, spread_cues
from clinorm.context.split import Splitter
from clinorm.context.weigh import Weigher
from clinorm.languages.cues import Cues
from clinorm.match.matcher import Match, Matcher

# Reading a known wording with separators or cues costs several times its look-up, and such wordings come
# back all day. The memo starts afresh at this size.
_REMEMBERED = 10_000


class Reader:
    """Keeps nothing of a batch but the readings of known wordings, so threads can share it."""

    def __init__(self, matcher: Matcher, cues: Cues) -> None:
        self._matcher = matcher
        self._scanner = Scanner(cues, matcher.knows_word, matcher.knows)
        phrases = self._scanner.phrases
        self._lists = Lists(matcher.known, phrases.generic, phrases.words_of("resume"))
        self.carried = Carried(self._scanner, matcher.concepts.terms)
        self.has_cues = bool(cues.get("negated", {}).get("before"))
        self._remembered: dict[str, list[Reading]] = {}

    def read(self, texts: Sequence[str], evidence: Evidence | None = None) -> list[Match | list[Reading]]:
        """For each text its readings, or just its match if it is one plain problem.

        Readings may be shared with other calls, and must not be changed.
        """
        remembered = {} if evidence else self._remembered
        evidence = evidence or Evidence(self._matcher)
        weigher = Weigher(evidence, self.carried, self._scanner.phrases.wordings)
        is_plain, scan, matches = self._scanner.is_plain, self._scanner.scan, evidence.matches
        plain: dict[str, str] = {}
        steps: dict[str, Asking[list[Reading]]] = {}
        readings: dict[str, list[Reading]] = {}
        known: list[str] = []
        for text in dict.fromkeys(texts):
            if earlier := remembered.get(text):
                readings[text] = earlier
                continue
            wording = self._matcher.wording(text)
            if is_plain(text, wording.lower().split()):
                plain[text] = wording
            elif _matter(text, marks := scan(text)):
                steps[text] = self._read(text, marks, evidence, weigher)
                if wording in self._matcher.known:
                    known.append(text)
            else:
                plain[text] = wording

        # Each round matches what all entries ask for in one call. Few entries need a second round.
        evidence.answer(_advance(steps, readings), plain)
        for text, wording in plain.items():
            match = matches[text]
            if match.unexplained and not match.known and self._lists.item_starts(wording.split(), match):
                steps[text] = self._read(text, scan(text), evidence, weigher)
        while steps:
            evidence.answer(_advance(steps, readings))
        if len(remembered) > _REMEMBERED:
            remembered.clear()
        remembered.update((text, readings[text]) for text in known)
        return [readings.get(text) or matches[text] for text in texts]

    def _read(
        self, text: str, marks: list[Mark], evidence: Evidence, weigher: Weigher
    ) -> Asking[list[Reading]]:
        clauses = clauses_of(text, marks)
        if len(clauses) == 1:
            [clause] = clauses
            problems = [
                Problem(Mention(text, marks[clause.first : clause.last]), clause.joint, clause.doubtful)
            ]
            yield from evidence.ask(weigher.texts(problems[0]))
        else:
            problems = yield from Splitter(text, marks, clauses, evidence, self.carried).split()
        problems = [item for problem in problems for item in self._lists.items(problem, evidence.of)]
        if len(problems) > 1 or problems[0].joint == "nor":
            spread_cues(problems)
        yield from evidence.ask(wording for problem in problems for wording in weigher.texts(problem))
        return weigher.readings(problems)

    def explain(self, text: str) -> dict[str, Any]:
        """The marks found in a text, and every span that was matched to choose its reading."""
        evidence = Evidence(self._matcher)
        self.read([text], evidence)
        if marks := self._scanner.scan(text):
            clauses_of(text, marks)  # for the relatives whom it finds to be bystanders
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


def _matter(text: str, marks: list[Mark]) -> bool:
    """Whether the text is more than one plain problem. An item's number ("1. asma") has no mark."""
    return any(mark.cue.role not in INERT for mark in marks) or (
        bool(marks) and text[0].isdigit() and marks[0].start > 0
    )


def _advance(steps: dict[str, Asking[list[Reading]]], readings: dict[str, list[Reading]]) -> list[str]:
    """Takes each entry as far as it can go. Those that end move to `readings`; the others want the result."""
    wanted: list[str] = []
    for text, step in list(steps.items()):
        try:
            wanted += next(step)
        except StopIteration as done:
            readings[text] = done.value
            del steps[text]
    return wanted
