"""What a model takes to mean the same, set out for a terminologist to check."""

from collections.abc import Iterable
from typing import NamedTuple

from clinorm.languages.lexicon import Lexicon
from clinorm.match.matcher import Matcher
from clinorm.match.model import SynonymClass
from clinorm.text.fold import fold


class Link(NamedTuple):
    first: int  # a place in the class's words
    second: int
    kept: int
    changed: int
    forced: bool


class WordList(NamedTuple):
    classes: list[SynonymClass]  # the best attested first
    bundled: list[list[str]]
    short_forms: list[tuple[str, list[str], str]]  # each with its meanings, and where they come from

    @classmethod
    def of(cls, matcher: Matcher, word: str | None) -> "WordList":
        """All of them, or those that hold `word` in any of its forms."""
        lexicon = matcher.model.retriever.vocabulary.lexicon
        given = Lexicon.of(matcher.manifest["language"]).short_forms
        tokens = fold(word or "").split()
        wanted = {found for token in tokens for found in (token, *lexicon.words(token))}

        def holds(words: Iterable[str]) -> bool:
            return word is None or any(w in wanted or lexicon.stem(w) in wanted for w in words)

        def in_class(words: list[str]) -> bool:  # a class may name a word by its short form
            return holds(found for token in words for found in (token, *lexicon.words(token)[:1]))

        classes = [found for found in matcher.model.classes if in_class(found["words"])]
        return cls(
            sorted(classes, key=lambda found: -sum(link.kept for link in links(found))),
            [[", ".join(words.split())] for words in lexicon.synonyms if holds(words.split())],
            [
                (token, meanings, "the language" if given.get(token) == meanings else "your files")
                for token, meanings in sorted(lexicon.short_forms.items())
                if token in tokens
                or (not lexicon.short_forms.keys() & tokens and holds(" ".join(meanings).split()))
            ],
        )


def links(found: SynonymClass) -> list[Link]:
    """Forced links, then the best attested."""
    counts = {(first, second): (kept, changed) for first, second, kept, changed in found["edges"]}
    forced = {(first, second) for first, second in found["forced"]}
    every = [
        Link(*pair, *counts.get(pair, (0, 0)), pair in forced) for pair in sorted(counts.keys() | forced)
    ]
    return sorted(every, key=lambda link: (not link.forced, -link.kept))


def evidence(found: SynonymClass) -> list[str]:
    lines, words = [], found["words"]
    for link in links(found):
        reasons = ["forced"] * link.forced + [f"kept {link.kept}, changed {link.changed}"] * (link.kept > 0)
        lines.append(f"{words[link.first]} = {words[link.second]}: {'; '.join(reasons)}")
    return lines
