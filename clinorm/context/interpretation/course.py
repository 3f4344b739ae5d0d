"""What the past means for a problem depends on its course: an episode ends, and diabetes does not."""

from collections.abc import Iterable

from clinorm.context.cues.marks import TIMES, Cue
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import Matches, best_code, stands
from clinorm.context.scope import Problem
from clinorm_schemas.results import Assertion, Reason

_PRESENT: tuple[Assertion, Reason | None] = ("present", None)
# For a cue of time and a course: the assertion, and why a person must confirm it. None is any other course.
_MEANINGS: dict[str, dict[str | None, tuple[Assertion, Reason | None]]] = {
    "studied": {
        "symptom": _PRESENT,
        **dict.fromkeys(("lifelong", "lasting", "episode"), ("suspected", None)),
        None: ("suspected", "unclear_context"),
    },
    "dated": {"lifelong": _PRESENT, "episode": ("history", None), None: ("present", "past_or_present")},
    "recent": {"lifelong": _PRESENT, "symptom": _PRESENT, None: ("present", "past_or_present")},
}


def goes_on(cues: Iterable[Cue], course: str | None) -> bool:
    """Whether a problem that these cues put in the past is still true of the patient."""
    past = [cue for cue in cues if cue.role in ("history", "studied")]
    return course == "lifelong" and bool(past) and all(cue.ongoing for cue in past)


def apply_course(problem: Problem, reading: Reading, matches: Matches, language: Language) -> None:
    concepts, code = language.concepts, best_code(reading.match)
    course = concepts.course(code) if code and stands(reading.match) else None
    contexts, reason = problem.contexts, None
    strays = problem.unsure and all(cue.ongoing or not cue.lists for cue in problem.unsure)
    if course == "lifelong" and contexts == {"history"} and not problem.whole.cues and strays:
        reading.holds = True  # "ex fumador, hta": whether or not the cue reaches it, it is there
        reading.assertion = "history" if goes_on(problem.cues, course) else "present"
        contexts = frozenset()
    if not contexts and (
        time := next((t for t in _MEANINGS if any(c.role == t for c in problem.cues)), None)
    ):
        reading.assertion, reason = _MEANINGS[time].get(course, _MEANINGS[time][None])
    elif contexts == {"history"}:
        reading.holds = goes_on(problem.cues, course)
        if course is None and goes_on(problem.cues, "lifelong"):
            reason = "past_or_present"

    # A doubt about a cue matters only if the cue does.
    for cue in problem.unsure:
        if cue.role in TIMES and (contexts or (reading.assertion, reason) == _PRESENT):
            continue
        if not reading.holds:
            reason = "past_or_present" if cue.role in ("history", "dated", "recent") else "unclear_context"
    doubt = problem.whole.doubt
    if doubt == "real" or (doubt == "slight" and course not in ("symptom", "lifelong")):
        reason = "unclear_context"
    elif doubt == "past" and course == "episode":
        reason = "past_or_present"
    if reason and reading.reason not in ("other_person", "not_a_diagnosis", "conflicting_cues"):
        reading.reason = reason

    is_past = reading.assertion in ("history", "family") and "suspected" not in contexts
    if code and course and is_past and not reading.holds:
        past = concepts.history_code(code, reading.assertion)
        if past and not concepts.always_review(past):
            reading.match, reading.holds = matches.led_by(past, reading.match), True
