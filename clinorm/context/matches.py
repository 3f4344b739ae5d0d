"""What the matcher has said of a batch's wordings, and of each clause once idle details are dropped."""

from collections.abc import Iterable, Mapping
from functools import cache

from clinorm.context.clause import Clause
from clinorm.context.language import Language
from clinorm.match.matcher import Match
from clinorm_schemas.results import Candidate

# From this confidence words are more likely a concept's wording than not.
LIKELY = 0.5
# From this one they are a problem by themselves. Fragments ("body", "spinal") often reach LIKELY.
STANDS = 0.75
_SURE = 0.9


class Matches:
    """A text's match does not depend on what else is asked, so neither does a finding."""

    def __init__(self, language: Language) -> None:
        self._matcher, self._details = language.matcher, language.details
        self.found: dict[str, Match] = {}
        self._variants = cache(language.details.variants)
        self._chosen: dict[Clause, Match] = {}

    def fetch(self, texts: Iterable[str], folded: Mapping[str, str] = {}) -> None:
        """Matches, in one call, the new texts and those of `folded`, whose wordings are known already."""
        wording, found = self._matcher.wording, self.found
        if wordings := {**folded, **{text: wording(text) for text in texts if text not in found}}:
            found.update(zip(wordings, self._matcher.match_wordings([*wordings.values()]), strict=True))

    def texts(self, clause: Clause) -> list[str]:
        """What `of` needs fetched."""
        whole = self.found.get(clause.wording)
        if not clause.has_details or (whole and is_final(whole)):
            return [clause.wording]
        return [clause.wording, *self._variants(clause).values()]

    def of(self, clause: Clause) -> Match:
        """The match of all its words or, if that is unsure, of those that can change the code."""
        whole = self.found[clause.wording]
        if not clause.has_details or is_final(whole):
            return whole
        if clause not in self._chosen:
            self._chosen[clause] = self._without_details(clause, whole)
        return self._chosen[clause]

    def _without_details(self, clause: Clause, whole: Match) -> Match:
        best, is_likely = whole, whole.confidence >= LIKELY and not whole.unexplained
        for kind, text in self._variants(clause).items():
            match = self.found[text]
            if not stands(match) or (is_likely and best_code(match) != best_code(whole)):
                continue
            if not self._details.told_apart(clause, whole, match.candidates[0]["code"], kind):
                if match.reason is None:
                    return match
                best = max(best, match, key=lambda match: match.confidence)
        return best

    def is_problem(self, clause: Clause) -> bool:
        """Whether it surely names a problem, with its details or without."""
        if is_settled(self.of(clause)):
            return True
        bare = self._variants(clause).get(None) if clause.has_details else None
        return bare is not None and is_settled(self.found[bare])

    def led_by(self, code: str, match: Match) -> Match:
        """The match with this concept put first, since the entry's other words have led to it."""
        display = self._matcher.concepts.coding(code)["display"]
        first: Candidate = {
            "code": code,
            "display": display,
            "score": match.confidence,
            "matched": display,
            "origin": "title",
        }
        others = [candidate for candidate in match.candidates if candidate["code"] != code]
        return match._replace(candidates=[first, *others][: max(len(match.candidates), 2)])


def is_final(whole: Match) -> bool:
    """Whether a match is the last word on its text: it is sure, or it is known to need a person."""
    return whole.reason is None or (whole.known and whole.reason != "low_confidence")


def in_doubt(match: Match) -> Match:
    """The match of some of a finding's words, which is at best as likely to hold as not."""
    candidates: list[Candidate] = [{**c, "score": round(c["score"] * LIKELY, 4)} for c in match.candidates]
    return match._replace(candidates=candidates, confidence=candidates[0]["score"])


def best_code(match: Match) -> str | None:
    return match.candidates[0]["code"] if match.candidates else None


def is_settled(match: Match) -> bool:
    """The text is a known wording, or can be coded with every word accounted for."""
    return match.known or match.reason is None


def stands(match: Match) -> bool:
    """The text names a problem, whether or not its code is sure."""
    return is_settled(match) or match.confidence >= STANDS


def is_read(match: Match) -> bool:
    """The text names a problem, and has no word besides."""
    return is_settled(match) or (match.confidence >= _SURE and not match.unexplained)
