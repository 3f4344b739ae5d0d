"""Finds the words of past entries that may be a name, a date or a number that identifies someone."""

import re
from collections.abc import Sequence

import numpy as np

from clinorm.model.private import ROOT, Private
from clinorm.text.fold import fold
from clinorm_trainer.corpus.terms import Term

_WORD = re.compile(r"[^\W_]{3,}")


def private_words(terms: Sequence[Term]) -> Private:
    past = [term for term in terms if term.uses and not term.in_thesaurus]
    # However often it came: one patient's chronic problem is typed again at each visit.
    listed = {token for term in terms if term.in_thesaurus for token in term.wording.lower().split()}
    words = {}
    for term in past:
        found = [(word.start(), word.end(), fold(word[0])) for word in _WORD.finditer(term.text)]
        if spans := [
            (start, end, word[:ROOT] if word.isalpha() else word)
            for start, end, word in reversed(found)
            if word not in listed
        ]:
            words[term.text] = spans
    return Private(np.array([term.text in words for term in terms]), words)
