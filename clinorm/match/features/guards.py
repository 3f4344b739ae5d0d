"""Differences that stop an entry from being coded: a number, a side, an opposite, a look-alike word.

An entry's word counts against a concept only if none of the concept's terms has it.
"""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.kernels.rows import Rows
from clinorm.languages.marks import MEDICAL, NEGATION, QUALIFIERS, SET_SHIFT, SIDE_SET, SIDES
from clinorm.match.features.opposites import ConceptPoles, has_pole, stands_against
from clinorm.match.features.scratch import Scratch
from clinorm.match.features.words import MATCHED, PACKED_LETTERS, link_weight, same_letters
from clinorm.match.tables import Words

_SAME_NUMBER = 0.9  # the similarity that only the number itself, or a pair that the site forced, reaches
_SHORTEST_ALIKE = 3  # letters
_LEAST_STEM, _LONGEST_PREFIX = 5, 3  # letters, of words that differ by a prefix


@shared_kernel
def guard_features(
    term_words: np.ndarray,
    marks: int,
    other_number: bool,
    concept: Any,
    cover: np.ndarray,
    words: Words,
    scratch: Scratch,
    out: Any,
) -> None:
    """`marks` are the entry's. `other_number` says that the concept has a number which the entry lacks."""
    term_marks, term_number, entry_number = 0, False, False
    for cell in range(len(term_words)):
        word = term_words[cell]
        shape, slot = words.shapes[word], scratch.slot_of[word]
        term_marks |= shape.marks
        if scratch.closest[slot] == 1:
            continue
        term_number |= shape.is_number > 0
        for place in range(len(scratch.entry)):
            ours = scratch.entry[place]
            if cover[place] >= 1:
                continue
            # Two medical words that are spelled alike still name two things: "artritis", "artrosis".
            both_real = ours.shape.marks & shape.marks & MEDICAL > 0
            alike = (both_real and scratch.similar[place, slot] >= MATCHED) or look_alike(ours.shape, shape)
            if alike and link_weight(words.related, ours.number, word) < MATCHED:
                out.lookalike = 1
    for place in range(len(scratch.entry)):
        entry_number |= scratch.entry[place].shape.is_number > 0 and cover[place] < _SAME_NUMBER
    out.number_differs = entry_number and other_number
    out.number_missing = np.int32(entry_number) - np.int32(term_number)
    another_side = marks & SIDES & ~concept.marks > 0 and concept.marks & SIDES > 0
    out.side_differs = another_side or concept.thesaurus_marks & SIDES & ~marks > 0
    # A past entry that lacks the words is no excuse, since the coder may have known more than it says.
    said = term_marks if out.term_in_thesaurus else concept.title_marks
    out.says_more = said & QUALIFIERS & ~marks > 0
    out.negation_differs = (marks & NEGATION) - (term_marks & NEGATION)


@shared_kernel
def is_opposite(
    stated: np.ndarray, term_words: np.ndarray, word_poles: Rows, concept: int, poles: ConceptPoles
) -> bool:
    """Whether the entry has `stated` a pole whose opposite is in the term, or in all the concept's names."""
    opposite = False
    for place in range(len(stated)):
        pole = stated[place]
        if pole >> SET_SHIFT != SIDE_SET and not has_pole(poles.of_any_term, concept, pole):
            opposite |= stands_against(poles.of_every_name, concept, pole)
            for cell in range(len(term_words)):
                opposite |= stands_against(word_poles, term_words[cell], pole)
    return opposite


@shared_kernel
def look_alike(ours: Any, theirs: Any) -> bool:
    """Whether two words are one letter or one short prefix apart, anywhere but at their ends."""
    shorter, longer = min(ours.length, theirs.length), max(ours.length, theirs.length)
    end = min(same_letters(ours.end, theirs.end), shorter)
    if shorter < _SHORTEST_ALIKE or end == 0:
        return False
    start = min(same_letters(ours.start, theirs.start), shorter - end)
    whole_stem = start == 0 and end >= max(_LEAST_STEM, min(shorter, PACKED_LETTERS))
    return start + end >= longer - 1 or (whole_stem and longer - shorter <= _LONGEST_PREFIX)
