"""Cross-fitted training examples: held-out entries with their candidates' features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clinorm.kernels.rows import starts_of
from clinorm.match.features.describe import describe
from clinorm.match.retrieve.retriever import Retriever
from clinorm_trainer.corpus.folds import Fold, Kind, Query, has_enough_history, make_folds
from clinorm_trainer.corpus.terms import Corpus, Term
from clinorm_trainer.learn.build import build
from clinorm_trainer.learn.threads import in_parallel
from clinorm_trainer.options import TrainingOptions

ENTRY = np.dtype([("kind", np.int8), ("rows", np.int32), ("has_concept", np.bool_), ("known", np.bool_)])


class Examples(NamedTuple):
    """Entry i has the candidates from `starts[i]` to `starts[i + 1]`."""

    queries: list[Query]
    entries: np.ndarray
    starts: np.ndarray
    concepts: np.ndarray
    features: np.ndarray
    right: np.ndarray


def cross_fit(corpus: Corpus, options: TrainingOptions, done: Callable[[], object]) -> Examples:
    typed = has_enough_history(corpus)

    def held_out(fold: Fold) -> Examples:
        return examples_of(fold.queries, fold.terms, build(fold.terms, corpus, options).retriever, typed)

    parts = in_parallel(held_out, list(make_folds(corpus, options.seed)), done)
    return Examples(
        [query for part in parts for query in part.queries],
        np.concatenate([part.entries for part in parts]),
        starts_of(np.concatenate([np.diff(part.starts) for part in parts]).tolist()),
        np.concatenate([part.concepts for part in parts]),
        np.concatenate([part.features for part in parts]),
        np.concatenate([part.right for part in parts]),
    )


def examples_of(queries: list[Query], terms: list[Term], retriever: Retriever, typed: bool) -> Examples:
    """`retriever` was built from `terms`, which lack the queries."""
    wordings = [query.wording for query in queries]
    starts, concepts, _, features = describe(retriever, wordings, retriever.vocabulary.read(wordings))
    present, known = {term.concept for term in terms}, {term.wording for term in terms}
    entries = np.array(
        [(q.kind, q.rows, not present.isdisjoint(q.concepts), q.wording in known) for q in queries], ENTRY
    )
    entry_of = np.repeat(np.arange(len(entries)), np.diff(starts))
    features["typed_by_a_person"] = typed & np.isin(entries["kind"], [Kind.HISTORY, Kind.GARBLED])[entry_of]
    right = [
        c in queries[entry].concepts for entry, c in zip(entry_of.tolist(), concepts.tolist(), strict=True)
    ]
    return Examples(queries, entries, starts, concepts, features, np.array(right, bool))
