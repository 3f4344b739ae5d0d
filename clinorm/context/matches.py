"""What the matcher has said of a batch's wordings, and of each clause once idle details are dropped."""

from collections.abc import Iterable, Mapping

from clinorm.context.clause import Clause
from clinorm.context.cues.marks import DETAILS, LINKS, SEPARATORS, WORDS, Mark
from clinorm.context.cues.phrases import Phrases
from clinorm.context.names import Names, content, kind_of
from clinorm.match.matcher import Match, Matcher
from clinorm_schemas.results import Candidate

# From this confidence words are more likely a concept's wording than not.
LIKELY = 0.5
# From this one they are a problem by themselves. Fragments ("body", "spinal") often reach LIKELY.
STANDS = 0.75


class Matches:
    """A text's match does not depend on what else is asked, so neither does a finding."""

    def __init__(self, matcher: Matcher, names: Names, phrases: Phrases) -> None:
        self._matcher, self._names, self._abbreviations = matcher, names, phrases.abbreviations
        self.found: dict[str, Match] = {}
        self._chosen: dict[Clause, Match] = {}

    def fetch(self, texts: Iterable[str], folded: Mapping[str, str] = {}) -> None:
        """Matches, in one call, the new texts and those of `folded`, whose wordings are known already."""
        wording, found = self._matcher.wording, self.found
        if wordings := {**folded, **{text: wording(text) for text in texts if text not in found}}:
            found.update(zip(wordings, self._matcher.match_wordings([*wordings.values()]), strict=True))

    def texts(self, clause: Clause) -> list[str]:
        """What `of` needs fetched."""
        whole = self.found.get(clause.wording)
        if whole and whole.reason is None:
            return []
        return [clause.wording, clause.spell(bare)] if (bare := self._bare(clause)) else [clause.wording]

    def of(self, clause: Clause) -> Match:
        """The match of all its words or, if that is unsure, of those that can change the code."""
        whole = self.found[clause.wording]
        if not clause.has_details or whole.reason is None:
            return whole
        if clause not in self._chosen:
            marks = self._bare(clause)
            bare = self.found[clause.spell(marks)] if marks else whole
            is_better = (
                bare is not whole and stands(bare) and (not bare.reason or bare.confidence > whole.confidence)
            )
            self._chosen[clause] = (
                bare if is_better and not self._tells_apart(clause, marks, whole, bare) else whole
            )
        return self._chosen[clause]

    def _bare(self, clause: Clause) -> list[Mark]:
        """The core without its details. Empty if it has none, or nothing else."""
        marks = [mark for mark in clause.core if not self._is_detail(mark)] if clause.has_details else []
        if len(marks) == len(clause.core) or not any(mark.cue.role in WORDS for mark in marks):
            return []
        while marks[-1].cue.role in LINKS | SEPARATORS:
            marks.pop()
        return marks

    def _is_detail(self, mark: Mark) -> bool:
        if mark.cue.role != "side":
            return mark.cue.role in DETAILS
        key, *others = mark.keys  # "od", "mmii" and "rodilla d" also name a place
        return not others and (len(key) > 4 or key == mark.cue.value or key in self._abbreviations)

    def _tells_apart(self, clause: Clause, marks: list[Mark], whole: Match, bare: Match) -> bool:
        """Whether the thesaurus has another code for the problem with a detail of one of these kinds."""
        names, code = self._names, bare.candidates[0]["code"]
        if whole.confidence >= LIKELY and best_code(whole) != code:
            return True
        stated = set(names.category_details(code[:3]) | names.details(code))
        for rival in whole.candidates:
            if names.has_words(rival["code"], content(marks)):
                stated |= names.details(rival["code"])
        return any(kind_of(mark) in stated - {"other"} for mark in clause.core if self._is_detail(mark))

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
    return is_settled(match) or (match.confidence >= STANDS and not match.unexplained)
