"""Differences that stop an entry from being coded: a number, a side, an opposite, a look-alike word."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.languages.lexicon import MEDICAL
from clinorm.match.features.words import MATCHED, Scratch, opposed, same_letters
from clinorm.match.tables import Words


@shared_kernel
def guard_features(
    term_words: np.ndarray,
    count: int,
    marks: int,
    record: Any,
    cover: np.ndarray,
    words: Words,
    scratch: Scratch,
    out: Any,
) -> None:
    """An entry's word counts against a concept only if none of the concept's terms has it."""
    term_marks, term_number = 0, False
    for word in term_words:
        shape, slot = words.shapes[word], scratch.slot_of[word]
        term_marks |= shape.marks
        if scratch.closest[slot] < 1:
            term_number |= shape.is_number > 0
            for place in range(count):
                if cover[place] < 1 and not _are_related(scratch.numbers[place], word, words):
                    ours = scratch.shapes[place]
                    # Two medical words that are spelled alike still name two things: "artritis", "artrosis".
                    both_real = ours.marks & shape.marks & MEDICAL and scratch.similar[slot, place] >= MATCHED
                    if both_real or _look_alike(ours, shape):
                        out.lookalike = 1
    entry_number = False
    for place in range(count):
        entry_number |= scratch.shapes[place].is_number > 0 and cover[place] < 0.9
    out.number_differs, out.number_missing = (
        entry_number and out.other_numbers > 0,
        np.int32(entry_number) - np.int32(term_number),
    )
    negation, sides = words.contrasts[0], words.contrasts[1]
    new_marks = marks & ~record.marks
    out.side_differs = (
        opposed(new_marks, record.marks, words.contrasts[1:2]) or record.thesaurus_marks & sides & ~marks > 0
    )
    out.opposite = opposed(new_marks, term_marks | record.thesaurus_marks, words.contrasts[2:])
    out.negation_differs = (marks & negation) - (term_marks & negation)


@shared_kernel
def _are_related(ours: int, theirs: int, words: Words) -> bool:
    if ours >= 0:
        for link in range(words.related.starts[ours], words.related.starts[ours + 1]):
            if words.related.columns[link] == theirs:
                return words.related.weights[link] >= MATCHED
    return False


@shared_kernel
def _look_alike(ours: Any, theirs: Any) -> bool:
    """Whether two words are one letter or one short prefix apart, anywhere but at their ends."""
    shorter, longer = min(ours.length, theirs.length), max(ours.length, theirs.length)
    end = min(same_letters(ours.end, theirs.end), shorter)
    if shorter < 3 or end == 0:
        return False
    start = min(same_letters(ours.start, theirs.start), shorter - end)
    return start + end >= longer - 1 or (
        end >= 5 and start == 0 and end >= min(shorter, 10) and longer - shorter <= 3
    )
