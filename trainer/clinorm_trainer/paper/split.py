"""Parts a site's descriptions into those to learn from and those to measure on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from clinorm.readers import LabelledRow
from clinorm.text.fold import fold
from clinorm.thesaurus import HistoryRow, Thesaurus

_TEST_SHARE = 0.3


class Split(NamedTuple):
    thesaurus: Thesaurus
    history: Sequence[HistoryRow]
    test: Sequence[LabelledRow]


def hold_out(thesaurus: Thesaurus, history: Sequence[HistoryRow], seed: int) -> Split:
    """Takes 30% of the distinct wordings out of both thesaurus and history. A concept's name always stays."""
    rows = [*((term, code) for code, concept in thesaurus.items() for term in concept.terms), *history]
    written: dict[str, str] = {}
    codes: dict[str, set[str]] = defaultdict(set)
    for text, code in rows:
        wording = fold(text)
        written.setdefault(wording, text)
        codes[wording].add(code)
    names = {fold(concept.terms[0]) for concept in thesaurus.values()}
    spare = sorted(written.keys() - names - {""})
    drawn = Random(seed).sample(spare, min(round(_TEST_SHARE * len(written)), len(spare) // 2))
    held = set(drawn)

    def kept(texts: list[str]) -> list[str]:
        return [text for text in texts if fold(text) not in held]

    return Split(
        {
            code: replace(concept, terms=kept(concept.terms), proposed_terms=kept(concept.proposed_terms))
            for code, concept in thesaurus.items()
        },
        [row for row in history if fold(row.text) not in held],
        [LabelledRow(written[wording], tuple(sorted(codes[wording]))) for wording in drawn],
    )
