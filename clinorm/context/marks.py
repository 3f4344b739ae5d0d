"""The roles that a stretch of an entry can play."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal[
    # Cues: they change what is said of a problem.
    "negated",
    "suspected",
    "history",
    "family",
    "other_person",  # the problem is that of someone who is no blood relative
    "hypothetical",  # the problem is feared, screened for or prevented
    "present",  # ends the scope of earlier cues
    # Words that are left out beside a cue or at the edge of a clause.
    "filler",
    "link",
    "resume",  # a link that also ends a negation: "sin fiebre *con* tos"
    # Words that the matcher sees.
    "word",
    "pseudo",  # holds a cue word, but is no cue
    "side",
    "bystander",  # a relative after it is not the one who is ill
    "unaffected",  # names a relative, and not as the one who is ill: "muerte de su madre"
    "qualifier",  # ends words that only qualify the problem before them: "dystonia, DYT2 *type*"
    # Separators.
    "and",
    "or",
    "nor",
    "slash",
    "comma",
    "stop",  # a full stop, which may only end an abbreviation
    "but",  # also a semicolon or a new line
]

CUES: frozenset[Role] = frozenset(
    {"negated", "suspected", "history", "family", "other_person", "hypothetical"}
)
INDIRECT: frozenset[Role] = frozenset({"other_person", "hypothetical"})
LINKS: frozenset[Role] = frozenset({"link", "resume"})
INERT: frozenset[Role] = LINKS | {"word", "bystander", "qualifier"}  # change nothing by themselves
SEPARATORS: frozenset[Role] = frozenset({"and", "or", "nor", "slash", "comma", "stop", "but"})


@dataclass(frozen=True, slots=True)
class Cue:
    """What a phrase does, and where it may stand to do it."""

    role: Role
    value: str | None = None  # the side, or the relative's name
    opening: bool = False  # at the start of a clause
    closing: bool = False  # at its end
    before: bool = False  # also inside one, governing the words after it
    after: bool = False  # also inside one, governing the words before it
    weak: bool = False  # often part of a problem's own name
    qualifying: bool = False  # after a problem, only says what kind it is: "náuseas sin vómitos"
    one_word: bool = False  # a cue only before a single word: "non-smoker", but "non-toxic goitre"
    lists: bool = False  # reaches over a whole list
    maybe_lists: bool = False  # may or may not


WORD = Cue("word")


class Mark(NamedTuple):
    """A word, phrase or sign of an entry. Every word of an entry lies in exactly one mark."""

    start: int
    end: int
    keys: tuple[str, ...]  # its folded words
    cue: Cue
