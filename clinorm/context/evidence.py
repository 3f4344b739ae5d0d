"""What the matcher has said of an entry's spans, gathered so that a batch of entries asks together."""

from collections.abc import Generator, Iterable, Mapping
from functools import cache
from typing import TypeVar

from clinorm.context.mention import Mention, Span
from clinorm.match.matcher import Match, Matcher

# From this confidence a span is more likely a concept's wording than not.
LIKELY = 0.5

T = TypeVar("T")
# A step of reading an entry. It yields the texts that it needs matched, and goes on once they are.
Asking = Generator[list[str], None, T]


class Evidence:
    """Shared by a batch. A text's match does not depend on what else is asked, so neither does a finding."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.knows = cache(matcher.knows)
        self.matches: dict[str, Match] = {}

    def ask(self, texts: Iterable[str]) -> Asking[None]:
        if missing := [text for text in texts if text not in self.matches]:
            yield missing

    def answer(self, texts: Iterable[str], folded: Mapping[str, str] = {}) -> None:
        """Matches the texts, and those of `folded`, whose wordings are known already."""
        if wordings := {**folded, **{text: self._matcher.wording(text) for text in texts}}:
            self.matches.update(
                zip(wordings, self._matcher.match_wordings([*wordings.values()]), strict=True)
            )

    def best_span(self, mention: Mention) -> Span:
        """The core, unless the mention is a known wording as it is written."""
        core, written = mention.core_span, mention.written_span
        return written if written != core and self.knows(mention.words(written)) else core

    def wording(self, mention: Mention) -> str:
        return mention.words(self.best_span(mention))

    def of(self, mention: Mention) -> Match:
        return self.matches[self.wording(mention)]

    def is_foreign(self, mention: Mention) -> bool:
        """Whether its words are all new to the model, as those of a problem that the thesaurus lacks are."""
        words = [mark.keys[0] for mark in mention.core if mark.cue.role == "word"]
        return any(len(word) > 5 for word in words) and not any(map(self._matcher.knows_word, words))


def best_code(match: Match) -> str | None:
    return match.candidates[0]["code"] if match.candidates else None


def is_settled(match: Match) -> bool:
    """The text is a known wording, or can be coded with every word accounted for."""
    return match.known or (match.reason is None and not match.unexplained)
