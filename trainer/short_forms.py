"""Learns initials from concepts that have both forms: "hda" beside "hemorragia digestiva alta"."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clinorm.fold import fold
from clinorm.lexicon import Lexicon
from trainer.corpus import Term, by_concept
from trainer.options import TrainingOptions

_LONGEST = 6
_EXPLAINED = 0.6  # of the concepts that use a token; below this it is also an ordinary word


def with_short_forms(lexicon: Lexicon, terms: Sequence[Term], options: TrainingOptions) -> Lexicon:
    """The lexicon with the short forms that the terms show, and with those that the site forces or vetoes."""
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    users: dict[str, list[set[str]]] = defaultdict(list)
    for group in by_concept(terms):
        split = [term.wording.split() for term in group]
        tokens = {token for wording in split for token in wording}
        short = {t for t in tokens if 2 <= len(t) <= _LONGEST and t.isalpha() and t not in lexicon.stops}
        for token in short:
            users[token].append(tokens)
        if short and len(split) > 1:
            for token, meaning in _spelled_out(short, split, lexicon).items():
                meanings[token][meaning] += 1
    short_forms = dict(lexicon.short_forms)
    for token, found in sorted(meanings.items()):
        distinct = _distinct([*short_forms.get(token, ()), *(meaning for meaning, _ in found.most_common())])
        explained = sum(any(_mostly_in(meaning, tokens) for meaning in distinct) for tokens in users[token])
        if explained >= _EXPLAINED * len(users[token]):
            short_forms[token] = distinct
    for pair in options.vetoed:
        for token, other in _both_ways(pair):
            short_forms[token] = [
                m for m in short_forms.get(token, ()) if not _mostly_in(other, set(m.split()))
            ]
    for pair in options.forced:
        short_forms |= {
            token: [other] for token, other in _both_ways(pair) if " " in other and " " not in token
        }
    return replace(lexicon, short_forms={token: found for token, found in short_forms.items() if found})


def _both_ways(pair: tuple[str, str]) -> list[tuple[str, str]]:
    first, second = map(fold, pair)
    return [(first, second), (second, first)]


def _spelled_out(short: set[str], wordings: list[list[str]], lexicon: Lexicon) -> dict[str, str]:
    found = {}
    for tokens in wordings:
        content = [token for token in tokens if token not in lexicon.stops and token.isalpha()]
        initials = "".join(token[0] for token in content)
        for start in range(len(content) - 1):
            for end in range(start + 2, min(start + _LONGEST, len(content)) + 1):
                token, meaning = initials[start:end], content[start:end]
                if token in short and token not in meaning and token not in found:
                    # The short form must stand instead of the words somewhere, not only beside them.
                    if any(token in other and set(other).isdisjoint(meaning) for other in wordings):
                        found[token] = " ".join(meaning)
    return found


def _mostly_in(meaning: str, tokens: set[str]) -> bool:
    roots = {token[:5] for token in tokens}
    words = [word for word in meaning.split() if len(word) > 3] or meaning.split()
    return sum(word[:5] in roots for word in words) > len(words) / 2


def _distinct(meanings: list[str]) -> list[str]:
    kept: list[str] = []
    for meaning in meanings:
        if not any(_same(meaning, other) for other in kept):
            kept.append(meaning)
    return kept


def _same(first: str, second: str) -> bool:
    ours, theirs = ({word[:5] for word in meaning.split() if len(word) > 3} for meaning in (first, second))
    return ours <= theirs or theirs <= ours
