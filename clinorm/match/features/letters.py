"""Features from the letters of an entry and a term: edit distance, the paper's S1, abbreviations."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import bit_count
from clinorm.kernels.rows import SYMBOLS, Rows
from clinorm.match.features.words import LETTER_BITS, STRING_METRICS
from clinorm.match.tables import Terms

_SPACE = 0  # its symbol
_COMPARED = 64  # letters, a bit for each
_FARTHEST = 2**31
_UNIT = 50  # letters, which keeps S1's lengths near 1
_SHORT = 6  # letters in a word that may be an abbreviation
_INNER_LETTER = 0.7  # what an abbreviation's letter is worth if it is no word's initial


@shared_kernel
def note_positions(letters: np.ndarray, positions: np.ndarray) -> None:
    for symbol in range(SYMBOLS):
        positions[symbol] = 0
    for place in range(min(len(letters), _COMPARED)):
        positions[letters[place]] |= np.uint64(1) << np.uint64(place)


@shared_kernel
def _letters_apart(ours: np.ndarray, positions: np.ndarray, theirs: np.ndarray) -> int:
    """Insertions and deletions between two texts. Past 64 letters, only letters in the same place match."""
    unmatched = ~np.uint64(0)
    for place in range(min(len(theirs), _COMPARED)):
        matching = unmatched & positions[theirs[place]]
        unmatched = unmatched + matching | unmatched - matching
    common = bit_count(~unmatched)
    for place in range(_COMPARED, min(len(ours), len(theirs))):
        common += ours[place] == theirs[place]
    return len(ours) + len(theirs) - 2 * common


@shared_kernel
def _s1(ours: int, theirs: int, apart: int, jaccard: float) -> tuple[float, ...]:
    """The string metrics of Castaño et al., from two lengths, their edit distance and the words' overlap."""
    shorter, longer = min(ours, theirs), max(ours, theirs)
    lengths = ours / _UNIT, theirs / _UNIT, shorter / _UNIT, longer / _UNIT
    return (*lengths, shorter / longer, (longer - shorter) / _UNIT, 1 - apart / (ours + theirs), jaccard)


def string_metrics(first: Rows, second: Rows, jaccard: np.ndarray) -> np.ndarray:
    """S1 for pairs of texts."""
    metrics = np.empty((len(jaccard), STRING_METRICS), np.float32)
    _string_metrics(first, second, jaccard.astype(np.float64), np.empty(SYMBOLS, np.uint64), metrics)
    return metrics


@inner_kernel
def _string_metrics(
    first: Rows, second: Rows, jaccard: np.ndarray, positions: np.ndarray, metrics: np.ndarray
) -> None:
    for pair in range(len(jaccard)):
        ours = first.values[first.starts[pair] : first.starts[pair + 1]]
        theirs = second.values[second.starts[pair] : second.starts[pair + 1]]
        note_positions(ours, positions)
        values = _s1(len(ours), len(theirs), _letters_apart(ours, positions, theirs), jaccard[pair])
        for metric in range(STRING_METRICS):
            metrics[pair, metric] = values[metric]


@shared_kernel
def wording_features(
    term: int,
    letters: np.ndarray,
    positions: np.ndarray,
    jaccard: float,
    terms: Terms,
    weights: np.ndarray,
    out: Any,
) -> int:
    """Compares letters with each wording that has the term's words, and returns the closest."""
    closest, least, length, standing = term, _FARTHEST, 0, np.float32(0)
    for variant in range(term, term + terms.records[term].variants):
        record = terms.records[variant]
        theirs = terms.letters.values[terms.letters.starts[variant] : terms.letters.starts[variant + 1]]
        out.term_uses += record.uses
        standing = max(standing, record.standing)
        out.term_in_thesaurus = max(out.term_in_thesaurus, record.in_thesaurus)
        if abs(len(letters) - len(theirs)) < least:
            apart = _letters_apart(letters, positions, theirs)
            if apart < least:
                closest, least, length = variant, apart, len(theirs)
    out.letters_ratio, out.letters_apart = 1 - least / (len(letters) + length), least
    metrics, intercept = _s1(len(letters), length, least, jaccard), weights[STRING_METRICS]
    for metric in range(STRING_METRICS):
        out.maxent += weights[metric] * metrics[metric]
    out.maxent += intercept
    if jaccard == 1:
        out.bag_uses = out.term_uses + standing
        if least == 0:
            out.wording_uses = terms.records[closest].uses + terms.records[closest].standing
            out.wording_in_thesaurus = terms.records[closest].in_thesaurus
    return closest


@shared_kernel
def _lowest(bits: np.uint64) -> np.uint64:
    return bits & ~bits + np.uint64(1)


@shared_kernel
def is_short(shape: Any) -> bool:
    return (shape.length >= 2) & (shape.length <= _SHORT) & (shape.is_number == 0)


@shared_kernel
def abbreviates(shape: Any, positions: np.ndarray, words: int) -> float:
    """How well a short word is spelled, in order, by a text's initials or else by their words' letters.

    The text is given by its `positions`. Each letter is taken from the start of the next word, or else from
    the rest of the present one, or else from the start of a later one.
    """
    one, spaces = np.uint64(1), positions[_SPACE]
    firsts, ahead, initials, inner = spaces << one | one, ~np.uint64(0), 0, 0
    for step in range(shape.length):
        places = positions[np.int64(shape.start) >> LETTER_BITS * step & (1 << LETTER_BITS) - 1] & ahead
        space = _lowest(spaces & ahead)
        initial, within = _lowest(places & firsts), _lowest(places & ~firsts & space - one)
        is_inner = (step > 0) & (within != 0) & (initial & space << one == 0)
        found = within if is_inner else initial
        initials, inner = initials + (found & firsts != 0), inner + is_inner
        ahead = ~(found | found - one) if found else ahead
    if initials == 0 or initials + inner < max(shape.length - 1, 2):
        return 0.0
    return (initials + _INNER_LETTER * inner) / shape.length * np.sqrt(min(initials / words, 1))
