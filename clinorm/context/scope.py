"""Spreads cues from the problem that they stand beside to the others of a list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from clinorm.context.clauses import Joint, is_heading
from clinorm.context.marks import CUES, INDIRECT, SEPARATORS, Cue, Mark, Role
from clinorm.context.mention import Mention

_ALTERNATIVE = Cue("suspected")
_NEITHER = Cue("negated")
_PEOPLE = ("family", "other_person")


@dataclass(slots=True)
class Problem:
    """A mention that will be one finding, with every cue that governs it."""

    mention: Mention
    joint: Joint
    doubtful: bool
    cues: list[Cue] = field(init=False)
    # Its clauses, if it is one problem only because they could not be told apart.
    parts: Sequence[Mention] = ()
    is_name: bool = False  # its clauses are known to name one concept

    def __post_init__(self) -> None:
        self.cues = [mark.cue for mark in self.mention.cues]

    @property
    def roles(self) -> frozenset[Role]:
        roles = frozenset(cue.role for cue in self.cues)
        if roles.isdisjoint(INDIRECT):
            return roles
        # "test de VIH negativo" is a negation, and "cuidadora de su madre con demencia" no family history.
        answered = any(mark.cue.role == "negated" for mark in self.mention.closing)
        return roles - {"family", "hypothetical"} if answered else roles - {"family"}


def spread_cues(problems: list[Problem]) -> None:
    """Where it is unclear whether a cue reaches a problem, it does, and the problem is doubtful."""
    _spread_forward(problems)
    _spread_backward(problems)
    for left, right in pairwise(problems):
        if right.joint == "or" and not right.cues:  # "neumonía o tuberculosis": neither is established
            right.cues.append(_ALTERNATIVE)
        if right.joint == "or" and not left.cues and right.roles == {"suspected"}:
            left.cues.append(_ALTERNATIVE)


def _spread_forward(problems: list[Problem]) -> None:
    closers = _list_closers(problems)
    active: list[Cue] = []
    heading = unsure = False
    for problem, closer in zip(problems, closers, strict=True):
        mention, joint = problem.mention, problem.joint
        lead = [mark for mark in mention.marks[: mention.first + 1] if mark.cue.role not in SEPARATORS]
        if _says_present(lead) or (joint in ("but", "stop") and not heading):
            active = [cue for cue in active if cue.role in _PEOPLE and joint == "cue" and not _restarts(lead)]
        elif lead and lead[0].cue.role == "resume":
            active = [cue for cue in active if cue.role != "negated"]
        if joint == "nor" and not active:
            active, unsure = [_NEITHER], problem is not problems[0]

        if mention.cues:
            inherited = _still_apply(active, mention.roles, joint)
            problem.cues += inherited
            if mention.opening or not heading:
                active = inherited + [mark.cue for mark in mention.opening if mark.keys != ("?",)]
                heading = any(is_heading(mention.text, mark) for mark in mention.opening)
                unsure = False
        elif active:
            unsure = unsure or not _surely_reaches(active, joint, closer, heading)
            problem.cues += active
            problem.doubtful |= unsure


def _says_present(lead: list[Mark]) -> bool:
    return any(mark.cue.role == "present" for mark in lead)


def _restarts(lead: list[Mark]) -> bool:
    """A phrase ("paciente con") names a new subject; a verb alone ("presenta") keeps the old one."""
    return any(mark.cue.role == "present" and len(mark.keys) > 1 for mark in lead)


def _still_apply(active: list[Cue], own: frozenset[Role], joint: Joint) -> list[Cue]:
    """The earlier cues that a problem's own ones do not replace."""
    if joint == "nor":
        return active
    if joint in ("comma", "stop", "but"):
        return []
    if own & {"history", *_PEOPLE}:
        return [cue for cue in active if cue.role == "negated" and joint == "or"]
    return [cue for cue in active if cue.role in _PEOPLE]


def _surely_reaches(active: list[Cue], joint: Joint, closer: Joint | None, heading: bool) -> bool:
    if joint in ("but", "stop"):
        return False
    if joint in ("or", "nor", "slash") or heading or any(cue.lists for cue in active):
        return True
    if joint == "comma":
        return closer is not None and (
            closer != "and" or not any(cue.weak or cue.role == "suspected" for cue in active)
        )
    return not any(cue.weak for cue in active)


def _list_closers(problems: list[Problem]) -> list[Joint | None]:
    """For each problem after a comma, the conjunction that ends its list, if one does."""
    closers: list[Joint | None] = []
    closer: Joint | None = None
    for problem in reversed(problems):
        if problem.joint != "comma" or problem.mention.cues:
            closer = problem.joint if problem.joint in ("and", "or", "nor") and not problem.cues else None
        closers.append(closer)
    return closers[::-1]


def _spread_backward(problems: list[Problem]) -> None:
    active: list[Cue] = []
    unsure = False
    joint: Joint = "but"
    for problem in reversed(problems):
        if problem.cues:
            active = [mark.cue for mark in problem.mention.closing if mark.cue.role in CUES]
            unsure = False
        else:
            active = [cue for cue in active if _reaches_back(cue, joint)]
            sure = joint == "or" or (joint != "comma" and all(cue.lists for cue in active))
            unsure = unsure or not sure
            problem.cues += active
            problem.doubtful |= unsure and bool(active)
        joint = problem.joint


def _reaches_back(cue: Cue, joint: Joint) -> bool:
    if joint in ("or", "nor", "slash"):
        return True
    if joint == "and":
        return cue.lists or cue.maybe_lists or cue.role in _PEOPLE
    return joint == "comma" and (cue.lists or cue.maybe_lists)
