"""Cuts an entry into clauses, at every place where one problem could end and another begin."""

from dataclasses import dataclass, replace
from itertools import takewhile

from clinorm.context.clause import Clause, Doubt, Joint
from clinorm.context.cues.marks import (
    CUES,
    DASH_BETWEEN,
    LINKS,
    PEOPLE,
    SEPARATORS,
    TIMES,
    WORD,
    WORDS,
    Cue,
    Mark,
)

# Of separators side by side (", y", "y/o") the later in this list counts.
_STRENGTH: tuple[Joint, ...] = ("cue", "with", "comma", "stop", "slash", "colon", "and", "or", "but", "nor")
# How far a joint holds a lone cue from its neighbour. Commas and conjunctions are at 1.
_DISTANCE: dict[Joint, int] = {"cue": 0, "with": 0, "colon": 0, "stop": 2, "but": 3}
_LINK = Cue("link")
_END = Cue("stop")
_SOMEONE_ELSE = Cue("other_person", opening=True, before=True)


@dataclass(slots=True)
class _Piece:
    """The marks from `first` up to `last`, which is left out."""

    first: int
    last: int
    joint: Joint
    has_words: bool = False
    doubt: Doubt = None
    heading: bool = False


def clauses_of(text: str, marks: list[Mark]) -> list[Clause]:
    """The entry's clauses. Marks whose meaning depends on their neighbours are changed in place."""
    _spare_bystanders(marks)
    _find_answers(text, marks)
    clauses = []
    for piece in _attach_lone(marks, _cut(marks)) or [_Piece(0, len(marks), "but")]:
        clauses.append(clause := Clause(text, marks[piece.first : piece.last], piece.joint))
        clause.doubt, clause.heading = piece.doubt, piece.heading
    return clauses


def _spare_bystanders(marks: list[Mark]) -> None:
    """In "duelo por su madre" nobody is ill, and in "cuida a su madre con demencia" not the patient."""
    involved, first = False, 0
    for at, mark in enumerate(marks):
        role = mark.cue.role
        if role in SEPARATORS:
            involved, first = False, at + 1
        involved = involved or role in ("bystander", "unaffected")
        if role == "present" and len(mark.keys) > 1 and at > first and marks[at - 1].cue == _LINK:
            marks[at] = mark._replace(cue=_SOMEONE_ELSE)  # "aguja de paciente con hepatitis"
        if role != "unaffected" and not (role == "family" and mark.cue.value):
            continue
        links = [*takewhile(lambda other: other.cue.role in LINKS, reversed(marks[first:at]))]
        if role == "family" and any(link.cue.value == "within" for link in links):
            continue
        rest = takewhile(lambda other: other.cue.role not in SEPARATORS, marks[at + 1 :])
        if any(
            other.cue.role == "present" and len(other.keys) > 1
            for other in takewhile(_is_idle, marks[at + 1 :])
        ):
            involved = True  # "hija: el paciente tiene demencia"
        is_last = all(other.cue.role in LINKS | TIMES | {"filler"} for other in rest)
        caused = any(link.cue.value == "causes" or link.cue.role == "resume" for link in links)
        if involved or (is_last and caused and first + len(links) < at):
            marks[at] = mark._replace(cue=WORD if is_last else _SOMEONE_ELSE)


def _is_idle(mark: Mark) -> bool:
    return mark.cue.role in LINKS | {"present", "filler", "colon"}


def _find_answers(text: str, marks: list[Mark]) -> None:
    """In a form ("hta: no dm: sí", "HTA no DM no", "asma (no) gota") a cue speaks of the words before it."""
    in_form = False  # the next cue in this run of words is an answer, or a colon comes first
    for at in range(len(marks) - 1, 0, -1):
        (start, end, keys, cue), previous = marks[at], marks[at - 1].cue.role
        if cue.role in SEPARATORS:
            in_form = cue.role == "colon"
        elif cue.closing and cue.role in ("negated", "present", "suspected"):
            is_last = at + 1 == len(marks) or marks[at + 1].cue.role in SEPARATORS
            bracketed = text[start - 1] == "(" and text[end : end + 1] == ")" and marks[0].keys != keys
            if bracketed or (in_form and not is_last and (previous == "colon" or previous in WORDS)):
                marks[at] = marks[at]._replace(cue=replace(cue, opening=False, before=False, after=True))
            in_form = in_form or (is_last and cue.role != "suspected" and (cue.before or not cue.after))


