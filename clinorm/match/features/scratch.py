"""The working memory in which the kernels compare one entry with its candidates."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.rows import SYMBOLS, Rows
from clinorm.match.tables import SHAPE, USAGE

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

VOCABULARY_WORD = np.dtype(
    [
        ("slot", np.int32),  # 0 until a candidate brings the word
        ("linked", np.uint32),  # a bit for each entry word with a learned link to it
    ]
)

SLOT = np.dtype([("word", np.int32), ("closest", np.float32)])  # its highest similarity to an entry word

PAIR = np.dtype(
    [
        ("similar", np.float32),
        ("distinct", np.float32),  # how surely swapping the two words changes the concept
    ]
)


class Scratch(NamedTuple):
    """Candidates share most of their words, so each gets a slot and is compared with the entry once."""

    entry: np.ndarray  # an ENTRY_WORD for each of its words
    poles: Rows  # by an entry word's cell
    vocabulary: np.ndarray  # a VOCABULARY_WORD for each
    slots: np.ndarray  # a SLOT for each word met so far, from 1
    last_slot: np.ndarray  # holds one number
    pairs: np.ndarray  # a PAIR by slot and entry word
    cover: np.ndarray  # by candidate and entry word: how alike the closest word of any of its terms is
    positions: np.ndarray  # by letter: a bit for each place in the entry that holds it

    @classmethod
    def of(cls, poles: Rows, entry_words: int, vocabulary: int, slots: int, candidates: int) -> "Scratch":
        """The numbers are the most of each that one entry needs."""
        return cls(
            np.empty(entry_words, ENTRY_WORD),
            poles,
            np.zeros(vocabulary, VOCABULARY_WORD),
            np.empty(slots + 1, SLOT),
            np.zeros(1, np.int32),
            np.empty((slots + 1, entry_words), PAIR),
            np.empty((candidates, entry_words), np.float32),
            np.empty(SYMBOLS, np.uint64),
        )
