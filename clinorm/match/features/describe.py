"""Describes each candidate concept of each entry. Training and serving both run this code."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from clinorm.kernels.compile import inner_kernel, shared_kernel
from clinorm.kernels.instructions import prefetch
from clinorm.kernels.rows import Rows, symbol_rows
from clinorm.languages.marks import AMBIGUOUS, SIDES
from clinorm.match.features.alignment import USUAL_TERMS, alignment_features, best_aligned, choose_terms
from clinorm.match.features.columns import COLUMNS, COMPARED, FEATURES, as_matrix
from clinorm.match.features.guards import guard_features, is_opposite
from clinorm.match.features.letters import note_positions, wording_features
from clinorm.match.features.neighbours import agreement
from clinorm.match.features.opposites import poles_of
from clinorm.match.features.profile import (
    MOST_PROFILE_WORDS,
    concept_features,
    find_abbreviations,
    meet_profile,
    profile_features,
    profile_span,
    rival_features,
)
from clinorm.match.features.scratch import Scratch
from clinorm.match.features.words import compare_slots, give_slots, shapes_of
from clinorm.match.retrieve.candidates import Candidates
from clinorm.match.retrieve.embedding import cosines
from clinorm.match.retrieve.index import Texts
from clinorm.match.retrieve.retriever import Retrieved, Retriever
from clinorm.match.tables import ORIGINS, Profiles, Terms, Words
from clinorm.text.vocabulary import Parsed

_COMPARED = np.array([COLUMNS.index(name) for name in COMPARED])
_NO_RIVAL = -9  # what a lone candidate leads, in every column


class Entries(NamedTuple):
    words: Texts
    shapes: np.ndarray  # by word
    poles: Rows  # by word
    letters: Rows  # of the folded text
    repairs: np.ndarray


class Described(NamedTuple):
    """Entry i has the candidates from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    concepts: np.ndarray
    terms: np.ndarray  # the one of each that matches the entry best
    features: np.ndarray


def describe(retriever: Retriever, wordings: Sequence[str], parsed: Sequence[Parsed]) -> Described:
    """Retrieves each wording's candidates, and gives each a FEATURES record."""
    found, embedding = retriever.retrieve(parsed), retriever.embedding
    candidates, terms = found.candidates, retriever.terms
    entries = entries_of(retriever, wordings, parsed, found)
    features, matched = compare(entries, candidates, retriever.words, terms, retriever.profiles)
    features["agreement"] = agreement(found.hits, candidates, terms.records)
    features["embedding"] = found.closeness
    features["term_embedding"] = cosines(found.points, candidates.starts, matched, embedding.terms)
    features["spread"] = embedding.spread[candidates.concepts]
    features["term_in_starter"] = terms.records["origin"][matched] == ORIGINS.index("starter")
    add_leads(features, candidates.starts)
    return Described(candidates.starts, candidates.concepts, matched, features)


def entries_of(
    retriever: Retriever, wordings: Sequence[str], parsed: Sequence[Parsed], found: Retrieved
) -> Entries:
    lexicon, words, spelled = (
        retriever.vocabulary.lexicon,
        found.words,
        list(chain.from_iterable(found.spelled)),
    )
    marks, unknown = retriever.words.shapes["marks"][words.numbers], np.flatnonzero(words.numbers < 0)
    marks[unknown] = [lexicon.marks(spelled[cell]) for cell in unknown.tolist()]
    repairs = np.array([wording.repairs for wording in parsed], np.int32)
    shapes, poles = shapes_of(words.spellings, marks), poles_of(spelled, marks, lexicon.poles)
    return Entries(words, shapes, poles, symbol_rows(wordings), repairs)


