"""How alike two words are, by their spelling and by what training has learned of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import bit_count
from clinorm.kernels.rows import Rows
from clinorm.languages.marks import NUMBER, POLAR
from clinorm.match.features.opposites import stands_against
from clinorm.match.features.scratch import Scratch
from clinorm.match.retrieve.index import Sparse
from clinorm.match.tables import SHAPE, Words

STRING_METRICS = 8  # in the paper's set S1
MATCHED = 0.5  # the similarity from which two words count as partners
LETTER_BITS, PACKED_LETTERS = 6, 10  # in a shape's `start` and `end`

_BIGRAM_HASH = 40503  # 2**16 over the golden ratio; the top seven of the product's 16 bits are the hash
_LEAST_BIGRAMS = 3  # that two words must share to be alike at all
_CHANCE_OVERLAP = 0.4  # the Dice coefficient of bigrams that counts as no likeness
_LEAST_ROOT = 4  # letters
_ROOT_IN_SHORTER, _ROOT_IN_LONGER = 0.6, 0.35  # the weights of a shared root's share of each word
_MOST_ALIKE = 0.95  # two different words, by their spelling alone


def shapes_of(spellings: Rows, marks: Sequence[int] | np.ndarray) -> np.ndarray:
    shapes = np.zeros(len(marks), SHAPE)
    shapes["marks"], shapes["length"] = marks, np.diff(spellings.starts)
    shapes["is_number"] = shapes["marks"] & NUMBER > 0
    _pack_letters(spellings, shapes)
    return shapes


@inner_kernel
def _pack_letters(spellings: Rows, shapes: np.ndarray) -> None:
    for word in range(len(shapes)):
        shape, first, previous = shapes[word], spellings.starts[word], np.int64(0)
        for place in range(shape.length + 1):
            letter = np.int64(spellings.values[first + place]) if place < shape.length else np.int64(0)
            bit, previous = ((previous << LETTER_BITS) + letter) * _BIGRAM_HASH >> 9 & 127, letter
            if bit < 64:
                shape.bigrams |= np.uint64(1 << bit)
            else:
                shape.more_bigrams |= np.uint64(1 << bit - 64)
        for place in range(min(shape.length, PACKED_LETTERS)):
            shift = np.uint64(LETTER_BITS * place)
            shape.start |= np.uint64(spellings.values[first + place]) << shift
            shape.end |= np.uint64(spellings.values[first + shape.length - 1 - place]) << shift


@shared_kernel
def same_letters(ours: np.uint64, theirs: np.uint64) -> int:
    """How many of two words' packed letters agree before the first that differs."""
    return bit_count((ours ^ theirs) - np.uint64(1) & ~(ours ^ theirs)) // LETTER_BITS


@shared_kernel
def spelling_similarity(ours: Any, theirs: Any) -> float:
    """Of two different words' shapes: by shared bigrams, or by a shared root."""
    shared = bit_count(ours.bigrams & theirs.bigrams) + bit_count(ours.more_bigrams & theirs.more_bigrams)
    if shared < _LEAST_BIGRAMS or ours.is_number or theirs.is_number:
        return 0.0
    either = bit_count(ours.bigrams | theirs.bigrams) + bit_count(ours.more_bigrams | theirs.more_bigrams)
    similarity = (2 * shared / (shared + either) - _CHANCE_OVERLAP) / (1 - _CHANCE_OVERLAP)
    shorter, longer = min(ours.length, theirs.length), max(ours.length, theirs.length)
    root = min(same_letters(ours.start, theirs.start), shorter)
    if root >= _LEAST_ROOT or root == shorter:
        similarity = max(similarity, _ROOT_IN_SHORTER * root / shorter + _ROOT_IN_LONGER * root / longer)
    return min(max(similarity, 0.0), _MOST_ALIKE)


@shared_kernel
def link_weight(links: Sparse, ours: int, theirs: int) -> float:
    """0 if the two words have no link. `ours` may be -1, for a word that the vocabulary lacks."""
    if ours >= 0:
        for link in range(links.starts[ours], links.starts[ours + 1]):
            if links.columns[link] == theirs:
                return links.weights[link]
    return 0.0


@shared_kernel
def slot_for(word: int, words: Words, scratch: Scratch) -> int:
    """Where the word's similarities to the entry's words are. They are worked out when it is first met."""
    known = scratch.vocabulary[word]
    if known.slot:
        return known.slot
    scratch.last_slot[0] += 1
    slot, shape, closest = scratch.last_slot[0], words.shapes[word], 0.0
    for place in range(len(scratch.entry)):
        ours, distinct = scratch.entry[place], 0.0
        similar = 1.0 if ours.number == word else spelling_similarity(ours.shape, shape)
        if known.linked >> place & 1:
            distinct = link_weight(words.distinct, ours.number, word)
            similar = 1 - (1 - similar * (1 - distinct)) * (1 - link_weight(words.related, ours.number, word))
        if similar > 0 and ours.shape.marks & shape.marks & POLAR and ours.number != word:
            for cell in range(scratch.poles.starts[ours.cell], scratch.poles.starts[ours.cell + 1]):
                if stands_against(words.poles, word, scratch.poles.values[cell]):
                    similar = 0.0
        scratch.pairs[slot, place].similar, scratch.pairs[slot, place].distinct = similar, distinct
        closest = max(closest, similar)
    known.slot, scratch.slots[slot].word, scratch.slots[slot].closest = slot, word, closest
    return slot


@shared_kernel
def mark_links(links: Sparse, scratch: Scratch, linked: bool) -> None:
    """Sets each entry word's bit on the words that it is linked to, or clears them all again."""
    for place in range(len(scratch.entry)):
        word = scratch.entry[place].number
        if word >= 0:
            for link in range(links.starts[word], links.starts[word + 1]):
                other = scratch.vocabulary[links.columns[link]]
                other.linked = other.linked | 1 << place if linked else 0
