"""The rule for which of an entry's results stands. It makes repeats and late arrivals harmless."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from clinorm_schemas.results import Result

Kept = TypeVar("Kept")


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
