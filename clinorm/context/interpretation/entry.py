"""Holds back the findings that another part of their entry may change."""

from itertools import pairwise, permutations, product, takewhile

from clinorm.context.cues.marks import CAUSE
from clinorm.context.interpretation.linked import changed_by_others
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import best_code
from clinorm.context.names import content, stems
from clinorm.context.scope import Problem
from clinorm.text.fold import fold
from clinorm_schemas.results import CONTEXT_REASONS

_LISTING = ("comma", "and", "or", "slash")
# Observation, screening, contact, vaccination, prophylaxis and counselling.
_ABOUT_A_PROBLEM = ("Z03", "Z11", "Z12", "Z13", "Z20", "Z23", "Z24", "Z25", "Z26", "Z27", "Z28", "Z29", "Z71")
_TEST_RESULTS = ("R7", "R8", "R9")
_WHOLE_WORD = 5  # letters, from which a wording inside another name is no chance


def hold_back(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    """Nothing is published beside something unread, since that may be a cue for any other part."""
    _hold_joined(problems, readings, language)
    _hold_operated(problems, readings, language)
    _hold_under_shared_head(problems, readings, language)
    _hold_contradicted(readings, language)
    _hold_refined(problems, readings, language)
    for reading in readings:
        if _is_true(reading) and not reading.match.known and reading.match.confidence < language.sure_part:
            reading.reason, reading.unread = reading.reason or "low_confidence", True
    if any(reading.unread for reading in readings):
        for reading in readings:
            if not reading.unread and reading.reason not in CONTEXT_REASONS:
                reading.reason = "held_back"


def _is_true(reading: Reading) -> bool:
    return reading.assertion == "present" or reading.holds


def _hold_joined(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    for at, (previous, problem) in enumerate(pairwise(problems)):
        reading, following, joint = readings[at], readings[at + 1], problem.whole.joint
        is_cause = problem.whole.marks[0].cue == CAUSE
        # A heading may name a concept, alone or with the list's first item: "cribado: cáncer, gota".
        heads_list = joint not in ("stop", "but") and any(m.cue.role == "colon" for m in previous.whole.core)
        if (joint == "colon" or heads_list) and not reading.unread:
            reading.reason, reading.unread = "unclear_context", True
        elif joint == "and" and len(previous.whole.core) == 1 and _ends_in_plural(problem, language):
            reading.reason = reading.reason or "several_problems"
        elif (joint == "with" or is_cause) and reading.assertion == following.assertion == "present":
            # A cause, or a complication of an acute problem, often changes the code: "anemia por ERC".
            one, other = best_code(reading.match) or "", best_code(following.match) or ""
            is_acute = not {*map(language.concepts.course, (one, other))}.isdisjoint(("episode", None))
            if is_cause or is_acute or other in language.names.siblings(one):
                first = at - (at > 0 and previous.whole.joint == "and")  # "diarrea y vómitos por rotavirus"
                for held in readings[first : at + 2]:
                    held.reason = held.reason or "several_problems"


def _ends_in_plural(problem: Problem, language: Language) -> bool:
    """Whether its adjective is meant for the problem before it too: "rinitis y asma alérgicas"."""
    words = content(problem.whole.core) or ("",)
    return words[-1].endswith(language.plurals) and not words[0].endswith("s")


def _hold_operated(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    """An operation may have cured a problem: "colelitiasis, colecistectomía"."""
    operated = [any(key.endswith(language.surgery) for m in p.whole.core for key in m.keys) for p in problems]
    if any(operated):
        for reading, is_operation in zip(readings, operated, strict=True):
            course = language.concepts.course(best_code(reading.match) or "")
            if not is_operation and reading.assertion == "present" and course not in ("lifelong", "symptom"):
                reading.reason = reading.reason if reading.unread else "past_or_present"


def _hold_refined(problems: list[Problem], readings: list[Reading], language: Language) -> None:
    """Another problem may change a code ("DM2; retinopatía"), or say it better ("acidosis, cetoacidosis")."""
    true = [(p, r) for p, r in zip(problems, readings, strict=True) if _is_true(r)]
    codes = [best_code(reading.match) or "" for _, reading in true]
    places = changed_by_others(codes, language.is_cm) if language.concepts.is_icd else []
    names = [language.names.wordings(code)[0] if code else "" for code in codes]
    wordings = [fold(problem.whole.wording) for problem, _ in true]
    lacking = [language.names.lacking(code) if code else set() for code in codes]
    for at, other in permutations(range(len(true)), 2):
        is_vaguer = len(wordings[at]) >= _WHOLE_WORD and wordings[at] in names[other]
        # "Stenosis without claudication" cannot stand beside a claudication.
        is_denied = lacking[at] and stems(content(true[other][0].whole.core)) <= lacking[at]
        if (is_vaguer or is_denied) and codes[at] != codes[other]:
            places.append(at)
    for _, reading in map(true.__getitem__, places):
        reading.reason = reading.reason or "several_problems"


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
            (language.names.leaves_open(code, against) if other.assertion == "negated" else against == code)
            and not other.holds
            and (other.assertion, course) != ("suspected", "symptom")
        )
        is_past = course != "episode" and against == concepts.history_code(code, "history")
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
