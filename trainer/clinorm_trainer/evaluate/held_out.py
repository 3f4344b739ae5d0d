"""The figures that training prints. They come from real entries only: held-out terms are too tidy."""

from typing import Any

import numpy as np

from clinorm.match.decide import Case, decide
from clinorm.match.tables import TERM
from clinorm_trainer.corpus.folds import Kind
from clinorm_trainer.evaluate.quality import Outcomes, measure
from clinorm_trainer.learn.examples import Examples
from clinorm_trainer.learn.ranker import HeldOut


def quality_of(examples: Examples, held_out: HeldOut, threshold: float, rows_are: str) -> dict[str, Any]:
    ranking, confidence = held_out
    winners, entries = ranking.rows[:, 0], examples.entries
    no, terms = np.zeros(len(winners), bool), np.zeros(len(winners), TERM)
    case = Case(
        examples.features[winners], confidence, ranking.shares, ranking.absent, no, no, terms, no, ~no, no
    )
    right, coded, confidences = (np.zeros(len(entries), kind) for kind in (bool, bool, float))
    right[ranking.entries], confidences[ranking.entries] = examples.right[winners], confidence
    coded[ranking.entries] = decide(case, threshold) == 0
    outcomes = Outcomes(right, entries["has_concept"], confidences, coded, entries["known"])
    rows = np.repeat(np.arange(len(entries)), entries["rows"] * (entries["kind"] == Kind.HISTORY))
    return {"measured_on": rows_are, **measure(outcomes.take(rows))}
