"""The rule for which of an entry's results stands. It makes repeats and late arrivals harmless."""

from collections.abc import Iterable

from schemas.results import Result


def precedence(result: Result) -> tuple[int, int]:
    return result["revision"], result["sequence"]


def supersedes(later: Result, earlier: Result | None) -> bool:
    """Whether a record replaces one read before it. A tie goes to the later."""
    return earlier is None or precedence(later) >= precedence(earlier)


def standing(results: Iterable[Result]) -> dict[str, Result]:
    """Each id's current state, from results in the order of their topic."""
    current: dict[str, Result] = {}
    for result in results:
        if supersedes(result, current.get(result["id"])):
            current[result["id"]] = result
    return current
