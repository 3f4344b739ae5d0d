"""Finds concepts by the beginning of their code, however it is typed: `I35.1`, `i35,1` or `I 351`."""

import heapq
import re
from collections.abc import Sequence

import numpy as np

from clinorm.search.query import run_of

_NOT_PART = re.compile(r"[\W_]+")
_ONLY_A_CODE = re.compile(r"[A-Za-z] ?\d\w[.,]\w*")
_SHORTEST = 3  # characters: "c5" and "t4" are words


def is_only_a_code(text: str) -> bool:
    """Whether the text can be nothing else, so that its digits must not be looked for among words."""
    return _ONLY_A_CODE.fullmatch(text.strip()) is not None


class CodeIndex:
    def __init__(self, codes: Sequence[str], priors: np.ndarray) -> None:
        keys = [_key(code) for code in codes]
        self._concepts = sorted(range(len(keys)), key=keys.__getitem__)
        self._keys = [keys[concept] for concept in self._concepts]
        self._codes, self._priors = codes, priors

    def find(self, text: str, offered: np.ndarray, limit: int) -> list[int]:
        """The code itself, then the commonly used among those that begin with it."""
        key = _key(text)
        if len(key) < _SHORTEST or not any(map(str.isdigit, key)):
            return []
        first, end = run_of(self._keys, key)
        if first == end and key.endswith("X"):  # some lists pad I10 to I10X
            first, end = run_of(self._keys, key := key[:-1])

        def order(place: int) -> tuple[bool, bool, float]:
            concept = self._concepts[place]
            return self._codes[concept] != text.strip(), self._keys[place] != key, -self._priors.item(concept)

        places = (place for place in range(first, end) if offered.item(self._concepts[place]))
        return [self._concepts[place] for place in heapq.nsmallest(limit, places, key=order)]


def _key(code: str) -> str:
    return _NOT_PART.sub("", code).upper()
