"""Features of an entry against the concept's term whose words align best with its own."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.kernels.order import higher
from clinorm.match.features.letters import abbreviates, is_short, note_positions
from clinorm.match.features.scratch import Scratch
from clinorm.match.features.words import MATCHED
from clinorm.match.tables import Terms, Words

USUAL_TERMS = 4  # a concept's most used terms are aligned even if retrieval did not find them
_CONTAINED = 4  # the power of a term's aligned share, so that one word left over costs much
_MOST_ABBREVIATING = 4  # words in an entry that may hold a term's initials
_BETTER = 1e-6  # by less than this, the earlier term stays the best


@shared_kernel
def choose_terms(retrieved: np.ndarray, concept: Any, terms: np.ndarray, chosen: np.ndarray) -> None:
    """The concept's retrieved terms and its most used ones, each once. Unused places get -1."""
    usual = concept.first_term
    for turn in range(len(retrieved)):
        chosen[turn] = retrieved[turn]
    for turn in range(len(retrieved), len(chosen)):
        chosen[turn] = -1
        if usual < concept.first_term + concept.terms:
            is_new = True
            for other in range(len(retrieved)):
                is_new &= retrieved[other] != usual
            chosen[turn] = usual if is_new else -1
            usual += terms[usual].variants


@shared_kernel
def best_aligned(
    chosen: np.ndarray, cover: np.ndarray, words: Words, terms: Terms, scratch: Scratch, out: Any
) -> int:
    best = -1
    for turn in range(len(chosen)):
        term = chosen[turn]
        if term < 0:
            continue
        term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
        matched, term_share = _align(term_words, scratch)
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
def _align(term_words: np.ndarray, scratch: Scratch) -> tuple[float, float]:
    """The entry's IDF mass that has a partner in the term, and the share of the term's that has one."""
    entry, mass, term_matched, entry_matched = scratch.entry, 0.0, 0.0, 0.0
    slots = scratch.chosen
    for cell in range(len(term_words)):
        slot = scratch.slot_of[np.uint32(term_words[cell])]
        slots[cell] = slot
        mass += scratch.slots[slot].idf
        term_matched += scratch.slots[slot].idf * scratch.closest[slot]
    for place in range(len(entry)):
        closest = np.float32(0)
        for cell in range(len(term_words)):
            closest = higher(closest, scratch.similar[place, slots[cell]])
        entry_matched += entry[place].usage.idf * closest
    return entry_matched, term_matched / mass


@shared_kernel
def alignment_features(term_words: np.ndarray, usages: np.ndarray, scratch: Scratch, out: Any) -> float:
    """For a term that has been aligned. Returns the Jaccard index of its words and the entry's."""
    entry, shared, previous = scratch.entry, 0, -1
    for place in range(len(entry)):
        ours, closest = entry[place], np.float32(0)
        for cell in range(len(term_words)):
            closest = higher(closest, scratch.similar[place, scratch.slot_of[term_words[cell]]])
        ours.in_term = closest
        out.entry_drop += np.log(ours.usage.droppable) * (1 - closest)
        out.entry_optional += (1 - ours.usage.optional) * (1 - closest)
        out.maxent += ours.usage.only_in_entry * (closest < 1)
    for cell in range(len(term_words)):
        word = term_words[cell]
        slot, usage = scratch.slot_of[word], usages[word]
        left, partner = 1 - scratch.closest[slot], 0
        out.term_left += usage.idf * left
        out.term_drop += np.log(usage.droppable) * left
        out.term_optional += (1 - usage.optional) * left
        for place in range(len(entry)):
            if scratch.similar[place, slot] > scratch.similar[partner, slot]:
                partner = place
            if left > 0 and entry[place].in_term < 1:
                out.swap_changes_concept = max(out.swap_changes_concept, scratch.distinct[place, slot])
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
                closest = scratch.closest[scratch.slot_of[term_words[cell]]]
                left += closest < MATCHED and not shapes[term_words[cell]].is_number
            note_positions(letters, scratch.term_positions)
            best = max(best, abbreviates(scratch.entry[place].shape, scratch.term_positions, max(left, 1)))
    return best
