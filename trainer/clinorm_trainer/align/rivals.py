"""Turns scores into confidences by letting each pair compete with its rivals in both directions."""

import numpy as np

SECOND_LINK = 0.03  # the odds of a link are multiplied by this when another claims its specialised concept
ROUNDS = 20
_SHARES = (0.2, 0.9)  # bounds on the estimated share of general concepts that have a counterpart
_UNRELATED, _UNRELATED_WEIGHT = 0.2, 5  # a first guess at `blend`'s share, and how many links it is worth
_SURE = 25.0  # log odds beyond this would only lose precision


def confidences(table: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Belief propagation over the candidates. A score of -inf excludes a pair, and +inf fixes it.

    Scores assume that half of the general concepts have a counterpart. The true share is estimated along
    the way, since it is near 1 for two lists made to match, and low for a dictionary of everything.
    """
    odds = np.exp(np.minimum(scores.astype(float), _SURE))
    room, share = np.ones(table.shape), 0.5
    for _ in range(ROUNDS):
        prior = odds * share / (1 - share)
        weighted = prior * room
        total = 1 + weighted.sum(1, keepdims=True)
        claims = prior / np.maximum(total - weighted, 1)
        others = np.maximum(np.bincount(table.ravel(), claims.ravel())[table] - claims, 0)
        room = np.sqrt(room * (1 + SECOND_LINK * others) / (1 + others))  # half a step, so that it settles
        share = float(np.clip(((1 - 1 / total).sum() + 2) / (len(table) + 4), *_SHARES))
    return weighted / total


def blend(by_definition: np.ndarray, by_label: np.ndarray, used: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Mixes two scores by the share of links whose labels are unrelated, found by expectation-maximization.

    Between two lists of disease names, unlike labels speak against a link. Between "epistaxis" and
    "nosebleed" they say nothing, and must not outweigh the definitions.
    """
    plain, labelled = (np.exp(np.minimum(scores, _SURE)) * used for scores in (by_definition, by_label))
    linked = np.asarray(known.any(1))
    plain_odds, labelled_odds = ((odds * (known | ~linked[:, None])).sum(1) for odds in (plain, labelled))
    share = _UNRELATED
    for _ in range(ROUNDS):
        total = share * plain_odds + (1 - share) * labelled_odds + ~linked + 1e-30
        unrelated, related = (share * plain_odds / total).sum(), ((1 - share) * labelled_odds / total).sum()
        share = (unrelated + _UNRELATED * _UNRELATED_WEIGHT) / (unrelated + related + _UNRELATED_WEIGHT)
    return np.logaddexp(np.log(share) + by_definition, np.log1p(-share) + by_label)
