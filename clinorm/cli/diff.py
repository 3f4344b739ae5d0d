"""The report of `clinorm models diff`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from clinorm.cli.terminal import print_table
from clinorm.normalizer import Normalizer
from clinorm.readers import read_entries
from clinorm.stream.registry.comparison import Kind, changes, history_wordings, retired_codes, thesaurus_terms
from clinorm.text.fold import fold

KINDS: dict[Kind, str] = {
    "recoded": "coded differently",
    "now_review": "now in review",
    "split": "under a code that was split",
    "renamed": "under a renamed code",
    "now_coded": "newly coded",
}


class Difference:
    def __init__(self, old: Normalizer, new: Normalizer, entries: Path | None) -> None:
        self.old, self.new = old, new
        self.texts = _texts_of(entries) if entries else _known_texts(old, new)
        self.changes = sorted(
            changes(old, new, self.texts), key=lambda change: list(KINDS).index(change.kind)
        )
        self.added = sorted(set(new.concepts.codes) - set(old.concepts.codes))
        self.uses: Counter[str] = Counter()
        for _, code, times in old.matcher.history():
            self.uses[code] += times
        self.retired = sorted(retired_codes(old, new), key=lambda code: -self.uses[code])

    def records(self) -> Iterator[dict[str, Any]]:
        for change in self.changes:
            answers = {"before": str(change.before), "after": str(change.after)}
            yield {"change": change.kind, "text": change.text, "times": change.times, **answers}
        for code in self.retired:
            fate, successors = self._fate(code)
            details = {"times": self.uses[code], "fate": fate, "successors": successors}
            yield {"change": "retired", **self.old.concepts.coding(code), **details}
        for code in self.added:
            yield {"change": "added", **self.new.concepts.coding(code)}

    def print(self, limit: int) -> None:
        counts = Counter(change.kind for change in self.changes)
        kinds = ", ".join(f"{counts[kind]:,} {label}" for kind, label in KINDS.items() if counts[kind])
        typer.echo(
            f"From {self.old.id} to {self.new.id}, answers change for {len(self.changes):,} of "
            f"{len(self.texts):,} wordings{f': {kinds}' if kinds else ''}."
        )
        if shown := self.changes[:limit]:
            print_table(["wording", "times", "before", "after"], (change[:4] for change in shown))
        typer.echo(f"\nCodes retired: {len(self.retired):,}. Codes added: {len(self.added):,}.")
        if codes := self.retired[:limit]:
            rows = [
                (code, self.old.concepts.coding(code)["display"], self.uses[code], *self._fate(code))
                for code in codes
            ]
            print_table(["retired code", "display", "history rows", "fate", "successors"], rows)
        if max(len(self.changes), len(self.retired)) > limit:
            typer.echo(f"\nEach table stops at {limit} rows; --json gives them all.")

    def _fate(self, code: str) -> tuple[str, list[str]]:
        if successor := self.new.concepts.current(code):
            return "renamed", [successor]
        successors = self.new.concepts.successors.among(code)
        return "split" if successors else "deleted", successors


def _texts_of(path: Path) -> dict[str, int]:
    return Counter(entry["text"] for entry in read_entries(path))


def _known_texts(old: Normalizer, new: Normalizer) -> dict[str, int]:
    """Each wording once, however the two models spell it."""
    spelling: dict[str, str] = {}
    texts: dict[str, int] = {}
    for source in (thesaurus_terms, history_wordings):
        for model in (old, new):
            for text, times in source(model).items():
                shown = spelling.setdefault(fold(text), text)
                texts[shown] = max(times, texts.get(shown, 0))
    return texts
