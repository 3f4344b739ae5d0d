"""Features of an entry against the concept's term whose words align best with its own."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.match.features.letters import abbreviates, is_short
from clinorm.match.features.scratch import Scratch
from clinorm.match.features.words import MATCHED, slot_for
from clinorm.match.tables import Terms, Words

USUAL_TERMS = 4  # a concept's most used terms are aligned even if retrieval did not find them
_CONTAINED = 4  # the power of a term's aligned share, so that one word left over costs much
_MOST_ABBREVIATING = 4  # words in an entry that may hold a term's initials
_BETTER = 1e-6  # by less than this, the earlier term stays the best


@shared_kernel
def best_aligned(
    retrieved: np.ndarray,
    concept: Any,
    cover: np.ndarray,
    words: Words,
    terms: Terms,
    scratch: Scratch,
    out: Any,
) -> int:
    """Aligns the concept's retrieved terms and its most used ones, and returns the best."""
    best, usual = -1, concept.first_term
    for turn in range(len(retrieved) + USUAL_TERMS):
        term = retrieved[turn] if turn < len(retrieved) else usual
        if turn >= len(retrieved):
            if usual == concept.first_term + concept.terms:
                break
            usual += terms.records[usual].variants
            for other in range(len(retrieved)):
                term = -1 if retrieved[other] == term else term
        if term < 0:
            continue
        term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
        matched, term_share = _align(term_words, words, scratch)
        entry_share = matched / out.entry_mass
        alignment = 2 * entry_share * term_share / (entry_share + term_share + 1e-9)
        out.best_contained = max(out.best_contained, entry_share * term_share**_CONTAINED)
        if len(scratch.entry) <= _MOST_ABBREVIATING:
            letters = terms.letters.values[terms.letters.starts[term] : terms.letters.starts[term + 1]]
            spelled = _entry_abbreviates(term_words, letters, cover, words.shapes, scratch)
            out.abbreviates = max(out.abbreviates, spelled)
        out.second_alignment = max(out.second_alignment, min(alignment, out.alignment))
        if best < 0 or alignment > out.alignment + _BETTER:
            best, out.alignment, out.term_aligned = term, alignment, term_share
    return best


@shared_kernel
def _align(term_words: np.ndarray, words: Words, scratch: Scratch) -> tuple[float, float]:
    """The entry's IDF mass that has a partner in the term, and the share of the term's that has one."""
    entry, mass, term_matched, entry_matched = scratch.entry, 0.0, 0.0, 0.0
    for place in range(len(entry)):
        entry[place].in_term = 0
    for cell in range(len(term_words)):
        slot, idf = slot_for(term_words[cell], words, scratch), words.usage[term_words[cell]].idf
        mass += idf
        if scratch.slots[slot].closest > 0:
            term_matched += idf * scratch.slots[slot].closest
            for place in range(len(entry)):
                entry[place].in_term = max(entry[place].in_term, scratch.pairs[slot, place].similar)
    for place in range(len(entry)):
        entry_matched += entry[place].usage.idf * entry[place].in_term
    return entry_matched, term_matched / mass


@shared_kernel
def alignment_features(term_words: np.ndarray, usages: np.ndarray, scratch: Scratch, out: Any) -> float:
    """For a term that has been aligned. Returns the Jaccard index of its words and the entry's."""
    entry, shared, previous = scratch.entry, 0, -1
    for place in range(len(entry)):
        ours, closest = entry[place], np.float32(0)
        for cell in range(len(term_words)):
            closest = max(closest, scratch.pairs[scratch.vocabulary[term_words[cell]].slot, place].similar)
        ours.in_term = closest
        out.entry_drop += np.log(ours.usage.droppable) * (1 - closest)
        out.entry_optional += (1 - ours.usage.optional) * (1 - closest)
        out.maxent += ours.usage.only_in_entry * (closest < 1)
    for cell in range(len(term_words)):
        word = term_words[cell]
        slot, usage = scratch.vocabulary[word].slot, usages[word]
        left, partner = 1 - scratch.slots[slot].closest, 0
        out.term_left += usage.idf * left
        out.term_drop += np.log(usage.droppable) * left
        out.term_optional += (1 - usage.optional) * left
        for place in range(len(entry)):
            if scratch.pairs[slot, place].similar > scratch.pairs[slot, partner].similar:
                partner = place
            if left > 0 and entry[place].in_term < 1:
                out.swap_changes_concept = max(out.swap_changes_concept, scratch.pairs[slot, place].distinct)
        if left <= MATCHED:
            out.in_order += (partner == previous + 1 or previous < 0) / len(term_words)
            previous = partner
        shared += entry[partner].number == word
        out.maxent += usage.in_both if entry[partner].number == word else usage.only_in_term
    out.entry_head, out.term_words = entry[0].in_term, len(term_words)
    return shared / (len(entry) + len(term_words) - shared)


@shared_kernel
def _entry_abbreviates(
    term_words: np.ndarray, letters: np.ndarray, cover: np.ndarray, shapes: np.ndarray, scratch: Scratch
) -> float:
    """How well a short word that the concept lacks stands for the term's words that have no partner."""
    best = 0.0
    for place in range(len(scratch.entry)):
        if cover[place] < 1 and is_short(scratch.entry[place].shape):
            left = 0
            for cell in range(len(term_words)):
                closest = scratch.slots[scratch.vocabulary[term_words[cell]].slot].closest
                left += closest < MATCHED and not shapes[term_words[cell]].is_number
            best = max(best, abbreviates(scratch.entry[place].shape, letters, max(left, 1)))
    return best
