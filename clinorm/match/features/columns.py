"""The names of the features that describe an entry and one candidate concept."""

import numpy as np

from clinorm.model.manifest import FORMAT, Manifest

_ENTRY = [
    "entry_mass",  # the sum of its words' IDF
    "entry_length",
    "repairs",
    "entry_side",
    "ambiguous",  # it has a short form with several meanings
    "typed_by_a_person",  # 0 for a thesaurus term that stands in for an entry during training
]
_CONCEPT = [
    "terms",
    "spread",
    "uses",
    "history_wordings",
    "used_once",
    "starter_terms",
    "family_uses",
    "code_length",
]
_RETRIEVAL = [
    "cosine",
    "second_cosine",
    "votes",
    "agreement",
    "embedding",
    "term_embedding",
    "initials_cosine",
]
# The entry against the words of all the concept's terms together.
_PROFILE = [
    "centroid",
    "covered",
    "covered_weighted",  # where words that can be dropped weigh less
    "uncovered_but_side",
    "worst_uncovered",
    "least_droppable",
    "head_covered",
    "likelihood",
    "specificity",  # how strongly its most telling word points at this concept
    "context_specificity",  # the same, but for sides and ambiguous short forms
    "evidence",  # specificity summed over its words
    "core_covered",  # how far the entry has the words that most of the concept's terms have
    "worst_core_missing",
    "family_covered",
    "family_votes",
    "sibling_has_side",  # the entry's, which this concept lacks
]
# The entry against the concept's term that aligns best.
_TERM = [
    "alignment",
    "second_alignment",
    "term_aligned",
    "term_left",  # its IDF mass without a partner
    "entry_drop",  # the log chance that dropping the words without a partner keeps the concept
    "term_drop",
    "entry_optional",
    "term_optional",
    "swap_changes_concept",
    "entry_head",
    "in_order",
    "best_contained",  # the largest share of the entry that some term matches with no word of its own left
    "term_words",
    "term_uses",
    "term_in_thesaurus",
    "term_in_starter",
    "letters_ratio",
    "letters_apart",
    "maxent",
    "abbreviates",  # how well a short word of the entry spells out a term
    "abbreviated",  # and a short word of the concept, the entry
]
# Terms with exactly the entry's words, and with exactly its wording.
_KNOWN = ["bag_uses", "bag_share", "bag_rivals", "wording_uses", "wording_share", "wording_in_thesaurus"]
# Differences that stop an entry from being coded, however high its score.
_GUARDS = [
    "number_differs",
    "number_missing",
    "side_differs",
    "opposite",
    "negation_differs",
    "lookalike",
    "says_more",  # the concept is of the newborn, traumatic or the like, and the entry does not say so
    "unread",  # how far the least explained of the entry's words is from any of the concept's
]

# Each of these also enters as its lead over the best of the other candidates.
COMPARED = [
    "cosine", "embedding", "term_embedding", "centroid", "covered", "covered_weighted", "likelihood",
    "evidence", "core_covered", "alignment", "term_aligned", "best_contained", "letters_ratio", "maxent",
    "uses",
]  # fmt: skip

COLUMNS = [
    *_ENTRY,
    *_CONCEPT,
    *_RETRIEVAL,
    *_PROFILE,
    *_TERM,
    *_KNOWN,
    *_GUARDS,
    *(f"{c}_lead" for c in COMPARED),
]
FEATURES = np.dtype([(name, np.float32) for name in COLUMNS])


def as_matrix(features: np.ndarray) -> np.ndarray:
    return features.view(np.float32).reshape(len(features), features.itemsize // 4)


def is_outdated(manifest: Manifest) -> bool:
    """Whether the model must be rebuilt before this release can score with it."""
    return manifest["format"] != FORMAT or manifest["features"] != COLUMNS
