"""The paper's two classifiers. Each is fitted on pairs, and gives a pair's probability of being a match."""

from collections.abc import Callable

import numpy as np
import xgboost
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from clinorm_trainer.paper.pairs import Pairs

Score = Callable[[csr_array], np.ndarray]

_C = [0.03, 0.3, 3, 30]
_FOLDS = 5
_MOST_VALIDATED = 20_000  # pairs on which C is chosen
_MOST_TREES, _PATIENCE = 300, 15
_LEAST_USES = 8  # a tree cannot split on a rarer column, and each column costs time at every node


def _folds(pairs: Pairs, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """One query's pairs stay in one fold, since the model will be asked about new queries."""
    fold = np.random.default_rng(seed).permutation(pairs.first.max() + 1)[pairs.first] % _FOLDS
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(_FOLDS)]


def maxent(table: csr_array, pairs: Pairs, seed: int) -> Score:
    model = LogisticRegression(solver="liblinear", tol=1e-3, random_state=seed)
    rows = np.random.default_rng(seed).permutation(len(pairs.same))[:_MOST_VALIDATED]
    search = GridSearchCV(model, {"C": _C}, scoring="f1", cv=_folds(pairs.take(rows), seed), refit=False)
    search.fit(table[rows], pairs.same[rows])
    model.set_params(**search.best_params_).fit(table, pairs.same)
    return lambda asked: model.predict_proba(asked)[:, 1]


def boosted(table: csr_array, pairs: Pairs, seed: int) -> Score:
    uses = np.bincount(table.indices, minlength=table.shape[1])
    columns = np.flatnonzero(uses >= min(_LEAST_USES, uses.max()))
    fitting, stopping = (
        xgboost.DMatrix(table[rows][:, columns], pairs.same[rows]) for rows in _folds(pairs, seed)[0]
    )
    booster = xgboost.train(
        {"objective": "binary:logistic", "max_depth": 6, "eta": 0.3, "max_bin": 32, "seed": seed},
        fitting,
        _MOST_TREES,
        evals=[(stopping, "stopping")],
        callbacks=[xgboost.callback.EarlyStopping(rounds=_PATIENCE, save_best=True)],
        verbose_eval=False,
    )
    return lambda asked: booster.predict(xgboost.DMatrix(asked[:, columns]))


CLASSIFIERS = {"MaxEnt": maxent, "XGBoost": boosted}
