"""Spreads cues from the problem that they stand beside to the others of a list."""

from dataclasses import dataclass, field
from itertools import pairwise

from clinorm.context.clause import Clause, Joint
from clinorm.context.cues.marks import (
    CAUSE,
    CONTEXTS,
    DASH_BETWEEN,
    INDIRECT,
    PEOPLE,
    SEPARATORS,
    TIMES,
    Cue,
    Role,
)

_ALTERNATIVE = Cue("suspected")
_UNDER_STUDY = Cue("suspected", unsure=True)
_NEITHER = Cue("negated")
_ANSWERS = (Cue("colon"), DASH_BETWEEN)
_BREAKS = ("stop", "but")


@dataclass(slots=True)
class Problem:
    """What will be one finding, with every cue that governs it."""

    whole: Clause
    anchor: Clause  # the part that names the problem, if the others are only fragments; else the whole
    has_inner_cues: bool = False
    combination: str | None = None  # a code that covers the two problems of which the whole is made
    may_be_phrase: bool = False  # nothing but a space parts it from its neighbour
    opening: list[Cue] = field(init=False)
    closing: list[Cue] = field(init=False)
    cues: list[Cue] = field(init=False)
    unsure: list[Cue] = field(init=False)  # those of `cues` that may not be meant for it

    def __post_init__(self) -> None:
        whole, anchor = self.whole, self.anchor
        self.opening = [mark.cue for mark in whole.opening or anchor.opening]
        self.closing = [mark.cue for mark in whole.closing or anchor.closing]
        self.cues = self.opening + self.closing
        self.unsure = [cue for cue in self.cues if cue.unsure]

    @property
    def contexts(self) -> frozenset[Role]:
        roles = CONTEXTS.intersection(cue.role for cue in self.cues)
        if roles.isdisjoint(INDIRECT):
            return roles
        # "test de VIH negativo" is a negation, and "cuidadora de su madre con demencia" no family history.
        answered = any(cue.role == "negated" for cue in self.closing)
        return roles - {"family", "hypothetical"} if answered else roles - {"family"}

    def inherit(self, cues: list[Cue], surely: bool) -> None:
        self.cues += cues
        self.unsure += [cue for cue in cues if cue.unsure or not surely]


def spread_cues(problems: list[Problem]) -> None:
    """Where it is unclear whether a cue reaches a problem, it does, and is marked as unsure there."""
    _spread_forward(problems)
    _spread_backward(problems)
    _doubt_beside_past(problems)
    for left, right in pairwise(problems):
        if right.whole.joint == "or" and not right.contexts:  # "neumonía o tbc": neither is established
            right.cues.append(_ALTERNATIVE)
        if right.whole.joint == "or" and not left.contexts and right.contexts == {"suspected"}:
            left.cues.append(_ALTERNATIVE)


def _doubt_beside_past(problems: list[Problem]) -> None:
    """The others of a list may be as past as the one that says so: "varicela, paperas en la infancia"."""
    for at, problem in enumerate(problems):
        if any(cue.role in ("history", "dated") for cue in problem.closing):
            first = at
            while problems[first].whole.joint in ("comma", "and") and not problems[first].opening and first:
                first -= 1
            joined = [other for other in problems[at + 1 : at + 2] if other.whole.joint == "and"]
            for other in problems[first:at] + joined:
                if not other.cues and all(
                    mark.cue.role not in ("present", "filler") for mark in other.whole.marks
                ):
                    other.whole.doubt = other.whole.doubt or "past"


def _spread_forward(problems: list[Problem]) -> None:
    active: list[Cue] = []
    heading, surely = False, True
    for at, problem in enumerate(problems):
        joint = problem.whole.joint
        # "niega fiebre; tos" has a cough, but "niega fiebre; tos; disnea" may be one list.
        near = [*problems[at + 1 : at + 2], *([] if surely else [problems[at - 1]])]
        goes_on = joint == "stop" and any(p.whole.joint == "stop" and not p.opening for p in near)
        active = _survivors(active, problem, heading, goes_on)
        if joint == "nor" and not any(cue.role in ("negated", "suspected") for cue in active):
            active, surely = [*active, _NEITHER], at == 0
        if joint == "with" and (
            past := [c for c in problems[at - 1].closing if c.role in TIMES | {"history"}]
        ):
            problem.inherit(past, surely=False)  # "IAM 2010 con shock"

        if at and joint not in _BREAKS and any(cue.role == "studied" for cue in problems[at - 1].closing):
            if joint in ("cue", "colon"):  # "hemoptisis en estudio (tbc, cáncer)"
                active = [*active, _UNDER_STUDY]
            else:
                problem.whole.doubt = problem.whole.doubt or "slight"

        own = CONTEXTS.intersection(cue.role for cue in problem.cues)
        if own:
            inherited = _still_apply(active, own, joint, heading)
            # In "AF glaucoma AP gota" the second cue may begin the patient's own history.
            anew = any(cue.role == "history" for cue in problem.opening) and any(
                c.role in PEOPLE for c in inherited
            )
            problem.inherit(inherited, surely and not anew)
            if problem.opening:
                reaching = [
                    cue
                    for cue in problem.opening
                    if _reaches_on(cue, problem.anchor.heading) and cue.role in problem.contexts | TIMES
                ]
                heading = problem.anchor.heading or (heading and bool(inherited))
                active, surely = inherited + reaching, not anew
            elif not heading and own <= {"negated"} | PEOPLE:
                active = inherited
        else:
            surely = not active or (surely and _surely_reaches(active, problems, at, heading))
            problem.inherit(active, surely)
            active = active + problem.opening  # a date
            heading = heading or problem.anchor.heading


