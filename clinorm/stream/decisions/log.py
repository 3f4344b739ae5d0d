"""Which decisions stand. The answer does not depend on the order in which they were added, or on repeats."""

import threading
from collections.abc import Iterable, Iterator
from datetime import datetime

from clinorm.text.fold import fold
from clinorm.thesaurus import HistoryRow
from clinorm_schemas.decisions import Decision, Verdict

# Where within a wording a decision applies: (), (phrase, assertion as read) or (entry id, text, start).
Reach = tuple[object, ...]


def phrase(text: str) -> str:
    """What entries share when they read the same. Unlike a wording it keeps `?`, commas and the like."""
    return " ".join(text.casefold().split())


def reach_of(decision: Decision) -> Reach:
    if (entry := decision.entry) is None:
        return ()
    if decision.scope == "phrase":
        return phrase(entry.text), entry.assertion
    return entry.id, entry.text, entry.start


class DecisionLog:
    """Every answer that coders have given. Hold `lock` to read it while another thread may be adding."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.lock = threading.RLock()
        self.version = 0  # rises whenever an answer is added or undone
        self.standing: dict[str, dict[Reach, Decision]] = {}  # by wording: the latest that is not undone
        self.by_entry: set[str] = set()  # the ids of entries that have, or had, a decision of their own
        self._answers: dict[str, Decision] = {}
        self._rivals: dict[tuple[str, Reach], list[Decision]] = {}
        self._flags: dict[Reach, list[Decision]] = {}  # those on single entries
        self._undone: set[str] = set()
        self._revised: set[str] = set()  # wordings whose decision has been undone or replaced
        self.add(decisions)

    def add(self, decisions: Iterable[Decision]) -> None:
        with self.lock:
            for decision in decisions:
                if decision.undoes:
                    self._undone.add(decision.undoes)
                    if undone := self._answers.get(decision.undoes):
                        self._elect(fold(undone.text), reach_of(undone))
                elif decision.action == "flag":
                    if decision.scope == "entry":
                        self._flags.setdefault(reach_of(decision), []).append(decision)
                elif decision.id not in self._answers:
                    self._answers[decision.id] = decision
                    if decision.scope == "entry" and decision.entry:
                        self.by_entry.add(decision.entry.id)
                    place = fold(decision.text), reach_of(decision)
                    self._rivals.setdefault(place, []).append(decision)
                    self._elect(*place)

    def stands(self, decision: Decision) -> bool:
        return self.standing.get(fold(decision.text), {}).get(reach_of(decision)) == decision

    def flagged_before(self, entry: Reach, decision: Decision) -> bool:
        """Whether the entry had been set aside when the decision was made, so that its coder never saw it."""
        flags = self._flags.get(entry, ())
        return any(flag.id not in self._undone and _order(flag) < _order(decision) for flag in flags)

    def audits(self) -> list[tuple[Verdict, Decision]]:
        """The latest verdict on each audited finding that is not undone, with its decision; oldest first."""
        with self.lock:
            judging = [d for d in self._answers.values() if d.verdicts and d.id not in self._undone]
        return list({v.sample: (v, d) for d in sorted(judging, key=_order) for v in d.verdicts}.values())

    def history(self) -> dict[str, HistoryRow]:
        """What the next model learns, by decision id, oldest first."""
        with self.lock:
            teaching = [d for decisions in self.standing.values() if (d := decisions.get(())) and _teaches(d)]
        return {d.id: HistoryRow(d.text, d.codes[0]) for d in sorted(teaching, key=_order)}

    def taken_back(self) -> Iterator[tuple[str, Decision]]:
        """With its wording, each decision that a model may have learned and whose code no longer stands."""
        for wording in self._revised:
            current = self.standing.get(wording, {}).get(())
            for decision in self._rivals[wording, ()]:
                if _teaches(decision) and not (current and current.codes == decision.codes):
                    yield wording, decision

    def _elect(self, wording: str, reach: Reach) -> None:
        self.version += 1
        rivals = self._rivals[wording, reach]
        standing = self.standing.setdefault(wording, {})
        if live := [decision for decision in rivals if decision.id not in self._undone]:
            standing[reach] = max(live, key=_order)
        else:
            standing.pop(reach, None)
        if not standing:
            del self.standing[wording]
        if not reach and (len(rivals) > 1 or not live):
            self._revised.add(wording)


def _order(decision: Decision) -> tuple[datetime, str]:
    return decision.time, decision.id


def _teaches(decision: Decision) -> bool:
    """A history row says "this wording has this code", so only a decision that says just that is one.

    From a single entry's `od`, a model would learn to code every `od` the same way.
    """
    return decision.scope == "wording" and len(decision.codes) == 1
