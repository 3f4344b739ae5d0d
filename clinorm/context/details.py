"""Drops a severity, stage, side or the like from a problem, where the thesaurus does not tell it apart."""

from clinorm.context.clause import Clause
from clinorm.context.cues.marks import DETAILS, LINKS, SEPARATORS, WORDS, Mark
from clinorm.context.cues.phrases import Phrases
from clinorm.context.names import Names, content, kind_of
from clinorm.match.matcher import Match

# Scores of the words with their details: from which another ICD category is a rival if it has those words,
# and from which any concept is.
_RIVAL, _LEADS = 0.05, 0.25


class Details:
    def __init__(self, names: Names, phrases: Phrases, is_icd: bool, is_partial: bool) -> None:
        self._is_icd, self._is_partial = is_icd, is_partial
        self._names, self._abbreviations = names, phrases.abbreviations
        self._implied = phrases.implied if is_icd else {}

    def variants(self, clause: Clause) -> dict[str | None, str]:
        """The clause's wording without the details of each kind, and last, under None, without any."""
        kinds = {mark: self._kinds(mark) for mark in clause.core}
        found = set().union(*kinds.values())
        if not found or not any(mark.cue.role in WORDS for mark in clause.core):
            return {}
        variants = {}
        for kind in (*sorted(found if len(found) > 1 else ()), None):
            marks = [mark for mark in clause.core if not _goes(kinds[mark], kind)]
            while marks[-1].cue.role in LINKS | SEPARATORS:
                marks.pop()
            variants[kind] = clause.spell(marks)
        return variants

    def told_apart(self, clause: Clause, whole: Match, code: str, kind: str | None) -> bool:
        """Whether the thesaurus may have another code than `code` for a detail that a variant drops."""
        names = self._names
        dropped = {mark: kinds for mark in clause.core if _goes(kinds := self._kinds(mark), kind)}
        words = content([mark for mark in clause.core if mark not in dropped])
        scores = {candidate["code"]: candidate["score"] for candidate in whole.candidates}
        others = names.siblings(code) | {
            other for other in scores if scores[other] >= _RIVAL or not self._is_icd
        }
        rivals = [
            other
            for other in others - {code}
            if scores.get(other, 0) >= _LEADS or _refines(other, code, names) or names.has_words(other, words)
        ]
        stated = names.named_details(code).union(*map(names.details, rivals)) - {
            "implied",
            "other",
            "unspecified",
        }
        if self._is_partial:
            stated |= _usually_told_apart(code, self._is_icd)
        return any(
            not kinds.isdisjoint(stated)
            or ("implied" in kinds and not code.startswith(self._implied.get(mark.keys, ())))
            or ("other" in kinds and any(names.has_phrase(rival, mark.keys) for rival in rivals))
            for mark, kinds in dropped.items()
        )

    def _kinds(self, mark: Mark) -> set[str]:
        """Empty if the mark cannot be dropped."""
        if mark.cue.role not in DETAILS:
            return set()
        key, *others = mark.keys
        if mark.cue.role == "detail":
            return {kind_of(mark)}
        if mark.keys in self._implied:
            return {kind_of(mark), "implied"}
        # "mmii" and "rodilla d" also name a place.
        is_pure = not others and (len(key) > 4 or key == mark.cue.value or key in self._abbreviations)
        return {kind_of(mark)} if is_pure else set()


def _goes(kinds: set[str], dropped: str | None) -> bool:
    return dropped in kinds if dropped else bool(kinds)


def _usually_told_apart(code: str, is_icd: bool) -> set[str]:
    """A partial thesaurus may simply lack the finer code, so these details are not dropped on its word."""
    if not is_icd:
        return {"severity", "stage", "onset", "bilateral"}
    has_unspecified_side = len(code.replace(".", "")) > 4 and code.endswith(("0", "9"))
    return ({"side", "bilateral"} if has_unspecified_side else set()) | (
        {"onset"} if "9" in code[3:] else set()
    )


def _refines(other: str, code: str, names: Names) -> bool:
    """Whether an ICD code may say what `code` leaves open. A 9 or a last 0 mostly means "unspecified"."""
    if "9" in code[3:]:
        return other in names.siblings(code)
    return len(code.replace(".", "")) > 4 and code.endswith("0") and other.startswith(code[:-1])
