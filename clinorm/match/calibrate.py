"""Turns what is known of an entry's best candidate into the probability that it is right.

Each kind of wording has its own logistic curve. That of a known wording reads counts and neighbours and not
the trees, whose scores move between two trainings, so a small retrain leaves its answers as they were.
"""

import numpy as np

NEW, KNOWN, SAME_WORDS = KINDS = range(3)  # the last has a term's words, reordered, inflected or repaired
INPUTS = ("one", "trees", "wording_counts", "word_counts", "listed", "starter", "agreement", "repaired")
_UNSEEN = 0.1  # uses that are granted to the codes which a wording has not had yet


def kinds_of(winners: np.ndarray) -> np.ndarray:
    return np.select([winners["wording_uses"] > 0, winners["bag_uses"] > 0], [KNOWN, SAME_WORDS], NEW)


def inputs_of(log_odds: np.ndarray, winners: np.ndarray) -> np.ndarray:
    columns = {
        "one": np.ones(len(winners)),
        "trees": log_odds * (winners["wording_uses"] == 0),
        "wording_counts": _counted(winners["wording_uses"], winners["wording_share"]),
        "word_counts": _counted(winners["bag_uses"], winners["bag_share"]),
        "listed": winners["term_in_thesaurus"] * (winners["bag_uses"] > 0),
        "starter": winners["term_in_starter"] * (winners["term_uses"] == 0),
        "agreement": winners["agreement"],
        "repaired": winners["repairs"] > 0,
    }
    return np.stack([columns[name] for name in INPUTS], axis=1, dtype=np.float64)


def calibrated(log_odds: np.ndarray, winners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights` has a row for each kind, and a column for each input."""
    return 1 / (1 + np.exp(-np.sum(inputs_of(log_odds, winners) * weights[kinds_of(winners)], axis=1)))


def _counted(uses: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The log odds from how the terms were coded; zero where there are none."""
    others = np.maximum(uses / np.maximum(share.astype(np.float64), 1e-9) - uses, 0)
    return np.log((uses + _UNSEEN) / (others + _UNSEEN))
