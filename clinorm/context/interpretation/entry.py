"""What one part of an entry means for the others: pregnancy, an operation, or something unread."""

from itertools import pairwise, product, takewhile

from clinorm.context.cues.marks import CAUSE
from clinorm.context.interpretation.linked import changed_by_others
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import LIKELY, Matches, best_code, stands
from clinorm.context.scope import Problem
from clinorm_schemas.results import CONTEXT_REASONS

_LISTING = ("comma", "and", "or", "slash")
# Observation, screening, contact, vaccination, prophylaxis and counselling.
_ABOUT_A_PROBLEM = ("Z03", "Z11", "Z12", "Z13", "Z20", "Z23", "Z24", "Z25", "Z26", "Z27", "Z28", "Z29", "Z71")
_DOUBTS = ("unclear_context", "past_or_present", "other_person", "not_a_diagnosis")
_TEST_RESULTS = ("R7", "R8", "R9")
_OBSTETRIC = ("O", "Z33", "Z34", "Z35", "Z3A")
_UNCHANGED_BY_PREGNANCY = ("O", "P", "Z", "U", "V", "W", "X", "Y")


def hold_back(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    """Nothing is published beside something unread, since that may be a cue for any other part."""
    for (reading, previous), (following, problem) in pairwise(zip(readings, problems, strict=True)):
        # A heading may name a concept, alone or with the list's first item: "cribado: cáncer, gota".
        heads_list = problem.whole.joint not in ("stop", "but") and any(
            mark.cue.role == "colon" for mark in previous.whole.core
        )
        if (problem.whole.joint == "colon" or heads_list) and not reading.unread:
            reading.reason, reading.unread = "unclear_context", True
        elif problem.whole.joint == "with" and reading.assertion == following.assertion == "present":
            # A cause, or a complication of an acute problem, often changes the code: "anemia por ERC".
            courses = {language.concepts.course(best_code(r.match) or "") for r in (reading, following)}
            if problem.whole.marks[0].cue == CAUSE or not courses.isdisjoint(("episode", None)):
                reading.reason = reading.reason or "several_problems"
                following.reason = following.reason or "several_problems"
    operated = [any(key.endswith(language.surgery) for m in p.whole.core for key in m.keys) for p in problems]
    if any(operated):  # "colelitiasis, colecistectomía"
        for reading, is_operation in zip(readings, operated, strict=True):
            course = language.concepts.course(best_code(reading.match) or "")
            if not is_operation and reading.assertion == "present" and course not in ("lifelong", "symptom"):
                reading.reason = reading.reason if reading.unread else "past_or_present"
    _hold_under_shared_head(problems, readings, language)
    _hold_contradicted(readings, language)
    if language.concepts.is_icd:
        true = [reading for reading in readings if reading.assertion == "present" or reading.holds]
        for at in changed_by_others([best_code(reading.match) or "" for reading in true], language.is_cm):
            true[at].reason = true[at].reason or "several_problems"
    if any(reading.unread for reading in readings):
        for reading in readings:
            if not reading.unread and reading.reason not in CONTEXT_REASONS:
                reading.reason = "held_back"


def _hold_contradicted(readings: list[Reading], language: Language) -> None:
    """Another part may take a problem back: "fumador, exfumador", "ITU, urocultivo negativo"."""
    concepts = language.concepts
    others = [reading for reading in readings if reading.assertion not in ("present", "family")]
    for reading, other in product(readings, others):
        if reading.assertion != "present" or reading.reason or reading.laterality != other.laterality:
            continue
        code, against = best_code(reading.match) or "", best_code(other.match) or ""
        course = concepts.course(code)
        is_test = other.assertion == "negated" and concepts.is_icd and against.startswith(_TEST_RESULTS)
        is_same = (
            against == code and not other.holds and (other.assertion, course) != ("suspected", "symptom")
        )
        is_past = against == concepts.history_code(code, "history")
        if is_same or is_past or (is_test and course not in ("lifelong", "symptom")):
            reading.reason = "conflicting_cues"


def _hold_under_shared_head(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    """A concept may hold a cue that no list has, and that goes on: "screened for diabetes and *gout*"."""
    for at, (problem, reading) in enumerate(zip(problems, readings, strict=True)):
        code = best_code(reading.match) or ""
        if problem.contexts or len(problem.whole.core) < 2:
            continue
        if (language.concepts.is_icd and code.startswith(_ABOUT_A_PROBLEM)) or (
            reading.assertion == "present" and language.names.named_contexts(code) - {"negated", "history"}
        ):
            later = takewhile(lambda i: problems[i].whole.joint in _LISTING, range(at + 1, len(problems)))
            for other in (*later, *([at - 1] if at and problem.whole.joint in _LISTING[1:] else [])):
                if not problems[other].contexts and not readings[other].reason:
                    readings[other].reason = "unclear_context"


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
    if reading.reason or not (best and best.reason is None):
        reading.reason = "in_pregnancy"
