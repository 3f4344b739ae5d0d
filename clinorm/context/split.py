"""Decides which of an entry's clauses are separate problems, and which belong together."""

from clinorm.context.carried import Carried
from clinorm.context.clauses import Clause
from clinorm.context.evidence import Asking, Evidence, best_code, is_settled
from clinorm.context.marks import Mark
from clinorm.context.mention import Mention
from clinorm.context.scope import Problem
from clinorm.matcher import Match

# From this confidence a span is more likely a problem of the thesaurus than not.
LIKELY = 0.5
# Inside a list, so many clauses at most are tried as one known wording.
LONGEST_NAME = 4


class Splitter:
    """Splits one entry. A run of clauses is given by the index of its first and of its last."""

    def __init__(
        self, text: str, marks: list[Mark], clauses: list[Clause], evidence: Evidence, carried: Carried
    ) -> None:
        self._text, self._marks, self._clauses = text, marks, clauses
        self._evidence, self._carried = evidence, carried
        self._mentions: dict[tuple[int, int], Mention] = {}
        self._wordings: dict[tuple[int, int], str] = {}

    def split(self) -> Asking[list[tuple[Problem, list[Mention]]]]:
        """Each problem, with the clauses that it was put together from unless they are surely one name."""
        last = len(self._clauses) - 1
        singles = [(at, at) for at in range(last + 1)]
        if last == 0:
            return [(self._problem(0, 0), [])]
        if not self._needs_parts(0, last):
            yield from self._ask([(0, last)])
            if self._fits(0, last):
                return [(self._problem(0, last), [])]

        yield from self._ask([(0, last), *singles, *filter(self._may_be_one, self._short_runs())])
        runs = [(0, last, True)] if self._is_one(0, last) else self._join_fragments(self._names())
        return [
            (
                self._problem(first, end),
                [] if sure else [self._mention(at, at) for at in range(first, end + 1)],
            )
            for first, end, sure in runs
        ]

    def _short_runs(self) -> list[tuple[int, int]]:
        count = len(self._clauses)
        return [(at, end) for at in range(count) for end in range(at + 1, min(at + LONGEST_NAME, count))]

    def _may_be_one(self, run: tuple[int, int]) -> bool:
        """Whether a run inside a list is worth matching."""
        first, last = run
        if self._knows(first, last):
            return True
        if last > first + 1 or self._clauses[last].joint == "but":
            return False
        return self._clauses[last].joint != "comma" or not (
            self._knows(first, first) and self._knows(last, last)
        )

    def _names(self) -> list[tuple[int, int, bool]]:
        """From the left, the longest runs that each name one concept."""
        runs, first = [], 0
        while first < len(self._clauses):
            ends = range(min(first + LONGEST_NAME, len(self._clauses)) - 1, first, -1)
            last = next((e for e in ends if self._may_be_one((first, e)) and self._is_one(first, e)), first)
            runs.append((first, last, True))
            first = last + 1
        return runs

    def _needs_parts(self, first: int, last: int) -> bool:
        """Whether even a good match of the whole could hide a cue or a second problem."""
        return bool(self._mention(first, last).inner_cues) or all(
            self._knows(at, at) for at in range(first, last + 1)
        )

    def _fits(self, first: int, last: int) -> bool:
        match = self._match(first, last)
        if any(clause.joint == "but" for clause in self._clauses[first + 1 : last + 1]):
            return is_settled(match)
        return match.known or (match.confidence >= LIKELY and not match.unexplained)

    def _is_one(self, first: int, last: int) -> bool:
        if not self._fits(first, last):
            return False
        if not self._needs_parts(first, last):
            return True
        whole, mention = self._match(first, last), self._mention(first, last)
        code = best_code(whole)
        if code is None:
            return False
        if cues := mention.inner_cues:
            return all(self._accounts_for(whole, code, cue, first, last) for cue in cues)
        # History files "hta y dm" under one of the two. That does not make them one concept.
        parts = {best_code(self._match(at, at)) for at in range(first, last + 1)}
        return len(parts) == 1 or code not in parts or self._carried.is_term(code, self._wording(first, last))

    def _accounts_for(self, whole: Match, code: str, cue: Mark, first: int, last: int) -> bool:
        """Whether the whole's concept is what its words mean with this cue among them."""
        role = cue.cue.role
        if self._carried.term_has_cue(code, role):
            return True
        if not (whole.known or self._carried.has_inner_cue(whole.candidates[0]["matched"], role)):
            return False
        cued, plain = set(), set()
        for at in range(first, last + 1):
            if self._stands(at, at):
                (cued if cue in self._mention(at, at).cues else plain).add(best_code(self._match(at, at)))
        return not cued or (code not in cued and code not in plain) or cued == plain

    def _join_fragments(self, runs: list[tuple[int, int, bool]]) -> list[tuple[int, int, bool]]:
        """Words that are no problem by themselves ("y peroné", ", tipo 2") stay with their neighbour."""
        standing = [self._stands(first, last) for first, last, _ in runs]
        is_list = sum(standing) > 1
        joined = [runs[0]]
        stands = standing[0]
        for (first, last, sure), right in zip(runs[1:], standing[1:], strict=True):
            if self._parts_ways(first, stands, right, is_list):
                joined.append((first, last, sure))
                stands = right
            else:
                joined[-1] = (joined[-1][0], last, False)
                stands = stands or right
        return joined

    def _parts_ways(self, at: int, left_stands: bool, right_stands: bool, is_list: bool) -> bool:
        joint = self._clauses[at].joint
        if joint == "but" or (left_stands and right_stands):
            return True
        left, right = self._mention(at - 1, at - 1), self._mention(at, at)
        if joint == "cue":
            # The words that a cue governs are a problem: keep the cue off the others.
            return right_stands if right.opening else left_stands
        if (left.closing or right.opening) and (left_stands or right_stands):
            return True
        if not (left_stands or right_stands):
            return False
        fragment = right if left_stands else left
        if self._evidence.is_foreign(fragment):
            return True
        return is_list and joint != "stop" and not self._refines(at, left_stands)

    def _refines(self, at: int, left_stands: bool) -> bool:
        """Whether the fragment on one side of a joint changes the concept of the problem on the other."""
        pair = (
            self._evidence.matches.get(self._wording(at - 1, at)) if self._may_be_one((at - 1, at)) else None
        )
        alone = self._match(at - 1, at - 1) if left_stands else self._match(at, at)
        return pair is not None and best_code(pair) != best_code(alone) and pair.confidence >= LIKELY / 2

    def _stands(self, first: int, last: int) -> bool:
        match = self._match(first, last)
        return match.known or match.confidence >= LIKELY

    def _problem(self, first: int, last: int) -> Problem:
        mention, clauses = self._mention(first, last), self._clauses[first : last + 1]
        doubtful = any(clause.doubtful for clause in clauses)
        return Problem(mention, clauses[0].joint, doubtful, [mark.cue for mark in mention.cues])

    def _mention(self, first: int, last: int) -> Mention:
        if (first, last) not in self._mentions:
            marks = self._marks[self._clauses[first].first : self._clauses[last].last]
            self._mentions[first, last] = Mention(self._text, marks)
        return self._mentions[first, last]

    def _wording(self, first: int, last: int) -> str:
        if (first, last) not in self._wordings:
            self._wordings[first, last] = self._evidence.wording(self._mention(first, last))
        return self._wordings[first, last]

    def _knows(self, first: int, last: int) -> bool:
        return self._evidence.knows(self._wording(first, last))

    def _match(self, first: int, last: int) -> Match:
        return self._evidence.matches[self._wording(first, last)]

    def _ask(self, runs: list[tuple[int, int]]) -> Asking[None]:
        return self._evidence.ask(self._wording(first, last) for first, last in runs)
