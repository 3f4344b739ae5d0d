"""What a model file holds besides its manifest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from clinorm.match.scorer import Scorer
from clinorm.model.private import Private


class SynonymClass(TypedDict):
    words: list[str]  # each as it is most often spelled
    edges: list[
        tuple[int, int, int, int]
    ]  # two places in `words`; the concepts that their swap kept, and changed
    forced: list[tuple[int, int]]


@dataclass
class Model:
    scorer: Scorer
    texts: Sequence[str]  # by term: as it was written
    wordings: Sequence[str]  # every known wording, folded
    private: Private
    wording_of: np.ndarray  # by term
    answers: np.ndarray  # by wording: worked out in training, so that a known wording costs one look-up
    classes: list[SynonymClass]
