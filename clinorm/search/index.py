"""The search, and its index, which is built from the terms that a model already holds."""

import numpy as np

from clinorm.kernels.rows import Rows, starts_of
from clinorm.match.model import Model
from clinorm.match.tables import ORIGINS
from clinorm.search.codes import CodeIndex, is_only_a_code
from clinorm.search.privacy import is_public, searchable
from clinorm.search.query import QueryReader, rarity
from clinorm.search.rank import TERM, Index, Weights, best_concepts
from clinorm_schemas.results import MAX_TEXT_LENGTH, Candidate

# A term of the thesaurus has one vote. These are for one that only ever leads to review, and for each use.
_DOUBTFUL, _PAST_USE = 0.3, 0.5
# A concept's votes are multiplied by these powers of its uses, and of its wordings in the starter
# vocabulary, where a commoner problem has more.
_USES, _STARTER = 0.2, 0.35


class Search:
    """Safe to share between threads. Past entries steer it, but it shows none, and finds no private word."""

    def __init__(self, model: Model) -> None:
        retriever = model.retriever
        self._concepts, self._texts = model.concepts, model.texts
        self._origins = retriever.terms.records["origin"]
        words, size = retriever.terms.words, len(retriever.vocabulary.words)
        owners = np.repeat(np.arange(len(words.starts) - 1, dtype=np.int32), np.diff(words.starts))
        counts = np.bincount(words.values, minlength=size)
        word_weights = rarity(np.maximum(counts, 1), len(owners))

        may_lead = searchable(retriever)
        postings_of = np.bincount(words.values[may_lead], minlength=size)
        is_kept = postings_of > 0
        places = np.where(may_lead, (is_kept.cumsum() - 1)[words.values], -1)
        kept, by_word = np.flatnonzero(is_kept), np.argsort(places, kind="stable")[np.sum(places < 0) :]

        terms, profiles = _terms(retriever.terms.records), retriever.profiles.records
        factors = (1.0 + profiles["uses"]) ** _USES * (1.0 + profiles["starter_terms"]) ** _STARTER
        terms["weight"] = np.bincount(owners, word_weights[words.values], len(terms))
        terms["first_word"] = places[words.starts[:-1]]
        postings = Rows(starts_of(postings_of[kept].tolist()), owners[by_word])
        self._index = Index(postings, word_weights[kept], terms, factors, self._categories())
        self._reader = QueryReader(
            retriever.vocabulary, retriever.words.related, kept.tolist(), counts[kept].tolist()
        )
        self._codes = CodeIndex(self._concepts.codes, factors)
        self._by_use = np.argsort(-factors, kind="stable")
        self._masks: dict[tuple[bool, str | None], np.ndarray] = {}
        self.find(self._concepts.displays[0], 1)  # loads the kernels

    def find(
        self, text: str, limit: int, categories: bool = False, system: str | None = None
    ) -> list[Candidate]:
        """A score is the concept's share of all that matched. It orders them, and is not a confidence."""
        text, limit = text[:MAX_TEXT_LENGTH], min(limit, len(self._by_use))
        if limit < 1:
            return []
        offered = self._offered(categories, system)
        found = {
            concept: self._candidate(concept, 1.0, -1) for concept in self._codes.find(text, offered, limit)
        }
        if not is_only_a_code(text):
            best = best_concepts(self._reader.choices(text), self._index, offered, limit, Weights())
            for concept, score, term in zip(*(column.tolist() for column in best), strict=True):
                found.setdefault(concept, self._candidate(concept, score, term))
        return list(found.values())[:limit]

    def commonest(self, system: str | None = None) -> np.ndarray:
        """The number of every final concept, the commonly used first."""
        return self._by_use[self._offered(False, system)[self._by_use]]

    def _offered(self, categories: bool, system: str | None) -> np.ndarray:
        if (mask := self._masks.get((categories, system))) is None:
            concepts = self._concepts
            fits = np.array([system in (None, uri) for uri, _ in concepts.systems])
            mask = self._masks[categories, system] = fits[concepts.system_of] & (
                concepts.is_selectable | categories
            )
        return mask

    def _candidate(self, concept: int, score: float, term: int) -> Candidate:
        display = self._concepts.displays[concept]
        candidate: Candidate = {
            "code": self._concepts.codes[concept],
            "display": display,
            "score": round(score, 4),
            "matched": display,
        }
        if term >= 0:
            candidate["matched"], candidate["origin"] = self._texts[term], ORIGINS[self._origins.item(term)]
        return candidate

    def _categories(self) -> np.ndarray:
        concepts = self._concepts
        categories = np.full(len(concepts.codes), -1, np.int32)
        for category in np.flatnonzero(~concepts.is_selectable).tolist():
            for code in concepts.children(concepts.codes[category]):
                categories[concepts.numbers[code]] = category
        return categories


def _terms(records: np.ndarray) -> np.ndarray:
    terms = np.zeros(len(records), TERM)
    terms["concept"] = records["concept"]
    terms["public"] = is_public(records)
    terms["votes"] = records["in_thesaurus"] + _DOUBTFUL * records["proposed"] + _PAST_USE * records["uses"]
    return terms
