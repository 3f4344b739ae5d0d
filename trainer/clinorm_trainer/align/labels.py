"""What the terms say about each candidate, where both dictionaries have them."""

from collections import defaultdict

import numpy as np

from clinorm.languages.lexicon import is_number
from clinorm.languages.marks import SET_SHIFT
from clinorm_trainer.align.corpus import Corpus
from clinorm_trainer.align.features import Features
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.vectors import counts, gram_counts, inverse_frequencies, presence, products, tf_idf


class Labels:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        terms = corpus.specialised.terms + corpus.general.terms
        self._terms = [[stems for term in own if (stems := corpus.reader.term(term))] for own in terms]
        self._labels = [sorted(own[0]) if own else [] for own in self._terms]
        by_term: dict[frozenset[str], list[int]] = defaultdict(list)
        for place, own in enumerate(self._terms[: corpus.split]):
            for term in own:
                by_term[term].append(place)
        self.equal: list[Pair] = sorted(
            {
                (specialised, general)
                for general, own in enumerate(self._terms[corpus.split :])
                for term in own
                for specialised in by_term.get(term, ())
            }
        )

    def seeds(self) -> list[Pair]:
        """The pairs that share a term with each other alone, so that homonyms stay out."""
        if not self.equal:
            return []
        subjects, objects = (np.bincount(side) for side in zip(*self.equal, strict=True))
        return [pair for pair in self.equal if subjects[pair[0]] == objects[pair[1]] == 1]

    def present(self, table: np.ndarray) -> np.ndarray:
        """Where both concepts have a label."""
        general, specialised = self._corpus.sides(np.array([bool(label) for label in self._labels]))
        return general[:, None] & specialised[table]

    def features(self, table: np.ndarray, equal: np.ndarray) -> Features:
        corpus, split, size = self._corpus, self._corpus.split, len(self._labels)
        stems, vocabulary = counts(self._labels + [words.stems for words in corpus.words])
        label_stems = presence(stems[:size])
        idf = inverse_frequencies(label_stems, split)
        shared = products(label_stems[split:].multiply(idf).tocsr(), label_stems[:split], table)
        general_mass, specialised_mass = corpus.sides(label_stems @ idf + 1e-6)
        grams = stems @ gram_counts(vocabulary)
        grams = tf_idf(grams, inverse_frequencies(grams[:size], split))
        general, specialised = corpus.sides(grams[:size])
        general_definitions, specialised_definitions = corpus.sides(grams[size:])
        cosine = products(general, specialised, table)
        different = {
            "label_cosine": cosine,
            "label_close": cosine**4,
            "general_label_covered": shared / general_mass[:, None],
            "specialised_label_covered": shared / specialised_mass[table],
            "general_label_in_definition": products(general, specialised_definitions, table),
            "specialised_label_in_definition": products(general_definitions, specialised, table),
            "numbers_differ": self._numbers_differ(table),
        }
        return {"equal_terms": equal, **{name: values * ~equal for name, values in different.items()}}

    def opposed(self, table: np.ndarray) -> np.ndarray:
        """Where the labels rule each other out: hyper- and hypo-, left and right, type 1 and type 2."""
        lexicon = self._corpus.reader.lexicon
        poles = [{pole for word in label for pole in lexicon.poles(word)} for label in self._labels]
        opposed = self._clash([frozenset(filter(is_number, label)) for label in self._labels], table)
        for number in {pole >> SET_SHIFT for own in poles for pole in own}:
            opposed |= self._clash(
                [frozenset(p for p in own if p >> SET_SHIFT == number) for own in poles], table
            )
        return opposed

    def _clash(self, sets: list[frozenset], table: np.ndarray) -> np.ndarray:
        """Where each side has a member that the other lacks."""
        members = counts([list(map(str, own)) for own in sets])[0]
        shared = products(*self._corpus.sides(members), table)
        general, specialised = self._corpus.sides(np.diff(members.indptr))
        return (shared < general[:, None]) & (shared < specialised[table])

    def _numbers_differ(self, table: np.ndarray) -> np.ndarray:
        numbers = [" ".join(filter(is_number, label)) for label in self._labels]
        general, specialised = self._corpus.sides(np.unique(numbers, return_inverse=True)[1])
        return general[:, None] != specialised[table]
