"""Tables 1 and 4 to 9, under the paper's numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clinorm_trainer.paper.classifiers import CLASSIFIERS
from clinorm_trainer.paper.experiments import Experiments, name_of

BIGRAM_SETS = {
    "S4": "d1, d2: frequency",
    "S5": "d1, d2: TF-IDF",
    "S7": "d12, d21: frequency",
    "S9": "d12, d21, c: frequency",
}
WORD_SETS = {
    "S2": "d1, d2: binary",
    "S3": "d1, d2: TF-IDF",
    "S6": "d12, d21: binary",
    "S8": "d12, d21, c: binary",
}


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        return f"## {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(run: Experiments) -> list[Table]:
    pairs = [_row(name, *run.pair_curve(name).best()) for name in run.answers if name in run.scores]
    ranked = [
        _row(name, *answers.curve(run.has_concept).best(), answers.reciprocal_rank(run.has_concept))
        for name, answers in run.answers.items()
    ]
    return [
        Table("Data", ["", "Count"], [[name.capitalize(), f"{size:,}"] for name, size in run.sizes.items()]),
        *_correlations(run.metrics),
        _single_sets(run, "Table 4: pair F1 from string metrics", {"S1": "d1, d2"}),
        _single_sets(run, "Table 5: pair F1 from character bigrams", BIGRAM_SETS),
        _single_sets(run, "Table 6: pair F1 from words", WORD_SETS),
        _single_sets(run, "Table 7: pair F1 from synonym classes", {"S10": "d12, d21, c: binary"}),
        Table("Table 8: pairs, from combined sets", ["Model", "Precision", "Recall", "F1"], pairs),
        Table("Table 9: ranked answers", ["Model", "P@1", "R@1", "F1", "MRR"], ranked),
    ]


def _correlations(metrics: dict[str, np.ndarray]) -> list[Table]:
    with np.errstate(invalid="ignore"):  # a metric that never varies, as with terms of one word
        matrix = np.corrcoef(list(metrics.values()))
    variances = np.linalg.eigvalsh(np.nan_to_num(matrix))[::-1]
    return [
        Table(
            "Table 1: correlation between string metrics",
            ["Metric", *metrics],
            [_row(name, *row) for name, row in zip(metrics, matrix, strict=True)],
        ),
        Table(
            "Principal components of those metrics",
            ["Components", *map(str, range(1, len(metrics) + 1))],
            [_row("Variance explained", *variances.cumsum() / variances.sum())],
        ),
    ]


def _single_sets(run: Experiments, title: str, sources: dict[str, str]) -> Table:
    rows = [
        _row(f"{name} ({source})", *(run.pair_curve(name_of(c, [name])).f1.max() for c in CLASSIFIERS))
        for name, source in sources.items()
    ]
    return Table(title, ["Features", *CLASSIFIERS], rows)


def _row(name: str, *values: float) -> list[str]:
    return [name, *("-" if np.isnan(value) else f"{value:.3f}" for value in values)]
