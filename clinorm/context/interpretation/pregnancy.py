"""With an ICD list, pregnancy changes the other codes of its entry."""

from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import LIKELY, Matches, best_code, stands
from clinorm.context.scope import Problem
from clinorm_schemas.results import CONTEXT_REASONS

_DOUBTS = ("unclear_context", "past_or_present", "other_person", "not_a_diagnosis")
_OBSTETRIC = ("O", "Z33", "Z34", "Z35", "Z3A")
_UNCHANGED_BY_PREGNANCY = ("O", "P", "Z", "U", "V", "W", "X", "Y")


def changed_by_pregnancy(problems: list[Problem], readings: list[Reading], language: Language) -> list[int]:
    """The places of the readings whose ICD code is not the one for a pregnant patient, if she is one."""
    codes = [best_code(reading.match) or "" for reading in readings]
    signs = [
        reading
        for problem, reading, code in zip(problems, readings, codes, strict=True)
        if reading.assertion in ("present", "suspected")
        and (
            (code.startswith(_OBSTETRIC) and stands(reading.match))
            or any(mark.keys[0] in language.pregnancy for mark in problem.whole.core)
        )
    ]
    places = [
        at
        for at, (reading, code) in enumerate(zip(readings, codes, strict=True))
        if signs
        and (reading.assertion == "present" or reading.holds)
        and reading.reason not in CONTEXT_REASONS
        and not (reading.unread and reading.reason)
        and not code.startswith(_UNCHANGED_BY_PREGNANCY)
        and not language.pregnancy.intersection(" ".join(language.names.wordings(code)).split())
    ]
    if all(sign.assertion == "suspected" or sign.reason in _DOUBTS for sign in signs):
        for at in places:
            readings[at].reason = "in_pregnancy"
    return places


def in_pregnancy(problem: Problem, language: Language) -> list[str]:
    return [f"{problem.anchor.wording} {wording}" for wording in language.wordings["pregnancy"]]


def apply_pregnancy(problem: Problem, reading: Reading, matches: Matches, language: Language) -> None:
    """Gives the reading its obstetric code if that is sure, and else holds it back."""
    found = [matches.found[text] for text in in_pregnancy(problem, language)]
    obstetric = [match for match in found if (best_code(match) or "").startswith("O")]
    best = max(obstetric, key=lambda match: match.confidence, default=None)
    if best and best.confidence >= LIKELY:
        reading.match = best
    if reading.reason or not (
        best and best.reason is None and (best.known or best.confidence >= language.sure_part)
    ):
        reading.reason = "in_pregnancy"
