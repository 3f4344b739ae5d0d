"""How alike two words are, by their spelling and by what training has learned of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import bit_count
from clinorm.kernels.rows import Rows
from clinorm.languages.marks import NUMBER, POLAR
from clinorm.match.features.opposites import stands_against
from clinorm.match.features.scratch import Looks, Scratch
from clinorm.match.retrieve.index import Sparse
from clinorm.match.tables import SHAPE, Words

STRING_METRICS = 8  # in the paper's set S1
MATCHED = 0.5  # the similarity from which two words count as partners
LETTER_BITS, PACKED_LETTERS = 6, 10  # in a shape's `start` and `end`

_PER_LETTER = 256 // LETTER_BITS + 1  # divides in 256ths, since vector instructions cannot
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
    return bit_count((ours ^ theirs) - np.uint64(1) & ~(ours ^ theirs)) * _PER_LETTER >> 8


@shared_kernel
def spelling_similarity(ours: Any, theirs: Any) -> float:
    """Of two different words' shapes: by shared bigrams, or by a shared root."""
    shared = bit_count(ours.bigrams & theirs.bigrams) + bit_count(ours.more_bigrams & theirs.more_bigrams)
    either = bit_count(ours.bigrams | theirs.bigrams) + bit_count(ours.more_bigrams | theirs.more_bigrams)
    similarity = (2 * shared / (shared + either) - _CHANCE_OVERLAP) / (1 - _CHANCE_OVERLAP)
    shorter, longer = min(ours.length, theirs.length), max(ours.length, theirs.length)
    root = min(same_letters(ours.start, theirs.start), shorter)
    by_root = _ROOT_IN_SHORTER * root / shorter + _ROOT_IN_LONGER * root / longer
    similarity = (
        by_root if ((root >= _LEAST_ROOT) | (root == shorter)) & (by_root > similarity) else similarity
    )
    is_alike = (similarity > 0) & (shared >= _LEAST_BIGRAMS) & (ours.is_number + theirs.is_number == 0)
    return is_alike * (similarity if similarity < _MOST_ALIKE else _MOST_ALIKE)


@shared_kernel
def link_weight(links: Sparse, ours: int, theirs: int) -> float:
    """0 if the two words have no link. `ours` may be -1, for a word that the vocabulary lacks."""
    if ours >= 0:
        for link in range(links.starts[ours], links.starts[ours + 1]):
            if links.columns[link] == theirs:
                return links.weights[link]
    return 0.0


@shared_kernel
def give_slots(brought: np.ndarray, used: int, scratch: Scratch) -> int:
    """Gives a slot to each of these words that has none, and returns how many slots are now `used`."""
    for cell in range(len(brought)):
        word = np.uint32(brought[cell])
        slot = scratch.slot_of[word]
        scratch.slots[np.uint32(used)].word, scratch.slot_of[word] = word, slot + used * (slot == 0)
        used += slot == 0
    return used


@shared_kernel
def compare_slots(used: int, words: Words, scratch: Scratch) -> None:
    """Works out how alike each slot's word is to each of the entry's."""
    looks, closest = scratch.looks, scratch.closest
    for slot in range(used):
        word = scratch.slots[slot].word
        shape, scratch.slots[slot].idf, closest[slot] = words.shapes[word], words.usage[word].idf, 0
        looks.bigrams[slot], looks.more_bigrams[slot] = shape.bigrams, shape.more_bigrams
        looks.start[slot], looks.length[slot], looks.is_number[slot] = (
            shape.start,
            shape.length,
            shape.is_number,
        )
    for place in range(len(scratch.entry)):
        ours, similar, distinct = scratch.entry[place], scratch.similar[place], scratch.distinct[place]
        _compare_spellings(ours.shape, looks, similar[:used])
        for slot in range(used):
            distinct[slot] = 0
        if ours.number >= 0:
            similar[scratch.slot_of[ours.number]] = 1
            _apply_links(ours.number, words, scratch.slot_of, similar, distinct)
        if ours.shape.marks & POLAR:
            _part_opposites(ours, words, scratch, similar[:used])
        for slot in range(used):
            closest[slot] = similar[slot] if similar[slot] > closest[slot] else closest[slot]


@shared_kernel
def _compare_spellings(shape: Any, looks: Looks, similar: np.ndarray) -> None:
    ours = Looks(shape.bigrams, shape.more_bigrams, shape.start, shape.length, shape.is_number)
    bigrams, more_bigrams, starts, lengths, is_number = looks
    for slot in range(len(similar)):
        theirs = Looks(bigrams[slot], more_bigrams[slot], starts[slot], lengths[slot], is_number[slot])
        similar[slot] = spelling_similarity(ours, theirs)


@shared_kernel
def _apply_links(
    word: int, words: Words, slot_of: np.ndarray, similar: np.ndarray, distinct: np.ndarray
) -> None:
    for link in range(words.distinct.starts[word], words.distinct.starts[word + 1]):
        slot = slot_of[words.distinct.columns[link]]
        if slot:
            distinct[slot] = words.distinct.weights[link]
            similar[slot] *= 1 - distinct[slot]
    for link in range(words.related.starts[word], words.related.starts[word + 1]):
        slot = slot_of[words.related.columns[link]]
        if slot:
            similar[slot] = 1 - (1 - similar[slot]) * (1 - words.related.weights[link])


@shared_kernel
def _part_opposites(ours: Any, words: Words, scratch: Scratch, similar: np.ndarray) -> None:
    for slot in range(1, len(similar)):
        word = scratch.slots[slot].word
        if similar[slot] > 0 and word != ours.number:
            for cell in range(scratch.poles.starts[ours.cell], scratch.poles.starts[ours.cell + 1]):
                if stands_against(words.poles, word, scratch.poles.values[cell]):
                    similar[slot] = 0
