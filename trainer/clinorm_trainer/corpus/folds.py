"""Splits a corpus for cross-fitting: each fold's entries are scored by tables built without them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from random import Random
from typing import NamedTuple

from clinorm.thesaurus import is_partial
from clinorm_trainer.corpus.history import FOLDS
from clinorm_trainer.corpus.noise import garbled, reworded, strange_word, with_a_strange_word
from clinorm_trainer.corpus.terms import Corpus, Term, Use

ENOUGH_HISTORY = 300  # distinct wordings, from which confidence is calibrated on history
_TERMS_BUILT = 30_000  # over all folds, where history does not call for more
_ROWS_WANTED = 15_000  # held-out history rows, over all folds
_MOST_ENTRIES = 24_000  # that are held out, over all folds
_MOST_TERMS, _TERMS_BESIDE_HISTORY = 16_000, 5000
_ONE_TERM_IN = 8  # is held out in a fold
_ONE_STARTER_TERM_IN, _ONE_PROBLEM_IN = 5, 7
_LEAST_GENERATED, _MOST_GENERATED = 600, 4000
_SHORTEST_GARBLED = 6
_WITH_A_SIDE, _WITH_A_STRANGE_WORD = 0.3, 0.25  # of the entries that get a detail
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
    return len({wording for rows in corpus.history for wording, _ in rows}) >= ENOUGH_HISTORY


def fold_count(corpus: Corpus) -> int:
    for_history = -(-_ROWS_WANTED // (len(corpus.history[0]) + 1)) if has_enough_history(corpus) else 1
    return min(max(_TERMS_BUILT // len(corpus.terms), for_history), FOLDS)


def make_folds(corpus: Corpus, seed: int) -> Iterator[Fold]:
    random, count = Random(seed), fold_count(corpus)
    most = (_TERMS_BESIDE_HISTORY if has_enough_history(corpus) else _MOST_TERMS) // count
    used = {term.concept for term in corpus.terms if term.uses}
    missing = 1 if has_enough_history(corpus) and is_partial(len(used), len(corpus.codes)) else _MISSING
    for rows, wordings in zip(corpus.history[:count], _terms_to_hold_out(corpus, random), strict=False):
        terms, queries = _hold_out(corpus, rows, set(wordings[:most]))
        terms = _without_some_concepts(terms, rows, missing, random)
        if not terms:  # a thesaurus of one term has nothing to spare
            terms, queries = corpus.terms, []
        queries = random.sample(queries, min(len(queries), _MOST_ENTRIES // count))
        generated = min(max(len(corpus.terms) // 2, _LEAST_GENERATED), _MOST_GENERATED) // count
        queries += _generate(terms, queries, generated, random)
        if not has_enough_history(corpus):
            queries += _with_details(terms, corpus, generated, random)
        if len(corpus.terms) < _TINY:
            strange = (
                with_a_strange_word(term.wording, random) for term in random.choices(terms, k=generated)
            )
            queries += [Query(wording, frozenset(), 1, Kind.GARBLED) for wording in strange]
        yield Fold(terms, queries)


def _terms_to_hold_out(corpus: Corpus, random: Random) -> Iterator[list[str]]:
    """For each fold, wordings that history lacks.

    Starter wordings are what people type, so they come first. Some concepts lose all of theirs, since the
    rarer problems must be found from the list alone. A title is no test where its plain wording stays behind.
    """
    used = {wording for rows in corpus.history for wording, _ in rows}
    titled = {term.concept for term in corpus.terms if term.origin == "title"}
    free = [
        term for term in corpus.terms if term.in_thesaurus and term.wording not in used and not term.proposed
    ]
    starter = [term for term in free if term.origin == "starter"]
    everyday = sorted({term.wording for term in starter})
    problems = sorted({term.concept for term in starter})
    is_list = len(starter) > len(free) / 10 and bool(titled)
    listed = [] if is_list else sorted({t.wording for t in free if t.concept not in titled} - set(everyday))
    for wordings in (everyday, problems, listed):
        random.shuffle(wordings)
    for number in range(FOLDS):
        lost = set(problems[number::_ONE_PROBLEM_IN])
        own = [*everyday[number::_ONE_STARTER_TERM_IN], *(t.wording for t in starter if t.concept in lost)]
        theirs = listed[number::_ONE_TERM_IN]
        yield own + theirs if is_list else theirs + own


def _hold_out(corpus: Corpus, rows: Counter[Use], wordings: set[str]) -> tuple[list[Term], list[Query]]:
    wordings_of = Counter(term.concept for term in corpus.terms if term.origin != "starter")
    kept, concepts_of = [], defaultdict(set)
    for term in corpus.terms:
        if term.wording in wordings:
            concepts_of[term.wording].add(term.concept)
        elif not (taken := rows.get((term.wording, term.concept))):
            kept.append(term)
        # A concept's only wording leaves with its last use, which gives true cases of "no such concept".
        elif term.uses > taken or (
            term.in_thesaurus and (term.origin == "starter" or wordings_of[term.concept] > 1)
        ):
            kept.append(term._replace(uses=term.uses - taken))
    # The starter only adds to concepts that are there.
    gone = {concept for _, concept in rows if wordings_of[concept]}
    gone.difference_update(term.concept for term in kept if term.origin != "starter" or term.uses)
    kept = [term for term in kept if term.concept not in gone]
    queries = [
        Query(wording, frozenset({concept}), n, Kind.HISTORY) for (wording, concept), n in rows.items()
    ]
    return kept, queries + [
        Query(w, frozenset(concepts), 1, Kind.THESAURUS) for w, concepts in concepts_of.items()
    ]


def _without_some_concepts(
    terms: list[Term], rows: Counter[Use], missing: float, random: Random
) -> list[Term]:
    """History holds only entries that had a concept. Real ones may have none, so a few rare concepts go."""
    rare = sorted({concept for _, concept in rows} - {term.concept for term in terms if term.uses})
    gone = {concept for concept in rare if random.random() < missing}
    return [term for term in terms if term.concept not in gone]


def _with_details(terms: list[Term], corpus: Corpus, count: int, random: Random) -> list[Query]:
    """Everyday wordings with what clinicians add to them: a side, or a word of some other problem.

    A side changes nothing where no term of the concept's family has one. Another word may, so it only
    teaches ranking.
    """
    everyday = [term for term in terms if term.origin == "starter" and not term.proposed]
    sides = {word for side in corpus.sides for word in side.split()}
    sided = {corpus.families[term.concept] for term in terms if not sides.isdisjoint(term.wording.split())}
    details = [word for term in everyday for word in term.wording.split()[1:] if word not in sides]
    queries = []
    for term in random.choices(everyday, k=count) if details else ():
        side = random.choice(corpus.sides[:2]).partition(" ")[0]
        if side and corpus.families[term.concept] not in sided and random.random() < _WITH_A_SIDE:
            wording, kind = random.choice([f"{term.wording} {side}", f"{side} {term.wording}"]), Kind.GARBLED
        elif random.random() < _WITH_A_STRANGE_WORD:
            wording, kind = f"{term.wording} {strange_word(random)}", Kind.REWORDED
        else:
            wording, kind = (
                " ".join([term.wording, *random.choices(details, k=random.randint(1, 2))]),
                Kind.REWORDED,
            )
        queries.append(Query(wording, frozenset({term.concept}), 1, kind))
    known = {term.wording for term in terms}
    return [query for query in queries if query.wording not in known]


def _generate(terms: list[Term], held_out: list[Query], count: int, random: Random) -> list[Query]:
    """Echoes of the fold's terms, garbled wordings and reworded ones."""
    known = {term.wording for term in terms}
    # Entries are short, so long terms stand in for few of them.
    # A past entry's echo would teach that one row is always right.
    listed = [term for term in terms if term.in_thesaurus and not term.proposed] or terms
    sampled = random.choices(listed, [1 / max(len(term.wording), 20) ** 2 for term in listed], k=count)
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
