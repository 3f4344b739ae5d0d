"""The method of Dioşan, Rogozan and Pécuchet (2008): five set measures and two lengths feed an RBF SVM."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from clinorm.cores import available_cores
from clinorm.errors import ClinormError
from clinorm_trainer.align.aligner import Alignment
from clinorm_trainer.align.blocks import BLOCK, best_threshold
from clinorm_trainer.align.candidates import find_candidates
from clinorm_trainer.align.corpus import Corpus
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.labels import Labels
from clinorm_trainer.align.tagger import Level, Tag, bag

MEASURES = ("Matching", "Dice", "Jaccard", "Overlap", "Cosine")
FOLDS = 10
PENALTIES = 2.0 ** np.arange(-10, 11, 4)  # C
BANDWIDTHS = 2.0 ** np.arange(-4, 2)  # sigma
MAX_POINTS = 300  # of each class

Bag = frozenset[str]


def pair_features(pairs: Sequence[tuple[Bag, Bag]]) -> np.ndarray:
    """A row a pair: the five MEASURES, then the two lengths."""
    sizes = np.array([(len(a & b), len(a), len(b)) for a, b in pairs], float).reshape(-1, 3)
    shared, first, second = sizes.T
    divisors = (
        (first + second) / 2,
        first + second - shared,
        np.minimum(first, second),
        np.sqrt(first * second),
    )
    return np.column_stack(
        [shared, *(shared / np.maximum(divisor, 0.5) for divisor in divisors), first, second]
    )


@dataclass
class Svm:
    scale: np.ndarray  # brings each feature to [0, 1], which the range of bandwidths assumes
    machine: SVC
    validated_f: float
    threshold: float  # the decision value that gave it
    sigmoid: LogisticRegression

    @classmethod
    def fit(cls, features: np.ndarray, right: np.ndarray) -> "Svm":
        """Searches the grid in parallel, for the best F-measure in ten-fold cross-validation."""
        if min(right.sum(), (~right).sum()) < FOLDS:
            raise ClinormError(f"the paper's method needs at least {FOLDS} links, or pairs with equal labels")
        scale = np.maximum(features.max(0), 1e-9)
        kept, weights = _sample(features[:, 0], right)
        points, right = features[kept] / scale, right[kept]
        # Most pairs are wrong. Unbalanced, an SVM calls them all so, and its decision values are noise.
        balanced = weights / np.where(right, weights @ right, weights @ ~right) * len(right) / 2
        folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(points, right))

        def trained(setting: tuple[float, float], rows: np.ndarray) -> SVC:
            penalty, bandwidth = setting
            machine = SVC(C=penalty, gamma=1 / (2 * bandwidth**2), tol=0.01)
            return machine.fit(points[rows], right[rows], sample_weight=balanced[rows])

        def validate(setting: tuple[float, float]) -> np.ndarray:
            decisions = np.empty(len(points))
            with config_context(assume_finite=True, skip_parameter_validation=True):
                for seen, unseen in folds:
                    decisions[unseen] = trained(setting, seen).decision_function(points[unseen])
            return decisions

        grid = list(product(PENALTIES, BANDWIDTHS))
        with ThreadPoolExecutor(available_cores()) as threads:
            validated = list(threads.map(validate, grid))
        results = [best_threshold(decisions, right, weights) for decisions in validated]
        best = max(range(len(grid)), key=lambda number: results[number][0])
        sigmoid = LogisticRegression(C=1e4).fit(validated[best][:, None], right, sample_weight=weights)
        return cls(scale, trained(grid[best], np.arange(len(points))), *results[best], sigmoid)

    def decisions(self, features: np.ndarray) -> np.ndarray:
        return self.machine.decision_function(features / self.scale)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return expit(self.sigmoid.decision_function(self.decisions(features)[:, None]))


def _sample(similarity: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights. An SVM's cost grows with the square of its points, and the grid fits hundreds.

    Wrong pairs that share most shape the boundary, and are kept; a weighted sample stands for the rest.
    """
    random = np.random.default_rng(0)
    wrong = random.permutation(np.flatnonzero(~right))
    wrong = wrong[np.argsort(-similarity[wrong], kind="stable")]
    half = MAX_POINTS // 2
    rows, weights = [], []
    for stratum, most in ((np.flatnonzero(right), MAX_POINTS), (wrong[:half], half), (wrong[half:], half)):
        drawn = random.permutation(stratum)[:most]
        rows.append(drawn)
        weights.append(np.full(len(drawn), len(stratum) / max(len(drawn), 1)))
    return np.concatenate(rows), np.concatenate(weights)


def align_as_paper(
    corpus: Corpus, tag: Tag, level: Level, same: Collection[Pair], different: Collection[Pair] = ()
) -> Alignment:
    """sS5 over whole dictionaries: each general definition meets a block's worth of candidates."""
    links = same or [pair for pair in Labels(corpus).seeds() if pair not in different]
    candidates = find_candidates(corpus, links, BLOCK)
    used, right = candidates.used & ~candidates.marked(different), candidates.marked(links)
    bags = [bag(tagged, level) for tagged in tag(corpus.specialised.definitions + corpus.general.definitions)]
    rows = enumerate(candidates.table.tolist(), corpus.split)
    features = pair_features(
        [(bags[specialised], bags[general]) for general, row in rows for specialised in row]
    )
    taught = (used & right.any(1, keepdims=True)).ravel()
    svm = Svm.fit(features[taught], right.ravel()[taught])
    return Alignment(candidates.table, np.where(used, svm.probabilities(features).reshape(used.shape), -1))