def compare(
    entries: Entries, candidates: Candidates, words: Words, terms: Terms, profiles: Profiles
) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate, the features that compare words, and the term that matches the entry best."""
    features = np.zeros(len(candidates.concepts), FEATURES)
    matched, most = np.empty(len(features), np.int32), np.diff(candidates.starts).max(initial=0)
    aligned = candidates.terms.shape[1] + USUAL_TERMS
    scratch = Scratch.of(entries.poles, len(words.usage), most, aligned, MOST_PROFILE_WORDS)
    _describe(entries, candidates, words, terms, profiles, scratch, features, matched)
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
    whole: Scratch,
    features: np.ndarray,
    matched: np.ndarray,
) -> None:
    for entry in range(len(entries.repairs)):
        first, last = candidates.starts[entry], candidates.starts[entry + 1]
        if first == last:
            continue
        start, end = entries.words.starts[entry], entries.words.starts[entry + 1]
        scratch = Scratch(whole.entry[: end - start], *whole[1:])
        letters = entries.letters.values[entries.letters.starts[entry] : entries.letters.starts[entry + 1]]
        poles = entries.poles.values[entries.poles.starts[start] : entries.poles.starts[end]]
        marks = _take_words(start, entries.words.numbers, entries.shapes, words.usage, scratch.entry)
        _entry_features(scratch.entry, marks, len(letters), entries.repairs[entry], features[first])
        for row in range(last, candidates.starts[min(entry + 2, len(entries.repairs))]):
            _fetch_ahead(candidates.concepts[row], candidates.terms[row], terms, profiles)
        note_positions(letters, scratch.positions)
        used = _bring_words(first, last, candidates, terms, profiles, scratch)
        compare_slots(used, words, scratch)
        find_abbreviations(used, words, scratch)
        for row in range(first + 1, last):
            features[row] = features[first]
        for row in range(first, last):
            out, number = features[row], candidates.concepts[row]
            concept, cover = profiles.records[number], scratch.cover[row - first]
            out.cosine, out.second_cosine = candidates.cosines[row, 0], candidates.cosines[row, 1]
            out.votes, out.initials_cosine = candidates.votes[row], candidates.initials_cosines[row]
            concept_features(concept, out)
            other_number = meet_profile(number, profiles.words, cover, scratch, out)
            profile_features(concept, scratch.entry, cover, out)
            term = best_aligned(scratch.aligned[row - first], cover, words, terms, scratch, out)
            term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
            jaccard = alignment_features(term_words, words.usage, scratch, out)
            out.opposite = is_opposite(poles, term_words, words.poles, number, profiles.poles)
            matched[row] = wording_features(
                term, letters, scratch.positions, jaccard, terms, words.string_weights, out
            )
            guard_features(term_words, marks, other_number, concept, cover, words, scratch, out)
        rival_features(features[first:last], candidates.concepts[first:last], profiles.records, scratch)
        for slot in range(1, used):
            scratch.slot_of[scratch.slots[slot].word] = 0


@shared_kernel
def _bring_words(
    first: int, last: int, candidates: Candidates, terms: Terms, profiles: Profiles, scratch: Scratch
) -> int:
    """Chooses the terms of an entry's candidates, gives all their words slots, and counts the slots."""
    used: Any = np.int64(1)  # a plain 1 would have the compiler make `give_slots` once more, for that value
    for row in range(first, last):
        number, chosen = candidates.concepts[row], scratch.aligned[row - first]
        choose_terms(candidates.terms[row], profiles.records[number], terms.records, chosen)
        start, end = profile_span(number, profiles.words)
        used = give_slots(profiles.words.columns[start:end], used, scratch)
        for turn in range(len(chosen)):
            term = chosen[turn]
            if term >= 0:
                brought = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
                used = give_slots(brought, used, scratch)
    return used


@shared_kernel
def _fetch_ahead(concept: int, retrieved: np.ndarray, terms: Terms, profiles: Profiles) -> None:
    """Asks for a candidate of the next entry now. A large model mostly waits for memory."""
    prefetch(profiles.words.columns, profiles.words.starts[concept])
    prefetch(profiles.words.weights, profiles.words.starts[concept])
    for term in (profiles.records[concept].first_term, retrieved[0], retrieved[1]):
        if term >= 0:
            prefetch(terms.records, term)
            prefetch(terms.words.values, terms.words.starts[term])
            prefetch(terms.letters.values, terms.letters.starts[term])


@shared_kernel
def _take_words(
    start: int, numbers: np.ndarray, shapes: np.ndarray, usage: np.ndarray, entry: np.ndarray
) -> int:
    """Copies an entry's words, which begin at `start` in the batch, and returns all their marks."""
    marks = 0
    for place in range(len(entry)):
        word, cell = entry[place], start + place
        word.cell, word.number, word.shape, word.usage = (
            cell,
            numbers[cell],
            shapes[cell],
            usage[numbers[cell]],
        )
        marks |= word.shape.marks
    return marks


@shared_kernel
def _entry_features(entry: np.ndarray, marks: int, length: int, repairs: int, out: Any) -> None:
    for place in range(len(entry)):
        out.entry_mass += entry[place].usage.idf
    out.entry_length, out.repairs = length, repairs
    out.entry_side, out.ambiguous = marks & SIDES, marks & AMBIGUOUS > 0


@inner_kernel
def _leads(table: np.ndarray, starts: np.ndarray, compared: np.ndarray) -> None:
    for entry in range(len(starts) - 1):
        for number in range(len(compared)):
            column, lead = compared[number], table.shape[1] - len(compared) + number
            best = second = np.float32(_NO_RIVAL)
            for row in range(starts[entry], starts[entry + 1]):
                second = max(second, min(best, table[row, column]))
                best = max(best, table[row, column])
            for row in range(starts[entry], starts[entry + 1]):
                table[row, lead] = table[row, column] - (second if table[row, column] == best else best)
