"""Pairs of descriptions, as in section 2: positives within a concept, negatives from retrieval."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clinorm.errors import ClinormError
from clinorm.match.retrieve.index import TRIGRAMS, Hits, Index, Texts
from clinorm.text.fold import fold
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.terms import Corpus, Term
from clinorm_trainer.paper.split import Split

RETRIEVED = 20  # descriptions for each query
_POSITIVE_SHARE = 396_032 / 1_173_617  # the paper's
_MOST_TERMS = 100  # of one concept, as in the paper
_POSTINGS = 40_000  # ten times what serving reads, so that the search is all but exact
_LEAST_QUERIES = 10  # with a pair of each kind, so that five folds can be made


class Pairs(NamedTuple):
    """`first` and `second` are places in `Descriptions.wordings`: the query, and a training description."""

    first: np.ndarray
    second: np.ndarray
    same: np.ndarray

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(*(column[rows] for column in self))

    def sample(self, most: int, random: np.random.Generator) -> "Pairs":
        return self.take(random.permutation(len(self.same))[:most])


class Retrieved(NamedTuple):
    """Each test row's nearest training descriptions, best first."""

    pairs: Pairs
    rows: np.ndarray  # by pair: its test row
    codes: list[str]  # of the retrieved description
    cosines: np.ndarray
    identical: np.ndarray


@dataclass
class Descriptions:
    wordings: list[str]  # those for training, by concept and the most used first; then each test row's
    concepts: np.ndarray  # of those for training
    codes: list[str]  # by concept

    @classmethod
    def of(cls, split: Split) -> "Descriptions":
        """A pair's features cannot tell one wording's concepts apart, so it stands for its most used one."""
        corpus = Corpus.of(split.thesaurus, count_history(split.history, (), 0))
        commonest: dict[str, Term] = {}
        for term in sorted(corpus.terms, key=lambda term: -term.uses):
            if not term.proposed:
                commonest.setdefault(term.wording.lower(), term)
        training = sorted(commonest, key=lambda wording: commonest[wording].concept)
        concepts = np.array([commonest[wording].concept for wording in training], int)
        return cls(training + [fold(row.text) for row in split.test], concepts, corpus.codes)

    @property
    def training(self) -> list[str]:
        return self.wordings[: len(self.concepts)]

    def retrieved_pairs(self, most: int, random: np.random.Generator) -> Pairs:
        """What training descriptions retrieve from among the others."""
        queries = random.permutation(len(self.concepts))[: most // 8]
        found = self._nearest(queries, RETRIEVED + 1).documents
        first, second = np.repeat(queries, found.shape[1]), found.ravel()
        pairs = Pairs(first, second, self.concepts[first] == self.concepts[second])
        pairs = pairs.take((second >= 0) & (second != first))
        if min(len(np.unique(pairs.first[pairs.same == kind])) for kind in (True, False)) < _LEAST_QUERIES:
            raise ClinormError(
                f"too little to learn from: the paper's models need {_LEAST_QUERIES} descriptions that "
                "resemble another of their own concept, and as many that resemble one of another concept"
            )
        return pairs

    def paper_pairs(self, retrieved: Pairs, most: int, random: np.random.Generator) -> Pairs:
        """Where there are more than `most`, each kind is sampled to its share in the paper."""
        _, starts, sizes = np.unique(self.concepts, return_index=True, return_counts=True)
        sizes = np.minimum(sizes, _MOST_TERMS)
        ends = (sizes * (sizes - 1)).cumsum()
        # Pairs are numbered through the concepts, so that a sample needs no list of them all.
        drawn = random.choice(ends[-1], min(ends[-1], round(most * _POSITIVE_SHARE)), replace=False)
        concept = np.searchsorted(ends, drawn, "right")
        ours, theirs = np.divmod(ends[concept] - 1 - drawn, sizes[concept] - 1)
        positives = starts[concept] + ours, starts[concept] + theirs + (theirs >= ours), drawn >= 0
        negatives = retrieved.take(~retrieved.same).sample(most - len(drawn), random)
        return Pairs(*map(np.concatenate, zip(positives, negatives, strict=True)))

    def test_pairs(self, split: Split) -> Retrieved:
        asked = self.wordings[len(self.concepts) :]
        hits = self._nearest(np.arange(len(self.concepts), len(self.wordings)), RETRIEVED)
        rows, ranks = np.nonzero(hits.documents >= 0)
        second = hits.documents[rows, ranks]
        codes = [self.codes[concept] for concept in self.concepts[second]]
        same = [code in split.test[row].codes for row, code in zip(rows.tolist(), codes, strict=True)]
        identical = [asked[row] == self.wordings[other] for row, other in zip(rows, second, strict=True)]
        pairs = Pairs(rows + len(self.concepts), second, np.array(same, bool))
        return Retrieved(pairs, rows, codes, hits.cosines[rows, ranks], np.array(identical, bool))

    def _nearest(self, queries: np.ndarray, limit: int) -> Hits:
        vectors = self._index.vectorize(_as_letters([self.wordings[query] for query in queries]))
        hits = self._index.search(vectors, None, 3 * limit, _POSTINGS)
        # Trigrams make up only a part of each vector's length; the rest belongs to words.
        share = np.bincount(vectors.rows(), vectors.weights**2 * (vectors.columns < TRIGRAMS), len(queries))
        return Hits(hits.documents[:, :limit], hits.cosines[:, :limit] / np.maximum(share, 1e-9)[:, None])

    @cached_property
    def _index(self) -> Index:
        size = len(self.concepts)
        return Index.build(_as_letters(self.training), 0, np.arange(size), np.ones(size, bool))


def _as_letters(wordings: list[str]) -> Texts:
    """With no vocabulary the product's index compares character trigrams alone, as the paper's engine did."""
    return Texts.of([wording.split() for wording in wordings], {})
