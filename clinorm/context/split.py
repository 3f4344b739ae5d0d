"""Decides which of an entry's clauses are separate problems, and which belong together."""

from typing import NamedTuple

from clinorm.context.carried import Carried
from clinorm.context.clauses import Clause
from clinorm.context.evidence import LIKELY, Asking, Evidence, best_code, is_settled
from clinorm.context.marks import Mark
from clinorm.context.mention import Mention
from clinorm.context.scope import Problem
from clinorm.match.matcher import Match

# From this confidence words are a problem by themselves. Fragments ("body", "spinal") often reach LIKELY.
STANDS = 0.75
# Inside a list, so many clauses at most are tried as one known wording.
LONGEST_NAME = 4


class Run(NamedTuple):
    """Clauses from `first` to `last`, both included."""

    first: int
    last: int


class Splitter:
    """Splits one entry of several clauses."""

    def __init__(
        self, text: str, marks: list[Mark], clauses: list[Clause], evidence: Evidence, carried: Carried
    ) -> None:
        self._text, self._marks, self._clauses = text, marks, clauses
        self._evidence, self._carried = evidence, carried
        self._singles = [Run(at, at) for at in range(len(clauses))]
        self._mentions: dict[Run, Mention] = {}
        self._wordings: dict[Run, str] = {}

    def split(self) -> Asking[list[Problem]]:
        whole = Run(0, len(self._clauses) - 1)
        if telling := self._telling_parts():
            # Most separators are inside a name, and few spans need be matched to show that.
            yield from self._ask([whole, *telling])
            if self._fits(whole):
                return [self._problem(whole, is_name=True)]
            if not any(map(self._stands, telling)):
                return [self._problem(whole, is_name=False)]

        yield from self._ask([whole, *self._singles, *filter(self._may_be_one, self._short_runs())])
        if self._is_one(whole):
            return [self._problem(whole, is_name=True)]
        return [self._problem(run, is_name) for run, is_name in self._join_fragments(self._names())]

    def _telling_parts(self) -> list[Run]:
        """Parts of which one must be a problem by itself for the entry to be split. Empty if none must."""
        for clause, run in zip(self._clauses, self._singles, strict=True):
            if (run.first and clause.joint in ("but", "cue")) or self._mention(run).cues or self._knows(run):
                return []
        return sorted(self._singles, key=lambda run: len(self._wording(run)))[:-1]

    def _short_runs(self) -> list[Run]:
        count = len(self._clauses)
        return [Run(at, end) for at in range(count) for end in range(at + 1, min(at + LONGEST_NAME, count))]

    def _may_be_one(self, run: Run) -> bool:
        """Whether a run inside a list is worth matching."""
        if self._knows(run):
            return True
        joint = self._clauses[run.last].joint
        if run.last > run.first + 1 or joint == "but":
            return False
        known = sum(map(self._knows, self._parts(run)))
        return known < 2 or joint != "comma"

    def _names(self) -> list[Run]:
        """From the left, the longest runs that each name one concept."""
        runs, first = [], 0
        while first < len(self._clauses):
            ends = range(min(first + LONGEST_NAME, len(self._clauses)) - 1, first, -1)
            longer = (Run(first, end) for end in ends)
            runs.append(
                next((r for r in longer if self._may_be_one(r) and self._is_one(r)), Run(first, first))
            )
            first = runs[-1].last + 1
        return runs

    def _fits(self, run: Run) -> bool:
        match = self._match(run)
        if any(clause.joint == "but" for clause in self._clauses[run.first + 1 : run.last + 1]):
            return is_settled(match)
        return match.known or (match.confidence >= LIKELY and not match.unexplained)

    def _is_one(self, run: Run) -> bool:
        """Whether the run names one concept, with no cue or second problem passed over."""
        whole = self._match(run)
        if (code := best_code(whole)) is None or not self._fits(run):
            return False
        if cues := self._mention(run).inner_cues:
            return all(self._accounts_for(run, code, cue) for cue in cues)
        parts = self._parts(run)
        if not all(map(self._knows, parts)):
            return True
        # History files "hta y dm" under one of the two. That does not make them one concept.
        if code not in (best_code(self._match(part)) for part in parts):
            return True
        if whole.reason is None and [self._clauses[part.last].joint for part in parts[1:]] == ["slash"]:
            return True  # two words for one thing: "gas/wind"
        return all(self._may_mean(part, code) for part in parts)

    def _may_mean(self, part: Run, code: str) -> bool:
        """Whether a part could be more words for this concept, as "pain" is in "muscle aches and pain"."""
        return self._carried.has_words_of(code, self._wording(part))

    def _accounts_for(self, run: Run, code: str, cue: Mark) -> bool:
        """Whether the run's concept is what its words mean with this cue among them."""
        role, whole = cue.cue.role, self._match(run)
        if self._carried.term_has_cue(code, role):
            return True
        if not (whole.known or self._carried.has_inner_cue(whole.candidates[0]["matched"], role)):
            return False
        cued: set[str | None] = set()
        plain: set[str | None] = set()
        for part in filter(self._stands, self._parts(run)):
            (cued if cue in self._mention(part).cues else plain).add(best_code(self._match(part)))
        return not cued or cued == plain or code not in cued | plain

    def _join_fragments(self, runs: list[Run]) -> list[tuple[Run, bool]]:
        """Words that are no problem by themselves ("y peroné", ", tipo 2") stay with their neighbour."""
        standing = [self._stands(run) for run in runs]
        is_list = sum(standing) > 1
        joined = [(runs[0], True)]
        left_stands = standing[0]
        for run, stands in zip(runs[1:], standing[1:], strict=True):
            if self._parts_ways(run.first, left_stands, stands, is_list):
                joined.append((run, True))
                left_stands = stands
            else:
                joined[-1] = (Run(joined[-1][0].first, run.last), False)
                left_stands = left_stands or stands
        return joined

    def _parts_ways(self, at: int, left_stands: bool, right_stands: bool, is_list: bool) -> bool:
        """Whether a new problem begins with this clause."""
        joint, pair = self._clauses[at].joint, Run(at - 1, at)
        left, right = map(self._mention, self._parts(pair))
        if joint == "but":
            return True
        if all(mark.cue.role == "side" for mark in right.core) and not right.cues:
            return False
        if joint == "cue":
            return self._parts_at_cue(left, right, left_stands, right_stands)
        if left.closing or right.opening:
            return True
        if left_stands == right_stands:
            return left_stands and not self._blends(pair)
        fragment, problem = self._parts(pair)[:: -1 if left_stands else 1]
        if self._evidence.is_foreign(self._mention(fragment)):
            return True
        if self._blends(pair) or joint == "stop":
            return False
        return is_list or (
            self._knows(problem)
            and (len(self._mention(fragment).core) > 1 or joint == "or")
            and not (self._may_be_one(pair) and self._match(pair).confidence >= LIKELY)
        )

    def _parts_at_cue(self, left: Mention, right: Mention, left_stands: bool, right_stands: bool) -> bool:
        """If the words that a cue governs are a problem, the cue is kept off the others."""
        if right.opening:
            # One familiar word before a cue mostly leads up to it: "ecografía descarta colelitiasis".
            leads_up = len(left.marks) == 1 and not right.opening[0].cue.weak
            return right_stands and (left_stands or not leads_up or self._evidence.is_foreign(left))
        if left.closing:
            return left_stands
        # "Con" ends the negation in "sin fiebre con tos", but not in "no debuta con tos".
        return right_stands and (left_stands or not left.opening)

    def _blends(self, pair: Run) -> bool:
        """Whether two parts point to a third concept together, as "sore and stiff hips" does to hip pain."""
        parts = self._parts(pair)
        if all(map(self._knows, parts)) or not self._may_be_one(pair):
            return False
        match = self._match(pair)
        return match.confidence >= LIKELY / 2 and all(
            best_code(match) != best_code(self._match(part)) for part in parts
        )

    def _stands(self, run: Run) -> bool:
        match = self._match(run)
        return match.known or match.reason is None or match.confidence >= STANDS

    def _problem(self, run: Run, is_name: bool) -> Problem:
        clauses = self._clauses[run.first : run.last + 1]
        problem = Problem(self._mention(run), clauses[0].joint, any(clause.doubtful for clause in clauses))
        problem.is_name = is_name and run.first < run.last
        if not is_name:
            problem.parts = [self._mention(part) for part in self._parts(run)]
        return problem

    def _parts(self, run: Run) -> list[Run]:
        return self._singles[run.first : run.last + 1]

    def _mention(self, run: Run) -> Mention:
        if (mention := self._mentions.get(run)) is None:
            marks = self._marks[self._clauses[run.first].first : self._clauses[run.last].last]
            mention = self._mentions[run] = Mention(self._text, marks)
        return mention

    def _wording(self, run: Run) -> str:
        if (wording := self._wordings.get(run)) is None:
            wording = self._wordings[run] = self._evidence.wording(self._mention(run))
        return wording

    def _knows(self, run: Run) -> bool:
        return self._evidence.knows(self._wording(run))

    def _match(self, run: Run) -> Match:
        return self._evidence.matches[self._wording(run)]

    def _ask(self, runs: list[Run]) -> Asking[None]:
        return self._evidence.ask(map(self._wording, runs))
