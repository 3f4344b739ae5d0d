"""Describes each candidate concept of each entry. Training and serving both run this code.

The kernels call each other, so they share this file (see `kernel`); `columns` names what they write.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clinorm.candidates import Candidates
from clinorm.columns import COLUMNS, COMPARED, FEATURES, as_matrix
from clinorm.index import Texts
from clinorm.instructions import bit_count, prefetch
from clinorm.kernel import Rows, inner_kernel, kernel
from clinorm.lexicon import AMBIGUOUS, MEDICAL
from clinorm.tables import SHAPE, Profiles, Terms, Words

MOST_WORDS = 32  # of one text; the kernels hold a bit for each
STRING_METRICS = 8
_MOST_PROFILE_WORDS = 160
_USUAL_TERMS = 4  # a concept's most used terms are aligned even if retrieval did not find them
_SLOTS = 8192  # more than the distinct words that one entry's candidates can bring
_SHORT = 6  # letters in a word that may be an abbreviation
_MATCHED = 0.5  # the similarity from which two words count as partners
_COMPARED = np.array([COLUMNS.index(name) for name in COMPARED])


class Entries(NamedTuple):
    words: Texts
    shapes: np.ndarray  # by word
    letters: Rows  # of the folded text
    repairs: np.ndarray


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


def describe(
    entries: Entries, candidates: Candidates, words: Words, terms: Terms, profiles: Profiles
) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate, a FEATURES record and the term that matches the entry best."""
    features, matched = (
        np.zeros(len(candidates.concepts), FEATURES),
        np.empty(len(candidates.concepts), np.int32),
    )
    scratch = Scratch(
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
    _describe(entries, candidates, words, terms, profiles, scratch, features, matched)
    return features, matched


def add_leads(features: np.ndarray, starts: np.ndarray) -> None:
    _leads(as_matrix(features), starts, _COMPARED)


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


@inner_kernel
def _same_letters(ours: np.uint64, theirs: np.uint64) -> int:
    """How many of two words' packed letters agree before the first that differs."""
    return bit_count((ours ^ theirs) - np.uint64(1) & ~(ours ^ theirs)) // 6


@inner_kernel
def _opposed(ours: int, theirs: int, contrasts: np.ndarray) -> bool:
    if ours & ~MEDICAL and theirs & ~MEDICAL:
        for mask in contrasts:
            if ours & mask and theirs & mask and not ours & theirs & mask:
                return True
    return False


@inner_kernel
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
    root = min(_same_letters(ours.start, theirs.start), shorter)
    if root >= 4 or root == shorter:
        similarity = max(similarity, 0.6 * root / shorter + 0.35 * root / max(ours.length, theirs.length))
    return min(max(similarity, 0.0), 0.95)


@inner_kernel
def _slot(word: int, count: int, words: Words, scratch: Scratch) -> int:
    """Where the word's similarities to the entry's `count` words are."""
    if scratch.slot_of[word] == 0:
        _meet(word, count, words, scratch)
    return scratch.slot_of[word]


@inner_kernel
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
        if similarity > 0 and _opposed(scratch.shapes[place].marks, shape.marks, words.contrasts):
            similarity = 0.0
        scratch.similar[slot, place], scratch.distinct[slot, place] = similarity, distinct
        closest = max(closest, similarity)
    scratch.closest[slot] = closest


@inner_kernel
def _mark_links(count: int, words: Words, scratch: Scratch, keep: int) -> None:
    """Sets each entry word's bit on the words that it is linked to; with `keep` 0, clears them."""
    for place in range(count):
        word = scratch.numbers[place]
        if word >= 0:
            for links in (words.related, words.distinct):
                for link in range(links.starts[word], links.starts[word + 1]):
                    scratch.linked[links.columns[link]] = (
                        scratch.linked[links.columns[link]] | 1 << place
                    ) * keep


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
        _note_positions(letters, scratch.positions)
        _mark_links(count, words, scratch, 1)
        for row in range(first + 1, last):
            features[row] = features[first]
        for row in range(first, last):
            out, concept = features[row], candidates.concepts[row]
            record, cover = profiles.records[concept], scratch.cover[row - first]
            out.cosine, out.second_cosine = candidates.cosines[row, 0], candidates.cosines[row, 1]
            out.votes, out.initials_cosine = candidates.votes[row], candidates.initials_cosines[row]
            _concept_features(record, words.contrasts[1], out)
            _profile_features(concept, count, letters, words, profiles, scratch, cover, out)
            term = _best_aligned(candidates.terms[row], record, count, cover, words, terms, scratch, out)
            term_words = terms.words.values[terms.words.starts[term] : terms.words.starts[term + 1]]
            _alignment_features(term_words, count, words, scratch, out)
            _guard_features(term_words, count, marks, record, cover, words, scratch, out)
            matched[row] = _wording_features(term, letters, terms, words.string_weights, scratch, out)
        _rival_features(features[first:last], candidates.concepts[first:last], count, profiles, scratch)
        _mark_links(count, words, scratch, 0)
        for slot in range(1, scratch.met[0] + 1):
            scratch.slot_of[scratch.met[slot]] = 0
        scratch.met[0] = 0


@inner_kernel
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


@inner_kernel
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
def _concept_features(record: Any, sides: int, out: Any) -> None:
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


@inner_kernel
def _profile_features(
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
        slot, share = _slot(held[cell], count, words, scratch), shares[cell]
        weight = share * share * words.usage[held[cell]].idf
        core += weight
        out.other_numbers += words.shapes[held[cell]].is_number and scratch.closest[slot] < 1
        out.core_covered += weight * scratch.closest[slot]
        out.worst_core_missing = max(out.worst_core_missing, weight * (1 - scratch.closest[slot]))
        if scratch.closest[slot] > 0:
            for place in range(count):
                cover[place] = max(cover[place], scratch.similar[slot, place])
                share_of[place] = min(share_of[place] + share * scratch.similar[slot, place] ** 2, 1)
        elif words.usage[held[cell]].concepts <= 3 and _is_short(words.shapes[held[cell]]):
            out.abbreviated = max(out.abbreviated, _abbreviates(words.shapes[held[cell]], letters, count))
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
        if covered < _MATCHED:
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


@inner_kernel
def _align(term_words: np.ndarray, count: int, words: Words, scratch: Scratch) -> tuple[float, float]:
    """The entry's IDF mass that has a partner in the term, and the share of the term's that has one."""
    best, mass, term_matched, entry_matched = scratch.best[0], 0.0, 0.0, 0.0
    for place in range(count):
        best[place] = 0
    for word in term_words:
        slot = _slot(word, count, words, scratch)
        mass += words.usage[word].idf
        if scratch.closest[slot] > 0:
            term_matched += words.usage[word].idf * scratch.closest[slot]
            for place in range(count):
                best[place] = max(best[place], scratch.similar[slot, place])
    for place in range(count):
        entry_matched += scratch.usage[place].idf * best[place]
    return entry_matched, term_matched / mass


@inner_kernel
def _best_aligned(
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


@inner_kernel
def _alignment_features(term_words: np.ndarray, count: int, words: Words, scratch: Scratch, out: Any) -> None:
    _align(term_words, count, words, scratch)
    best, shared, previous = scratch.best[0], 0, -1
    out.weakest_link, out.first_aligned, out.term_words = 1, count, len(term_words)
    for word in term_words:
        slot, usage = scratch.slot_of[word], words.usage[word]
        left, partner = 1 - scratch.closest[slot], 0
        out.term_left += usage.idf * left
        out.term_words_left += left > _MATCHED
        out.term_drop += np.log(usage.droppable) * left
        out.term_optional += (1 - usage.optional) * left
        for place in range(count):
            if scratch.similar[slot, place] > scratch.similar[slot, partner]:
                partner = place
            if left > 0 and best[place] < 1:
                out.swap_changes_concept = max(out.swap_changes_concept, scratch.distinct[slot, place])
        if left <= _MATCHED:
            out.in_order += (partner == previous + 1 or previous < 0) / len(term_words)
            out.first_aligned, previous = min(out.first_aligned, partner), partner
        shared += scratch.numbers[partner] == word
        out.maxent += usage.in_both if scratch.numbers[partner] == word else usage.only_in_term
    for place in range(count):
        usage, left = scratch.usage[place], 1 - best[place]
        out.entry_left += usage.idf * left
        out.entry_words_left += left > _MATCHED
        out.entry_drop += np.log(usage.droppable) * left
        out.entry_optional += (1 - usage.optional) * left
        out.weakest_link = min(out.weakest_link, best[place])
        out.maxent += usage.only_in_entry * (left > 0)
    out.entry_head, out.term_head = best[0], scratch.closest[scratch.slot_of[term_words[0]]]
    scratch.metrics[-1] = shared / (count + len(term_words) - shared)


@inner_kernel
def _abbreviates(shape: Any, letters: np.ndarray, words: int) -> float:
    """How well a short word is spelled, in order, by a text's initials or failing that by their words' letters."""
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


@inner_kernel
def _is_short(shape: Any) -> bool:
    return 2 <= shape.length <= _SHORT and not shape.is_number


@inner_kernel
def _entry_abbreviates(
    term: int, count: int, cover: np.ndarray, words: Words, terms: Terms, scratch: Scratch
) -> float:
    best = 0.0
    for place in range(count):
        if cover[place] < 1 and _is_short(scratch.shapes[place]):
            left = 0
            for cell in range(terms.words.starts[term], terms.words.starts[term + 1]):
                word = terms.words.values[cell]
                left += scratch.closest[scratch.slot_of[word]] < _MATCHED and not words.shapes[word].is_number
            letters = terms.letters.values[terms.letters.starts[term] : terms.letters.starts[term + 1]]
            best = max(best, _abbreviates(scratch.shapes[place], letters, max(left, 1)))
    return best


@inner_kernel
def _guard_features(
    term_words: np.ndarray,
    count: int,
    marks: int,
    record: Any,
    cover: np.ndarray,
    words: Words,
    scratch: Scratch,
    out: Any,
) -> None:
    """An entry's word counts against a concept only if none of the concept's terms has it."""
    term_marks, term_number = 0, False
    for word in term_words:
        shape, slot = words.shapes[word], scratch.slot_of[word]
        term_marks |= shape.marks
        if scratch.closest[slot] < 1:
            term_number |= shape.is_number > 0
            for place in range(count):
                if cover[place] < 1 and not _are_related(scratch.numbers[place], word, words):
                    ours = scratch.shapes[place]
                    # Two medical words that are spelled alike still name two things: "artritis", "artrosis".
                    both_real = (
                        ours.marks & shape.marks & MEDICAL and scratch.similar[slot, place] >= _MATCHED
                    )
                    if both_real or _look_alike(ours, shape):
                        out.lookalike = 1
    entry_number = False
    for place in range(count):
        entry_number |= scratch.shapes[place].is_number > 0 and cover[place] < 0.9
    out.number_differs, out.number_missing = (
        entry_number and out.other_numbers > 0,
        np.int32(entry_number) - np.int32(term_number),
    )
    negation, sides = words.contrasts[0], words.contrasts[1]
    new_marks = marks & ~record.marks
    out.side_differs = (
        _opposed(new_marks, record.marks, words.contrasts[1:2]) or record.thesaurus_marks & sides & ~marks > 0
    )
    out.opposite = _opposed(new_marks, term_marks | record.thesaurus_marks, words.contrasts[2:])
    out.negation_differs = (marks & negation) - (term_marks & negation)


@inner_kernel
def _are_related(ours: int, theirs: int, words: Words) -> bool:
    if ours >= 0:
        for link in range(words.related.starts[ours], words.related.starts[ours + 1]):
            if words.related.columns[link] == theirs:
                return words.related.weights[link] >= _MATCHED
    return False


@inner_kernel
def _look_alike(ours: Any, theirs: Any) -> bool:
    """Whether two words are one letter or one short prefix apart, anywhere but at their ends."""
    shorter, longer = min(ours.length, theirs.length), max(ours.length, theirs.length)
    end = min(_same_letters(ours.end, theirs.end), shorter)
    if shorter < 3 or end == 0:
        return False
    start = min(_same_letters(ours.start, theirs.start), shorter - end)
    return start + end >= longer - 1 or (
        end >= 5 and start == 0 and end >= min(shorter, 10) and longer - shorter <= 3
    )


@inner_kernel
def _note_positions(letters: np.ndarray, positions: np.ndarray) -> None:
    positions[:] = 0
    for place in range(min(len(letters), 64)):
        positions[letters[place]] |= np.uint64(1) << np.uint64(place)


@inner_kernel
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


@inner_kernel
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
        _note_positions(ours, positions)
        _string_metrics(len(ours), len(theirs), _letters_apart(ours, positions, theirs), metrics[pair])
        metrics[pair, -1] = jaccard[pair]
    return metrics


@inner_kernel
def _wording_features(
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


@inner_kernel
def _rival_features(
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
