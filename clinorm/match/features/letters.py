"""Features from the letters of an entry and a term: edit distance, the paper's S1, abbreviations."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import kernel, shared_kernel
from clinorm.kernels.instructions import bit_count
from clinorm.kernels.rows import Rows
from clinorm.match.features.words import STRING_METRICS, Scratch
from clinorm.match.tables import Terms

_SHORT = 6  # letters in a word that may be an abbreviation


@shared_kernel
def note_positions(letters: np.ndarray, positions: np.ndarray) -> None:
    positions[:] = 0
    for place in range(min(len(letters), 64)):
        positions[letters[place]] |= np.uint64(1) << np.uint64(place)


@shared_kernel
def _letters_apart(ours: np.ndarray, positions: np.ndarray, theirs: np.ndarray) -> int:
    """Insertions and deletions between two texts. Past 64 letters, only letters in the same place match."""
    unmatched = ~np.uint64(0)
    for place in range(min(len(theirs), 64)):
        matching = unmatched & positions[theirs[place]]
        unmatched = unmatched + matching | unmatched - matching
    common = bit_count(~unmatched)
    for place in range(64, min(len(ours), len(theirs))):
        common += ours[place] == theirs[place]
    return len(ours) + len(theirs) - 2 * common


@shared_kernel
def _string_metrics(ours: int, theirs: int, apart: int, metrics: np.ndarray) -> None:
    """S1 of Castaño et al. but for its last value, the words' Jaccard index. 50 letters are one unit."""
    shorter, longer = min(ours, theirs), max(ours, theirs)
    metrics[0], metrics[1], metrics[2], metrics[3] = ours / 50, theirs / 50, shorter / 50, longer / 50
    metrics[4], metrics[5], metrics[6] = (
        shorter / longer,
        (longer - shorter) / 50,
        1 - apart / (ours + theirs),
    )


@kernel
def string_metrics(first: Rows, second: Rows, jaccard: np.ndarray) -> np.ndarray:
    """S1 for pairs of texts."""
    metrics, positions = np.empty((len(jaccard), STRING_METRICS), np.float32), np.empty(64, np.uint64)
    for pair in range(len(jaccard)):
        ours = first.values[first.starts[pair] : first.starts[pair + 1]]
        theirs = second.values[second.starts[pair] : second.starts[pair + 1]]
        note_positions(ours, positions)
        _string_metrics(len(ours), len(theirs), _letters_apart(ours, positions, theirs), metrics[pair])
        metrics[pair, -1] = jaccard[pair]
    return metrics


@shared_kernel
def wording_features(
    term: int, letters: np.ndarray, terms: Terms, weights: np.ndarray, scratch: Scratch, out: Any
) -> int:
    """Compares letters with each wording that has the term's words, and returns the closest."""
    closest, least, length = term, 1 << 30, 0
    for variant in range(term, term + terms.records[term].variants):
        record = terms.records[variant]
        theirs = terms.letters.values[terms.letters.starts[variant] : terms.letters.starts[variant + 1]]
        apart = _letters_apart(letters, scratch.positions, theirs)
        out.term_uses += record.uses
        out.term_in_thesaurus = max(out.term_in_thesaurus, record.in_thesaurus)
        if apart < least:
            closest, least, length = variant, apart, len(theirs)
    _string_metrics(len(letters), length, least, scratch.metrics)
    out.letters_ratio, out.letters_apart = scratch.metrics[6], least
    for metric in range(STRING_METRICS):
        out.maxent += weights[metric] * scratch.metrics[metric]
    out.maxent += weights[-1]
    if scratch.metrics[-1] == 1:
        out.bag_uses = out.term_uses + 0.5
        if least == 0:
            out.wording_uses = terms.records[closest].uses + 0.5
            out.wording_in_thesaurus = terms.records[closest].in_thesaurus
    return closest


@shared_kernel
def is_short(shape: Any) -> bool:
    return 2 <= shape.length <= _SHORT and not shape.is_number


@shared_kernel
def abbreviates(shape: Any, letters: np.ndarray, words: int) -> float:
    """How well a short word is spelled, in order, by a text's initials or else by their words' letters."""
    place, initials, inner = 0, 0, 0
    for step in range(shape.length):
        letter, found, passed = shape.start >> np.uint64(6 * step) & np.uint64(63), -1, 0
        for other in range(place, len(letters)):
            passed += letters[other] == 0
            if letters[other] == letter:
                if other == 0 or letters[other - 1] == 0:
                    found = other if found < 0 or passed == 1 else found
                    break
                if passed == 0 and step > 0 and found < 0:
                    found = other
        if found >= 0:
            is_initial = found == 0 or letters[found - 1] == 0
            place, initials, inner = found + 1, initials + is_initial, inner + (not is_initial)
    if initials == 0 or initials + inner < max(shape.length - 1, 2):
        return 0.0
    return (initials + 0.7 * inner) / shape.length * np.sqrt(min(initials / words, 1))
