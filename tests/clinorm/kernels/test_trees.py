import numpy as np
import pytest
import xgboost

from clinorm_trainer.learn.boosting import convert


@pytest.mark.parametrize(
    "settings",
    [{"max_depth": 6, "max_bin": 64}, {"max_depth": 11, "max_bin": 1024}, {"min_child_weight": 1e9}],
    ids=["as in training", "more leaves and thresholds than a byte can number", "no split"],
)
def test_trees_score_rows_as_xgboost_does_in_a_batch_or_alone(settings):
    random = np.random.default_rng(0)
    table = random.random((1500, 3), np.float32)
    target = np.sin(40 * table[:, 0]) + np.sin(30 * table[:, 2]) + random.normal(0, 0.1, len(table))
    booster = xgboost.train(
        {"base_score": 0, "nthread": 1, "lambda": 0, **settings}, xgboost.DMatrix(table, target), 8
    )
    trees = convert(booster)
    scores = trees.score(table)
    assert scores == pytest.approx(booster.predict(xgboost.DMatrix(table)), abs=1e-5)
    assert trees.score(table[700:701]) == scores[700]
