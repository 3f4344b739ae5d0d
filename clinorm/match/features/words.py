"""How alike two words are, by their spelling and by what training has learned of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import bit_count
from clinorm.kernels.rows import Rows
from clinorm.languages.lexicon import MEDICAL
from clinorm.match.tables import SHAPE, Words

MOST_WORDS = 32  # of one text; the kernels hold a bit for each
STRING_METRICS = 8
MATCHED = 0.5  # the similarity from which two words count as partners
_SLOTS = 8192  # more than the distinct words that one entry's candidates can bring


class Scratch(NamedTuple):
    """One entry's words against each vocabulary word that its candidates bring, worked out once."""

    numbers: np.ndarray  # the entry's words
    shapes: np.ndarray
    usage: np.ndarray
    slot_of: np.ndarray  # by vocabulary word; 0 until it is met
    linked: np.ndarray  # by vocabulary word: a bit for each entry word with a learned link to it
    met: np.ndarray  # by slot: the word; slot 0 counts them
    similar: np.ndarray  # by slot and entry word
    distinct: np.ndarray
    closest: np.ndarray  # by slot: its highest similarity
    positions: np.ndarray  # by letter: a bit for each place in the entry that holds it
    best: np.ndarray  # by entry word
    cover: np.ndarray  # by candidate and entry word
    metrics: np.ndarray

    @classmethod
    def of(cls, words: Words) -> "Scratch":
        return cls(
            np.empty(MOST_WORDS, np.int32),
            np.empty(MOST_WORDS, SHAPE),
            np.empty(MOST_WORDS, words.usage.dtype),
            np.zeros(len(words.usage), np.int32),
            np.zeros(len(words.usage), np.int64),
            np.zeros(_SLOTS, np.int32),
            np.empty((_SLOTS, MOST_WORDS), np.float32),
            np.empty((_SLOTS, MOST_WORDS), np.float32),
            np.empty(_SLOTS, np.float32),
            np.empty(64, np.uint64),
            np.empty((2, MOST_WORDS), np.float32),
            np.empty((64, MOST_WORDS), np.float32),
            np.empty(STRING_METRICS, np.float32),
        )


def shapes_of(spellings: Rows, marks: Sequence[int] | np.ndarray) -> np.ndarray:
    shapes = np.zeros(len(marks), SHAPE)
    shapes["marks"] = marks
    _fill_shapes(spellings, shapes)
    return shapes


@inner_kernel
def _fill_shapes(spellings: Rows, shapes: np.ndarray) -> None:
    for word in range(len(shapes)):
        shape, letters = shapes[word], spellings.values[spellings.starts[word] : spellings.starts[word + 1]]
        shape.length = len(letters)
        shape.is_number = 1 <= letters[0] <= 10 or (len(letters) == 1 and letters[0] <= 36)
        for place in range(len(letters) + 1):
            pair = (letters[place - 1] * 64 if place else 0) + (letters[place] if place < len(letters) else 0)
            bit = pair * 40503 >> 9 & 127
            if bit < 64:
                shape.bigrams |= np.uint64(1) << np.uint64(bit)
            else:
                shape.more_bigrams |= np.uint64(1) << np.uint64(bit - 64)
        for place in range(min(len(letters), 10)):
            shape.start |= np.uint64(letters[place]) << np.uint64(6 * place)
            shape.end |= np.uint64(letters[len(letters) - 1 - place]) << np.uint64(6 * place)


@shared_kernel
def same_letters(ours: np.uint64, theirs: np.uint64) -> int:
    """How many of two words' packed letters agree before the first that differs."""
    return bit_count((ours ^ theirs) - np.uint64(1) & ~(ours ^ theirs)) // 6


@shared_kernel
def opposed(ours: int, theirs: int, contrasts: np.ndarray) -> bool:
    if ours & ~MEDICAL and theirs & ~MEDICAL:
        for mask in contrasts:
            if ours & mask and theirs & mask and not ours & theirs & mask:
                return True
    return False


@shared_kernel
def _spelling_similarity(ours: Any, theirs: Any) -> float:
    """From 0 to 0.95 for two different words: by shared bigrams, or by a shared root."""
    if ours.is_number or theirs.is_number:
        return 0.0
    shared = bit_count(ours.bigrams & theirs.bigrams) + bit_count(ours.more_bigrams & theirs.more_bigrams)
    if shared < 3:
        return 0.0
    total = (
        bit_count(ours.bigrams)
        + bit_count(ours.more_bigrams)
        + bit_count(theirs.bigrams)
        + bit_count(theirs.more_bigrams)
    )
    similarity, shorter = (2 * shared / total - 0.4) / 0.6, min(ours.length, theirs.length)
    root = min(same_letters(ours.start, theirs.start), shorter)
    if root >= 4 or root == shorter:
        similarity = max(similarity, 0.6 * root / shorter + 0.35 * root / max(ours.length, theirs.length))
    return min(max(similarity, 0.0), 0.95)


@shared_kernel
def slot_for(word: int, count: int, words: Words, scratch: Scratch) -> int:
    """Where the word's similarities to the entry's `count` words are."""
    if scratch.slot_of[word] == 0:
        _meet(word, count, words, scratch)
    return scratch.slot_of[word]


@shared_kernel
def _meet(word: int, count: int, words: Words, scratch: Scratch) -> None:
    scratch.met[0] += 1
    slot, shape, closest = scratch.met[0], words.shapes[word], 0.0
    scratch.met[slot], scratch.slot_of[word] = word, slot
    for place in range(count):
        ours, distinct = scratch.numbers[place], 0.0
        similarity = 1.0 if ours == word else _spelling_similarity(scratch.shapes[place], shape)
        if scratch.linked[word] >> place & 1:
            for link in range(words.distinct.starts[ours], words.distinct.starts[ours + 1]):
                if words.distinct.columns[link] == word:
                    distinct = words.distinct.weights[link]
            similarity *= 1 - distinct
            for link in range(words.related.starts[ours], words.related.starts[ours + 1]):
                if words.related.columns[link] == word:
                    similarity = 1 - (1 - similarity) * (1 - words.related.weights[link])
        if similarity > 0 and opposed(scratch.shapes[place].marks, shape.marks, words.contrasts):
            similarity = 0.0
        scratch.similar[slot, place], scratch.distinct[slot, place] = similarity, distinct
        closest = max(closest, similarity)
    scratch.closest[slot] = closest


@shared_kernel
def mark_links(count: int, words: Words, scratch: Scratch, keep: int) -> None:
    """Sets each entry word's bit on the words that it is linked to; with `keep` 0, clears them."""
    for place in range(count):
        word = scratch.numbers[place]
        if word >= 0:
            for links in (words.related, words.distinct):
                for link in range(links.starts[word], links.starts[word + 1]):
                    scratch.linked[links.columns[link]] = (
                        scratch.linked[links.columns[link]] | 1 << place
                    ) * keep
