"""Reads one problem: its concept, its assertion, and whether every word and sign of it is accounted for."""

from clinorm.context.clause import Clause
from clinorm.context.interpretation.assertion import Assertions
from clinorm.context.interpretation.course import apply_course
from clinorm.context.interpretation.reading import Reading
from clinorm.context.language import Language
from clinorm.context.matches import LIKELY, Matches, best_code, in_doubt, is_settled, stands
from clinorm.context.scope import Problem
from clinorm.match.matcher import Match

_CERTAIN = Match([], 1.0, None, known=True, unexplained=False)


class Interpreter:
    def __init__(self, matches: Matches, language: Language) -> None:
        self._matches, self._language, self._names = matches, language, language.names
        self._assertions = Assertions(matches, language)

    def texts(self, problem: Problem) -> list[str]:
        """What `read` needs matched."""
        return self._matches.texts(problem.whole) + (self._assertions.texts(problem) if problem.cues else [])

    def read(self, problem: Problem) -> Reading:
        whole = problem.whole
        typed = [mark.cue.value for mark in whole.marks if mark.cue.role == "code" and mark not in whole.core]
        if not whole.core and len(typed) != 1:
            match = self._matches.of(whole)
            return Reading(
                whole.written_span, match, match.reason if match.known else "no_match", unread=True
            )
        reading = self._words(problem) if whole.core else self._code_alone(whole, typed[0] or "")
        for code in filter(None, typed if whole.core else ()):
            self._check_code(reading, code)
        is_named = bool(problem.cues and whole.core) and self._assertions.apply(problem, reading)
        words = reading.match
        if is_named and (
            (problem.unsure and not self._is_as_written(whole, reading)) or whole.doubt == "real"
        ):
            reading.reason = "unclear_context"
        elif not is_named and (problem.cues or whole.doubt):
            apply_course(problem, reading, self._matches, self._language)

        reading.unread = reading.unread or not is_settled(words)
        if self._has_strange_sign(whole, words):
            reading.reason, reading.unread = "unclear_context", True
        return reading

    def _is_as_written(self, clause: Clause, reading: Reading) -> bool:
        """Whether the thesaurus words it so, cue and all: "alcohol dependence, in remission"."""
        return self._names.has_phrase(
            best_code(reading.match) or "", (clause.words(clause.cued_span),)
        ) and bool(clause.cues)

    def _words(self, problem: Problem) -> Reading:
        whole, match = problem.whole, self._matches.of(problem.whole)
        reading = Reading(whole.core_span, match, match.reason, laterality=whole.laterality)
        if match.reason is None and match is not self._matches.found[whole.wording]:
            reading.span = whole.trimmed_span
        if reading.laterality and not match.reason and self._names.leaves_side_open(best_code(match) or ""):
            reading.reason = "different_side"  # "knee pain, bilateral" takes two codes
        if problem.combination and (best_code(match) != problem.combination or not is_settled(match)):
            reading.match = self._matches.led_by(problem.combination, match)._replace(known=False)
            reading.reason = "several_problems"
        elif problem.may_be_phrase:
            reading.reason = reading.reason or "several_problems"
        elif problem.anchor is not whole and (problem.has_inner_cues or not is_settled(match)):
            own = self._matches.of(problem.anchor)
            if stands(own) and (problem.has_inner_cues or match.confidence < LIKELY / 2):
                reading.match = in_doubt(own)
            is_denial = problem.has_inner_cues and any(
                mark.cue.role == "negated"
                for mark in whole.core
                if mark.start > problem.anchor.marks[-1].start
            )
            reading.reason = "denied_word" if is_denial else reading.match.reason or "unread_words"
            reading.unread = True
        elif not match.known and match.candidates and self._affirms_denied_word(whole, match):
            reading.reason = reading.reason or "denied_word"
        return reading

    def _affirms_denied_word(self, clause: Clause, match: Match) -> bool:
        """A denied word draws the matcher to the very concept that it rules out: "diabetes no insulino"."""
        return any(
            len(mark.keys) > 1
            and mark.keys[:1] in self._language.phrases.lack
            and self._names.affirms(match.candidates[0]["matched"], mark.keys[-1])
            for mark in clause.core
            if mark.cue.role == "pseudo"
        )

    def _code_alone(self, clause: Clause, code: str) -> Reading:
        concepts = self._language.concepts
        reading = Reading(clause.written_span, self._matches.led_by(code, _CERTAIN), None)
        if clause.cues:
            reading.reason = "unclear_context"
        elif not concepts.selectable(code) or concepts.always_review(code):
            reading.reason = "always_review" if concepts.selectable(code) else "not_a_valid_code"
        return reading

    def _check_code(self, reading: Reading, typed: str) -> None:
        """A typed code agrees with the words if it is their code, or a category above it."""
        match, concepts = reading.match, self._language.concepts
        code = best_code(match) or ""
        if code == typed:
            if reading.reason in ("low_confidence", "tie") and not match.unexplained:
                usable = concepts.selectable(code) and not concepts.always_review(code)
                reading.match = match._replace(reason=None) if usable else match
                reading.reason = reading.match.reason
        elif not (concepts.is_icd and code.startswith(typed)):
            offered = self._matches.led_by(typed, match)
            if stands(match):  # the words' own concept stays first
                first, second, *others = offered.candidates
                offered = match._replace(candidates=[second, {**first, "score": 0.0}, *others])
            reading.match, reading.reason = offered, "code_differs"

    @staticmethod
    def _has_strange_sign(clause: Clause, match: Match) -> bool:
        """Whether it has a sign whose meaning is unknown or unsure, and which the matched term lacks."""
        term = match.candidates[0]["matched"] if match.candidates else ""
        return any(
            (cue.role == "sign" and clause.text[start] not in term) or (cue.unsure and keys[0][0] == "#")
            for start, _, keys, cue in clause.marks
        )
