"""Reads a batch of entries: scan, cut, group, spread the cues, interpret, hold back."""

from collections.abc import Sequence
from typing import Any

from clinorm.context.clauses import clauses_of
from clinorm.context.grouping import Grouping
from clinorm.context.interpretation import entry, pregnancy
from clinorm.context.interpretation.problem import Interpreter
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.lists import item_starts, items_of, split_run_on
from clinorm.context.matches import Matches, best_code, is_final, is_read
from clinorm.context.scope import Problem, spread_cues
from clinorm.match.matcher import Match

# Reading a known wording with separators or cues costs several times its look-up, and such wordings come
# back all day. The memo starts afresh at this size.
_REMEMBERED = 10_000


class Reader:
    """Keeps nothing of a batch but the readings of known wordings, so threads can share it."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._remembered: dict[str, list[Reading]] = {}

    def read(self, texts: Sequence[str], matches: Matches | None = None) -> list[Match | list[Reading]]:
        """For each text its readings, or just its match if it is one plain problem.

        Each stage matches what all the entries need in one call. Readings may be shared with other calls,
        and must not be changed.
        """
        language, remembered = self._language, {} if matches else self._remembered
        matcher, is_plain = language.matcher, language.scanner.is_plain
        matches = matches or Matches(language)
        plain: dict[str, str] = {}
        entries: dict[str, Grouping] = {}
        readings: dict[str, list[Reading]] = {}
        for text in dict.fromkeys(texts):
            if earlier := remembered.get(text):
                readings[text] = earlier
            elif is_plain(text, (wording := matcher.wording(text)).lower().split()):
                plain[text] = wording
            elif grouping := self._grouping(text, matches):
                entries[text] = grouping
            else:
                plain[text] = wording

        matches.fetch([grouping.whole.wording for grouping in entries.values()], plain)
        found = matches.found
        for text, wording in plain.items():
            if self._may_be_more(text, wording, found[text]) and (grouping := self._grouping(text, matches)):
                entries[text] = grouping
                if matcher.wording(whole := grouping.whole.wording) == wording:
                    found[whole] = found[text]
        if entries:
            readings |= (new := self._read(entries, matches))
            if len(remembered) > _REMEMBERED:
                remembered.clear()
            remembered.update(item for item in new.items() if matcher.knows(item[0]))
        return [readings.get(text) or found[text] for text in texts]

    def _grouping(self, text: str, matches: Matches) -> Grouping | None:
        marks = self._language.scanner.scan(text)
        return Grouping(marks, clauses_of(text, marks), matches, self._language) if marks else None

    def _may_be_more(self, text: str, wording: str, match: Match) -> bool:
        """Whether a text without cues needs a closer look than the match of its whole."""
        language = self._language
        words = wording.split()
        if len(words) < 2:
            return False
        if is_final(match):
            parts = language.scanner.parts(text, words)
            return bool(parts) and not language.is_one_name(match, wording, parts)
        return language.scanner.may_come_apart(text, words) or (
            not is_read(match) and bool(item_starts(words, language))
        )

    def _read(self, entries: dict[str, Grouping], matches: Matches) -> dict[str, list[Reading]]:
        language, interpreter = self._language, Interpreter(matches, self._language)
        matches.fetch(grouping.whole.wording for grouping in entries.values())
        matches.fetch(text for grouping in entries.values() for text in grouping.texts())
        problems = {text: grouping.problems() for text, grouping in entries.items()}

        items = {
            problem.whole: items_of(problem.whole, language)
            for found in problems.values()
            for problem in found
            if problem.anchor is problem.whole and not is_read(matches.of(problem.whole))
        }
        matches.fetch(item.wording for found in items.values() for item in found)
        for found in problems.values():
            found[:] = [
                item for p in found for item in split_run_on(p, items.get(p.whole), matches, language)
            ]
            if len(found) > 1 or found[0].whole.joint == "nor":
                spread_cues(found)

        matches.fetch(text for found in problems.values() for p in found for text in interpreter.texts(p))
        readings = {text: [interpreter.read(p) for p in found] for text, found in problems.items()}
        changed: list[tuple[Problem, Reading]] = []
        for text, found in problems.items():
            if len(found) > 1:
                entry.hold_back(found, readings[text], language)
            if language.concepts.is_icd:
                places = pregnancy.changed_by_pregnancy(found, readings[text], language)
                changed += [(found[at], readings[text][at]) for at in places]

        matches.fetch(text for problem, _ in changed for text in pregnancy.in_pregnancy(problem, language))
        for problem, reading in changed:
            pregnancy.apply_pregnancy(problem, reading, matches, language)
        return readings

    def explain(self, text: str) -> dict[str, Any]:
        """The marks found in a text, and every span that was matched to choose its reading."""
        language = self._language
        matches = Matches(language)
        self.read([text], matches)
        if marks := language.scanner.scan(text):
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
                    "carries": sorted(language.names.contexts(code)) if code else [],
                    "confidence": match.confidence,
                    "reason": match.reason,
                    "known": match.known,
                    "unexplained": match.unexplained,
                }
                for wording, match in matches.found.items()
            ],
        }
