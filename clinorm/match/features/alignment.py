"""Features of an entry against the concept's term whose words align best with its own."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.match.features.letters import abbreviates, is_short
from clinorm.match.features.words import MATCHED, Scratch, slot_for
from clinorm.match.tables import Terms, Words

_USUAL_TERMS = 4  # a concept's most used terms are aligned even if retrieval did not find them


@shared_kernel
def best_aligned(
    retrieved: np.ndarray,
    record: Any,
    count: int,
    cover: np.ndarray,
    words: Words,
    terms: Terms,
    scratch: Scratch,
    out: Any,
) -> int:
    best, usual = -1, record.first_term
    for turn in range(len(retrieved) + _USUAL_TERMS):
        term = retrieved[turn] if turn < len(retrieved) else usual
        if turn >= len(retrieved):
            if usual == record.first_term + record.terms:
                break
            usual += terms.records[usual].variants
            for other in retrieved:
                term = -1 if other == term else term
        if term < 0:
            continue
        term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
        matched, term_share = _align(term_words, count, words, scratch)
        entry_share = matched / out.entry_mass
        alignment = 2 * entry_share * term_share / (entry_share + term_share + 1e-9)
        out.best_contained = max(out.best_contained, entry_share * term_share**4)
        if count <= 4:
            out.abbreviates = max(
                out.abbreviates, _entry_abbreviates(term, count, cover, words, terms, scratch)
            )
        out.second_alignment = max(out.second_alignment, min(alignment, out.alignment))
        if best < 0 or alignment > out.alignment + 1e-6:
            best, out.alignment, out.entry_aligned, out.term_aligned = (
                term,
                alignment,
                entry_share,
                term_share,
            )
    return best


@shared_kernel
def _align(term_words: np.ndarray, count: int, words: Words, scratch: Scratch) -> tuple[float, float]:
    """The entry's IDF mass that has a partner in the term, and the share of the term's that has one."""
    best, mass, term_matched, entry_matched = scratch.best[0], 0.0, 0.0, 0.0
    for place in range(count):
        best[place] = 0
    for word in term_words:
        slot = slot_for(word, count, words, scratch)
        mass += words.usage[word].idf
        if scratch.closest[slot] > 0:
            term_matched += words.usage[word].idf * scratch.closest[slot]
            for place in range(count):
                best[place] = max(best[place], scratch.similar[slot, place])
    for place in range(count):
        entry_matched += scratch.usage[place].idf * best[place]
    return entry_matched, term_matched / mass


@shared_kernel
def alignment_features(term_words: np.ndarray, count: int, words: Words, scratch: Scratch, out: Any) -> None:
    _align(term_words, count, words, scratch)
    best, shared, previous = scratch.best[0], 0, -1
    out.weakest_link, out.first_aligned, out.term_words = 1, count, len(term_words)
    for word in term_words:
        slot, usage = scratch.slot_of[word], words.usage[word]
        left, partner = 1 - scratch.closest[slot], 0
        out.term_left += usage.idf * left
        out.term_words_left += left > MATCHED
        out.term_drop += np.log(usage.droppable) * left
        out.term_optional += (1 - usage.optional) * left
        for place in range(count):
            if scratch.similar[slot, place] > scratch.similar[slot, partner]:
                partner = place
            if left > 0 and best[place] < 1:
                out.swap_changes_concept = max(out.swap_changes_concept, scratch.distinct[slot, place])
        if left <= MATCHED:
            out.in_order += (partner == previous + 1 or previous < 0) / len(term_words)
            out.first_aligned, previous = min(out.first_aligned, partner), partner
        shared += scratch.numbers[partner] == word
        out.maxent += usage.in_both if scratch.numbers[partner] == word else usage.only_in_term
    for place in range(count):
        usage, left = scratch.usage[place], 1 - best[place]
        out.entry_left += usage.idf * left
        out.entry_words_left += left > MATCHED
        out.entry_drop += np.log(usage.droppable) * left
        out.entry_optional += (1 - usage.optional) * left
        out.weakest_link = min(out.weakest_link, best[place])
        out.maxent += usage.only_in_entry * (left > 0)
    out.entry_head, out.term_head = best[0], scratch.closest[scratch.slot_of[term_words[0]]]
    scratch.metrics[-1] = shared / (count + len(term_words) - shared)


@shared_kernel
def _entry_abbreviates(
    term: int, count: int, cover: np.ndarray, words: Words, terms: Terms, scratch: Scratch
) -> float:
    best = 0.0
    for place in range(count):
        if cover[place] < 1 and is_short(scratch.shapes[place]):
            left = 0
            for cell in range(terms.words.starts[term], terms.words.starts[term + 1]):
                word = terms.words.values[cell]
                left += scratch.closest[scratch.slot_of[word]] < MATCHED and not words.shapes[word].is_number
            letters = terms.letters.values[terms.letters.starts[term] : terms.letters.starts[term + 1]]
            best = max(best, abbreviates(scratch.shapes[place], letters, max(left, 1)))
    return best
