"""What training has counted about words, terms and concepts, as arrays that the kernels read."""

from typing import NamedTuple, get_args

import numpy as np

from clinorm.kernels.rows import Rows
from clinorm.match.features.opposites import ConceptPoles
from clinorm.match.retrieve.index import Sparse
from clinorm_schemas.results import Origin

ORIGINS: tuple[Origin, ...] = get_args(Origin)

MOST_WORDS = 32  # of one text; the kernels hold a bit for each

# How a word looks. Entries' words are described the same way, whether the vocabulary has them or not.
SHAPE = np.dtype(
    [
        ("bigrams", np.uint64),  # a bit for each, by hash
        ("more_bigrams", np.uint64),
        ("start", np.uint64),  # the first ten letters, six bits each
        ("end", np.uint64),  # the last ten, last first
        ("marks", np.int64),  # Lexicon.marks
        ("length", np.int32),
        ("is_number", np.int32),
    ]
)

# How a word behaves. The last row is for a word that the vocabulary lacks.
USAGE = np.dtype(
    [
        ("idf", np.float32),
        ("concepts", np.float32),  # that hold it
        ("terms", np.float32),
        ("droppable", np.float32),  # the chance that a term keeps its concept without it
        ("optional", np.float32),  # the chance that another term of the same concept does without it
        ("only_in_entry", np.float32),  # the MaxEnt weights of the word and its class (S8 and S10)
        ("only_in_term", np.float32),
        ("in_both", np.float32),
    ]
)

TERM = np.dtype(
    [
        ("concept", np.int32),
        ("uses", np.int32),  # history rows with this wording and concept
        ("in_thesaurus", np.bool_),
        ("proposed", np.bool_),  # it only ever leads to review
        ("origin", np.int8),  # its place in ORIGINS
        ("standing", np.float32),  # the uses that it is worth for being listed, or for a coder's decision
        ("vote", np.float32),  # what it and its variants count for among an entry's neighbours
        ("variants", np.int32),  # terms from here on with the same concept and words; 0 but for the first
    ]
)

CONCEPT = np.dtype(
    [
        ("first_term", np.int32),
        ("terms", np.int32),
        ("bags", np.int32),  # distinct sets of words among them
        ("uses", np.int32),
        ("history_wordings", np.int32),
        ("used_once", np.int32),  # history wordings; the more, the likelier a new one
        ("starter_terms", np.int32),
        ("family", np.int32),  # shared by concepts with one parent, or with one category in their code
        ("family_uses", np.int32),
        ("code_length", np.int32),
        ("norm", np.float32),  # of the profile as a TF-IDF vector
        ("marks", np.int64),  # of any term
        ("thesaurus_marks", np.int64),  # of all its thesaurus terms alike
        ("title_marks", np.int64),  # of all the list's own terms for it
    ]
)


class Words(NamedTuple):
    shapes: np.ndarray
    usage: np.ndarray
    related: Sparse  # by word: others that can stand for it, and how surely
    distinct: Sparse  # by word: others whose swap for it changes the concept, and how surely
    poles: Rows  # by word: Lexicon.poles
    string_weights: np.ndarray  # the MaxEnt weights of S1, then its intercept


class Terms(NamedTuple):
    """A concept's distinct wordings, from the thesaurus or history. Sorted by concept, then by use."""

    records: np.ndarray
    words: Rows
    letters: Rows  # of the folded wording
    bag_hashes: np.ndarray  # sorted: a hash of each set of words
    bag_terms: np.ndarray  # the term that each hash belongs to


class Profiles(NamedTuple):
    records: np.ndarray
    words: Sparse  # by concept: its words, and the share of its terms that hold each
    poles: ConceptPoles
