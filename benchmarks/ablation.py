"""What each feature is worth on held-out history. It never reads test.tsv.

    python -m benchmarks.ablation SUITE --language es [--without NAME,NAME ...]

A ranker is fitted on two thirds of the cross-fitted examples and scored on the real entries among the rest.
Shuffling a column shows how much that ranker leans on it. Other columns may stand in for one, so before you
drop some, name them in `--without`, which fits the ranker again.
"""

from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
import typer

from clinorm.cli.terminal import print_table
from clinorm.kernels.rows import cells_of
from clinorm.match.features.columns import COLUMNS, as_matrix
from clinorm.match.rank import Ranking
from clinorm.match.trees import Trees
from clinorm.readers import ReadOptions, read_history, read_thesaurus
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.corpus.folds import Kind, has_enough_history
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.terms import Corpus
from clinorm_trainer.learn.examples import Examples, cross_fit
from clinorm_trainer.learn.ranker import fit_ranker
from clinorm_trainer.learn.threads import frugally
from clinorm_trainer.options import TrainingOptions


def part(examples: Examples, chosen: np.ndarray) -> Examples:
    """A copy of the entries for which `chosen` is true."""
    entries = np.flatnonzero(chosen)
    starts, rows = cells_of(examples.starts, entries)
    columns = examples.concepts[rows], examples.features[rows], examples.right[rows]
    return Examples(
        [examples.queries[entry] for entry in entries], examples.entries[entries], starts, *columns
    )


def measured(trees: Trees, held: Examples) -> tuple[float, float]:
    """The log loss of the right candidates, or of "none" where none is right, and how often the first is."""
    scores, size = trees.score(as_matrix(held.features)), len(held.entries)
    entry_of, odds = np.repeat(np.arange(size), np.diff(held.starts)), np.exp(scores.astype(float))
    right = np.bincount(entry_of, odds * held.right, size)
    chances = np.where(right > 0, right, 1) / (1 + np.bincount(entry_of, odds, size))
    return -np.log(chances).mean(), held.right[Ranking.of(scores, held.starts).rows[:, 0]].sum() / size


@frugally()
def main(
    suite: Path,
    language: Annotated[str, typer.Option()],
    system: Annotated[str | None, typer.Option(help="As for `clinorm train`.")] = None,
    every: Annotated[int, typer.Option(help="Use one history row in so many.")] = 1,
    without: Annotated[list[str] | None, typer.Option(help="Columns to blank together. Repeatable.")] = None,
) -> None:
    options, reading = TrainingOptions(language), ReadOptions(system=system)
    thesaurus = read_thesaurus([suite / "thesaurus.tsv"], language, reading)
    history = read_history([suite / "history.tsv"], reading, thesaurus)[::every]
    corpus = Corpus.of(enriched(thesaurus, options), count_history(history, (), options.seed))
    examples, on_history = cross_fit(corpus, options, lambda: None), has_enough_history(corpus)
    apart = np.array([crc32(f"apart {query.wording}".encode()) % 3 == 0 for query in examples.queries])
    held = part(
        examples, apart & (examples.entries["kind"] == (Kind.HISTORY if on_history else Kind.THESAURUS))
    )

    def fitted(blanked: list[str]) -> Trees:
        taught = part(examples, ~apart)
        for name in blanked:
            taught.features[name] = 0
        return fit_ranker(taught, on_history, options.seed, lambda: None)[0].trees

    trees, order = fitted([]), np.random.default_rng(0).permutation(len(held.features))
    figures = {"all columns": measured(trees, held)}
    for name in COLUMNS:
        shuffled = held._replace(features=held.features.copy())
        shuffled.features[name] = held.features[name][order]
        figures[f"{name} shuffled"] = measured(trees, shuffled)
    figures = dict(sorted(figures.items(), key=lambda item: -item[1][0]))
    figures |= {f"without {names}": measured(fitted(names.split(",")), held) for names in without or []}
    base = figures["all columns"][0]
    rows = [
        [name, f"{loss:.4f}", f"{loss / base - 1:+.1%}", f"{first:.4f}"]
        for name, (loss, first) in figures.items()
    ]
    print_table([f"{suite.name}, {len(held.entries):,} entries", "Loss", "Change", "First is right"], rows)


if __name__ == "__main__":
    typer.run(main)
