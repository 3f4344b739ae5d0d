"""All that a model was trained from, as plain data. Every array is derived from it, so any later release
can rebuild the model. The names here are part of the file format, and none of them may change."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import orjson

from clinorm.thesaurus import CheckedRow, Concept, HistoryRow, Thesaurus

SOURCES = "sources"  # the array of the file that holds them
_CONCEPT = (
    *("code", "terms", "system", "version", "parents", "selectable"),
    *("mapped", "proposed_terms", "origins", "course", "history_codes"),
)


class PastWording(NamedTuple):
    """The history rows of one wording and code. Their order is not kept, only the fold that each fell in."""

    text: str  # as it was first written
    code: str
    by_fold: list[int]
    decided: bool  # a coder chose it at the desk


@dataclass
class Sources:
    thesaurus: Thesaurus  # without what training adds from titles and from the starter vocabulary
    history: list[PastWording]
    checked: list[CheckedRow]
    options: dict[str, Any]  # with the seed, word pairs, codes' successors and the site's language files

    def history_rows(self) -> list[HistoryRow]:
        return [HistoryRow(past.text, past.code) for past in self.history for _ in range(sum(past.by_fold))]

    def to_array(self) -> np.ndarray:
        concepts = self.thesaurus.values()
        document = {
            "concepts": {name: [getattr(concept, name) for concept in concepts] for name in _CONCEPT},
            "history": list(map(tuple, self.history)),
            "checked": list(map(tuple, self.checked)),
            "options": self.options,
        }
        return np.frombuffer(orjson.dumps(document), np.uint8)

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Sources":
        document = orjson.loads(array.data)
        columns = document["concepts"]
        concepts = (
            Concept(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
        )
        return cls(
            {concept.code: concept for concept in concepts},
            [PastWording(*row) for row in document["history"]],
            [CheckedRow(text, tuple(codes), *rest) for text, codes, *rest in document["checked"]],
            document["options"],
        )
