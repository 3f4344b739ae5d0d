"""Describes each candidate concept of each entry. Training and serving both run this code."""

from typing import Any, NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.rows import Rows
from clinorm.languages.lexicon import AMBIGUOUS
from clinorm.match.features.alignment import alignment_features, best_aligned
from clinorm.match.features.columns import COLUMNS, COMPARED, FEATURES, as_matrix
from clinorm.match.features.guards import guard_features
from clinorm.match.features.letters import note_positions, wording_features
from clinorm.match.features.profile import concept_features, profile_features, rival_features
from clinorm.match.features.words import Scratch, mark_links
from clinorm.match.retrieve.candidates import Candidates
from clinorm.match.retrieve.index import Texts
from clinorm.match.tables import Profiles, Terms, Words

_COMPARED = np.array([COLUMNS.index(name) for name in COMPARED])


class Entries(NamedTuple):
    words: Texts
    shapes: np.ndarray  # by word
    letters: Rows  # of the folded text
    repairs: np.ndarray


def describe(
    entries: Entries, candidates: Candidates, words: Words, terms: Terms, profiles: Profiles
) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate, a FEATURES record and the term that matches the entry best."""
    features, matched = (
        np.zeros(len(candidates.concepts), FEATURES),
        np.empty(len(candidates.concepts), np.int32),
    )
    _describe(entries, candidates, words, terms, profiles, Scratch.of(words), features, matched)
    return features, matched


def add_leads(features: np.ndarray, starts: np.ndarray) -> None:
    _leads(as_matrix(features), starts, _COMPARED)


@inner_kernel
def _describe(
    entries: Entries,
    candidates: Candidates,
    words: Words,
    terms: Terms,
    profiles: Profiles,
    scratch: Scratch,
    features: np.ndarray,
    matched: np.ndarray,
) -> None:
    for entry in range(len(entries.repairs)):
        first, last = candidates.starts[entry], candidates.starts[entry + 1]
        if first == last:
            continue
        letters = entries.letters.values[entries.letters.starts[entry] : entries.letters.starts[entry + 1]]
        count, marks = _take_entry(entry, entries, words, scratch, features[first])
        _fetch_ahead(
            candidates, last, candidates.starts[min(entry + 2, len(entries.repairs))], terms, profiles
        )
        note_positions(letters, scratch.positions)
        mark_links(count, words, scratch, 1)
        for row in range(first + 1, last):
            features[row] = features[first]
        for row in range(first, last):
            out, concept = features[row], candidates.concepts[row]
            record, cover = profiles.records[concept], scratch.cover[row - first]
            out.cosine, out.second_cosine = candidates.cosines[row, 0], candidates.cosines[row, 1]
            out.votes, out.initials_cosine = candidates.votes[row], candidates.initials_cosines[row]
            concept_features(record, words.contrasts[1], out)
            profile_features(concept, count, letters, words, profiles, scratch, cover, out)
            term = best_aligned(candidates.terms[row], record, count, cover, words, terms, scratch, out)
            term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
            alignment_features(term_words, count, words, scratch, out)
            guard_features(term_words, count, marks, record, cover, words, scratch, out)
            matched[row] = wording_features(term, letters, terms, words.string_weights, scratch, out)
        rival_features(features[first:last], candidates.concepts[first:last], count, profiles, scratch)
        mark_links(count, words, scratch, 0)
        for slot in range(1, scratch.met[0] + 1):
            scratch.slot_of[scratch.met[slot]] = 0
        scratch.met[0] = 0


@shared_kernel
def _fetch_ahead(candidates: Candidates, first: int, last: int, terms: Terms, profiles: Profiles) -> None:
    """Asks for the next entry's rows now. In a large model most of the time is spent waiting for memory."""
    for row in range(first, last):
        concept = candidates.concepts[row]
        prefetch(profiles.words.columns, profiles.words.starts[concept])
        prefetch(profiles.words.weights, profiles.words.starts[concept])
        for term in (
            profiles.records[concept].first_term,
            candidates.terms[row, 0],
            candidates.terms[row, 1],
        ):
            if term >= 0:
                prefetch(terms.records, term)
                prefetch(terms.words.values, terms.words.starts[term])
                prefetch(terms.letters.values, terms.letters.starts[term])


@shared_kernel
def _take_entry(entry: int, entries: Entries, words: Words, scratch: Scratch, out: Any) -> tuple[int, int]:
    start = entries.words.starts[entry]
    count, marks = entries.words.starts[entry + 1] - start, 0
    for place in range(count):
        number = entries.words.numbers[start + place]
        scratch.numbers[place], scratch.shapes[place] = number, entries.shapes[start + place]
        scratch.usage[place] = words.usage[number]
        out.entry_mass += words.usage[number].idf
        out.unknown_mass += words.usage[number].idf * (words.usage[number].terms == 0)
        marks |= scratch.shapes[place].marks
    out.unknown_mass /= out.entry_mass
    out.ambiguous = marks & AMBIGUOUS > 0
    out.entry_words, out.repairs, out.entry_side = count, entries.repairs[entry], marks & words.contrasts[1]
    out.entry_length = entries.letters.starts[entry + 1] - entries.letters.starts[entry]
    return count, marks


@inner_kernel
def _leads(table: np.ndarray, starts: np.ndarray, compared: np.ndarray) -> None:
    for entry in range(len(starts) - 1):
        for number in range(len(compared)):
            column, lead = compared[number], table.shape[1] - len(compared) + number
            best = second = np.float32(-9)
            for row in range(starts[entry], starts[entry + 1]):
                second = max(second, min(best, table[row, column]))
                best = max(best, table[row, column])
            for row in range(starts[entry], starts[entry + 1]):
                table[row, lead] = table[row, column] - (second if table[row, column] == best else best)
