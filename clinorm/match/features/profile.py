"""Features of an entry against the words of all a concept's terms together, and against its rivals'."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.kernels.order import higher
from clinorm.languages.marks import AMBIGUOUS, SIDES
from clinorm.match.features.letters import abbreviates, is_short
from clinorm.match.features.scratch import Scratch
from clinorm.match.features.words import MATCHED
from clinorm.match.retrieve.index import Sparse
from clinorm.match.tables import Words

MOST_PROFILE_WORDS = 160  # of one concept, the commonest first
_RARE = 3  # concepts that hold a word which may be an abbreviation


@shared_kernel
def concept_features(concept: Any, out: Any) -> None:
    out.terms, out.uses = concept.bags, np.log1p(np.float32(concept.uses))
    out.history_wordings, out.used_once = concept.history_wordings, concept.used_once
    out.starter_terms = concept.starter_terms
    out.family_uses, out.code_length = concept.family_uses, concept.code_length


@shared_kernel
def profile_span(concept: int, profiles: Sparse) -> tuple[int, int]:
    """The cells of the concept's commonest words."""
    first = profiles.starts[concept]
    return first, min(profiles.starts[concept + 1], first + MOST_PROFILE_WORDS)


@shared_kernel
def find_abbreviations(used: int, words: Words, scratch: Scratch) -> None:
    count = 0
    for slot in range(used):
        word, scratch.slots[slot].abbreviates, scratch.chosen[count] = scratch.slots[slot].word, 0, slot
        count += (
            (scratch.closest[slot] == 0)
            & (words.usage[word].concepts <= _RARE)
            & is_short(words.shapes[word])
        )
    for place in range(count):
        short = scratch.slots[scratch.chosen[place]]
        short.abbreviates = abbreviates(words.shapes[short.word], scratch.positions, len(scratch.entry))


@shared_kernel
def meet_profile(concept: int, profiles: Sparse, cover: np.ndarray, scratch: Scratch, out: Any) -> bool:
    """Fills `cover` and the entry words' `share`, and says if the concept has a number that they lack."""
    start, end = profile_span(concept, profiles)
    held, shares = profiles.columns[start:end], profiles.weights[start:end]
    other_number, alike, core = False, 0, 1e-9
    covered = missing = abbreviated = np.float32(0)
    for cell in range(len(held)):
        slot = scratch.slot_of[np.uint32(held[cell])]
        closest, weight = scratch.closest[slot], shares[cell] * shares[cell] * scratch.slots[slot].idf
        core += weight
        covered += weight * closest
        other_number |= (scratch.looks.is_number[slot] > 0) & (closest < 1)
        missing = higher(missing, np.float32(weight * (1 - closest)))
        abbreviated = higher(abbreviated, scratch.slots[slot].abbreviates)
        scratch.chosen[np.uint32(alike)] = cell
        alike += closest > 0
    out.core_covered, out.worst_core_missing, out.abbreviated = covered / core, missing, abbreviated
    for place in range(len(scratch.entry)):
        closest = share = np.float32(0)
        for number in range(alike):
            chosen = scratch.chosen[number]
            similar = scratch.similar[place, scratch.slot_of[np.uint32(held[chosen])]]
            closest = higher(closest, similar)
            share += shares[chosen] * similar * similar
        cover[place], scratch.entry[place].share = closest, min(share, 1)
    return other_number


@shared_kernel
def profile_features(concept: Any, entry: np.ndarray, cover: np.ndarray, out: Any) -> None:
    out.least_droppable, out.head_covered, all_needed, squares = 1, cover[0], 1e-9, 0.0
    for place in range(len(entry)):
        usage, marks, covered = entry[place].usage, entry[place].shape.marks, cover[place]
        needed = usage.idf * (1 - usage.optional)
        all_needed += needed
        squares += usage.idf * usage.idf
        out.centroid += usage.idf * usage.idf * entry[place].share
        out.covered += usage.idf * covered / out.entry_mass
        out.covered_weighted += needed * covered
        out.worst_uncovered = max(out.worst_uncovered, needed * (1 - covered))
        if not marks & SIDES:
            out.uncovered_but_side += usage.idf * (1 - covered)
        out.unread = max(out.unread, 1 - covered)
        if covered < MATCHED:
            out.least_droppable = min(out.least_droppable, usage.droppable)
        if covered > 0:
            holding = entry[place].share * concept.bags
            out.likelihood += np.log1p(holding / (concept.bags + 1) * np.exp(usage.idf))
            pointing = min(holding / (usage.terms + 1), 1)
            out.specificity = max(out.specificity, pointing)
            out.evidence += pointing * (1 - usage.optional)
            if not marks & (SIDES | AMBIGUOUS):
                out.context_specificity = max(out.context_specificity, pointing)
    out.covered_weighted /= all_needed
    out.centroid /= np.sqrt(squares) * concept.norm


@shared_kernel
def rival_features(features: np.ndarray, chosen: np.ndarray, concepts: np.ndarray, scratch: Scratch) -> None:
    """For one entry's candidates, which are the `chosen` among the CONCEPT records."""
    entry, bag_uses, wording_uses = scratch.entry, 1e-9, 1e-9
    for row in range(len(features)):
        bag_uses += features[row].bag_uses
        wording_uses += features[row].wording_uses
    for row in range(len(features)):
        out, concept = features[row], concepts[chosen[row]]
        out.bag_share, out.wording_share = out.bag_uses / bag_uses, out.wording_uses / wording_uses
        out.bag_rivals = bag_uses - out.bag_uses
        for place in range(len(entry)):
            entry[place].in_family = 0
        for other in range(len(features)):
            sibling = concepts[chosen[other]]
            if sibling.family == concept.family:
                out.family_votes += features[other].votes
                if np.int64(out.entry_side) & sibling.marks & ~concept.marks:
                    out.sibling_has_side = max(out.sibling_has_side, features[other].covered)
                for place in range(len(entry)):
                    entry[place].in_family = max(entry[place].in_family, scratch.cover[other, place])
        for place in range(len(entry)):
            out.family_covered += entry[place].usage.idf * entry[place].in_family / out.entry_mass
