"""Tunes an encoder without some of the held-out entries, and learns from those how far to trust it."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from clinorm.encoder.meanings import Meanings
from clinorm.encoder.pretrained import Encode, Encoder, open_network
from clinorm.encoder.stored import StoredNetwork
from clinorm.match.features.describe import Described
from clinorm.match.rescorer import FAST_PATH_WEIGHTS, Blend, Contest, Rescorer, Verdicts
from clinorm_trainer.corpus.folds import Fold, Kind, fold_count, has_enough_history, make_folds
from clinorm_trainer.corpus.terms import Corpus, Term
from clinorm_trainer.encoder.batches import make_batches
from clinorm_trainer.learn.calibration import logistic
from clinorm_trainer.learn.examples import Examples
from clinorm_trainer.learn.ranker import HeldOut
from clinorm_trainer.options import TrainingOptions

if TYPE_CHECKING:
    from clinorm_trainer.encoder.tuning import Tuner

_LEFT_OUT = 4  # one fold in this many
_CHUNK = 2000  # texts that are encoded between two reports of progress
_PRIOR = 2.0  # the pull of each weight towards repeating the fast path
_BESIDE_REAL = 0.2  # the weight of an entry that only stands in for a real one

# Starts a stage with a name and a number of steps, and gives what to call after each.
Stage = Callable[[str, int], Callable[[], object]]


class Rescoring(NamedTuple):
    rescorer: Rescorer
    manifest: dict[str, Any]
    examples: Examples  # in which only the entries that the tuning left out count any rows
    held_out: HeldOut


class Tuned(NamedTuple):
    """What a rebuilt model keeps of the encoder. The blend cannot be fitted again: the network has seen
    the rows that would be held out."""

    network: StoredNetwork
    blend: Blend
    manifest: dict[str, Any]

    def rescorer(self, terms: Sequence[Term], concepts: int, stage: Stage) -> Rescorer:
        vectors = Vectors({term.wording for term in terms}, open_network(self.network), stage)
        return Rescorer(self.network, vectors.meanings(terms, concepts), self.blend)


class Vectors:
    """Each wording's vector, encoded once."""

    def __init__(self, wordings: set[str], encode: Encode, stage: Stage) -> None:
        ordered = sorted(wordings, key=lambda wording: (len(wording), wording))
        chunks, starts = [], range(0, len(ordered), _CHUNK)
        done = stage("Encoding the terms", len(starts))
        for start in starts:
            vectors = encode(ordered[start : start + _CHUNK])
            chunks.append(np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True))).astype(np.int8))
            done()
        self._rows = {wording: row for row, wording in enumerate(ordered)}
        self._table = np.concatenate(chunks)
        self._scales = 1 / np.sqrt(np.einsum("ij,ij->i", self._table, self._table, dtype=np.float32))

    def of(self, wording: str) -> np.ndarray:
        return self._table[self._rows[wording]] * self._scales[self._rows[wording]]

    def meanings(self, terms: Sequence[Term], concepts: int) -> Meanings:
        """A term from an unconfirmed link is left out: nothing that is coded may rest on one."""
        numbers = np.flatnonzero([not term.proposed for term in terms]).astype(np.int32)
        rows = [self._rows[terms[number].wording] for number in numbers.tolist()]
        owners = np.array([terms[number].concept for number in numbers.tolist()], np.int32)
        vectors, scales = self._table[rows], self._scales[rows]
        sums = csr_array((scales, (owners, np.arange(len(rows)))), (concepts, len(rows))) @ vectors
        return Meanings(numbers, owners, vectors, scales, np.maximum(np.linalg.norm(sums, axis=1), 1e-6))


def open_tuner(name: str) -> "Tuner":
    encoder = Encoder(name)  # which says what to install, where the import below would not
    from clinorm_trainer.encoder.tuning import Tuner

    return Tuner(encoder)


