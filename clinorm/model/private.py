"""Keeps the words of one patient's past entry out of another patient's result."""

from dataclasses import dataclass

import numpy as np

HIDDEN = "…"  # stands in a candidate's `matched` for such a word
ROOT = 4  # letters; an entry that has them already knows the word


@dataclass
class Private:
    held: np.ndarray  # by term: whether it has such words
    words: dict[str, list[tuple[int, int, str]]]  # by term's text, last first: start, end, and folded root

    def hide(self, text: str, wording: str) -> str:
        """A term's text as it may be shown beside an entry with this folded wording."""
        for start, end, root in self.words[text]:
            if root not in wording:
                text = f"{text[:start]}{HIDDEN}{text[end:]}"
        return text