def _cut(marks: list[Mark]) -> list[_Piece]:
    pieces: list[_Piece] = []
    joint: Joint | None = "but"  # set when the next mark begins a piece
    doubt: Doubt = None
    for at, mark in enumerate(marks):
        cue = mark.cue
        if cue.role in SEPARATORS:
            # In "madre - asma" the dash is a colon, but not in "hta - madre - asma".
            heads = cue == DASH_BETWEEN and joint is None and not pieces[-1].has_words
            is_colon = heads and marks[pieces[-1].first - 1].cue != cue
            joint, doubt = max("colon" if is_colon else cue.role, joint or "cue", key=_STRENGTH.index), None
            continue
        has_words = joint is None and pieces[-1].has_words
        following = marks[at + 1].cue if at + 1 < len(marks) else _END
        looks_back = cue.after and (not cue.opening or (joint == "cue" and marks[at - 1].keys == mark.keys))
        if has_words and (cue.before or cue.after):
            in_row = marks[pieces[-1].first].cue == cue and following.role in WORDS  # "(-) hta (-) dm"
            looks_back = not in_row and _looks_back(marks[at - 1].cue, cue, following)
            joint = None if looks_back else "cue"
            if cue.opening and cue.closing and following.role not in SEPARATORS:
                pieces[-1].doubt = _doubt_inside(mark, following) or pieces[-1].doubt
        elif cue.role == "resume" and (has_words or joint == "cue"):
            joint = "with"
        if joint:
            pieces.append(_Piece(at, at, joint, doubt=doubt))
        pieces[-1].last = at + 1
        pieces[-1].has_words |= cue.role in WORDS
        joint = "cue" if looks_back else None
        # In "HTA 2010 IAM" the year may be that of either.
        is_dated = looks_back and cue.role == "dated"
        doubt = "slight" if is_dated and following.role in WORDS else None
        if is_dated and following.value == "causes":  # "trasplante 2018 por miocardiopatía"
            doubt = "real"
        elif (
            looks_back and mark.keys == ("?",) and following.role in WORDS and marks[at - 1].end < mark.start
        ):
            doubt = "real"  # "neumonía ? tep"
    return pieces


def _looks_back(previous: Cue, cue: Cue, following: Cue) -> bool:
    """Whether a cue inside a run of words governs those before it."""
    if not cue.before:
        return True
    if cue.value:  # "asma en la madre"
        return previous.role == "link" and previous.value != "causes"
    return cue.role == "suspected" and cue.closing and following.role == "resume"


def _doubt_inside(mark: Mark, following: Cue) -> Doubt:
    """Whether a cue that can face both ways may be meant for the words before it."""
    cue = mark.cue
    if cue.value:  # "asma madre gota", but "hta madre con asma"
        return None if following.role in LINKS else "real"
    if not cue.before or cue.weak or len(mark.keys) > 1:
        return None
    if cue.role == "suspected":  # "fiebre probable neumonía", but "neumonía probable por covid"
        return "real" if following.role == "link" else "slight"
    return "real" if cue.role == "negated" or cue.unsure else None


def _attach_lone(marks: list[Mark], pieces: list[_Piece]) -> list[_Piece]:
    """Gives a piece without words of its own ("neumonía, *descartada*") to the one that it speaks of."""
    kept: list[_Piece] = []
    for at, piece in enumerate(pieces):
        after = pieces[at + 1] if at + 1 < len(pieces) else None
        own = [mark.cue for mark in marks[piece.first : piece.last]]
        if piece.has_words or (kept and not kept[-1].has_words and own[0].role == "code"):
            kept.append(piece)
            continue
        cues = [cue for cue in own if cue.role in CUES]
        back = _DISTANCE.get(piece.joint, 1) if kept and all(cue.closing for cue in cues) else None
        on = _DISTANCE.get(after.joint, 1) if after and all(cue.opening for cue in cues) else None
        if after and on == 1 and cues and {cues[-1].role, marks[after.first].cue.role} <= PEOPLE:
            on = 0  # "madre y hermana con asma"
        if own[0].role == "code" and after and marks[after.first].cue.role == "code":
            on = None
        tie = bool(cues) and back == on
        if after and on is not None and (back is None or on < back or (tie and any(c.before for c in cues))):
            if kept and cues and (tie or _DISTANCE.get(piece.joint, 1) < on):
                kept[-1].doubt = "real"
            if on and any(cue.role not in TIMES for cue in cues):
                after.doubt = "real"
            after.heading = bool(cues) and (after.joint in ("colon", "stop") or piece.heading)
            after.first, after.joint = piece.first, piece.joint
        elif back is not None:
            kept[-1].last = piece.last
            if after and tie and cues[-1].role != "negated":
                after.doubt = "slight"
        else:
            kept.append(piece)
    return kept
