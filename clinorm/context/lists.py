"""Finds lists that have no separators: "hta dm2 dlp", "hta con dislipemia"."""

from collections.abc import Callable, Container, Sequence
from itertools import pairwise

from clinorm.context.evidence import LIKELY
from clinorm.context.mention import Mention
from clinorm.context.scope import Problem
from clinorm.match.matcher import Match

LONGEST_ITEM = 6  # words


class Lists:
    def __init__(self, known: Container[str], generic: Container[str], glue: Container[str]) -> None:
        """An item is a `known` wording that is not `generic`; a word of `glue` may part two."""
        self._known, self._generic, self._glue = known, generic, glue

    def items(self, problem: Problem, match_of: Callable[[Mention], Match]) -> list[Problem]:
        """The problem itself, unless no concept covers it and it is several known wordings in a row."""
        mention = problem.mention
        if problem.parts or mention.closing or (match := match_of(mention)).known or not match.unexplained:
            return [problem]
        starts = self.item_starts([" ".join(mark.keys) for mark in mention.core], match)
        if not starts:
            return [problem]
        items = []
        for first, last in pairwise([0, *(mention.first + start for start in starts), len(mention.marks)]):
            marks = mention.marks[first:last]
            joint = problem.joint if not first else "cue" if marks[0].cue.role == "resume" else "comma"
            items.append(Problem(Mention(mention.text, marks), joint, problem.doubtful))
        return items

    def item_starts(self, words: Sequence[str], whole: Match) -> list[int]:
        """If the words are several known wordings in a row, where each but the first starts."""
        # For each place that whole items lead up to, where the last starts. Breadth-first, so fewest win.
        came_from, places, known = {0: 0}, [0], self._known
        for start in places:
            end = start + 1 if 0 < start < len(words) and words[start] in self._glue else start
            wording = ""
            for word in words[end : end + LONGEST_ITEM]:
                wording = f"{wording} {word}" if wording else word
                end += 1
                if wording in known and wording not in self._generic and end not in came_from:
                    came_from[end] = start
                    places.append(end)
        place = len(words)
        if place not in came_from:
            return []
        starts = []
        while place := came_from[place]:
            starts.append(place)
        # Two nouns side by side are often one problem. If that is likely, review can settle it.
        is_compound = len(starts) == 1 and words[starts[0]] not in self._glue
        return [] if is_compound and whole.reason and whole.confidence >= LIKELY else starts[::-1]
