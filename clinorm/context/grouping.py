"""Decides which of an entry's clauses are separate problems, and which belong together."""

from functools import cached_property
from itertools import pairwise

from clinorm.context.clause import Clause
from clinorm.context.cues.marks import CAUSE, WORDS, Mark
from clinorm.context.cues.tokens import TICK
from clinorm.context.language import Language
from clinorm.context.lists import combination, completions
from clinorm.context.matches import LIKELY, STANDS, Matches, best_code, is_read, is_settled, stands
from clinorm.context.names import content
from clinorm.context.scope import Problem
from clinorm.text.fold import fold

# Inside a list, so many clauses at most are tried as one known wording.
_LONGEST_NAME = 4
# More denied words than this could hold a problem that is not denied.
_LONGEST_QUALIFIER = 4
_CLOSE = ("cue", "with", "colon")  # joints that make no list


class Grouping:
    """One entry. A run is a range of its clauses."""

    def __init__(
        self, marks: list[Mark], clauses: list[Clause], matches: Matches, language: Language
    ) -> None:
        self._marks, self._clauses, self._matches, self._language = marks, clauses, matches, language
        self._names, self._knows = language.names, language.matcher.knows
        self._all = range(len(clauses))
        self._joined = {range(at, at + 1): clause for at, clause in enumerate(clauses)}
        self.whole = self._clause(self._all)
        for clause in {*clauses, self.whole}:
            has_filler = any(m.cue.role in ("filler", "present") and m.keys != (TICK,) for m in clause.marks)
            if has_filler and not clause.cues and self._knows(clause.words(clause.written_span)):
                clause.take_as_written()

    @cached_property
    def _is_one(self) -> bool:
        """Whether the match of the whole shows that the parts need no look. Most separators are in a name."""
        if len(self._clauses) == 1 or self._is_term():
            return True
        match = self._matches.found[self.whole.wording]
        if not match.candidates or self._inner_cues(self._all):
            return False
        if match.confidence >= LIKELY / 2 and all(part.marks[0].cue == CAUSE for part in self._clauses[1:]):
            return True
        if not is_read(match):
            return False
        parts = [fold(clause.wording) for clause in self._clauses]
        return self._language.is_one_name(match, fold(self.whole.wording), parts)

    def _is_term(self) -> bool:
        """Whether the entry is a term of the thesaurus, cues and all."""
        if not any(clause.cues for clause in self._clauses) or not self._knows(text := self.whole.text):
            return False
        self._matches.fetch([text])
        code = best_code(self._matches.found[text])
        return code is not None and fold(text) in self._names.wordings(code)

    def texts(self) -> list[str]:
        """What `problems` needs matched."""
        runs = [self._all]
        if not self._is_one:
            runs += [run for first in self._all for run in self._runs_from(first)]
        texts = [text for run in runs for text in self._matches.texts(self._clause(run))]
        return [*texts, *self._completions.values()]

    @cached_property
    def _completions(self) -> dict[Clause, str]:
        return {} if self._is_one else completions(self._clauses, self._language)

    def problems(self) -> list[Problem]:
        """The whole is tried before its parts."""
        for clause, wording in self._completions.items():
            alone = self._matches.of(clause)
            if self._matches.found[wording].reason is None and (alone.reason or not alone.known):
                clause.complete(wording)
        if self._is_one or self._is_name(self._all):
            return [Problem(self.whole, self.whole)]
        runs: list[range] = []
        while (first := runs[-1].stop if runs else 0) < len(self._clauses):
            runs.append(next(run for run in self._runs_from(first) if len(run) == 1 or self._is_name(run)))
        is_list = sum(map(self._stands, runs)) > 1

        # A group's anchor is the run that names its problem, or else its first.
        problems, group, anchor = [self._problem(runs[0], runs[0])], runs[0], runs[0]
        for previous, run in pairwise(runs):
            both, stand = range(group.start, run.stop), self._stands(anchor) and self._stands(run)
            if anchor == previous and self._only_qualifies(anchor, run):
                continue
            if stand and group == anchor == previous and (code := self._combination(anchor, run)):
                group = anchor = both
                problems[-1] = Problem(self._clause(both), self._clause(both), combination=code)
            elif self._is_cause(run) and not stand:
                group, anchor = both, anchor if self._stands(anchor) or not self._stands(run) else run
                problems[-1] = self._problem(group, anchor)
            elif stand or self._begins_problem(anchor, run, is_list):
                group = anchor = run
                problems.append(self._problem(run, run))
            else:
                moves = (self._stands(run) or self._leads(anchor, run)) and not self._clause(anchor).opening
                group, anchor = both, run if moves else anchor
                problems[-1] = self._problem(group, anchor)
        return problems

    def _problem(self, group: range, anchor: range) -> Problem:
        has_cues = group != anchor and bool(self._inner_cues(group))
        return Problem(self._clause(group), self._clause(anchor), has_cues)

    def _is_cause(self, run: range) -> bool:
        clause = self._clause(run)
        return clause.marks[0].cue == CAUSE and not clause.cues and not self._clauses[run.start - 1].closing

    def _combination(self, left: range, right: range) -> str | None:
        both = range(left.start, right.stop)
        if len(both) > 2 or self._clause(right).joint not in ("with", "and") or self._inner_cues(both):
            return None
        if self._is_sum(both):
            return None
        return combination(
            self._clause(left), self._clause(right), self._clause(both), self._matches, self._language
        )

    def _is_sum(self, run: range) -> bool:
        """Whether a plus sign parts its clauses. Nobody writes one inside a name."""
        pairs = pairwise(self._clauses[run.start : run.stop])
        return any("+" in left.words((left.marks[-1].end, right.marks[0].start)) for left, right in pairs)

    def _runs_from(self, first: int) -> list[range]:
        """The runs that are worth matching from a clause on, the longest first."""
        runs = [range(first, end) for end in range(min(first + _LONGEST_NAME, len(self._clauses)), first, -1)]
        return [run for run in runs if len(run) <= 2 or self._knows(self._clause(run).wording)]

    def _is_name(self, run: range) -> bool:
        """Whether the run names one concept, with no cue or second problem passed over."""
        whole, parts = self._matches.of(self._clause(run)), self._clauses[run.start : run.stop]
        if (code := best_code(whole)) is None:
            return False
        if cued := self._inner_cues(run):
            return all(self._has_cue(run, part, mark) for part, mark in cued)
        if not whole.known and self._is_sum(run) and any(self._stands(range(at, at + 1)) for at in run[1:]):
            return False
        if not is_settled(whole):
            apart = any(part.joint in ("stop", "but") for part in parts[1:])
            if apart or whole.confidence < LIKELY or whole.unexplained:
                return False
        # History files "hta y dm" under one of the two. That does not make them one concept.
        alone = [self._matches.of(part) for part in parts]
        if not all(self._stands(range(at, at + 1)) for at in run):
            return True
        if code not in map(best_code, alone) and all(part.joint != "or" for part in parts[1:]):
            # "anemia, iron deficiency" is one problem, but "psoriasis, gota" is no "psoriasis en gotas".
            is_list = not whole.known and all(part.joint in ("comma", "stop") for part in parts[1:])
            term = whole.candidates[0]["matched"]
            return not is_list or self._names.joins(term, content([m for part in parts for m in part.core]))
        if fold(self._clause(run).wording) in self._names.wordings(code):
            return True
        if whole.reason is None and [part.joint for part in parts[1:]] == ["slash"]:
            return True  # two words for one thing: "gas/wind"
        others = [part for part, match in zip(parts, alone, strict=True) if best_code(match) != code]
        if all(part.joint == "with" for part in parts[1:]):
            return all(self._names.has_words(code, content(part.core)) for part in others)
        return all(fold(part.wording) in self._language.generic for part in others)  # "aches and pains"

    def _inner_cues(self, run: range) -> list[tuple[Clause, Mark]]:
        outer, parts = self._clause(run).cues, self._clauses[run.start : run.stop]
        return [(part, mark) for part in parts for mark in part.cues if mark not in outer]

    def _has_cue(self, run: range, part: Clause, mark: Mark) -> bool:
        """Whether the run's concept is what its words mean with this cue among them."""
        whole, alone = self._matches.of(self._clause(run)), self._matches.of(part)
        code, matched = whole.candidates[0]["code"], whole.candidates[0]["matched"]
        if mark.cue.role == "negated" and mark in part.opening and (words := content(part.core)):
            # A wording from history shows this only if the denied words are not its very concept.
            by_history = matched if not stands(alone) or best_code(alone) != code else ""
            if whole.confidence >= LIKELY / 2 and self._names.denies(code, words[0], by_history):
                return whole.known or not whole.unexplained or not stands(alone)
        elif is_settled(whole) and self._names.has_phrase(code, mark.keys):
            return True
        return whole.known and not stands(alone)

    def _only_qualifies(self, anchor: range, run: range) -> bool:
        """Whether a denied problem only says what kind the one before it is: "náuseas sin vómitos"."""
        left, right = self._clause(anchor), self._clause(run)
        following = self._clauses[run.stop] if run.stop < len(self._clauses) else None
        return (
            right.joint == "cue"
            and [mark.cue.qualifying for mark in right.cues] == [True]
            and not any(mark.cue.role == "negated" for mark in left.cues)
            and (following is None or following.joint in ("stop", "but"))
            and is_read(kind := self._matches.of(left))
            and not self._names.leaves_open(
                best_code(kind) or "", best_code(denied := self._matches.of(right)) or ""
            )
            and (
                is_read(denied)
                or bool(self._names.complicated_by(best_code(kind) or "", content(right.core)))
            )
        )

    def _begins_problem(self, anchor: range, run: range, is_list: bool) -> bool:
        """Whether a run is a finding of its own, where it or the one before names no problem by itself."""
        left, right, pair = self._clause(anchor), self._clause(run), range(run.start - 1, run.start + 1)
        joint, before = right.joint, self._clauses[run.start - 1]
        if joint == "but" or not right.core:
            return True
        if right.opening:
            if self._leads(anchor, run):
                return False
            # "anemia no ferropénica", "neumonía probablemente viral"
            is_short = len(right.core) <= _LONGEST_QUALIFIER and not self._may_name(right)
            is_kind = is_short and all(mark.cue.weak or mark.cue.role == "suspected" for mark in right.cues)
            is_last = run.stop == len(self._clauses) or self._clauses[run.stop].joint != "nor"
            is_close = joint == "cue" or (joint == "comma" and right.cues[0].cue.role == "suspected")
            return not (is_close and is_kind and is_last and self._stands(anchor) and not left.cues)
        if before.closing and (joint not in _CLOSE or self._stands(run)):
            return True
        if not self._inner_cues(pair) and self._blends(pair):
            return False
        if joint not in _CLOSE and (
            left.cues or right.cues or any(m.cue.role == "present" for m in right.marks)
        ):
            return True
        fragments = [self._clause(part) for part in (anchor, run) if not self._stands(part)]
        is_apart = joint == "stop" and any(is_read(self._matches.of(part)) for part in (left, right))
        if joint not in _CLOSE and len(fragments) == 1 and (is_list or is_apart):
            return fragments != [right] or not self._is_adjective(right)
        return joint != "colon" and all(self._may_name(part, joint in ("and", "or")) for part in fragments)

    def _is_adjective(self, fragment: Clause) -> bool:
        return len(fragment.core) == 1 and fragment.core[0].keys[0].endswith(self._language.adjectives)

    def _leads(self, anchor: range, run: range) -> bool:
        """Whether words only lead up to a cue: "*al interrogatorio* niega fiebre"."""
        left, right = self._clause(anchor), self._clause(run)
        return (
            bool(right.opening)
            and right.joint in _CLOSE
            and not (left.cues or self._stands(anchor) or self._may_name(left))
        )

    def _blends(self, pair: range) -> bool:
        """Whether two parts point to one concept together, as "sore and stiff hips" does to hip pain."""
        match, parts = self._matches.of(self._clause(pair)), self._clauses[pair.start : pair.stop]
        alone = [best_code(self._matches.of(part)) for part in parts]
        return match.confidence >= LIKELY / 2 and best_code(match) not in alone

    def _may_name(self, fragment: Clause, is_item: bool = False) -> bool:
        """Whether words look like a problem, though perhaps one that the thesaurus lacks."""
        words = [mark.keys[0] for mark in fragment.core if mark.cue.role in WORDS]
        if not words or fragment.core[-1].cue.role == "qualifier":
            return False
        if words[0].endswith(self._language.diseases) or words[-1].endswith(self._language.diseases):
            return True
        if is_item and not any(map(self._language.matcher.knows_word, words)):
            return True
        return (is_item or len(words) > 1) and self._is_likely(fragment, LIKELY)

    def _stands(self, run: range) -> bool:
        """Whether a run names a problem by itself."""
        clause = self._clause(run)
        return bool(clause.core) and (self._matches.is_problem(clause) or self._is_likely(clause, STANDS))

    def _is_likely(self, clause: Clause, least: float) -> bool:
        match = self._matches.of(clause)
        return match.confidence >= least and self._names.covers(clause.core, match.candidates[0]["matched"])

    def _clause(self, run: range) -> Clause:
        if (clause := self._joined.get(run)) is None:
            first, last = self._clauses[run.start], self._clauses[run.stop - 1]
            marks = self._marks[self._marks.index(first.marks[0]) : self._marks.index(last.marks[-1]) + 1]
            clause = self._joined[run] = Clause(first.text, marks, first.joint)
            clause.heading, clause.doubt = first.heading, last.doubt
            if first.opening and first.doubt:
                clause.doubt = first.doubt
        return clause
