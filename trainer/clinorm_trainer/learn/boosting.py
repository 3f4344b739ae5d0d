"""Fits trees with XGBoost and converts them to the arrays that serving reads."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import orjson
import xgboost

from clinorm.match.trees import Trees

# From the trees' scores so far to each row's gradient and curvature.
Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
_BINS = 64
_QUANTILES = 2048  # of each column, among which the bins' edges are chosen


def boost(table: np.ndarray, objective: Objective, rounds: int, settings: Mapping[str, Any]) -> Trees:
    # XGBoost would find the quantiles itself, but that takes it up to a third of the whole fit.
    ranks = np.linspace(0, len(table) - 1, min(len(table), _QUANTILES)).astype(int)
    edges = xgboost.QuantileDMatrix(np.sort(table.T.copy())[:, ranks].T, max_bin=_BINS, nthread=1)
    booster = xgboost.train(
        {"base_score": 0, "max_bin": _BINS, "nthread": 1, "disable_default_eval_metric": True, **settings},
        xgboost.QuantileDMatrix(table, max_bin=_BINS, nthread=1, ref=edges),
        rounds,
        obj=lambda scores, _: objective(scores),
    )
    return convert(booster)


def convert(booster: xgboost.Booster) -> Trees:
    splits: list[tuple[int, float, float, float]] = []

    def visit(tree: dict[str, list[Any]], node: int) -> float:
        """Adds a node's splits in post-order. Returns a leaf's value, or NaN for a split."""
        if tree["left_children"][node] < 0:
            return tree["split_conditions"][node]
        left, right = visit(tree, tree["left_children"][node]), visit(tree, tree["right_children"][node])
        splits.append((tree["split_indices"][node], tree["split_conditions"][node], left, right))
        return np.nan

    ends = []
    for tree in orjson.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        if not np.isnan(value := visit(tree, 0)):
            splits.append((0, 0.0, value, value))
        ends.append(len(splits))
    table = np.array(splits, np.float32).reshape(-1, 4)
    return Trees(
        table[:, 0].astype(np.int32), table[:, 1].copy(), table[:, 2:].copy(), np.array(ends, np.int32)
    )
