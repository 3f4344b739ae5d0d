"""Decides whether an entry's best candidate may be coded and, if not, why."""

from typing import NamedTuple

import numpy as np

from clinorm.match.tables import ORIGINS
from clinorm_schemas.results import Origin, Reason

# A model stores a reason as its place here, so new ones go at the end.
REASONS: list[Reason | None] = [
    None,
    "no_match",
    "low_confidence",
    "tie",
    "ambiguous_wording",
    "ambiguous_short_form",
    "different_number",
    "different_side",
    "opposite_meaning",
    "similar_word",
    "always_review",
    "not_a_valid_code",
    "unconfirmed_link",
    "says_more",
    "unread_words",
    "split_code",
]
_DOMINANT = 0.75  # the share of a wording's uses from which one code dominates
_MAJORITY = 0.6  # and below which none is coded, however sure the model
_ENDING = 3  # letters, by which a lone word may become another: "burning" is no burn
_SAME_STEM = 0.6  # of their letters; a word with fewer is a short form, or a pair that the site forced
_SETTLING = 0.2  # how strongly another word must point at the concept to settle a short form
_UNLIKE = 0.3  # an alignment below which a term has little to do with the entry
_SHORT = 5  # letters
_UNREAD = 0.4  # a word is explained by the same word, a form of it, or a listed or well-attested synonym
_CUSTOM = 3  # uses, from which a site's way of coding some words stands though its code says more
_FEW_WORDS = 2  # more, and the others confirm the repair of a real word
_TIE = 0.5  # the runner-up's probability as a share of the winner's


class Case(NamedTuple):
    """By entry: what is known when the decision is taken."""

    winner: np.ndarray  # its features
    confidence: np.ndarray
    shares: np.ndarray
    absent: np.ndarray
    cut_short: np.ndarray  # the entry has more words than were matched
    real_word: np.ndarray  # a word that was repaired is in the dictionary as it stands
    term: np.ndarray  # the winner's TERM record
    initial_encounter: np.ndarray
    selectable: np.ndarray
    always_review: np.ndarray


def decide(case: Case, threshold: float) -> np.ndarray:
    """Each entry's place in REASONS. The first rule that applies gives the reason."""
    winner, unsure = case.winner, case.confidence < threshold
    proposed = case.term["proposed"]
    known = winner["wording_uses"] > 0
    # Words in another order, or a repaired typo, are as inconsistent as the wording that they stand for.
    share = np.where(known, winner["wording_share"], winner["bag_share"])
    new = winner["bag_uses"] == 0

    def came_from(*origins: Origin) -> np.ndarray:
        return np.isin(case.term["origin"], [ORIGINS.index(origin) for origin in origins])

    rules: dict[Reason, np.ndarray] = {
        "no_match": unsure & (winner["alignment"] < _UNLIKE) & (winner["ambiguous"] == 0),
        "unconfirmed_link": proposed & came_from("site"),
        "ambiguous_short_form": (winner["ambiguous"] > 0)
        & (unsure | (new & (winner["context_specificity"] < _SETTLING)))
        | (proposed & (winner["entry_length"] <= _SHORT)),
        "ambiguous_wording": (~new & (share < np.where(unsure, _DOMINANT, _MAJORITY)))
        | (proposed & came_from("starter", "list")),
        "different_side": new & (winner["side_differs"] > 0),
        "different_number": new & (winner["number_differs"] > 0),
        "opposite_meaning": new & (winner["opposite"] > 0),
        # Only a pair that the site vetoed changes the concept for certain.
        "similar_word": (new & ((winner["lookalike"] > 0) | (winner["swap_changes_concept"] >= 1)))
        | _is_guessed(winner, case.real_word),
        "tie": unsure & (case.shares[:, 1] > np.maximum(_TIE * case.shares[:, 0], case.absent)),
        "low_confidence": (unsure & (case.absent < 0.7)) | case.cut_short,
        "not_a_valid_code": (~case.selectable & ~unsure) | proposed,
        "says_more": case.initial_encounter
        & (came_from("title", "starter") | (winner["term_aligned"] < 0.999))
        | ((winner["says_more"] > 0) & (winner["bag_uses"] < _CUSTOM)),
        "unread_words": new & (winner["unread"] > _UNREAD),
        "always_review": case.always_review & ~unsure,
    }
    reasons = np.where(unsure, REASONS.index("no_match"), 0).astype(np.int8)
    for reason, applies in reversed(rules.items()):
        reasons[applies] = REASONS.index(reason)
    return reasons


def _is_guessed(winner: np.ndarray, real_word: np.ndarray) -> np.ndarray:
    """Whether a word was taken for another, with too little beside it to confirm that."""
    repaired = winner["repairs"] > 0
    # A short word is often one letter from another: "enema", "edema".
    short = repaired & (winner["entry_length"] <= _SHORT)
    inflected = (
        (winner["bag_uses"] > 0) & (winner["wording_uses"] == 0) & (winner["term_words"] == 1) & ~repaired
    )
    derived = inflected & (winner["letters_apart"] >= _ENDING) & (winner["letters_ratio"] >= _SAME_STEM)
    return short | derived | (real_word & (winner["term_words"] <= _FEW_WORDS))
