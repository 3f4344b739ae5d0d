"""The working memory in which the kernels compare one entry with its candidates."""

from typing import Any, NamedTuple

import numpy as np

from clinorm.kernels.rows import SYMBOLS, Rows
from clinorm.match.tables import MOST_WORDS, SHAPE, USAGE

ENTRY_WORD = np.dtype(
    [
        ("shape", SHAPE),
        ("usage", USAGE),
        ("number", np.int32),  # in the vocabulary, or -1
        ("cell", np.int32),  # its place among the words of the whole batch
        # How alike its closest partner is, from 0 to 1:
        ("in_term", np.float32),  # in the term that was aligned last
        ("in_family", np.float32),  # among the candidates of one family
        ("share", np.float32),  # of the present candidate's terms that hold it or a word like it
    ],
    align=True,
)

# A word that some candidate brings.
SLOT = np.dtype(
    [
        ("word", np.uint32),
        ("idf", np.float32),
        ("abbreviates", np.float32),  # how well it spells out the entry, if it is rare and like no word there
    ]
)


class Looks(NamedTuple):
    """The fields of SHAPE that spelling is compared by. Kept by column, several are compared at once."""

    bigrams: Any
    more_bigrams: Any
    start: Any
    length: Any
    is_number: Any


class Scratch(NamedTuple):
    """Candidates share most of their words, so each gets a slot and is compared with the entry once."""

    entry: np.ndarray  # an ENTRY_WORD for each of its words
    poles: Rows  # by an entry word's cell
    slot_of: np.ndarray  # by word of the vocabulary; slot 0 is that of all which no candidate brings
    slots: np.ndarray  # SLOT records
    looks: Looks  # by slot
    closest: np.ndarray  # by slot: its highest similarity to an entry word
    similar: np.ndarray  # by entry word and slot
    distinct: np.ndarray  # likewise: how surely swapping the two words changes the concept
    chosen: np.ndarray  # room for a list of slots or cells
    aligned: np.ndarray  # by candidate: the terms to align, and -1 in unused places
    cover: np.ndarray  # by candidate and entry word: how alike the closest word of any of its terms is
    positions: np.ndarray  # by letter: a bit for each place in the entry that holds it
    term_positions: np.ndarray  # the same for a term

    @classmethod
    def of(cls, poles: Rows, vocabulary: int, candidates: int, terms: int, profile_words: int) -> "Scratch":
        """The last three are the most candidates of an entry, and the most that each of them brings."""
        slots = candidates * (profile_words + terms * MOST_WORDS) + 2
        return cls(
            np.empty(MOST_WORDS, ENTRY_WORD),
            poles,
            np.zeros(vocabulary, np.uint32),
            np.zeros(slots, SLOT),
            Looks(*(np.zeros(slots, SHAPE[field]) for field in Looks._fields)),
            np.empty(slots, np.float32),
            np.empty((MOST_WORDS, slots), np.float32),
            np.empty((MOST_WORDS, slots), np.float32),
            np.empty(slots, np.uint32),
            np.empty((candidates, terms), np.int32),
            np.empty((candidates, MOST_WORDS), np.float32),
            np.empty(SYMBOLS, np.uint64),
            np.empty(SYMBOLS, np.uint64),
        )
