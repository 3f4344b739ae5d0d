"""Finds the terms whose initials an entry may be: "da9" for "distal arthrogryposis type 9"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinorm.languages.lexicon import is_number
from clinorm.match.retrieve.index import Hits, Index, Texts

_FOUND = 5
_POSTINGS = 1600
_MOST_WORDS = 6


@dataclass
class Initials:
    """A second index, whose documents are a term's initials as one word, and its numbers."""

    index: Index
    terms: np.ndarray  # by document

    @classmethod
    def build(
        cls, term_words: Sequence[list[str]], records: np.ndarray, numbers: dict[str, int]
    ) -> "Initials":
        documents: dict[tuple[int, tuple[str, ...]], int] = {}
        listed = 0
        for term, (words, concept, variants) in enumerate(
            zip(term_words, records["concept"].tolist(), records["variants"].tolist(), strict=True)
        ):
            listed = term if variants else listed
            # The word before a number ("type", "grade") is left out of initials, unless little else is there.
            named = [
                w
                for w, after in zip(words, [*words[1:], ""], strict=True)
                if not is_number(w) and not (len(words) > 3 and len(w) <= 4 and after.isdigit())
            ]
            if 2 <= len(named) <= _MOST_WORDS:
                initials = "".join(word[0] for word in named)
                documents.setdefault((concept, (initials, *filter(is_number, words))), listed)
        texts = Texts.of([words for _, words in documents], numbers)
        groups = np.array([concept for concept, _ in documents], np.int64)
        index = Index.build(texts, len(numbers), groups, np.ones(len(groups), bool))
        return cls(index, np.array([*documents.values(), -1], np.int32))

    def search(
        self, entries: Sequence[list[str]], numbers: dict[str, int], short: list[tuple[int, int]]
    ) -> Hits:
        """`short` gives the words to look up, each as an entry and a place in it."""
        hits = Hits.none(len(entries), _FOUND)
        if asked := dict(short):
            queries = [
                [entries[entry][place], *filter(is_number, entries[entry])] for entry, place in asked.items()
            ]
            found = self.index.search(
                self.index.vectorize(Texts.of(queries, numbers)), None, 4 * _FOUND, _POSTINGS
            )
            hits.documents[list(asked)] = self.terms[found.documents[:, :_FOUND]]
            hits.cosines[list(asked)] = found.cosines[:, :_FOUND]
        return hits
