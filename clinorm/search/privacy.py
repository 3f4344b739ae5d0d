"""Which words of past entries may lead to their codes.

A name must not lead to its patient's diagnosis. Counting rows cannot tell it from a word for the problem,
since a chronic problem is typed again at each visit, so a word is private until something shows otherwise.
"""

import numpy as np

from clinorm.match.retrieve.retriever import Retriever
from clinorm.match.tables import ORIGINS

_ALONE = 3  # history rows whose whole text is one word, for that word to be a name of their problem
_GENERAL = 10  # families of concepts whose terms have a word, for it to be ordinary language: "acute"


def is_public(terms: np.ndarray) -> np.ndarray:
    """By term: it is not a past entry, and so may be shown."""
    return ~np.isin(terms["origin"], [ORIGINS.index("history"), ORIGINS.index("decision")])


def searchable(retriever: Retriever) -> np.ndarray:
    """For each word of each term, in their order: whether typing it may find the term's concept."""
    terms, words, vocabulary = retriever.terms.records, retriever.terms.words, retriever.vocabulary.words
    lengths, size = np.diff(words.starts), len(vocabulary)
    families = retriever.profiles.records["family"][terms["concept"]].astype(np.int64)
    pairs = np.repeat(families, lengths) * size + words.values
    listed = np.repeat(is_public(terms), lengths)
    is_general = np.bincount(np.unique(pairs[listed]) % size, minlength=size) >= _GENERAL
    alone = np.repeat((lengths == 1) & (terms["uses"] >= _ALONE), lengths)
    alone &= np.array([word.isalpha() for word in vocabulary])[words.values]
    return np.isin(pairs, pairs[listed | alone]) | is_general[words.values]
