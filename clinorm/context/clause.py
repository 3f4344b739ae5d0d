"""A stretch of an entry, read as one problem with cues at its edges."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Literal

from clinorm.context.cues.marks import CUES, DETAILS, LINKS, SEPARATORS, Mark, Role
from clinorm_schemas.results import Laterality

Span = tuple[int, int]
# What parts a clause from the one before: a separator, "with", or nothing but a cue inside a run of words.
Joint = Role | Literal["with", "cue"]
# How sure it is that the cues beside a clause were given to the right one. A doubt about the "past"
# matters only for an episode, and a "slight" one for no symptom or lifelong problem.
Doubt = Literal[None, "past", "slight", "real"]


class Clause:
    """`core` is what is left when cues and filler are taken off both ends. It may be empty."""

    def __init__(self, text: str, marks: list[Mark], joint: Joint = "but") -> None:
        self.text, self.marks, self.joint = text, marks, joint
        self.doubt: Doubt = None
        self.heading = False  # its opening cues stand apart, as in "AF: asma"
        # A link goes after a separator or beside a cue, but an entry may begin with one: "de Quervain".
        first = _edge(marks, "opening", links=marks[0].start > 0)
        last = len(marks) - _edge(marks[first:][::-1], "closing", links=False)
        self.has_details = not DETAILS.isdisjoint([mark.cue.role for mark in marks])
        self.core = marks
        self.opening: list[Mark] = []
        self.closing: list[Mark] = []
        if last - first < len(marks):
            self.core = [m for at, m in enumerate(marks) if first <= at < last or m.cue.role in DETAILS]
            self.opening = [mark for mark in marks[:first] if mark.cue.role in CUES]
            self.closing = [mark for mark in marks[last:] if mark.cue.role in CUES]
        self.cues = self.opening + self.closing
        self.core_span = self._span(self.core or marks)
        is_broken = len(self.core) > last - first  # details lie beyond a cue: "ERC desde 2010 estadio 4"
        self.wording = self.spell(self.core) if is_broken else self.words(self.core_span)

    def take_as_written(self) -> None:
        """Gives up leaving the filler out, since the whole is a known wording: "control de embarazo"."""
        self.core, self.core_span = self.marks, self.written_span
        self.wording = self.words(self.core_span)

    def complete(self, wording: str) -> None:
        """Takes the words that it shares with its neighbour: "artrosis de rodilla y *cadera*"."""
        self.wording, self.has_details = wording, False

    @property
    def cued_span(self) -> Span:
        """The core with its cues, but without outer filler."""
        return self._span(sorted(self.opening + self.core + self.closing) or self.marks)

    @property
    def trimmed_span(self) -> Span:
        """The core without the "no especificada" or "estable" that it ends with."""
        idle = takewhile(
            lambda m: m.cue.value in ("unspecified", "other") or m.cue.role in SEPARATORS, self.core[::-1]
        )
        return self._span(self.core[: len(self.core) - len([*idle])] or self.core)

    @property
    def written_span(self) -> Span:
        return self._span(self.marks)

    @property
    def laterality(self) -> Laterality | None:
        # A short form on its own ("OI") is more likely a problem than a side.
        sides = {mark.cue.value for mark in self.core if mark.cue.role == "side"}
        if not sides or len(self.core) == 1:
            return None
        return "left" if sides == {"left"} else "right" if sides == {"right"} else "bilateral"

    def words(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def spell(self, marks: Sequence[Mark]) -> str:
        """The text of some of its marks, without the words between them."""
        parts = [self.text[marks[0].start : marks[0].end]]
        for left, right in pairwise(marks):
            gap = self.text[left.end : right.start]
            parts += [gap if len(gap) < 2 else " ", self.text[right.start : right.end]]
        return "".join(parts)

    def _span(self, marks: list[Mark]) -> Span:
        """From the first mark to the last, with the brackets and per cent sign that belong to them."""
        text, start, end = self.text, marks[0].start, marks[-1].end
        if text[end : end + 1] == "%":
            end += 1
        if "(" in text:
            open_brackets = text.count("(", start, end) - text.count(")", start, end)
            if open_brackets > 0 and text[end : end + 1] == ")":
                end += 1
            elif open_brackets < 0 and start and text[start - 1] == "(":
                start -= 1
        return start, end


def _edge(marks: list[Mark], place: str, links: bool) -> int:
    """How many marks at this end are no part of the problem, but for the details among them."""
    count = 0
    for at, (_, _, _, cue) in enumerate(marks):
        if getattr(cue, place):
            count = at + 1
        elif cue.role in SEPARATORS or cue.role in LINKS:
            if at == count and (count or links or cue.role in SEPARATORS):
                count = at + 1
        elif cue.role not in DETAILS:
            break
    return count
