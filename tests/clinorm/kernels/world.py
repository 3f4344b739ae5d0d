"""A small random thesaurus as plain Python values, and as the tables that the kernels read."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from clinorm.kernels.rows import Rows, starts_of, symbol_rows
from clinorm.languages.lexicon import Lexicon
from clinorm.match.features.describe import Entries, compare
from clinorm.match.features.opposites import ConceptPoles, poles_of
from clinorm.match.features.words import STRING_METRICS, shapes_of
from clinorm.match.retrieve.candidates import Candidates
from clinorm.match.retrieve.index import Sparse, Texts
from clinorm.match.tables import CONCEPT, TERM, USAGE, Profiles, Terms, Words

# The sets that matter come after hundreds of others, and "acute" is in two.
LEXICON = Lexicon(
    roots="nephr",
    suffixes="itis osis",
    sides=["left", "right"],
    negations="no",
    opposites=[
        *([f"up{number}", f"down{number}"] for number in range(300)),
        *(["hyper*", "hypo*"], ["acute", "chronic"], ["acute", "subacute"]),
    ],
    short_forms={"od": ["right eye", "right ear"]},
)
KNOWN = "left right no acute chronic subacute hypertonia hypotonia nephritis nephrosis 1 2 b od ac".split()  # noqa: SIM905
UNKNOWN = ["hypertonic", "chranic", "nefritis", "ln", "3"]
CONCEPTS = 4


class Term(NamedTuple):
    concept: int
    words: list[str]
    uses: int
    in_thesaurus: bool


class World:
    """Each concept has up to four terms, so all of them are aligned although retrieval found none."""

    def __init__(self, random):
        self.terms = [
            Term(
                concept,
                random.sample(KNOWN, random.randint(1, 3)),
                random.randint(0, 3),
                random.random() < 0.7,
            )
            for concept in range(CONCEPTS)
            for _ in range(random.randint(1, 4))
        ]
        self.entries = [random.sample(KNOWN + UNKNOWN, random.randint(1, 5)) for _ in range(4)]
        self.entries.append(random.choice(self.terms).words)
        self.related, self.distinct = (
            {
                frozenset(pair): random.choice([0.25, 0.75])
                for pair in random.sample([*combinations(KNOWN, 2)], 8)
            }
            for _ in range(2)
        )
        self.usages = np.zeros(len(KNOWN) + 1, USAGE)
        for name in USAGE.names:
            self.usages[name] = [random.uniform(0.1, 1) for _ in self.usages]
        self.usages["concepts"] *= 6
        self.weights = np.array([random.uniform(-1, 1) for _ in range(STRING_METRICS + 1)], np.float32)
        self.families = [random.randint(0, 1) for _ in range(CONCEPTS)]
        self.votes = [random.random() for _ in range(CONCEPTS)]

    def usage(self, word, name):
        return float(self.usages[name][KNOWN.index(word) if word in KNOWN else -1])

    def terms_of(self, concept):
        return [term for term in self.terms if term.concept == concept]

    def profile(self, concept):
        """Each of its words, and the share of its terms that hold it."""
        terms = self.terms_of(concept)
        return {word: n / len(terms) for word, n in Counter(w for term in terms for w in term.words).items()}

    def described(self):
        """By entry and concept: the kernels' features, and the term that they matched."""
        count, numbers = len(self.entries) * CONCEPTS, {word: number for number, word in enumerate(KNOWN)}
        candidates = Candidates(
            np.arange(0, count + 1, CONCEPTS),
            np.arange(count, dtype=np.int32) % CONCEPTS,
            np.full((count, 2), -1, np.int32),
            np.zeros((count, 2), np.float32),
            np.array(self.votes * len(self.entries), np.float32),
            np.zeros(count, np.float32),
        )
        entries = Entries(
            Texts.of(self.entries, numbers),
            *shapes_and_poles([word for entry in self.entries for word in entry]),
            symbol_rows([" ".join(entry) for entry in self.entries]),
            np.zeros(len(self.entries), np.int32),
        )
        shapes, poles = shapes_and_poles(KNOWN)
        words = Words(shapes, self.usages, _links(self.related), _links(self.distinct), poles, self.weights)
        terms = self._terms()
        features, matched = compare(entries, candidates, words, terms, self._profiles(terms, poles))
        return features.reshape(-1, CONCEPTS), matched.reshape(-1, CONCEPTS)

    def _terms(self):
        records = np.zeros(len(self.terms), TERM)
        records["standing"] = [2 * term.in_thesaurus for term in self.terms]
        for name in ("concept", "uses", "in_thesaurus"):
            records[name] = [getattr(term, name) for term in self.terms]
        records["variants"] = 1
        numbers = np.array([KNOWN.index(word) for term in self.terms for word in term.words], np.int32)
        words = Rows(starts_of(len(term.words) for term in self.terms), numbers)
        letters = symbol_rows([" ".join(term.words) for term in self.terms])
        return Terms(records, words, letters, np.empty(0, np.uint64), np.empty(0, np.int32))

    def _profiles(self, terms, word_poles):
        records, cells = np.zeros(CONCEPTS, CONCEPT), []
        for concept, record in enumerate(records):
            own = self.terms_of(concept)
            record["first_term"], record["family"] = self.terms.index(own[0]), self.families[concept]
            record["terms"] = record["bags"] = len(own)
            record["marks"], record["norm"] = marks_of(self.profile(concept)), 1
            if names := [marks_of(term.words) for term in own if term.in_thesaurus]:
                record["thesaurus_marks"] = np.bitwise_and.reduce(names)
            cells += [(concept, KNOWN.index(word), share) for word, share in self.profile(concept).items()]
        poles = ConceptPoles.of(word_poles, terms.words, terms.records, CONCEPTS)
        return Profiles(records, Sparse.of(*map(np.array, zip(*cells, strict=True)), CONCEPTS), poles)


def marks_of(words):
    return np.bitwise_or.reduce([LEXICON.marks(word) for word in words])


def shapes_and_poles(words):
    marks = np.array([LEXICON.marks(word) for word in words])
    return shapes_of(symbol_rows(words), marks), poles_of(words, marks, LEXICON.poles)


def _links(links):
    cells = [(*sorted(map(KNOWN.index, pair)), weight) for pair, weight in links.items()]
    cells += [(second, first, weight) for first, second, weight in cells]
    return Sparse.of(*map(np.array, zip(*cells, strict=True)), len(KNOWN) + 1)
