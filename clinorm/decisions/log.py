"""Which decisions stand. The answer does not depend on the order in which they were added, or on repeats."""

import threading
from collections.abc import Iterable, Iterator, Sequence

from clinorm.fold import fold
from clinorm.thesaurus import HistoryRow
from schemas.decisions import Decision


class DecisionLog:
    """Every answer that coders have given. Hold `lock` to read it while another thread may be adding."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.lock = threading.RLock()
        self.version = 0  # rises whenever an answer is added or undone
        # Answers that have not been undone, the latest first.
        self.by_wording: dict[str, list[Decision]] = {}
        self.by_entry: dict[str, list[Decision]] = {}
        self._answers: dict[str, Decision] = {}
        self._undone: set[str] = set()
        self._revised: dict[str, dict[str, Decision]] = {}  # wording: id: a lesson undone or decided again
        self.add(decisions)

    def __len__(self) -> int:
        return len(self._answers)

    def add(self, decisions: Iterable[Decision]) -> None:
        with self.lock:
            for decision in decisions:
                if decision.undoes:
                    self._undo(decision.undoes)
                elif decision.action != "flag" and decision.id not in self._answers:
                    self._answer(decision)

    def standing(self) -> Iterator[Decision]:
        """The decisions for wordings that no later one has replaced."""
        for decisions in self.by_wording.values():
            yield from _unreplaced(decisions)

    def taken_back(self) -> Iterator[tuple[str, Decision]]:
        """Decisions that a model may have learned and whose wording no longer has that code, with the wording."""
        for wording, lessons in self._revised.items():
            current = {d.codes for d in _unreplaced(self.by_wording.get(wording, ())) if _teaches(d)}
            yield from ((wording, lesson) for lesson in lessons.values() if lesson.codes not in current)

    def history(self) -> dict[str, HistoryRow]:
        """What the next model learns, by decision id, oldest first."""
        with self.lock:
            lessons = sorted(filter(_teaches, self.standing()), key=_order)
        return {decision.id: HistoryRow(decision.text, decision.codes[0]) for decision in lessons}

    def _answer(self, decision: Decision) -> None:
        self._answers[decision.id] = decision
        self.version += 1
        index, key = self._place(decision)
        if decision.id in self._undone:
            self._revise(key, [decision])
        else:
            index[key] = sorted([decision, *index.get(key, ())], key=_order, reverse=True)
            self._revise(key, index[key][1:])

    def _undo(self, decision_id: str) -> None:
        if decision_id in self._undone:
            return
        self._undone.add(decision_id)
        if decision := self._answers.get(decision_id):
            self.version += 1
            index, key = self._place(decision)
            index[key].remove(decision)
            if not index[key]:
                del index[key]
            self._revise(key, [decision])

    def _revise(self, wording: str, decisions: Iterable[Decision]) -> None:
        for lesson in filter(_teaches, decisions):
            self._revised.setdefault(wording, {})[lesson.id] = lesson

    def _place(self, decision: Decision) -> tuple[dict[str, list[Decision]], str]:
        if decision.scope == "entry" and decision.entry:
            return self.by_entry, decision.entry.id
        return self.by_wording, fold(decision.text)


def _order(decision: Decision) -> tuple[object, str]:
    return decision.time, decision.id


def _unreplaced(latest_first: Sequence[Decision]) -> Iterator[Decision]:
    for position, decision in enumerate(latest_first):
        if not any(
            later.only_assertion in (None, decision.only_assertion)
            and later.only_laterality in (None, decision.only_laterality)
            for later in latest_first[:position]
        ):
            yield decision


def _teaches(decision: Decision) -> bool:
    """A history row says "this wording has this code", so only a decision that says just that is one.

    From a single entry's `od`, a model would learn to code every `od` the same way.
    """
    return (
        decision.scope == "wording"
        and len(decision.codes) == 1
        and not (decision.only_assertion or decision.only_laterality)
    )
