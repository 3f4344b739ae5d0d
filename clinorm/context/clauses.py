"""Cuts an entry at every place where one problem could end and another begin."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from clinorm.context.marks import CUES, LINKS, SEPARATORS, WORD, Cue, Mark, Role
from clinorm.context.mention import Mention

# What parts a clause from the one before: a separator, or nothing but a cue inside a run of words.
Joint = Role | Literal["cue"]

# Of separators side by side (", y", "y/o") the later in this list counts.
_STRENGTH: tuple[Joint, ...] = ("stop", "comma", "slash", "and", "or", "but", "nor")
_SOMEONE_ELSE = Cue("other_person", opening=True, before=True)


@dataclass(slots=True)
class Clause:
    """The marks from `first` up to `last`, which is left out."""

    first: int
    last: int
    joint: Joint
    doubtful: bool = False  # a cue beside it may or may not be meant for it


def clauses_of(text: str, marks: list[Mark]) -> list[Clause]:
    """Each clause has words of its own, unless the entry has none. Marks of unaffected relatives change."""
    segments = _segments(marks) or [Clause(0, len(marks), "but")]
    for segment in segments:
        _spare_bystanders(marks, segment)
    if len(segments) > 1:
        segments = _attach_lone_cues(text, marks, segments)
    return [clause for segment in segments for clause in _cut_at_cues(text, marks, segment)]


def is_heading(text: str, mark: Mark) -> bool:
    return text[mark.end : mark.end + 3].lstrip(". ").startswith(":")


def _segments(marks: list[Mark]) -> list[Clause]:
    segments: list[Clause] = []
    joint: Joint | None = "but"
    for at, mark in enumerate(marks):
        role = mark.cue.role
        if role not in SEPARATORS:
            if joint is None:
                segments[-1].last = at + 1
            else:
                segments.append(Clause(at, at + 1, joint))
            joint = None
        elif joint is None or _STRENGTH.index(role) > _STRENGTH.index(joint):
            joint = role
    return segments


def _spare_bystanders(marks: list[Mark], segment: Clause) -> None:
    """In "duelo por su madre" nobody is ill, and in "cuida a su madre con demencia" not the patient."""
    involved = False
    for at in range(segment.first, segment.last):
        cue = marks[at].cue
        involved = involved or cue.role == "bystander"
        if cue.role != "unaffected" and not (cue.role == "family" and cue.value):
            continue
        links = [*takewhile(lambda mark: mark.cue.role in LINKS, reversed(marks[segment.first : at]))]
        if cue.role == "unaffected":
            involved = True
        elif any(link.cue.value == "within" for link in links):
            continue
        rest = marks[at + 1 : segment.last]
        is_last = all(mark.cue.role in LINKS or mark.cue.role == "filler" for mark in rest)
        caused = any(link.cue.value == "causes" or link.cue.role == "resume" for link in links)
        if involved or (is_last and caused and segment.first + len(links) < at):
            marks[at] = marks[at]._replace(cue=WORD if is_last else _SOMEONE_ELSE)


def _attach_lone_cues(text: str, marks: list[Mark], segments: list[Clause]) -> list[Clause]:
    """Gives a segment without words of its own ("neumonía, *descartada*") to the one that it speaks of."""
    kept: list[Clause] = []
    for segment, following in zip(segments, [*segments[1:], None], strict=True):
        own = marks[segment.first : segment.last]
        if kept and segment.joint == "comma" and own[-1].cue.role == "qualifier" and len(own) <= 4:
            kept[-1].last = segment.last
            continue
        if not all(mark.cue.opening or mark.cue.closing or mark.cue.role in LINKS for mark in own):
            kept.append(segment)
            continue
        cues = [mark.cue for mark in own if mark.cue.role in CUES]
        roles = {cue.role for cue in cues}
        extends_cue = bool(kept) and marks[kept[-1].last - 1].cue.role in roles
        next_extends = following is not None and marks[following.first].cue.role in roles
        can_close = bool(kept) and all(mark.cue.closing or mark.cue.role in LINKS for mark in own)
        leads = is_heading(text, own[-1]) or (next_extends and not extends_cue)
        if following is not None and (leads or not (cues or can_close)):
            following.first, following.joint = segment.first, segment.joint
        elif can_close and not (cues and segment.joint == "and" and not extends_cue):
            kept[-1].last = segment.last
            if cues and not extends_cue:
                is_relative = any(cue.value for cue in cues)
                bracketed = text[own[0].start - 1] == "("
                kept[-1].doubtful |= is_relative and not bracketed
                if following is not None and following.joint != "but":
                    following.doubtful |= is_relative
        elif following is not None and not ("negated" in roles and len(roles) > 1):
            following.doubtful = True  # "probable, neumonía", but not "sin antecedentes, asma"
        elif following is None and kept and len(roles) == 1:
            kept[-1].doubtful = True
    return kept or [Clause(0, len(marks), "but")]


def _cut_at_cues(text: str, marks: list[Mark], segment: Clause) -> list[Clause]:
    """Parts the words that a cue inside a segment governs from those that it does not."""
    own = marks[segment.first : segment.last]
    if not any(mark.cue.opening or mark.cue.closing for mark in own):
        return [segment]
    mention = Mention(text, own)
    begin = segment.first + mention.first
    end = begin + len(mention.core)
    clauses = [segment]
    negated = any(mark.cue.role == "negated" for mark in mention.opening)
    # "endocarditis con cultivo negativo": the result belongs to what follows the link.
    ends_negated = any(mark.cue.role == "negated" for mark in mention.closing)
    has_words = False
    for at in range(begin, end):
        cue = marks[at].cue
        following = marks[at + 1].cue if at + 1 < end else WORD
        cut = None
        if not has_words and (cue.opening or cue.role in LINKS):
            pass
        elif not has_words or not (cue.before or cue.after):
            if has_words and cue.role == "resume" and (negated or ends_negated):
                cut = at
            has_words = True
        elif _looks_back(marks[at - 1].cue, cue, following):
            cut = None if following.after and not following.before else at + 1
        else:
            cut = at
            # Neither "diabetes madre asma" nor "neumonía probable por aspiración" says where the cue belongs.
            if cue.closing and not cue.weak and len(marks[at].keys) == 1:
                clauses[-1].doubtful |= bool(cue.value) != (following.role in LINKS)
        if cut is not None and cut < end:
            clauses.append(Clause(cut, clauses[-1].last, "cue"))
            clauses[-2].last = cut
            has_words = negated = False
        negated = negated or (not has_words and cue.role == "negated" and cut != at + 1)
    return clauses


def _looks_back(previous: Cue, cue: Cue, following: Cue) -> bool:
    """Whether a cue inside a run of words governs those before it."""
    if not cue.before:
        return True
    if cue.value:
        return previous.role == "link" and previous.value != "causes"
    return cue.role == "suspected" and following.role == "resume"
