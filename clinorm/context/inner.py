"""Checks a reading against what lies inside its span: cues, denied words and separators."""

from collections.abc import Sequence

from clinorm.context.carried import Carried
from clinorm.context.evidence import LIKELY, Evidence, best_code
from clinorm.context.marks import WORD
from clinorm.context.mention import Mention
from clinorm.context.reading import Reading, assertion_of
from clinorm.context.scope import Problem

# More denied words than this could hold a problem that is not denied.
_LONGEST_QUALIFIER = 4


class InnerChecks:
    def __init__(self, evidence: Evidence, carried: Carried) -> None:
        self._evidence, self._carried = evidence, carried

    def texts(self, mention: Mention) -> list[str]:
        """What `check` needs matched, besides the problem's parts."""
        at = self._denial(mention)
        return [mention.words(mention.head_span(at))] if at else []

    def check(self, problem: Problem, reading: Reading) -> Reading:
        mention = problem.mention
        if problem.parts:
            reading = self._with_parts(reading, problem.parts)
        elif mention.inner_cues and not problem.is_name and not reading.match.known:
            reading = reading._replace(reason="unclear_context")
        if not reading.match.known and (at := self._denial(mention)) is not None:
            reading = self._with_denial(reading, mention, at)
        return reading

    def _with_parts(self, reading: Reading, parts: Sequence[Mention]) -> Reading:
        """Keeps a cue or a second problem inside the span from being passed over."""
        code, reason = best_code(reading.match), reading.reason
        matches = [self._evidence.of(part) for part in parts] if any(part.cues for part in parts) else []
        agreeing = sum(best_code(match) == code for match in matches)
        surest = max((match.confidence for match in matches), default=0)
        for part, alone in zip(parts, matches, strict=False):
            opening = [] if part is parts[0] else part.opening
            cues = opening + ([] if part is parts[-1] else part.closing)
            if not cues:
                continue
            agrees = best_code(alone) == code
            if agreeing > agrees:  # another part gives the concept
                # "neumonía sin gravedad" is a pneumonia, but "VIH negativo en el control" is unclear.
                if not all(mark.cue.role == "negated" and mark in opening for mark in cues):
                    reason = reason or "unclear_context"
            elif agrees and alone.confidence == surest:
                roles = {reading.assertion, *(mark.cue.role for mark in cues)}
                return reading._replace(assertion=assertion_of(roles), reason="unclear_context")
            else:
                reason = reason or "unclear_context"
        if reason is None and reading.match.unexplained and any(map(_follows_separator, parts[1:], parts)):
            best = reading.match.candidates[0]
            affirmed = [part for part in parts if "negated" not in part.roles or part is parts[0]]
            if not all(self._carried.touches(best["code"], part.core, best["matched"]) for part in affirmed):
                reason = "several_problems"
        return reading._replace(reason=reason)

    def _denial(self, mention: Mention) -> int | None:
        """Where in the core a word is denied, as the last is in "anemia no ferropénica"."""
        for at, mark in enumerate(mention.core):
            if mark.cue is WORD:
                continue
            if mark.cue.role == "pseudo":
                if len(mark.keys) > 1 and self._carried.begins_with_lack(mark):
                    return at
            elif mark.cue.weak and mark.cue.before and 0 < at < len(mention.core) - 1:
                return at
        return None

    def _with_denial(self, reading: Reading, mention: Mention, at: int) -> Reading:
        """A denied word draws the matcher to the very concept that it rules out; the words before don't."""
        mark, whole = mention.core[at], reading.match
        denied = mark.keys[-1] if mark.cue.role == "pseudo" else mention.core[at + 1].keys[0]
        opposed = bool(whole.candidates) and self._carried.affirms(whole.candidates[0]["matched"], denied)
        reason = (reading.reason or "denied_word") if opposed else reading.reason
        if not at or reason is None or reading.span != mention.core_span:
            return reading._replace(reason=reason)
        head = self._evidence.matches[mention.words(mention.head_span(at))]
        if head.reason is not None:
            return reading._replace(reason=reason)
        if best_code(head) != best_code(whole):
            if opposed or whole.confidence < LIKELY:
                return reading._replace(match=head, reason="denied_word")
            return reading._replace(reason=reason)
        tail = mention.core[at + 1 :]
        only_qualifies = (
            mark.cue.qualifying
            and len(tail) <= _LONGEST_QUALIFIER
            and all(word.cue.role in ("word", "link") for word in tail)
            and not any(self._evidence.knows(" ".join(word.keys)) for word in tail[1:])
        )
        if only_qualifies and not opposed and reason in ("low_confidence", "no_match"):
            return reading._replace(span=mention.head_span(at), match=head, reason=None)
        return reading._replace(reason=reason)


def _follows_separator(part: Mention, previous: Mention) -> bool:
    between = part.text[previous.marks[-1].end : part.marks[0].start]
    return bool(between.strip(" .():"))
