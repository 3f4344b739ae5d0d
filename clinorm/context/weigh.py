"""Weighs a problem's readings: its cues as context of a plain concept, or as part of a concept's name."""

from collections.abc import Mapping
from typing import NamedTuple

from clinorm.context.carried import Carried
from clinorm.context.evidence import Asking, Evidence, best_code, is_settled
from clinorm.context.marks import INDIRECT, Role
from clinorm.context.mention import Mention, Span
from clinorm.context.scope import Problem
from clinorm.matcher import Match
from schemas.results import Assertion, Laterality, Reason

# Of several cues, the first of these is the assertion.
_PRECEDENCE: tuple[Assertion, ...] = ("negated", "family", "suspected", "history")
# The only cues that combine: "sin antecedentes de" and "madre con antecedentes de".
_COMBINE = ({"negated", "history"}, {"family", "history"})


class Reading(NamedTuple):
    """What a finding is made from."""

    span: Span
    match: Match
    reason: Reason | None
    assertion: Assertion = "present"
    laterality: Laterality | None = None
    relative: str | None = None


class Weigher:
    def __init__(self, evidence: Evidence, carried: Carried, wordings: Mapping[Role, list[str]]) -> None:
        self._evidence, self._carried, self._wordings = evidence, carried, wordings

    def texts(self, problem: Problem) -> list[str]:
        """What `weigh` needs matched."""
        mention = problem.mention
        texts = [self._evidence.wording(mention)]
        if problem.cues and mention.core:
            texts += [mention.words(mention.core_span), *self._whole_phrases(problem)]
        return texts

    def weigh(self, problem: Problem, parts: list[Mention]) -> Asking[Reading]:
        """`parts` are the clauses of a problem that is one only because they could not be told apart."""
        yield from self._evidence.ask(self.texts(problem))
        mention = problem.mention
        span = self._evidence.best_span(mention)
        match = self._evidence.matches[mention.words(span)]
        if not mention.core:
            return Reading(span, match, match.reason if match.known else "no_match")
        reading = Reading(span, match, match.reason, laterality=mention.laterality)
        if problem.cues:
            reading = self._with_cues(problem, reading)
        if parts:
            reading = self._with_parts(reading, parts)
        if problem.doubtful:
            return reading._replace(reason="unclear_context")
        if reading.reason is None and self._is_contradicted(mention, reading.match):
            return reading._replace(reason="opposite_meaning")
        return reading

    def _whole_phrases(self, problem: Problem) -> list[str]:
        """The problem with its cues, as written and as a thesaurus would word it."""
        mention = problem.mention
        phrases = [mention.words(mention.cued_span)] if mention.cues else []
        if len(roles := problem.roles - {"history"} or problem.roles) == 1:
            core = mention.words(mention.core_span)
            phrases += [f"{wording} {core}" for role in roles for wording in self._wordings[role]]
        return phrases

    def _with_cues(self, problem: Problem, reading: Reading) -> Reading:
        mention, roles = problem.mention, problem.roles
        core = self._evidence.matches[mention.words(mention.core_span)]
        assertion = next((name for name in _PRECEDENCE if name in roles), "present")
        relatives = dict.fromkeys(cue.value for cue in problem.cues if cue.value)
        reading = reading._replace(assertion=assertion, relative=", ".join(relatives) or None)

        wholes = [reading.match] if reading.span != mention.core_span else []
        wholes += [self._evidence.matches[phrase] for phrase in self._whole_phrases(problem)]
        for whole in wholes:
            if self._names_the_whole(problem, whole, core):
                span = mention.cued_span if mention.cues else reading.span
                reading = reading._replace(span=span, match=whole, reason=whole.reason)
                # "sin hogar" is a problem that the patient has, not one that is denied.
                return reading._replace(assertion="present") if assertion == "negated" else reading

        # History may know the cued wording. It then tells which concept is meant, and nothing more.
        match = reading.match
        if core.reason is None and (match.reason is not None or best_code(match) == best_code(core)):
            match = core
        reason = match.reason
        if roles & INDIRECT:
            reason = "other_person" if "other_person" in roles else "not_a_diagnosis"
        elif len(roles) > 1 and roles not in _COMBINE:
            reason = "conflicting_cues"
        elif reason is None and match.unexplained and all(cue.weak for cue in problem.cues):
            reason = "unclear_context"  # "sin mejoría de la tos": the cue may be meant for the other words
        return reading._replace(span=mention.core_span, match=match, reason=reason)

    def _names_the_whole(self, problem: Problem, whole: Match, core: Match) -> bool:
        """Whether the concept matched with the cues stands for the problem and its context together."""
        code, roles = best_code(whole), problem.roles
        if code is None or not is_settled(whole):
            return False
        same_without_cue = core.known and best_code(core) == code
        carried = self._carried.roles(code)
        if carried and (carried == roles or (carried - {"history"} == roles - {"history"} != set())):
            return not (same_without_cue and "negated" in roles)
        if roles <= INDIRECT:
            return best_code(core) != code and (whole.known or core.reason is None)
        if roles == {"negated"} and all(cue.weak for cue in problem.cues) and problem.mention.opening:
            marks = problem.mention.core
            return self._carried.is_lack_of(code, marks) or (
                whole.known and not same_without_cue and self._carried.is_lack(code, marks)
            )
        return False

    def _with_parts(self, reading: Reading, parts: list[Mention]) -> Reading:
        """Keeps a cue or a second problem inside the span from being passed over."""
        code, reason = best_code(reading.match), reading.reason
        inner = [(part, part.closing if part is parts[0] else part.cues) for part in parts]
        inner[-1] = (parts[-1], parts[-1].opening)
        cued = [(part, cues) for part, cues in inner if cues]
        for part, cues in cued:
            roles = {mark.cue.role for mark in cues}
            others = {best_code(self._evidence.of(other)) for other in parts if other is not part}
            if code in others and roles == {"negated"} and cues == part.opening:
                continue  # "neumonía sin criterios de gravedad"
            if reading.assertion == "present" and code not in others and self._governs(part, code, parts):
                assertion = next((name for name in _PRECEDENCE if name in roles), "present")
                return reading._replace(assertion=assertion, reason="unclear_context")
            if code not in others or not all(mark.cue.weak for mark in cues):
                reason = reason or "unclear_context"
        if reason is None and reading.match.unexplained and any(map(_follows_separator, parts[1:], parts)):
            reason = "several_problems"
        return reading._replace(reason=reason)

    def _governs(self, part: Mention, code: str | None, parts: list[Mention]) -> bool:
        alone = self._evidence.of(part)
        return best_code(alone) == code and alone.confidence >= max(
            self._evidence.of(other).confidence for other in parts
        )

    def _is_contradicted(self, mention: Mention, match: Match) -> bool:
        """Whether "no insulinodependiente" was matched to "insulinodependiente"."""
        return not match.known and any(
            self._carried.affirms(match.candidates[0]["matched"], mark.keys[-1])
            for mark in mention.core
            if mark.cue.role == "pseudo" and len(mark.keys) == 2 and self._carried.says_lack(mark.keys[:1])
        )


def _follows_separator(part: Mention, previous: Mention) -> bool:
    between = part.text[previous.marks[-1].end : part.marks[0].start].strip()
    return bool(between.strip(".():"))
