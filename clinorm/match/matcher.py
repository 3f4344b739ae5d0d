"""Matches spans of text to concepts, blind to context: fold, look up, retrieve, rank, decide."""

from collections.abc import Callable, Iterator, Sequence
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
from clinorm_schemas.results import Candidate, Reason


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
        self._origins = tuple(np.array(ORIGINS, object)[self._terms["origin"]])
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
        rows = [self.known.get(wording, -1) for wording in wordings]
        answers = self.model.answers[rows]
        if new := [place for place, row in enumerate(rows) if row < 0]:
            distinct: dict[str, int] = {}
            places = [distinct.setdefault(wordings[place], len(distinct)) for place in new]
            answers[new] = self.model.answer(list(distinct))[places]
        codes, displays, written = self.concepts.codes, self.concepts.displays, self.model.texts
        origins = self._origins
        matches = [
            Match(
                [
                    {
                        "code": codes[concept],
                        "display": displays[concept],
                        "score": score,
                        "matched": written[term],
                        "origin": origins[term],
                    }
                    for term, concept, score in zip(terms, concepts, scores)  # noqa: B905 - a keyword is slow here
                    if term >= 0
                ],
                scores[0],
                REASONS[reason],
                row >= 0,
                unexplained,
            )
            for row, terms, concepts, scores, reason, unexplained in zip(
                rows,
                answers["terms"].tolist(),
                self._terms["concept"][answers["terms"]].tolist(),
                scores_of(answers).tolist(),
                answers["reason"].tolist(),
                answers["unexplained"].tolist(),
                strict=True,
            )
        ]
        private = self.model.private
        for place, rank in np.argwhere(private.held[answers["terms"]] & (answers["terms"] >= 0)).tolist():
            candidate = matches[place].candidates[rank]
            candidate["matched"] = private.hide(candidate["matched"], wordings[place])
        return matches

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
