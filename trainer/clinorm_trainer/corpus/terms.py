"""The thesaurus and history as one list of terms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from clinorm.text.fold import fold, wording_of
from clinorm.thesaurus import HistoryRow, Thesaurus

Use = tuple[str, int]  # a history row: its folded wording and its concept


class Term(NamedTuple):
    concept: int
    wording: str  # folded
    text: str  # as it was first written
    uses: int = 0
    in_thesaurus: bool = False
    proposed: bool = False


@dataclass
class Corpus:
    terms: list[Term]  # sorted by concept
    history: list[Use]
    codes: list[str]
    families: list[int]  # by concept

    @classmethod
    def of(cls, thesaurus: Thesaurus, history: Sequence[HistoryRow]) -> "Corpus":
        """History rows whose code the thesaurus lacks are left out."""
        capitals = _capitals(thesaurus)
        numbers = {code: number for number, code in enumerate(thesaurus)}
        terms: dict[Use, Term] = {}
        for number, concept in enumerate(thesaurus.values()):
            for texts, proposed in ((concept.terms, False), (concept.proposed_terms, True)):
                for text in texts:
                    wording = wording_of(text, capitals)
                    terms.setdefault(
                        (wording, number), Term(number, wording, text, 0, not proposed, proposed)
                    )
        uses, remembered = [], cache(partial(wording_of, capitals=capitals))
        for text, code in history:
            if code in numbers and (wording := remembered(text)):
                uses.append((wording, numbers[code]))
                terms.setdefault(uses[-1], Term(numbers[code], wording, text))
        for use, count in Counter(uses).items():
            terms[use] = terms[use]._replace(uses=count, proposed=False)
        # A category or a proposed term gives way to a valid code of the same name: I50 to I50.9.
        selectable = [concept.selectable for concept in thesaurus.values()]

        def is_firm(term: Term) -> bool:
            return selectable[term.concept] and not term.proposed

        valid = {term.wording for term in terms.values() if is_firm(term)}
        kept = [t for t in terms.values() if t.wording and (t.wording not in valid or is_firm(t))]
        kept.sort(key=attrgetter("concept"))
        return cls(kept, uses, list(thesaurus), _families(thesaurus))


def by_concept(terms: Iterable[Term]) -> Iterator[list[Term]]:
    return (list(group) for _, group in groupby(terms, attrgetter("concept")))


def _capitals(thesaurus: Thesaurus) -> frozenset[str]:
    """Short forms that mean something else in lower case."""
    codes: dict[tuple[str, bool], set[str]] = {}
    for concept in thesaurus.values():
        for text in concept.terms:
            if len(text) <= 5 and text.isalpha():
                codes.setdefault((fold(text), text.isupper()), set()).add(concept.code)
    return frozenset(
        wording.upper()
        for (wording, upper), ours in codes.items()
        if upper and ours.isdisjoint(codes.get((wording, False), ours))
    )


def _families(thesaurus: Thesaurus) -> list[int]:
    """Concepts with one category before the dot of their codes, or else with one parent, are a family."""
    numbers: dict[str, int] = {}
    keys = (
        code.partition(".")[0] if "." in code or not concept.parents else concept.parents[0]
        for code, concept in thesaurus.items()
    )
    return [numbers.setdefault(key, len(numbers)) for key in keys]
