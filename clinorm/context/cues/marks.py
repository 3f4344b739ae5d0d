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
    # Cues whose meaning depends on the problem's course.
    "dated",  # "en 2010"
    "recent",  # "hace 3 días"
    "studied",  # "en estudio"
    # Left out at the edge of a clause.
    "present",  # ends the scope of earlier cues
    "filler",
    "code",  # a code of the thesaurus, typed in the entry
    "sign",  # one that is not understood
    "link",
    "resume",  # a link that may join two problems: "con"
    # Words that the matcher sees.
    "word",
    "pseudo",  # holds a cue word, but is no cue
    "bystander",  # a relative after it is not the one who is ill
    "unaffected",  # names a relative, and not as the one who is ill: "muerte de su madre"
    "qualifier",  # ends words that only qualify the problem before them: "dystonia, DYT2 *type*"
    # Words that it sees first, and that are dropped if they change no code.
    "side",
    "detail",
    # Separators.
    "and",
    "or",
    "nor",
    "slash",
    "comma",
    "colon",
    "stop",  # a full stop, a semicolon or a new line
    "but",
]

CONTEXTS: frozenset[Role] = frozenset(
    {"negated", "suspected", "history", "family", "other_person", "hypothetical"}
)
TIMES: frozenset[Role] = frozenset({"dated", "recent", "studied"})
CUES = CONTEXTS | TIMES
PEOPLE: frozenset[Role] = frozenset({"family", "other_person"})
INDIRECT: frozenset[Role] = frozenset({"other_person", "hypothetical"})
LINKS: frozenset[Role] = frozenset({"link", "resume"})
WORDS: frozenset[Role] = frozenset({"word", "pseudo", "bystander", "unaffected", "qualifier"})
DETAILS: frozenset[Role] = frozenset({"side", "detail"})
SEPARATORS: frozenset[Role] = frozenset({"and", "or", "nor", "slash", "comma", "colon", "stop", "but"})


@dataclass(frozen=True, slots=True)
class Cue:
    """What a phrase does, and where it may stand to do it."""

    role: Role
    value: str | None = None  # the side, the kind of detail, the relative's name or the code
    opening: bool = False  # at the start of a clause
    closing: bool = False  # at its end
    before: bool = False  # also inside one, governing the words after it
    after: bool = False  # also inside one, governing the words before it
    weak: bool = False  # often part of a problem's own name
    qualifying: bool = False  # after a problem, only says what kind it is: "náuseas sin vómitos"
    one_word: bool = False  # a cue only before a single word: "non-smoker", but "non-toxic goitre"
    lists: bool = False  # reaches over a whole list
    maybe_lists: bool = False  # may or may not
    unsure: bool = False  # may mean something else, so a person confirms it
    ongoing: bool = False  # puts a problem in the past without ending it: "antecedente de"


WORD = Cue("word")
DASH_BETWEEN = Cue("comma", "dash")  # "hta - dm"
CAUSE = Cue("resume", "causes")  # "secundaria a"


class Mark(NamedTuple):
    """A word, phrase or sign of an entry. Every word of an entry lies in exactly one mark."""

    start: int
    end: int
    keys: tuple[str, ...]  # its folded words
    cue: Cue

    def __hash__(self) -> int:
        return self.start  # a cue is slow to hash
