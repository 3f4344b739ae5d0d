"""Reads a site's own rules: codes that always need a person, and word pairs that it forces or vetoes.

A rule that could not be kept is refused, since a site would rely on it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.finder import CodeFinder
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import Pack
from clinorm.model.successors import Successors
from clinorm.readers import Column, ReadOptions, read_table
from clinorm.readers.codes import as_code
from clinorm.readers.tables.columns import CODE
from clinorm.text.fold import fold
from clinorm.thesaurus import Thesaurus, with_descendants

WordPair = tuple[str, str]

_PAIR_COLUMNS = [
    Column("word", aliases=("palabra",)),
    Column("other", aliases=("otra",)),
    Column("rule", aliases=("regla",)),
]
_RULES = {"force": "force", "forzar": "force", "veto": "veto", "vetar": "veto"}
_LONGEST_PHRASE = 12  # words


def read_always_review(
    paths: Sequence[Path], thesaurus: Thesaurus, reading: ReadOptions, successors: Successors | None = None
) -> list[str]:
    """A prefix, and a category that is no valid code itself, take in all the concepts below them.

    A retired code stands for its successors.
    """
    successors = successors or Successors()
    find, codes, roots = CodeFinder(thesaurus), set[str](), set[str]()
    for path in paths:
        for row in read_table(path, [CODE.or_named(reading.code_column)], reading):
            listed = as_code(row.values[0])
            if not listed:
                continue
            retired = [listed]
            if listed.endswith("*"):
                retired = _starting_with(listed[:-1].strip(), [*successors.renamed, *successors.split])
            codes.update(followed := [new for old in retired for new in successors.of(old)])
            if code := find(listed):
                (codes if thesaurus[code].selectable else roots).add(code)
            elif listed.endswith("*") and (found := _starting_with(listed[:-1].strip(), thesaurus)):
                roots.update(found)
            elif not followed:
                fix = f"; write {listed}* for every code that starts so" * bool(
                    _starting_with(listed, thesaurus)
                )
                raise InvalidFile(f"{path}, row {row.number}: the thesaurus has no code {listed[:50]!r}{fix}")
    return sorted(codes | with_descendants(roots, {code: c.parents for code, c in thesaurus.items()}))


def _starting_with(prefix: str, codes: Iterable[str]) -> list[str]:
    start = prefix.upper()
    if start[:1].isalpha():  # there the dot's place is fixed, while 25.0 and 250 are different codes
        return [code for code in codes if code.upper().replace(".", "").startswith(start.replace(".", ""))]
    return [code for code in codes if f"{code.upper()}.".startswith(start)]


def read_word_pairs(
    paths: Sequence[Path], language: str | Pack, texts: Iterable[str], reading: ReadOptions
) -> tuple[list[WordPair], list[WordPair]]:
    """The forced pairs and the vetoed ones, folded. `texts` are the terms and the history."""
    lexicon = Lexicon.of(language)
    known = cache(lambda: set(map(lexicon.stem, {token for text in texts for token in fold(text).split()})))
    rules: dict[WordPair, str] = {}
    for where, pair, rule in _pair_rows(paths, reading):
        if rules.get(pair[::-1], rules.get(pair, rule)) != rule:
            raise InvalidFile(f"{where}: {pair[0]!r} and {pair[1]!r} are both forced and vetoed")
        if problem := _problem(*pair, rule, lexicon, known):
            raise InvalidFile(f"{where}: {problem}")
        rules[pair] = rule
    return [p for p in rules if rules[p] == "force"], [p for p in rules if rules[p] == "veto"]


def _pair_rows(paths: Sequence[Path], reading: ReadOptions) -> Iterator[tuple[str, WordPair, str]]:
    for path in paths:
        for row in read_table(path, _PAIR_COLUMNS, reading):
            where, (word, other, rule) = f"{path}, row {row.number}", map(fold, row.values)
            if rule not in _RULES or not (word and other):
                raise InvalidFile(f"{where}: a row needs two words and the rule force or veto")
            if (" " in word and " " in other) or (word + other).count(" ") >= _LONGEST_PHRASE:
                raise InvalidFile(
                    f"{where}: one side must be a single word, and the other at most {_LONGEST_PHRASE}; "
                    "to give a concept a whole wording, add it to the thesaurus"
                )
            yield where, (word, other), _RULES[rule]


def _problem(word: str, other: str, rule: str, lexicon: Lexicon, known: Callable[[], set[str]]) -> str | None:
    short = [token for token in (word, other) if token in lexicon.short_forms]
    if rule == "veto":
        if not short and lexicon.words(word) == lexicon.words(other):
            return f"{word!r} and {other!r} are read as one word, so they cannot be kept apart"
        return None
    # A site may give an ambiguous short form, or one of several words, a quite different meaning.
    if all(len(lexicon.words(token)) == 1 for token in short) and opposed_phrases(word, other, lexicon):
        return f"{word!r} and {other!r} differ by a number, a side or an opposite, so they cannot be forced"
    if not short or " " in word + other:
        return None
    # Beside a word that no term has, a short form could be the thing defined or the definition.
    plain = other if word in short else word
    if plain in short or (lexicon.stem(plain) not in known() and plain not in lexicon.short_forms[short[0]]):
        meaning = " or ".join(map(repr, lexicon.short_forms[short[-1]]))
        return f"{short[-1]!r} is a short form of {meaning}; write out the meaning that you want"
    return None


def opposed_phrases(first: str, second: str, lexicon: Lexicon) -> bool:
    """Whether two folded phrases differ by a number, a side or a pair of opposites."""
    ours, theirs = lexicon_words(first, lexicon), lexicon_words(second, lexicon)
    return any(lexicon.opposed(*pair) for pair in product(ours - theirs, theirs - ours))


def lexicon_words(phrase: str, lexicon: Lexicon) -> set[str]:
    return {word for token in phrase.split() for word in lexicon.words(token)}
