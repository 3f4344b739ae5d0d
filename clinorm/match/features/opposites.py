"""Which words and concepts stand at opposite poles: "agudo" and "cronico", "hiper-" and "hipo-"."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.kernels.rows import Rows
from clinorm.languages.marks import POLAR, SET_SHIFT


def poles_of(words: Sequence[str], marks: np.ndarray, look_up: Callable[[str], Sequence[int]]) -> Rows:
    """By word. `look_up` is a lexicon's `poles`; the marks tell which few words have any."""
    polar, counts = np.flatnonzero(marks & POLAR), np.zeros(len(words) + 1, np.int64)
    poles = [look_up(words[word]) for word in polar.tolist()]
    counts[polar + 1] = [len(found) for found in poles]
    return Rows(counts.cumsum(), np.fromiter(chain.from_iterable(poles), np.int64))


class ConceptPoles(NamedTuple):
    """By concept."""

    of_any_term: Rows
    of_every_name: Rows  # those that all its thesaurus terms have

    @classmethod
    def of(cls, word_poles: Rows, term_words: Rows, terms: np.ndarray, concepts: int) -> "ConceptPoles":
        """`terms` are TERM records."""
        by_cell = word_poles.take(term_words.values)
        term_of = np.repeat(np.arange(len(terms)), np.diff(by_cell.starts[term_words.starts]))
        term_of, poles = np.unique(np.stack([term_of, by_cell.values]), axis=1)
        pairs, places = np.unique(np.stack([terms["concept"][term_of], poles]), axis=1, return_inverse=True)
        names = np.bincount(terms["concept"], terms["in_thesaurus"], concepts)[pairs[0]]
        everywhere = (np.bincount(places.ravel(), terms["in_thesaurus"][term_of]) == names) & (names > 0)
        return cls(
            *(
                Rows(np.searchsorted(owners, np.arange(concepts + 1)), values.copy())
                for owners, values in (pairs, pairs[:, everywhere])
            )
        )


@shared_kernel
def has_pole(poles: Rows, row: int, pole: int) -> bool:
    found = False
    for cell in range(poles.starts[row], poles.starts[row + 1]):
        found |= poles.values[cell] == pole
    return found


@shared_kernel
def stands_against(poles: Rows, row: int, pole: int) -> bool:
    """Whether the row has another pole of this one's set, and not this one."""
    in_set = False
    for cell in range(poles.starts[row], poles.starts[row + 1]):
        if poles.values[cell] == pole:
            return False
        in_set |= poles.values[cell] >> SET_SHIFT == pole >> SET_SHIFT
    return in_set