def _reaches_on(cue: Cue, heading: bool) -> bool:
    """Neither a sign nor the "ex" of "exfumador" goes on to the next problem."""
    is_denial = cue.role == "negated" and not cue.weak
    return (cue.before or not cue.after or heading or is_denial) and not cue.one_word


def _survivors(active: list[Cue], problem: Problem, heading: bool, goes_on: bool) -> list[Cue]:
    """The earlier cues that nothing at the start of this problem ends."""
    clause, joint = problem.whole, problem.whole.joint
    words = [mark for mark in clause.marks if mark.cue.role not in SEPARATORS] or clause.marks
    if affirming := [mark for mark in words if mark.cue.role == "present" and mark not in clause.core]:
        # A phrase ("paciente con") names a new subject; a verb alone ("presenta") keeps the old one.
        same_subject = joint not in _BREAKS and all(len(mark.keys) == 1 for mark in affirming)
        return [cue for cue in active if cue.role in PEOPLE and same_subject]
    if joint in _BREAKS and not heading:
        return [cue for cue in active if cue.role in PEOPLE or (cue.lists and goes_on)]
    if (
        words[0].cue.role == "resume" and words[0].cue != CAUSE
    ):  # "sin fiebre con tos", but "niega fiebre con tos" is unclear
        ends = joint != "with" or all(cue.qualifying or not cue.closing for cue in active)
        return [cue for cue in active if cue.role != "negated" or not ends]
    return active


def _still_apply(active: list[Cue], own: frozenset[Role], joint: Joint, heading: bool) -> list[Cue]:
    """The earlier cues that a problem's own ones do not replace."""
    if joint == "nor":
        return active
    if own & {"history", *PEOPLE}:
        denial = [cue for cue in active if cue.role == "negated" and (joint == "or" or cue.lists)]
        people = [] if own & PEOPLE or joint in _BREAKS else [cue for cue in active if cue.role in PEOPLE]
        return (denial if joint not in _BREAKS else []) + people
    if joint in ("comma", *_BREAKS) and not heading:
        return []
    return [cue for cue in active if cue.role in PEOPLE]


def _surely_reaches(active: list[Cue], problems: list[Problem], at: int, heading: bool) -> bool:
    joint = problems[at].whole.joint
    if joint in _BREAKS:
        return False
    if any(cue.role == "history" for cue in active) and any(
        m.cue.role == "filler" for m in problems[at].whole.marks
    ):
        return False  # "antecedente de ACV, hoy neumonía"
    if joint == "with":
        return all(cue.role in PEOPLE for cue in active)
    if joint in ("or", "nor", "slash") or heading or any(cue.lists for cue in active):
        return True
    if joint != "comma":
        return not any(cue.weak or (cue.role in TIMES | {"history"} and not cue.before) for cue in active)
    # After a comma, the conjunction that ends the list tells.
    last = next((p for p in problems[at:] if p.whole.joint != "comma" or p.opening), None)
    if last is None or last.opening:
        return False
    if last.whole.joint == "and":
        return not any(cue.weak or cue.role in TIMES | {"suspected"} for cue in active)
    return last.whole.joint in ("or", "nor")


def _spread_backward(problems: list[Problem]) -> None:
    active: list[Cue] = []
    surely, is_answer, is_apart = True, False, False
    joint: Joint = "but"
    for problem in reversed(problems):
        if problem.closing or any(cue.role in CONTEXTS for cue in problem.opening):
            active, surely = problem.closing, True
            is_answer = any(mark.cue in _ANSWERS for mark in problem.whole.marks)  # "hta, dm: no"
            is_apart = any(mark.cue.role == "stop" for mark in problem.whole.marks)  # "hta; dm; descartadas"
        elif any(mark.cue.role == "present" and mark.cue.closing for mark in problem.whole.marks):
            active = []
        else:
            near = "comma" if joint == "stop" and is_apart else joint
            active = [cue for cue in active if _reaches_back(cue, near, is_answer or is_apart)]
            surely = surely and (joint == "or" or (near != "comma" and all(cue.lists for cue in active)))
            for cue in active:
                if surely or is_answer or cue.lists or cue.maybe_lists or cue.role in TIMES | PEOPLE:
                    problem.inherit([cue], surely)
                else:  # "hta y VIH negativo": the cue is probably not meant for it
                    problem.whole.doubt = "real"
        joint = problem.whole.joint


def _reaches_back(cue: Cue, joint: Joint, is_answer: bool) -> bool:
    if joint in ("or", "nor", "slash", "with"):
        return cue.role != "suspected" or joint != "with"
    if joint not in ("and", "comma"):
        return False
    if is_answer or cue.lists or cue.maybe_lists or cue.role in PEOPLE:
        return True
    if cue.role == "suspected":  # "fiebre y neumonía?"
        return False
    return (
        joint == "and" or (cue.role == "negated" and not cue.weak) or (cue.before and cue.role == "negated")
    )
