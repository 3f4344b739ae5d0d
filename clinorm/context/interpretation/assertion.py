"""Weighs a problem's cues: as the context of a plain concept, or as part of a concept's name."""

from clinorm.context.cues.marks import INDIRECT, TIMES
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import LIKELY, Matches, best_code, in_doubt, is_settled, stands
from clinorm.context.scope import Problem
from clinorm.match.matcher import Match
from clinorm.text.fold import fold
from clinorm_schemas.results import Assertion

# Of several cues, the one that takes the problem furthest from being the patient's counts.
_PRECEDENCE: tuple[Assertion, ...] = ("negated", "family", "suspected", "history")
# The only cues that combine: "sin antecedentes de" and "madre con antecedentes de".
_COMBINE = ({"negated", "history"}, {"family", "history"})


class Assertions:
    def __init__(self, matches: Matches, language: Language) -> None:
        self._matches, self._names, self._wordings = matches, language.names, language.wordings

    def texts(self, problem: Problem) -> list[str]:
        """The problem with its cues, as written and as a thesaurus would word it."""
        clause = problem.anchor
        texts = [clause.words(clause.cued_span)] if clause.cues else []
        if len(roles := problem.contexts - {"history"} or problem.contexts) == 1:
            texts += [f"{wording} {clause.wording}" for role in roles for wording in self._wordings[role]]
        return texts

    def apply(self, problem: Problem, reading: Reading) -> bool:
        """Gives the reading its assertion. True if a concept for the whole phrase has taken up the cues."""
        clause, roles, core = problem.anchor, problem.contexts, reading.match
        reading.assertion = next((name for name in _PRECEDENCE if name in roles), "present")
        if "family" in roles:
            reading.relative = (
                ", ".join(dict.fromkeys(cue.value for cue in problem.cues if cue.value)) or None
            )
        wholes = [self._matches.found[text] for text in self.texts(problem)]
        written = wholes[0] if clause.cues else None
        wholes.sort(key=lambda whole: (not whole.known, whole.reason is not None, -whole.confidence))

        if named := self._named(problem, reading, written, wholes):
            if clause is problem.whole:
                reading.span, reading.match, reading.reason = clause.cued_span, named, named.reason
            else:
                reading.match = in_doubt(named)
            return True
        if roles & INDIRECT:  # what a coder would code here is the whole phrase, as "risk of falls" is
            reading.reason = "other_person" if "other_person" in roles else "not_a_diagnosis"
            if clause is problem.whole:
                reading.span = clause.cued_span
                reading.match = written if written and written.confidence >= LIKELY / 2 else core
        elif len(roles) > 1 and roles not in _COMBINE:
            reading.reason = "conflicting_cues"
        elif core.reason and written and written.known and clause is problem.whole:
            # History knows the cued wording. It tells which concept is meant, and nothing more.
            reading.match, reading.reason = written, written.reason
            if all(cue.weak for cue in problem.cues):  # "not steady" may be filed under unsteadiness
                reading.reason = reading.reason or "unclear_context"
        return False

    def _named(
        self, problem: Problem, reading: Reading, written: Match | None, wholes: list[Match]
    ) -> Match | None:
        core, roles = reading.match, problem.contexts
        for whole in wholes:
            if roles and self._states_context(problem, whole, core):
                if roles == {"negated"}:  # "sin hogar" is a problem that the patient has
                    reading.assertion = "present"
                return whole
            if self._is_cued_term(problem, whole, core):
                # A past entry tells which concept is meant, but only the thesaurus that it is true.
                first = whole.candidates[0]
                reading.holds = fold(first["matched"]) in self._names.wordings(first["code"])
                return whole
        if written and self._is_term(problem, written, core):
            reading.holds = True
            if reading.assertion in ("negated", "suspected"):
                reading.assertion = "present"
            return written
        if written and (lack := self._want_of(problem, written, core)):
            reading.assertion = "present"
            return lack
        return None

    def _states_context(self, problem: Problem, whole: Match, core: Match) -> bool:
        """Whether the concept matched with the cues stands for the problem and its context together."""
        if (code := best_code(whole)) is None:
            return False
        stated, roles = self._names.contexts(code), problem.contexts
        if stated != roles and not stated - {"history"} == roles - {"history"} != set():
            return False
        if "negated" in roles:
            return is_settled(whole) and not (core.known and best_code(core) == code)
        # The cue alone can make such a concept likely, so the problem's own words must point to it too.
        return is_settled(whole) or (
            whole.confidence >= LIKELY
            and not stands(core)
            and self._names.touches(code, problem.anchor.core, whole.candidates[0]["matched"])
        )

    def _is_cued_term(self, problem: Problem, whole: Match, core: Match) -> bool:
        """Whether the cue leads to another concept, through a term that has it: "sospecha de covid"."""
        if not stands(whole) or not stands(core) or best_code(core) == (code := best_code(whole) or ""):
            return False
        term, roles = whole.candidates[0]["matched"], problem.contexts
        return self._names.contexts_in(term) == roles and (
            roles == {"suspected"}
            or (roles in ({"history"}, {"family"}) and fold(term) in self._names.wordings(code))
        )

    def _is_term(self, problem: Problem, written: Match, core: Match) -> bool:
        """Whether the thesaurus has these very words, cue and all: "query fever", "dermatitis, contact"."""
        clause, code = problem.anchor, best_code(written)
        if code is None or not is_settled(written) or len(problem.cues) > len(clause.cues):
            return False
        if stands(core) and best_code(core) == code and problem.contexts - INDIRECT:
            return False  # a stray synonym: "sospecha de asma" under asthma
        firm = [cue for cue in problem.cues if (cue.before or cue.after) and not cue.weak]
        if any(cue.role in ("negated", "suspected") for cue in firm) and stands(core):
            return False
        return all(
            mark.cue.role in TIMES or mark.keys[0].isalpha() for mark in clause.cues
        ) and self._names.has_phrase(code, (clause.words(clause.cued_span),))

    def _want_of(self, problem: Problem, written: Match, core: Match) -> Match | None:
        """The match of a negation that is itself the problem: "no hair" is hair loss, and not its denial."""
        clause, names = problem.anchor, self._names
        if not clause.opening or not all(cue.weak and cue.role == "negated" for cue in problem.cues):
            return None
        if names.says_lack(clause.core):
            return None  # "no hair loss"
        for match in sorted([written, core], key=lambda match: not is_settled(match)):
            if (
                (code := best_code(match))
                and match.confidence >= LIKELY / 2
                and names.is_lack_of(code, clause.core)
            ):
                return match
        if (code := best_code(written)) is None or core.known or (is_settled(core) and not written.known):
            return None
        is_lack = any(names.says_lack(names.marks(term)) for term in names.wordings(code))
        return written if is_lack and written.confidence >= LIKELY and not written.unexplained else None
