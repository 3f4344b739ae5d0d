"""Splits a corpus for cross-fitting: each fold's entries are scored by tables built without them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from random import Random
from typing import NamedTuple

from clinorm_trainer.corpus.noise import garbled, reworded, with_a_strange_word
from clinorm_trainer.corpus.terms import Corpus, Term, Use

ENOUGH_HISTORY = 300  # distinct wordings, from which confidence is calibrated on history
_MOST_FOLDS = 8
_TERMS_BUILT = 200_000  # over all folds, where history does not call for more
_BLOCK = 40  # history rows that are held out together
_MOST_ENTRIES = 30_000  # of each kind below, over all folds
_MOST_TERMS, _TERMS_BESIDE_HISTORY = 16_000, 5000
_LEAST_GENERATED, _MOST_GENERATED = 600, 4000
_SHORTEST_GARBLED = 6
_TINY = 200  # terms; fewer show too seldom that a near match can be wrong
_MISSING = 0.08  # of the concepts that only a fold's held-out rows use


class Kind(IntEnum):
    HISTORY = 0  # a held-out history row
    THESAURUS = 1  # a held-out term
    ECHO = 2  # a term that the fold has
    GARBLED = 3
    REWORDED = 4  # good for ranking only, since its meaning may have changed


class Query(NamedTuple):
    wording: str
    concepts: frozenset[int]  # the right ones; the fold may have none of them
    rows: int
    kind: Kind


class Fold(NamedTuple):
    terms: list[Term]
    queries: list[Query]


def has_enough_history(corpus: Corpus) -> bool:
    return len({wording for wording, _ in corpus.history}) >= ENOUGH_HISTORY


def fold_count(corpus: Corpus) -> int:
    return min(max(_TERMS_BUILT // len(corpus.terms), 5 if has_enough_history(corpus) else 1), _MOST_FOLDS)


def make_folds(corpus: Corpus, seed: int) -> Iterator[Fold]:
    random, count = Random(seed), fold_count(corpus)
    parts = max(count, 5)
    history = _deal(corpus.history, parts, random)
    used = {wording for wording, _ in corpus.history}
    unused = sorted({term.wording for term in corpus.terms if term.in_thesaurus} - used)
    random.shuffle(unused)
    most = (_TERMS_BESIDE_HISTORY if has_enough_history(corpus) else _MOST_TERMS) // count
    for number in range(count):
        terms, queries = _hold_out(corpus, history[number], set(unused[number::_MOST_FOLDS][:most]))
        terms = _without_some_concepts(terms, history[number], random)
        if not terms:  # a thesaurus of one term has nothing to spare
            terms, queries = corpus.terms, []
        queries = random.sample(queries, min(len(queries), _MOST_ENTRIES // count))
        generated = min(max(len(corpus.terms) // 2, _LEAST_GENERATED), _MOST_GENERATED) // count
        queries += _generate(terms, queries, generated, random)
        if len(corpus.terms) < _TINY:
            strange = (
                with_a_strange_word(term.wording, random) for term in random.choices(terms, k=generated)
            )
            queries += [Query(wording, frozenset(), 1, Kind.GARBLED) for wording in strange]
        yield Fold(terms, queries)


def _deal(history: list[Use], parts: int, random: Random) -> list[Counter[Use]]:
    """Neighbouring rows often come from one patient and are alike, so they are held out together."""
    block = max(min(_BLOCK, len(history) // 100), 1)
    if sum(ours[1] == theirs[1] for ours, theirs in pairwise(history)) > 0.6 * len(history):
        history = random.sample(history, len(history))  # sorted by code or text: neighbours tell nothing
    dealt: list[Counter[Use]] = [Counter() for _ in range(parts)]
    shift = random.randrange(block * parts)
    for place, use in enumerate(history):
        dealt[(place + shift) // block % parts][use] += 1
    return dealt


def _hold_out(corpus: Corpus, rows: Counter[Use], wordings: set[str]) -> tuple[list[Term], list[Query]]:
    wordings_of = Counter(term.concept for term in corpus.terms)
    kept, concepts_of = [], defaultdict(set)
    for term in corpus.terms:
        if term.wording in wordings:
            concepts_of[term.wording].add(term.concept)
        elif not (taken := rows.get((term.wording, term.concept))):
            kept.append(term)
        # A concept's only wording leaves with its last use, which gives true cases of "no such concept".
        elif term.uses > taken or (term.in_thesaurus and wordings_of[term.concept] > 1):
            kept.append(term._replace(uses=term.uses - taken))
    queries = [
        Query(wording, frozenset({concept}), n, Kind.HISTORY) for (wording, concept), n in rows.items()
    ]
    return kept, queries + [
        Query(w, frozenset(concepts), 1, Kind.THESAURUS) for w, concepts in concepts_of.items()
    ]


def _without_some_concepts(terms: list[Term], rows: Counter[Use], random: Random) -> list[Term]:
    """History holds only entries that had a concept. Real ones may have none, so a few rare concepts go."""
    rare = sorted({concept for _, concept in rows} - {term.concept for term in terms if term.uses})
    gone = {concept for concept in rare if random.random() < _MISSING}
    return [term for term in terms if term.concept not in gone]


def _generate(terms: list[Term], held_out: list[Query], count: int, random: Random) -> list[Query]:
    """Echoes of the fold's terms, garbled wordings and reworded ones."""
    known = {term.wording for term in terms}
    # Entries are short, so long terms stand in for few of them.
    sampled = random.choices(terms, [1 / max(len(term.wording), 20) ** 2 for term in terms], k=count)
    echoes = [Query(term.wording, frozenset({term.concept}), 1, Kind.ECHO) for term in sampled]
    # Garbling real entries keeps their real rate of error.
    typed = [query for query in held_out if query.kind == Kind.HISTORY and query.wording in known]
    originals = random.choices(typed, k=count) if len(typed) > count / 4 else echoes
    noisy = [
        query._replace(wording=garbled(query.wording, random), rows=1, kind=Kind.GARBLED)
        for query in originals
        if len(query.wording) >= _SHORTEST_GARBLED
    ]
    noisy += [
        query._replace(
            wording=reworded(query.wording, random.choice(terms).wording, random), kind=Kind.REWORDED
        )
        for query in echoes[: count // 2]
    ]
    return echoes[count // 2 :] + [query for query in noisy if query.wording and query.wording not in known]
