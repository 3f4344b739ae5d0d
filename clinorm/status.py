"""The status that an entry's sender gives it, which outranks what its text says."""

from typing import TYPE_CHECKING

from schemas.results import Assertion, Result

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer


def apply_status(normalizer: "Normalizer", result: Result, assertion: Assertion) -> None:
    for finding in result["findings"]:
        if finding["assertion"] != assertion:
            finding["assertion"] = assertion
            finding["relative"] = None
            if about := finding["about"]:
                normalizer.assign(finding, about["code"])
