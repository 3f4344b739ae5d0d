"""Accuracy, F1, coverage and calibration of a set of answers."""

from typing import NamedTuple

import numpy as np

from clinorm.intervals import wilson

TARGET_PRECISION = 0.95
CALIBRATION_BINS = 10


class Outcomes(NamedTuple):
    """By row."""

    right: np.ndarray  # its first candidate is
    has_concept: np.ndarray  # the thesaurus has a right concept for it
    confidence: np.ndarray
    coded: np.ndarray  # it needs no review
    known: np.ndarray  # the model has seen its wording

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(*(column[rows] for column in self))

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """For each threshold, falling: how many rows reach it, and how many of those are right."""
        order = np.argsort(-self.confidence, kind="stable")
        last_of_value = np.flatnonzero(np.diff(self.confidence[order], append=-np.inf))
        return last_of_value + 1, self.right[order].cumsum()[last_of_value]

    def calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each tenth of confidence: its rows, the sum of their confidences, and how many are right."""
        bins = np.minimum(self.confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        rows, expected, right = (
            np.bincount(bins, w, CALIBRATION_BINS) for w in (None, self.confidence, self.right)
        )
        return rows, expected, right


def measure(outcomes: Outcomes) -> dict[str, float | None]:
    """The figures that docs/accuracy.md defines. One that no row bears on is None."""
    right, has_concept, _, coded, known = outcomes
    reaching, right_among = outcomes.curve()
    _, expected, observed = outcomes.calibration()
    new_coded = right[coded & ~known]
    return {
        "rows": len(right),
        "accuracy": _share(right[has_concept]),
        "f1": round(float((2 * right_among / (reaching + has_concept.sum())).max(initial=0)), 4),
        "coverage": _ratio(reaching[right_among >= TARGET_PRECISION * reaching].max(initial=0), len(right)),
        "coded": _share(coded),
        "precision": _share(right[coded]),
        "calibration_error": _ratio(np.abs(expected - observed).sum(), len(right)),
        "new_wordings": _share(~known),
        "new_accuracy": _share(right[has_concept & ~known]),
        "new_coded": _share(coded[~known]),
        "new_precision": _share(new_coded),
        "new_precision_high": round(wilson(int(new_coded.sum()), len(new_coded))[1], 4)
        if len(new_coded)
        else None,
    }


def _share(flags: np.ndarray) -> float | None:
    return _ratio(flags.sum(), len(flags))


def _ratio(part: float, whole: int) -> float | None:
    return round(float(part / whole), 4) if whole else None
