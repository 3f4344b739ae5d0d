"""The feature sets S1 to S10 of Table 3, and the string metrics of Table 1."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from rapidfuzz.distance import DamerauLevenshtein, JaroWinkler, LCSseq
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from clinorm.kernels.rows import symbol_rows
from clinorm.languages.lexicon import Lexicon
from clinorm.match.features.letters import string_metrics
from clinorm_trainer.learn.differences import Bag, Differences
from clinorm_trainer.learn.maxent import WordDifferences, class_matrix
from clinorm_trainer.learn.synonyms import find_classes, learned_edges
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.paper.pairs import Descriptions, Pairs
from clinorm_trainer.rules import opposed_phrases


class FeatureSets:
    """Words are only folded: the paper used no stems and no list of short forms.

    Test rows only add columns that training leaves empty; IDF and classes come from training descriptions.
    """

    def __init__(self, descriptions: Descriptions, options: TrainingOptions) -> None:
        self._wordings, training = descriptions.wordings, len(descriptions.concepts)
        self._letters = symbol_rows(self._wordings)
        by_word = CountVectorizer(analyzer=str.split, dtype=np.float32)
        counts = csr_array(by_word.fit_transform(self._wordings))
        vocabulary = by_word.get_feature_names_out().tolist()
        by_bigram = CountVectorizer(analyzer="char_wb", ngram_range=(2, 2), dtype=np.float32)
        self._bigrams_of_word = csr_array(by_bigram.fit_transform(vocabulary))
        self._words, self._bigrams = counts.sign(), counts @ self._bigrams_of_word
        self._word_weights, self._bigram_weights = (
            csr_array(TfidfTransformer().fit(table[:training]).transform(table))
            for table in (counts, self._bigrams)
        )
        self.classes = _classes(self._words, descriptions.concepts, vocabulary, options)
        self._in_classes = (self._words @ class_matrix(self.classes, len(vocabulary))).sign()

    def of(self, names: Sequence[str], pairs: Pairs) -> csr_array:
        def both(table: csr_array) -> list[csr_array]:
            return [table[pairs.first], table[pairs.second]]

        differences = WordDifferences.of(*both(self._words))
        letters = self._letters.take
        sets: dict[str, Callable[[], Sequence[csr_array]]] = {
            "S1": lambda: [
                csr_array(string_metrics(letters(pairs.first), letters(pairs.second), differences.jaccard()))
            ],
            "S2": lambda: both(self._words),
            "S3": lambda: both(self._word_weights),
            "S4": lambda: both(self._bigrams),
            "S5": lambda: both(self._bigram_weights),
            "S6": lambda: differences[:2],
            "S7": lambda: [part @ self._bigrams_of_word for part in differences[:2]],
            "S8": lambda: differences,
            "S9": lambda: [part @ self._bigrams_of_word for part in differences],
            # Words give way to their classes before they are compared, so two synonyms count as shared.
            "S10": lambda: WordDifferences.of(*both(self._in_classes)),
        }
        return hstack([block for name in names for block in sets[name]()], "csr", np.float32)

    def metrics(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """Dice and Jaccard compare words; the others compare letters."""
        first, second = ([self._wordings[place] for place in places] for places in pairs[:2])
        jaccard = WordDifferences.of(self._words[pairs.first], self._words[pairs.second]).jaccard()
        return {
            "DamLev": cpdist(first, second, scorer=DamerauLevenshtein.normalized_similarity),
            "LCS": cpdist(first, second, scorer=LCSseq.normalized_similarity),
            "SorDic": 2 * jaccard / (1 + jaccard),
            "JarWin": cpdist(first, second, scorer=JaroWinkler.normalized_similarity),
            "Jac": jaccard,
        }


def _classes(
    words: csr_array, concepts: np.ndarray, vocabulary: list[str], options: TrainingOptions
) -> list[list[int]]:
    bags: dict[int, list[Bag]] = {}
    for row, concept in enumerate(concepts.tolist()):
        bag = frozenset(words.indices[words.indptr[row] : words.indptr[row + 1]].tolist())
        bags.setdefault(concept, []).append(bag)
    edges = learned_edges(Differences.of(list(bags.values()), Random(options.seed)))
    lexicon = Lexicon.of(options.language)

    def apart(first: int, second: int) -> bool:
        return opposed_phrases(vocabulary[first], vocabulary[second], lexicon)

    return find_classes(edges, (), apart, options.seed)
