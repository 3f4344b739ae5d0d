"""Matches spans of text to concepts, blind to context: fold, look up, retrieve, rank, decide."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from clinorm.errors import OutdatedModel
from clinorm.match.decide import REASONS
from clinorm.match.features.columns import is_outdated
from clinorm.match.model import Model, scores_of
from clinorm.match.tables import ORIGINS
from clinorm.model.file import ModelFile, PathOrBytes
from clinorm.model.parts import from_arrays
from clinorm.text.fold import wording_of
from clinorm.thesaurus import is_partial
from clinorm_schemas.results import Candidate, Reason

_REASONS, _ORIGINS = np.array(REASONS, object), np.array(ORIGINS, object)


class Match(NamedTuple):
    candidates: list[Candidate]  # best first; may be empty
    confidence: float  # that the first candidate is right
    reason: Reason | None  # None if the first candidate may be coded
    known: bool  # the thesaurus or history has this very wording
    unexplained: bool  # it has words that the first candidate's terms lack


class Matcher:
    """Safe to share between threads."""

    def __init__(self, file: ModelFile) -> None:
        self.manifest = file.manifest
        self.id: str = self.manifest["id"]
        if is_outdated(self.manifest):
            raise OutdatedModel(self.id)
        try:
            self.model = from_arrays(Model, "model", file.arrays)
        except KeyError:
            raise OutdatedModel(self.id) from None
        self.concepts = self.model.concepts
        self._retriever = self.model.retriever
        self._terms = self._retriever.terms.records
        # Picked by numpy, a batch's strings come from memory side by side and not one after another.
        self._codes, self._displays, self._texts = (
            np.array(strings, object)
            for strings in (self.concepts.codes, self.concepts.displays, self.model.texts)
        )
        uses = self._retriever.profiles.records["uses"]
        self.is_partial = is_partial(int(np.count_nonzero(uses)), len(uses))
        self.known = dict(zip(self.model.wordings, range(len(self.model.wordings)), strict=True))
        self.knows_word: Callable[[str], bool] = self._retriever.vocabulary.forms.__contains__

    @classmethod
    def load(cls, source: PathOrBytes) -> "Matcher":
        return cls(ModelFile.read(source))

    def wording(self, text: str) -> str:
        return wording_of(text, self.known)

    def match(self, texts: Sequence[str]) -> list[Match]:
        return self.match_wordings([self.wording(text) for text in texts])

    def match_wordings(self, wordings: Sequence[str]) -> list[Match]:
        rows = np.fromiter(map(self.known.get, wordings, repeat(-1)), np.int64, len(wordings))
        answers = self.model.answers.take(rows)
        if new := np.flatnonzero(rows < 0).tolist():
            distinct: dict[str, int] = {}
            places = [distinct.setdefault(wordings[place], len(distinct)) for place in new]
            answers[new] = self.model.answer(list(distinct)).take(places)
        counts, scores = (answers["terms"] >= 0).sum(axis=1), scores_of(answers)
        candidates, ends = self._candidates(answers, scores, wordings), counts.cumsum()
        fields = zip(
            [candidates[start:end] for start, end in pairwise([0, *ends.tolist()])],
            scores[:, 0].tolist(),
            _REASONS[answers["reason"]].tolist(),
            (rows >= 0).tolist(),
            answers["unexplained"].tolist(),
            strict=True,
        )
        return [*map(Match._make, fields)]

    def _candidates(
        self, answers: np.ndarray, scores: np.ndarray, wordings: Sequence[str]
    ) -> list[Candidate]:
        """Those of all the answers, in one list."""
        owners, ranks = np.nonzero(answers["terms"] >= 0)
        terms, private = answers["terms"][owners, ranks], self.model.private
        records = self._terms.take(terms)
        written = self._texts[terms].tolist()
        held = np.flatnonzero(private.held[terms])
        for place, owner in zip(held.tolist(), owners[held].tolist(), strict=True):
            written[place] = private.hide(written[place], wordings[owner])
        return [
            {"code": code, "display": display, "score": score, "matched": matched, "origin": origin}
            for code, display, score, matched, origin in zip(
                self._codes[records["concept"]].tolist(),
                self._displays[records["concept"]].tolist(),
                scores[owners, ranks].tolist(),
                written,
                _ORIGINS[records["origin"]].tolist(),
                strict=True,
            )
        ]

    def knows(self, text: str) -> bool:
        return self.wording(text) in self.known

    def times_seen(self, text: str, code: str) -> int:
        """How often the model's history holds this row. Rows whose code the thesaurus lacks are not kept."""
        row = self.known.get(self.wording(text))
        if row is None or code not in self.concepts:
            return 0
        concept = self._retriever.profiles.records[self.concepts.numbers[code]]
        terms = slice(concept["first_term"], concept["first_term"] + concept["terms"])
        return int(self._terms["uses"][terms][self.model.wording_of[terms] == row].sum())

    def history(self) -> Iterator[tuple[str, str, int]]:
        """Each distinct history row: its text as it was first written, its code, and how often it came."""
        for term in np.flatnonzero(self._terms["uses"]).tolist():
            record = self._terms[term]
            yield self.model.texts[term], self.concepts.codes[record["concept"]], int(record["uses"])
