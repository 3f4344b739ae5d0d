"""The thesaurus and history as one list of terms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from clinorm.icd.codes import standard
from clinorm.icd.tree import icd_concepts
from clinorm.model.sources import PastWording
from clinorm.text.fold import fold, wording_of
from clinorm.thesaurus import Thesaurus
from clinorm_schemas.results import Origin
from clinorm_trainer.corpus.history import FOLDS

Use = tuple[str, int]  # a history row: its folded wording and its concept
PROOF = 2  # history rows; one alone may be a slip


class Term(NamedTuple):
    concept: int
    wording: str  # folded
    text: str  # as it was first written
    uses: int = 0
    origin: Origin = "history"
    proposed: bool = False  # it only ever leads to review

    @property
    def in_thesaurus(self) -> bool:
        return self.origin not in ("history", "decision")

    @property
    def teaches(self) -> bool:
        """A guess may propose its concept, but says nothing about words. A list's own short form does."""
        return not self.proposed or self.origin == "list"

    @property
    def standing(self) -> float:
        """The uses that it is worth for being there, so that one past row does not overturn a title."""
        return 0 if self.origin == "history" else 0.5 if self.proposed else PROOF


@dataclass
class Corpus:
    terms: list[Term]  # sorted by concept
    history: list[Counter[Use]]  # by fold
    codes: list[str]  # those of ICD in their standard form
    families: list[int]  # by concept
    sides: Sequence[str] = ()  # the language's words for each

    @classmethod
    def of(cls, thesaurus: Thesaurus, history: Sequence[PastWording], sides: Sequence[str] = ()) -> "Corpus":
        """History whose code the thesaurus lacks is left out, and so are ICD's categories and blocks."""
        capitals, icd = _capitals(thesaurus), {concept.code for concept in icd_concepts(thesaurus)}
        numbers = {
            code: number
            for number, (code, concept) in enumerate(thesaurus.items())
            if concept.selectable or code not in icd
        }
        terms: dict[Use, Term] = {}
        for code, number in numbers.items():
            concept = thesaurus[code]
            for text in (*concept.terms, *concept.proposed_terms):
                wording, proposed = wording_of(text, capitals), text in concept.proposed_terms
                terms.setdefault(
                    (wording, number), Term(number, wording, text, 0, concept.origin(text), proposed)
                )
        folds: list[Counter[Use]] = [Counter() for _ in range(FOLDS)]
        for past in history:
            if past.code in numbers:
                use = wording_of(past.text, capitals), numbers[past.code]
                terms[use] = _used(terms.get(use) or Term(use[1], use[0], past.text), past)
                for rows, count in zip(folds, past.by_fold, strict=True):
                    if count:
                        rows[use] += count
        selectable = [concept.selectable for concept in thesaurus.values()]
        kept = sorted(_standing(list(terms.values()), selectable), key=attrgetter("concept"))
        codes = [standard(code) or code if code in icd else code for code in thesaurus]
        return cls(kept, folds, codes, _families(thesaurus, codes), sides)

    @property
    def history_rows(self) -> int:
        return sum(rows.total() for rows in self.history)


def by_concept(terms: Iterable[Term]) -> Iterator[list[Term]]:
    return (list(group) for _, group in groupby(terms, attrgetter("concept")))


def _used(term: Term, past: PastWording) -> Term:
    uses = term.uses + sum(past.by_fold)
    origin = "decision" if past.decided and not term.in_thesaurus else term.origin
    return term._replace(
        uses=uses, origin=origin, proposed=term.proposed and uses < PROOF and not past.decided
    )


def _standing(terms: list[Term], selectable: list[bool]) -> Iterator[Term]:
    """A category or a proposed term gives way to a valid code of its wording, and the starter to history."""

    def is_proven(term: Term) -> bool:
        return term.uses >= PROOF or term.origin == "decision"

    def is_firm(term: Term) -> bool:
        return selectable[term.concept] and not term.proposed

    proven = {term.wording for term in terms if is_proven(term)}
    valid = {term.wording for term in terms if is_firm(term) and (term.in_thesaurus or is_proven(term))}
    for term in terms:
        outranked = term.origin == "starter" and not term.uses and term.wording in proven
        if term.wording and not outranked and (is_firm(term) or term.wording not in valid):
            yield term


def _capitals(thesaurus: Thesaurus) -> frozenset[str]:
    """Short forms that mean something else in lower case."""
    codes: dict[tuple[str, bool], set[str]] = {}
    for concept in thesaurus.values():
        for text in concept.terms if concept.selectable else ():
            if len(text) <= 5 and text.isalpha():
                codes.setdefault((fold(text), text.isupper()), set()).add(concept.code)
    return frozenset(
        wording.upper()
        for (wording, upper), ours in codes.items()
        if upper and ours.isdisjoint(codes.get((wording, False), ours))
    )


def _families(thesaurus: Thesaurus, codes: list[str]) -> list[int]:
    """Concepts with one category before the dot of their codes, or else with one parent, are a family."""
    numbers: dict[str, int] = {}
    keys = (
        code.partition(".")[0] if "." in code or not concept.parents else concept.parents[0]
        for code, concept in zip(codes, thesaurus.values(), strict=True)
    )
    return [numbers.setdefault(key, len(numbers)) for key in keys]
