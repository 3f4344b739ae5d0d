"""Weighs a problem's readings: its cues as context of a plain concept, or as part of a concept's name."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from clinorm.context.carried import Carried
from clinorm.context.evidence import LIKELY, Evidence, best_code, is_settled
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
        """What `readings` needs matched."""
        mention = problem.mention
        texts = [self._evidence.wording(mention)]
        if problem.cues and mention.core:
            texts += [mention.words(mention.core_span), *self._whole_phrases(problem)]
        return texts

    def readings(self, problems: list[Problem]) -> list[Reading]:
        readings = [self._weigh(problem) for problem in problems]
        return [
            reading for at, reading in enumerate(readings) if not (at and _qualifies(problems, readings, at))
        ]

    def _weigh(self, problem: Problem) -> Reading:
        mention = problem.mention
        span = self._evidence.best_span(mention)
        match = self._evidence.matches[mention.words(span)]
        if not mention.core:
            return Reading(span, match, match.reason if match.known else "no_match")
        reading = Reading(span, match, match.reason, laterality=mention.laterality)
        if problem.cues:
            reading = self._with_cues(problem, reading)
        if problem.parts:
            reading = self._with_parts(reading, problem.parts)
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
        relatives = dict.fromkeys(cue.value for cue in problem.cues if cue.value)
        reading = reading._replace(assertion=_assertion(roles), relative=", ".join(relatives) or None)

        wholes = [reading.match] if reading.span != mention.core_span else []
        wholes += [self._evidence.matches[phrase] for phrase in self._whole_phrases(problem)]
        wholes.sort(key=lambda whole: (not whole.known, whole.reason is not None, -whole.confidence))
        named = next((whole for whole in wholes if self._names_the_whole(problem, whole, core)), None)
        if named := named or self._want_of(problem, wholes, core):
            span = mention.cued_span if mention.cues else reading.span
            reason = named.reason if is_settled(named) else named.reason or "unclear_context"
            # "sin hogar" is a problem that the patient has, not one that is denied.
            assertion = "present" if "negated" in roles and len(roles) == 1 else reading.assertion
            return reading._replace(span=span, match=named, reason=reason, assertion=assertion)

        # History may know the cued wording. It then tells which concept is meant, and nothing more.
        match = reading.match
        if core.reason is None and (match.reason or best_code(match) == best_code(core) or len(roles) > 1):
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
        if code is None:
            return False
        carried = self._carried.roles(code)
        if carried == roles or carried - {"history"} == roles - {"history"} != set():
            if "negated" in roles:
                return is_settled(whole) and not (core.known and best_code(core) == code)
            return is_settled(whole) or (core.reason is not None and whole.confidence >= LIKELY)
        if is_settled(whole) and self._is_name(problem, code, core):
            return True
        # "fumador pasivo" for "convive con fumador": the cue has led to another concept.
        return (
            roles <= INDIRECT
            and is_settled(whole)
            and best_code(core) != code
            and (whole.known or not core.reason)
        )

    def _is_name(self, problem: Problem, code: str, core: Match) -> bool:
        """Whether the concept's terms use the cue as a word of their own: "dermatitis, contact"."""
        mention = problem.mention
        if len(problem.cues) != 1 or not mention.cues:
            return False
        if problem.roles <= INDIRECT:
            return self._carried.has_phrase(code, mention.cues[0].keys)
        return (
            bool(mention.closing)
            and not is_settled(core)
            and self._carried.has_phrase(code, mention.core[-1].keys + mention.closing[0].keys)
        )

    def _want_of(self, problem: Problem, wholes: list[Match], core: Match) -> Match | None:
        """The match of a negation that is itself the problem: "no hair" is hair loss, and not its denial."""
        mention = problem.mention
        if not mention.opening or not all(cue.weak and cue.role == "negated" for cue in problem.cues):
            return None
        if self._carried.says_lack(mention.core):
            return None  # "no hair loss"
        for match in sorted([*wholes, core], key=lambda match: not is_settled(match)):
            if (code := best_code(match)) and self._carried.is_lack_of(code, mention.core):
                return match
        whole = wholes[0]
        code = best_code(whole)
        if code is None or core.known or (is_settled(core) and not whole.known):
            return None
        terms = self._carried.terms(code) if whole.known else [whole.candidates[0]["matched"]]
        return (
            whole if any(map(self._carried.words_a_lack, terms)) and whole.confidence >= LIKELY / 2 else None
        )

    def _with_parts(self, reading: Reading, parts: Sequence[Mention]) -> Reading:
        """Keeps a cue or a second problem inside the span from being passed over."""
        code, reason = best_code(reading.match), reading.reason
        for part in parts:
            cues = (part.opening if part is not parts[0] else []) + (
                part.closing if part is not parts[-1] else []
            )
            if not cues:
                continue
            alone = self._evidence.of(part)
            others = [self._evidence.of(other) for other in parts if other is not part]
            if code in map(best_code, others):
                # "neumonía sin gravedad" is a pneumonia, but "VIH negativo en el control" is unclear.
                if not all(mark.cue.role == "negated" and mark in part.opening for mark in cues):
                    reason = "unclear_context" if reason is None else reason
            elif code == best_code(alone) and all(alone.confidence >= other.confidence for other in others):
                roles = {reading.assertion, *(mark.cue.role for mark in cues)}
                return reading._replace(assertion=_assertion(roles), reason="unclear_context")
            elif reason is None:
                reason = "unclear_context"
        if reason is None and reading.match.unexplained and any(map(_follows_separator, parts[1:], parts)):
            affirmed = [part for part in parts if "negated" not in part.roles or part is parts[0]]
            if not all(self._carried.touches(reading.match.candidates[0], part.core) for part in affirmed):
                reason = "several_problems"
        return reading._replace(reason=reason)

    def _is_contradicted(self, mention: Mention, match: Match) -> bool:
        """Whether "no insulinodependiente" was matched to "insulinodependiente"."""
        return not match.known and any(
            self._carried.affirms(match.candidates[0]["matched"], mark.keys[-1])
            for mark in mention.core
            if mark.cue.role == "pseudo" and len(mark.keys) == 2 and self._carried.says_lack([mark])
        )


def _assertion(roles: Container[str]) -> Assertion:
    return next((name for name in _PRECEDENCE if name in roles), "present")


def _qualifies(problems: list[Problem], readings: list[Reading], at: int) -> bool:
    """Whether a denied problem only says what kind the one before it is, as in "náuseas sin vómitos"."""
    problem, assertions = problems[at], [reading.assertion for reading in readings[at - 1 : at + 2]]
    return (
        problem.joint == "cue"
        and [mark.cue.qualifying for mark in problem.mention.cues] == [True]
        and (readings[at].match.known or not readings[at].match.unexplained)
        and assertions[1] == "negated"
        and assertions.count("negated") == 1
    )


def _follows_separator(part: Mention, previous: Mention) -> bool:
    between = part.text[previous.marks[-1].end : part.marks[0].start]
    return bool(between.strip(" .():"))
