"""The rule for which of an entry's results stands. It makes repeats and late arrivals harmless."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from clinorm_schemas.results import Result

Kept = TypeVar("Kept")

# What each event adds to a revision's `sequence`; a change at the desk adds 1. The steps are this far
# apart so that what the desk or a worker still does with an outdated answer cannot overtake the new one.
REPLAY = 1_000
ROLLBACK = 1_000_000


def from_desk(result: Result) -> bool:
    return result["sequence"] % REPLAY > 0


def replayed(sequence: int) -> int:
    """The sequence of a worker's answer that is to replace one with this sequence."""
    return (sequence // REPLAY + 1) * REPLAY


def precedence(result: Result) -> tuple[int, int]:
    return result["revision"], result["sequence"]


def supersedes(later: Result, earlier: Result | None) -> bool:
    """Whether a record replaces one read before it. A tie goes to the later."""
    return earlier is None or precedence(later) >= precedence(earlier)


class Standing(Generic[Kept]):
    """Remembers something of each id's standing result. Offer results in the order of their topic."""

    def __init__(self) -> None:
        self._best: dict[str, tuple[tuple[int, int], Kept]] = {}

    def offer(self, result: Result, kept: Kept) -> bool:
        """Whether the result now stands."""
        best = self._best.get(result["id"])
        if stands := best is None or precedence(result) >= best[0]:
            self._best[result["id"]] = precedence(result), kept
        return stands

    def get(self, entry_id: str) -> Kept | None:
        best = self._best.get(entry_id)
        return best[1] if best else None


def standing(results: Iterable[Result]) -> dict[str, Result]:
    """Each id's current state, from results in the order of their topic."""
    current: dict[str, Result] = {}
    for result in results:
        if supersedes(result, current.get(result["id"])):
            current[result["id"]] = result
    return current
