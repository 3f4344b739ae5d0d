"""A stretch of an entry, read as one problem with cues at its edges."""

from clinorm.context.marks import CUES, LINKS, SEPARATORS, Mark, Role
from clinorm_schemas.results import Laterality

Span = tuple[int, int]


class Mention:
    """`core` is what is left when cues and filler are taken off both ends. It may be empty."""

    __slots__ = ("closing", "core", "first", "marks", "opening", "text")

    def __init__(self, text: str, marks: list[Mark]) -> None:
        self.text, self.marks = text, marks
        first = _edge(marks, "opening", links=True)
        # A link goes after a separator or before a cue, but an entry may begin with one: "de Quervain".
        if marks[0].start == 0 and all(mark.cue.role in LINKS for mark in marks[:first]):
            first = 0
        self.first = first
        last = len(marks) - _edge(marks[first:][::-1], "closing")
        self.core = marks[first:last]
        self.opening = [mark for mark in marks[:first] if mark.cue.role in CUES]
        self.closing = [mark for mark in marks[last:] if mark.cue.role in CUES]

    @property
    def cues(self) -> list[Mark]:
        return self.opening + self.closing

    @property
    def roles(self) -> frozenset[Role]:
        return frozenset(mark.cue.role for mark in self.cues)

    @property
    def inner_cues(self) -> list[Mark]:
        return [mark for mark in self.core if mark.cue.role in CUES and (mark.cue.before or mark.cue.after)]

    @property
    def core_span(self) -> Span:
        return self._span(self.core or self.marks)

    @property
    def cued_span(self) -> Span:
        """The core with its cues, but without outer filler."""
        return self._span(self.opening + self.core + self.closing or self.marks)

    @property
    def written_span(self) -> Span:
        return self._span(self.marks)

    @property
    def closes_with_filler(self) -> bool:
        last = self.marks[-1]
        return last.cue.role == "filler" and last.cue.weak and last not in self.core

    def head_span(self, count: int) -> Span:
        """The first marks of the core."""
        return self._span(self.core[:count])

    def words(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    @property
    def laterality(self) -> Laterality | None:
        # A short form on its own ("OI") is more likely a problem than a side.
        sides = {mark.cue.value for mark in self.core if mark.cue.role == "side"}
        if not sides or len(self.core) == 1:
            return None
        return "left" if sides == {"left"} else "right" if sides == {"right"} else "bilateral"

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


def _edge(marks: list[Mark], place: str, links: bool = False) -> int:
    """How many marks at this end are no part of the problem. Links count only beside one that isn't."""
    for count, mark in enumerate(marks):
        cue = mark.cue
        if not (getattr(cue, place) or cue.role in SEPARATORS or ((count or links) and cue.role in LINKS)):
            return count
    return len(marks)
