"""Learns initials from concepts that have both forms: "hda" beside "hemorragia digestiva alta"."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from clinorm.languages.lexicon import Lexicon
from clinorm.text.fold import fold
from clinorm_trainer.corpus.terms import Term, by_concept
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.rules import WordPair, lexicon_words

_LONGEST = 6
_MOST_MEANINGS = 8  # of a phrase that itself holds ambiguous short forms
_USUAL = 0.08  # of the terms that hold a token; a rarer meaning is a chance match in a miscoded entry
_EXPLAINED = 0.6  # of the concepts that use a token; below this it is also an ordinary word
_UNKNOWN, _SHORT_FORM, _WORD, _PHRASE = range(4)  # of a forced pair, the lower is read as the higher


def with_short_forms(lexicon: Lexicon, terms: Sequence[Term], options: TrainingOptions) -> Lexicon:
    """The lexicon with the short forms that the terms show, as the site's word pairs amend them."""
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    users: dict[str, list[set[str]]] = defaultdict(list)
    all_uses: Counter[str] = Counter()
    for group in by_concept(terms):
        split = [term.wording.split() for term in group]
        tokens = {token for wording in split for token in wording}
        short = {t for t in tokens if 2 <= len(t) <= _LONGEST and t.isalpha() and t not in lexicon.stops}
        for token in short:
            users[token].append(tokens)
        uses = Counter(token for wording in split for token in short.intersection(wording))
        all_uses.update(uses)
        if short and len(split) > 1:
            for token, meaning in _spelled_out(short, split, lexicon).items():
                meanings[token][meaning] += uses[token]
    short_forms = dict(lexicon.short_forms)
    for token, found in sorted(meanings.items()):
        usual = [meaning for meaning, count in found.most_common() if count >= _USUAL * all_uses[token]]
        distinct = _added(short_forms.get(token, []), usual, lexicon)
        explained = sum(any(_mostly_in(meaning, tokens) for meaning in distinct) for tokens in users[token])
        if distinct and explained >= _EXPLAINED * len(users[token]):
            short_forms[token] = distinct
    lexicon = replace(lexicon, short_forms=short_forms)
    return _with_forced(_without_vetoed(lexicon, options.vetoed), options.forced, terms)


def _without_vetoed(lexicon: Lexicon, vetoed: Sequence[WordPair]) -> Lexicon:
    """The shorter side loses each meaning that holds all of the other side's words."""
    short_forms = dict(lexicon.short_forms)
    for pair in vetoed:
        token, other = sorted(map(fold, pair), key=len)
        if token in short_forms and (words := lexicon_words(other, lexicon)):
            short_forms[token] = [m for m in short_forms[token] if not words <= lexicon_words(m, lexicon)]
    return replace(lexicon, short_forms={token: found for token, found in short_forms.items() if found})


def _with_forced(lexicon: Lexicon, forced: Sequence[WordPair], terms: Sequence[Term]) -> Lexicon:
    """A word is read as the other side if that is a phrase, if no term has it, or if it is a short form.

    Any other pair is two words that both stay, and `learn.words` links them.
    """
    if not forced:
        return lexicon
    forms: dict[str, list[str]] = defaultdict(list)  # by stem
    for token in sorted({token for term in terms for token in term.wording.lower().split()}):
        forms[lexicon.stem(token)].append(token)
    given = {meaning for meanings in lexicon.short_forms.values() for meaning in meanings}

    def standing(phrase: str) -> int:
        if " " in phrase:
            return _PHRASE
        if phrase in lexicon.short_forms:
            return _SHORT_FORM
        return _WORD if lexicon.stem(phrase) in forms or phrase in given else _UNKNOWN

    meanings: dict[str, list[str]] = defaultdict(list)
    for pair in forced:
        word, other = sorted(map(fold, pair), key=standing)
        if standing(word) < standing(other):
            inflected = forms.get(lexicon.stem(word), []) if standing(word) == _WORD else []
            for token in dict.fromkeys([word, *inflected]):
                meanings[token] += _written_out(token, [other], lexicon.short_forms)
    # Terms will be read without these words, so other short forms must be too: "hta", if "hipertension" is.
    return replace(
        lexicon,
        short_forms={
            token: _written_out(token, found, meanings)
            for token, found in (lexicon.short_forms | meanings).items()
        },
    )


def _written_out(token: str, meanings: list[str], short_forms: Mapping[str, list[str]]) -> list[str]:
    """A token's meanings, with the other short forms in them spelled out."""
    ways = (
        product(*([part] if part == token else short_forms.get(part, [part]) for part in meaning.split()))
        for meaning in meanings
    )
    return list(dict.fromkeys(" ".join(way) for found in ways for way in islice(found, _MOST_MEANINGS)))


def _spelled_out(short: set[str], wordings: list[list[str]], lexicon: Lexicon) -> dict[str, str]:
    found = {}
    for tokens in wordings:
        content = [token for token in tokens if token not in lexicon.stops and token.isalpha()]
        initials = "".join(token[0] for token in content)
        for start in range(len(content) - 1):
            for end in range(start + 2, min(start + _LONGEST, len(content)) + 1):
                token, meaning = initials[start:end], content[start:end]
                if token not in short or token in meaning or token in found:
                    continue
                # The short form must stand instead of the words somewhere, not only beside them.
                if any(token in other and set(other).isdisjoint(meaning) for other in wordings):
                    found[token] = " ".join(meaning)
    return found


def _mostly_in(meaning: str, tokens: set[str]) -> bool:
    roots = {token[:5] for token in tokens}
    words = [word for word in meaning.split() if len(word) > 3] or meaning.split()
    return sum(word[:5] in roots for word in words) > len(words) / 2


def _added(given: list[str], learned: list[str], lexicon: Lexicon) -> list[str]:
    """The given meanings, and each learned one that is no mere rewording of another."""

    def roots(meaning: str) -> set[str]:
        return {lexicon.stem(word)[:5] for word in meaning.split() if word not in lexicon.stops}

    kept = list(given)
    for meaning in learned:
        if not any(roots(meaning) <= roots(other) or roots(other) <= roots(meaning) for other in kept):
            kept.append(meaning)
    return kept
