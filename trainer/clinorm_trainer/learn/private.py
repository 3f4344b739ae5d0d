"""Finds the words of past entries that may be a name, a date or a number that identifies someone."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from clinorm.model.private import ROOT, Private
from clinorm.text.fold import fold
from clinorm_trainer.corpus.terms import Term

_COMMON = 3  # history rows; a word in fewer, and in no thesaurus term, is private
_WORD = re.compile(r"[^\W_]{3,}")


def private_words(terms: Sequence[Term]) -> Private:
    past = [term for term in terms if term.uses and not term.in_thesaurus]
    rows: Counter[str] = Counter()
    for term in past:
        rows.update(dict.fromkeys(term.wording.split(), term.uses))
    rare = {token for token, count in rows.items() if count < _COMMON}
    rare.difference_update(token for term in terms if term.in_thesaurus for token in term.wording.split())
    words = {}
    for term in past:
        found = [(word.start(), word.end(), fold(word[0])) for word in _WORD.finditer(term.text)]
        if spans := [
            (start, end, word[:ROOT] if word.isalpha() else word)
            for start, end, word in reversed(found)
            if word in rare
        ]:
            words[term.text] = spans
    return Private(np.array([term.text in words for term in terms]), words)
