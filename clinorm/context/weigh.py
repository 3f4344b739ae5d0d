"""Weighs a problem's readings: its cues as context of a plain concept, or as part of a concept's name."""

from collections.abc import Mapping

from clinorm.context.carried import Carried
from clinorm.context.evidence import LIKELY, Evidence, best_code, is_settled
from clinorm.context.inner import InnerChecks
from clinorm.context.marks import INDIRECT, Role
from clinorm.context.mention import Mention
from clinorm.context.reading import Reading, assertion_of
from clinorm.context.scope import Problem
from clinorm.match.matcher import Match

# The only cues that combine: "sin antecedentes de" and "madre con antecedentes de".
_COMBINE = ({"negated", "history"}, {"family", "history"})

# From this score a candidate is a possible meaning of the words, and not just the next on the list.
_RIVAL = 0.02


class Weigher:
    def __init__(self, evidence: Evidence, carried: Carried, wordings: Mapping[Role, list[str]]) -> None:
        self._evidence, self._carried, self._wordings = evidence, carried, wordings
        self._inner = InnerChecks(evidence, carried)

    def texts(self, problem: Problem) -> list[str]:
        """What `readings` needs matched."""
        mention = problem.mention
        texts = [self._evidence.wording(mention), *self._inner.texts(mention)]
        if not problem.cues and mention.closes_with_filler:
            texts.append(mention.words(mention.written_span))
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
        elif mention.closes_with_filler:
            # What is filler to one thesaurus is part of a name in another: "asma no controlada".
            written = self._evidence.matches[mention.words(mention.written_span)]
            if written.reason is None and not written.unexplained:
                reading = reading._replace(span=mention.written_span, match=written, reason=None)
        reading = self._inner.check(problem, reading)
        return reading._replace(reason="unclear_context") if problem.doubtful else reading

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
        relatives = dict.fromkeys(cue.value for cue in problem.cues if cue.value and "family" in roles)
        reading = reading._replace(assertion=assertion_of(roles), relative=", ".join(relatives) or None)

        wholes = [reading.match] if reading.span != mention.core_span else []
        wholes += [self._evidence.matches[phrase] for phrase in self._whole_phrases(problem)]
        wholes.sort(key=lambda whole: (not whole.known, whole.reason is not None, -whole.confidence))
        named = next((whole for whole in wholes if self._names_the_whole(problem, whole, core)), None)
        if named is None and self._is_odd_term(problem, reading.match, core):
            return Reading(reading.span, reading.match, reading.reason, laterality=reading.laterality)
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
            # What a coder would code here is the whole phrase, as "risk of falls" is.
            reason = "other_person" if "other_person" in roles else "not_a_diagnosis"
            match = wholes[0] if wholes and wholes[0].confidence >= LIKELY / 2 else match
            return reading._replace(span=mention.cued_span, match=match, reason=reason)
        if len(roles) > 1 and roles not in _COMBINE:
            reason = "conflicting_cues"
        elif (
            reason is None and all(cue.weak for cue in problem.cues) and self._is_loose(mention, match, core)
        ):
            reason = "unclear_context"
        return reading._replace(span=mention.core_span, match=match, reason=reason)

    def _is_loose(self, mention: Mention, match: Match, core: Match) -> bool:
        """Whether a negation may be meant for other words than the concept's: "sin avance de la tos"."""
        if core.known:
            return False
        if match.unexplained:
            return True
        # The core may owe its concept to this very wording in history: "not steady" for unsteadiness.
        written = mention.words(mention.cued_span)
        return self._evidence.knows(written) and not self._carried.touches(
            match.candidates[0]["code"], mention.core
        )

    def _names_the_whole(self, problem: Problem, whole: Match, core: Match) -> bool:
        """Whether the concept matched with the cues stands for the problem and its context together."""
        code, roles = best_code(whole), problem.roles
        if code is None:
            return False
        carried = self._carried.roles(code)
        if carried == roles or carried - {"history"} == roles - {"history"} != set():
            if "negated" in roles:
                return is_settled(whole) and not (core.known and best_code(core) == code)
            likely = whole.confidence >= LIKELY and (core.reason is not None or not whole.unexplained)
            # The cue alone can make such a concept likely, so the problem's own words must point to it too.
            matched = whole.candidates[0]["matched"]
            return is_settled(whole) or (
                likely and self._carried.touches(code, problem.mention.core, matched)
            )
        if is_settled(whole) and self._is_name(problem, code, core):
            return True
        # "fumador pasivo" for "convive con fumador": the cue has led to another concept.
        return (
            roles <= INDIRECT
            and is_settled(whole)
            and not any(rival["code"] == code and rival["score"] >= _RIVAL for rival in core.candidates)
            and (whole.known or not core.reason)
        )

    def _is_odd_term(self, problem: Problem, written: Match, core: Match) -> bool:
        """Whether the entry is a thesaurus term that only looks cued: "query fever", "reflex absent"."""
        mention, code = problem.mention, best_code(written)
        return (
            code is not None
            and written.known
            and len(problem.cues) == len(mention.cues)
            and all(cue.weak or not (cue.before or cue.after) for cue in problem.cues)
            and all(mark.keys[0].isalpha() for mark in mention.cues)
            and not (core.known and best_code(core) == code)
            and self._carried.is_term(code, mention.words(mention.cued_span))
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
