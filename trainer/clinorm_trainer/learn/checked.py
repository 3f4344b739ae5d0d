"""Calibrates confidence on rows that are known to be right. They teach no wording, so stay a fair test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clinorm.match.calibrate import calibrated
from clinorm.match.rank import Ranker
from clinorm.model.concepts import Concepts
from clinorm.model.sources import PastWording
from clinorm.text.fold import fold, wording_of
from clinorm.thesaurus import CheckedRow
from clinorm_trainer.corpus.folds import Kind, Query
from clinorm_trainer.evaluate.held_out import quality_of
from clinorm_trainer.learn.build import Built
from clinorm_trainer.learn.calibration import Answered, fit_on_checked
from clinorm_trainer.learn.examples import examples_of
from clinorm_trainer.learn.ranker import HeldOut

_PARTS = 5


def before_audits(history: list[PastWording], checked: Sequence[CheckedRow]) -> list[PastWording]:
    """Without the decisions on audited wordings, which would give the model the audits' answers."""
    audited, earlier = {fold(row.text) for row in checked if row.audited}, []
    for past in history:
        if past.decided and fold(past.text) in audited:
            counts = [*past.by_fold]
            counts[counts.index(max(counts))] -= 1
            past = past._replace(by_fold=counts, decided=False)
        if any(past.by_fold):
            earlier.append(past)
    return earlier


def calibrate_on(
    checked: Sequence[CheckedRow],
    built: Built,
    ranker: Ranker,
    concepts: Concepts,
    held_out: Answered,
    threshold: float,
) -> dict[str, Any] | None:
    """Sets the ranker's calibration. Returns the quality on the rows, unless all of them are audits."""
    known = {term.wording for term in built.terms}
    rows = [(wording, row) for row in checked if (wording := wording_of(row.text, known))]
    queries = [
        Query(
            wording,
            frozenset(concepts.numbers[c] for c in map(concepts.find, row.codes) if c),
            1,
            Kind.HISTORY,
        )
        for wording, row in rows
    ]
    examples = examples_of(queries, built.terms, built.retriever, ranker.calibrated_on_history)
    ranking = ranker.rank(examples.features, examples.starts)
    winners, audited = ranking.rows[:, 0], np.array([row.audited for _, row in rows], bool)
    log_odds = ranker.log_odds(ranking, examples.features)
    # A row that only refutes one code says nothing of any other.
    refuted = np.array([concepts.numbers.get(row.refuted, -1) for _, row in rows], int)[ranking.entries]
    telling = (refuted < 0) | (refuted == examples.concepts[winners])
    answered = Answered(log_odds, examples.features[winners], examples.right[winners], np.ones(len(winners)))
    start, from_audit = ranker.calibration, audited[ranking.entries]

    def fit(chosen: np.ndarray) -> np.ndarray:
        chosen = chosen & telling
        return fit_on_checked(answered.take(chosen), from_audit[chosen], held_out, start, threshold)

    # Each part's confidence comes from curves that were fitted without it.
    part_of, confidence = np.arange(len(winners)) % _PARTS, np.zeros(len(winners))
    for part in (part_of == number for number in range(_PARTS)):
        confidence[part] = calibrated(log_odds[part], answered.winners[part], fit(~part))
    ranker.calibration = fit(part_of >= 0)
    examples.entries["rows"] = ~audited
    return (
        None
        if audited.all()
        else quality_of(examples, HeldOut(ranking, confidence), threshold, "checked rows")
    )