def fit_rescorer(
    tuner: "Tuner",
    corpus: Corpus,
    terms: Sequence[Term],
    fitted: tuple[Examples, HeldOut],
    options: TrainingOptions,
    stage: Stage,
) -> Rescoring:
    """`terms` are in the model's order, and `fitted` is the fast path's cross-fitting on the same corpus."""
    examples, held_out = fitted
    folds = list(islice(make_folds(corpus, options.seed), max(fold_count(corpus) // _LEFT_OUT, 1)))
    batches = make_batches(_in_every_fold(corpus, folds), options.encoder_steps, options.seed)
    tuner.tune(batches, stage("Tuning the encoder", len(batches)))

    ends = np.cumsum([len(fold.queries) for fold in folds])
    described = Described(examples.starts, examples.concepts, examples.concepts, examples.features)
    fast, weights = Verdicts(described, *held_out), _weights(examples, has_enough_history(corpus))
    weights[ends[-1] :] = 0
    places = fast.unsure(options.threshold)
    places = places[weights[fast.ranking.entries[places]] > 0]
    entries = fast.ranking.entries[places]
    queries = [examples.queries[entry] for entry in entries]
    vectors = Vectors({found.wording for found in (*terms, *queries)}, tuner.encode, stage)

    blend, ours = Blend(np.array([*FAST_PATH_WEIGHTS.values()]), np.array([1.0, 0.0])), fast
    right = examples.right
    if queries:
        meanings = [vectors.meanings(fold.terms, len(corpus.codes)) for fold in folds]
        asked = zip(np.searchsorted(ends, entries, "right"), queries, strict=True)
        contest = Contest.of(fast, places, (meanings[f].near(vectors.of(q.wording)) for f, q in asked))
        owners = np.repeat(np.arange(len(queries)), np.diff(contest.starts))
        wanted = np.array([c in queries[q].concepts for q, c in zip(owners, contest.concepts, strict=True)])
        blend = _fit_blend(contest, wanted, weights[entries], blend.weights)
        ours = blend.settle(fast, contest, options.threshold)
        right = np.concatenate([right, wanted[contest.rows < 0]])

    left_out = examples.entries.copy()
    left_out["rows"][ends[-1] :] = 0
    real = places[(weights[entries] >= 1) & left_out["has_concept"][entries]]
    name = options.encoder or ""
    manifest = {
        "name": Path(name).resolve().name if Path(name).is_dir() else name,
        "steps": len(batches),
        "unsure_entries": len(real),
        "right_without": int(right[fast.ranking.rows[real, 0]].sum()),
        "right_with": int(right[ours.ranking.rows[real, 0]].sum()),
    }
    return Rescoring(
        Rescorer(tuner.stored(), vectors.meanings(terms, len(corpus.codes)), blend),
        manifest,
        examples._replace(
            entries=left_out, concepts=ours.described.concepts, features=ours.described.features, right=right
        ),
        HeldOut(ours.ranking, ours.confidence),
    )


def _in_every_fold(corpus: Corpus, folds: Sequence[Fold]) -> list[Term]:
    kept = set.intersection(*({(term.wording, term.concept) for term in fold.terms} for fold in folds))
    return [term for term in corpus.terms if (term.wording, term.concept) in kept and not term.proposed]


def _weights(examples: Examples, on_history: bool) -> np.ndarray:
    """By entry: 1 or more for the kind that confidence is calibrated on, and 0 for a known wording."""
    entries, by_source = examples.entries, np.zeros(len(Kind))
    by_source[Kind.HISTORY], by_source[Kind.GARBLED] = 1, _BESIDE_REAL
    by_source[Kind.THESAURUS] = _BESIDE_REAL if on_history else 1
    return by_source[entries["kind"]] * np.sqrt(entries["rows"]) * ~entries["known"]


def _fit_blend(contest: Contest, right: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> Blend:
    """Maximizes the softmax probability of an entry's right candidates, or of "none" where it has none."""
    owners = np.repeat(np.arange(len(weights)), np.diff(contest.starts))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(contest.columns @ line, -50, 50))
        total, wanted = 1 + np.bincount(owners, odds), np.bincount(owners, odds * right)
        wanted[wanted == 0] = 1
        slopes = weights[owners] * odds * (1 / total[owners] - right / wanted[owners])
        value = weights @ np.log(total / wanted) + _PRIOR * np.sum((line - prior) ** 2)
        return value, slopes @ contest.columns + 2 * _PRIOR * (line - prior)

    line = minimize(loss, prior, jac=True, method="L-BFGS-B").x.round(4)
    ranking = contest.rank(line)
    inputs, right = np.stack([ranking.log_odds(), np.ones(len(weights))], axis=1), right[ranking.rows[:, 0]]
    return Blend(line, logistic(inputs, right, weights * (weights >= 1), np.array([1, 0]), np.array([10, 2])))
