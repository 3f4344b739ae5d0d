"""Reduces history to what a model keeps of it: each wording's count under each code, by fold."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from random import Random

from clinorm.model.sources import PastWording
from clinorm.text.fold import fold
from clinorm.thesaurus import HistoryRow

FOLDS = 5
_BLOCK = 40  # rows that are held out together


def count_history(
    rows: Sequence[HistoryRow], decided: Collection[HistoryRow], seed: int
) -> list[PastWording]:
    """Neighbouring rows often come from one patient and are alike, so they fall in one fold."""
    random, block = Random(seed), max(min(_BLOCK, len(rows) // 100), 1)
    places = list(range(len(rows)))
    if sum(ours.code == theirs.code for ours, theirs in pairwise(rows)) > 0.6 * len(rows):
        random.shuffle(places)  # sorted by code or text: neighbours tell nothing
    shift, decided = random.randrange(FOLDS), set(decided)
    found: dict[tuple[str, str], PastWording] = {}
    wording_of = cache(_wording)
    for place, row in zip(places, rows, strict=True):
        if wording := wording_of(row.text):
            past = found.setdefault((wording, row.code), PastWording(row.text, row.code, [0] * FOLDS, False))
            past.by_fold[(place // block + shift) % FOLDS] += 1
            if row in decided:
                found[wording, row.code] = past._replace(decided=True)
    return [found[key] for key in sorted(found)]


def _wording(text: str) -> str:
    """Initials keep their capitals, which may tell two concepts apart."""
    wording = fold(text)
    return wording.upper() if text.isupper() and len(wording) <= 5 else wording
