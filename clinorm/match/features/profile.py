"""Features of an entry against the words of all a concept's terms together, and against its rivals'."""

from typing import Any

import numpy as np

from clinorm.kernels.compile import shared_kernel
from clinorm.languages.lexicon import AMBIGUOUS
from clinorm.match.features.letters import abbreviates, is_short
from clinorm.match.features.words import MATCHED, Scratch, slot_for
from clinorm.match.tables import Profiles, Words

_MOST_PROFILE_WORDS = 160


@shared_kernel
def concept_features(record: Any, sides: int, out: Any) -> None:
    out.terms, out.uses, out.history_wordings = (
        record.bags,
        np.log1p(np.float32(record.uses)),
        record.history_wordings,
    )
    out.family_uses, out.code_length, out.code_ending = (
        record.family_uses,
        record.code_length,
        record.code_ending,
    )
    out.concept_side, out.used_once = record.marks & sides, record.used_once


@shared_kernel
def profile_features(
    concept: int,
    count: int,
    letters: np.ndarray,
    words: Words,
    profiles: Profiles,
    scratch: Scratch,
    cover: np.ndarray,
    out: Any,
) -> None:
    starts, held, shares = profiles.words
    record, share_of, core = profiles.records[concept], scratch.best[0], 1e-9
    for place in range(count):
        cover[place] = share_of[place] = 0
    for cell in range(starts[concept], min(starts[concept + 1], starts[concept] + _MOST_PROFILE_WORDS)):
        slot, share = slot_for(held[cell], count, words, scratch), shares[cell]
        weight = share * share * words.usage[held[cell]].idf
        core += weight
        out.other_numbers += words.shapes[held[cell]].is_number and scratch.closest[slot] < 1
        out.core_covered += weight * scratch.closest[slot]
        out.worst_core_missing = max(out.worst_core_missing, weight * (1 - scratch.closest[slot]))
        if scratch.closest[slot] > 0:
            for place in range(count):
                cover[place] = max(cover[place], scratch.similar[slot, place])
                share_of[place] = min(share_of[place] + share * scratch.similar[slot, place] ** 2, 1)
        elif words.usage[held[cell]].concepts <= 3 and is_short(words.shapes[held[cell]]):
            out.abbreviated = max(out.abbreviated, abbreviates(words.shapes[held[cell]], letters, count))
    out.core_covered /= core
    out.least_droppable, out.head_covered, needed, squares = 1, cover[0], 1e-9, 0.0
    for place in range(count):
        usage, covered = scratch.usage[place], cover[place]
        out.covered += usage.idf * covered / out.entry_mass
        if not scratch.shapes[place].marks & words.contrasts[1]:
            out.uncovered_but_side += usage.idf * (1 - covered)
        out.covered_exactly += usage.idf * (covered == 1) / out.entry_mass
        out.covered_weighted += usage.idf * (1 - usage.optional) * covered
        needed += usage.idf * (1 - usage.optional)
        out.worst_uncovered = max(out.worst_uncovered, usage.idf * (1 - usage.optional) * (1 - covered))
        if covered < MATCHED:
            out.least_droppable = min(out.least_droppable, usage.droppable)
        if covered > 0:
            out.centroid += usage.idf**2 * share_of[place]
            holding = share_of[place] * record.bags
            out.likelihood += np.log1p(holding / (record.bags + 1) * np.exp(usage.idf))
            pointing = min(holding / (usage.terms + 1), 1)
            out.specificity = max(out.specificity, pointing)
            if not scratch.shapes[place].marks & (words.contrasts[1] | AMBIGUOUS):
                out.context_specificity = max(out.context_specificity, pointing)
            out.evidence += pointing * (1 - usage.optional)
        squares += usage.idf**2
    out.covered_weighted /= needed
    out.centroid /= np.sqrt(squares) * record.norm


@shared_kernel
def rival_features(
    features: np.ndarray, concepts: np.ndarray, count: int, profiles: Profiles, scratch: Scratch
) -> None:
    anywhere, in_family = scratch.best[0], scratch.best[1]
    bag_uses = wording_uses = 1e-9
    anywhere[:count] = 0
    for row in range(len(features)):
        bag_uses += features[row].bag_uses
        wording_uses += features[row].wording_uses
        for place in range(count):
            anywhere[place] = max(anywhere[place], scratch.cover[row, place])
    for row in range(len(features)):
        out, family = features[row], profiles.records[concepts[row]].family
        out.bag_share, out.wording_share = out.bag_uses / bag_uses, out.wording_uses / wording_uses
        out.bag_rivals = bag_uses - out.bag_uses
        in_family[:count] = 0
        for other in range(len(features)):
            if profiles.records[concepts[other]].family == family:
                out.family_votes += features[other].votes
                if (
                    np.int32(out.entry_side)
                    & np.int32(features[other].concept_side)
                    & ~np.int32(out.concept_side)
                ):
                    out.sibling_has_side = max(out.sibling_has_side, features[other].covered)
                for place in range(count):
                    in_family[place] = max(in_family[place], scratch.cover[other, place])
        for place in range(count):
            usage = scratch.usage[place]
            out.family_covered += usage.idf * in_family[place] / out.entry_mass
            out.lost_to_rivals += (
                usage.idf * (1 - usage.optional) * (anywhere[place] - scratch.cover[row, place])
            )
