"""Scores concepts for a query. Each term that has some of its words votes for the term's concept."""

from math import exp
from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import kernel
from clinorm.kernels.rows import Rows

# One way in which a typed word may be meant: as any of the words from `first` up to `end`.
CHOICE = np.dtype(
    [
        ("reading", np.int32),  # a short form with several meanings gives a query several readings
        ("slot", np.int32),  # the typed word, from 1. Its choices come together, the best first.
        ("first", np.int32),
        ("end", np.int32),
        ("weight", np.float32),  # what a term gains by having one of them
        ("cover", np.float32),  # how much of the term's word that accounts for
        ("asked", np.float32),  # what a term with all of this reading's words would gain
    ]
)

TERM = np.dtype(
    [
        ("concept", np.int32),
        ("first_word", np.int32),
        ("weight", np.float32),  # of all its words
        ("votes", np.float32),
        ("public", np.bool_),  # it is not a past entry, and so may be shown
    ],
    align=True,
)


class Weights(NamedTuple):
    """The logarithm of a term's vote gains or loses these. `python -m benchmarks.typeahead` measures them."""

    missing_share: float = 20.0  # typed words that the term lacks: their share of the query's weight
    missing: float = 0.6  # and their weight
    extra_share: float = 2.0  # the same for the term's words that were not typed
    extra: float = 0.1
    same_start: float = 2.0  # the first typed word is the term's first
    whole: float = 2.0  # a public term, and no word is missing or extra
    inherited: float = 2.0  # for each level between a category and a code that it lends its votes to
    least_share: float = 0.3  # a term with less of the query than this has no vote


class Index(NamedTuple):
    postings: Rows  # by word: the terms that have it
    word_weights: np.ndarray
    terms: np.ndarray
    priors: np.ndarray  # by concept: the factor for being commonly used
    categories: np.ndarray  # by concept: the category that it belongs to, or -1


@kernel
def best_concepts(
    choices: np.ndarray, index: Index, offered: np.ndarray, limit: int, weights: Weights
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Best first: `offered` concepts, their shares of all votes, and a public term of each or -1."""
    terms, size = index.terms, len(offered)
    votes, best_vote, best_term = np.zeros(size), np.zeros(size), np.zeros(size, np.int32)
    start = 0
    for end in range(1, len(choices) + 1):
        if end < len(choices) and choices[end].reading == choices[start].reading:
            continue
        found, covered, slots = _overlap(choices[start:end], index)
        asked, start = choices[start].asked, end
        for number in range(len(terms)):
            if found[number] < weights.least_share * asked:
                continue
            term = terms[number]
            missing, extra = asked - found[number], max(term.weight - covered[number], 0.0)
            merit = weights.same_start if slots[number] & _SAME_START else 0.0
            merit -= missing * (weights.missing + weights.missing_share / asked)
            merit -= extra * (weights.extra + weights.extra_share / term.weight)
            if term.public and extra < _NOTHING and missing < _NOTHING * asked:
                merit += weights.whole
            vote = exp(merit)
            votes[term.concept] += vote * term.votes
            if term.public and vote > best_vote[term.concept]:
                best_vote[term.concept], best_term[term.concept] = vote, number + 1

    concepts, scores, shown = np.zeros(limit, np.int32), np.zeros(limit), np.zeros(limit, np.int32)
    count, total, decay = 0, 0.0, exp(-weights.inherited)
    for concept in range(size):
        score, category, lent = votes[concept], index.categories[concept], decay
        for _ in range(_LEVELS):
            if category < 0:
                break
            score, category, lent = score + lent * votes[category], index.categories[category], lent * decay
        if score == 0 or not offered[concept]:
            continue
        score *= index.priors[concept]
        total += score
        if count < limit or score > scores[limit - 1]:
            count = min(count + 1, limit)
            place = count - 1
            while place > 0 and scores[place - 1] < score:
                concepts[place], scores[place] = concepts[place - 1], scores[place - 1]
                place -= 1
            concepts[place], scores[place] = concept, score
    for place in range(count):
        scores[place] /= total
        shown[place] = best_term[concepts[place]] - 1
    return concepts[:count], scores[:count], shown[:count]


_LEVELS = 4  # of categories above a code
_NOTHING = 0.15  # a little weight, such as a word loses by not being typed to its end
_SAME_START = 0x80  # a flag beside the number of the last slot that a term has matched


@kernel
def _overlap(choices: np.ndarray, index: Index) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By term: the weight of the typed words that it has, that of its words which match them, and flags."""
    size, postings = len(index.terms), index.postings
    found, covered, slots = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.uint8)
    for choice in choices:
        for word in range(choice.first, choice.end):
            for place in range(postings.starts[word], postings.starts[word + 1]):
                term = postings.values[place]
                if slots[term] & ~_SAME_START != choice.slot:
                    slots[term] = slots[term] & _SAME_START | choice.slot
                    found[term] += choice.weight
                    covered[term] += choice.cover * index.word_weights[word]
                if choice.slot == 1 and index.terms[term].first_word == word:
                    slots[term] |= _SAME_START
    return found, covered, slots
