"""Finds lists that have no separators: "hta dm2 dlp", "hta con dislipemia"."""

from collections.abc import Callable, Container, Sequence
from itertools import pairwise

from clinorm.context.evidence import LIKELY
from clinorm.context.mention import Mention
from clinorm.context.scope import Problem
from clinorm.matcher import Match

LONGEST_ITEM = 6  # words


class Lists:
    def __init__(self, knows: Callable[[str], bool], glue: Container[str]) -> None:
        """`knows` takes a folded wording. `glue` holds the words that may stand between two items."""
        self._knows, self._glue = knows, glue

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
        """If the words are several known wordings in a row, where each but the first starts. Fewest win."""
        count, knows = len(words), self._knows
        # For each place that whole items lead up to: how many, and where the last of them starts.
        reached = {0: (0, 0)}
        for start in range(count):
            if start in reached:
                end = start + 1 if start and words[start] in self._glue else start
                wording = ""
                for word in words[end : end + LONGEST_ITEM]:
                    wording = f"{wording} {word}" if wording else word
                    end += 1
                    if knows(wording):
                        path = (reached[start][0] + 1, start)
                        reached[end] = min(path, reached.get(end, path))
        starts = []
        while count in reached and (count := reached[count][1]):
            starts.append(count)
        # Two nouns side by side are often one problem. If that is likely, review can settle it.
        is_compound = len(starts) == 1 and words[starts[0]] not in self._glue
        return [] if is_compound and whole.reason and whole.confidence >= LIKELY else starts[::-1]
