"""Figures 1, 2 and 4 to 7, under the paper's numbers. Needs the `plots` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clinorm_trainer.paper.classifiers import CLASSIFIERS
from clinorm_trainer.paper.experiments import BASELINE, SHIPPED, Experiments, name_of
from clinorm_trainer.paper.tables import BIGRAM_SETS, WORD_SETS

_FIRST_RECALL = 0.02  # below it, precision rests on a handful of pairs


def write_plots(run: Experiments, folder: Path) -> None:
    _scores(run, folder / "figure-1-scores.png")
    _threshold(run, folder / "figure-2-threshold.png")
    strings = {name_of(classifier, ["S1"]): f"C{n}-" for n, classifier in enumerate(CLASSIFIERS)}
    _precision_recall(run, folder / "figure-4-string-metrics.png", "string metrics", strings)
    for number, classifier in ((5, "XGBoost"), (6, "MaxEnt")):
        # One colour for each source, solid for its words and dashed for its bigrams.
        styles = {
            name_of(classifier, [name]): f"C{colour}{line}"
            for sets, line in ((WORD_SETS, "-"), (BIGRAM_SETS, "--"))
            for colour, name in enumerate(sets)
        }
        path = folder / f"figure-{number}-{classifier.lower()}.png"
        _precision_recall(run, path, f"{classifier} on words (solid) and bigrams (dashed)", styles)
    combined = [name for name in run.answers if name in run.scores and name not in (BASELINE, SHIPPED)]
    styles = dict(zip([*combined, SHIPPED], ["C0-", "C1-", "C0--", "C1--", "C2-"], strict=True))
    _precision_recall(run, folder / "figure-7-combined.png", "combined sets", styles)


@contextmanager
def _plot(path: Path, title: str, x_label: str, y_label: str) -> Iterator[Axes]:
    figure = Figure((7, 5.5))
    figure.subplots_adjust(left=0.1, right=0.97, top=0.93, bottom=0.27)
    axes = figure.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label, xlim=(0, 1))
    axes.grid(alpha=0.3)
    yield axes
    figure.legend(loc="upper center", bbox_to_anchor=(0.53, 0.17), ncols=2, fontsize="small", frameon=False)
    figure.savefig(path, dpi=120)


def _scores(run: Experiments, path: Path) -> None:
    cosines, same = run.retrieved.cosines[run.judged].clip(0, 1), run.retrieved.pairs.same[run.judged]
    with _plot(path, "IR scores of retrieved pairs", "Cosine", "Share of the kind's pairs") as axes:
        for label, kind in (("Same concept", same), ("Another concept", ~same)):
            counts, edges = np.histogram(cosines[kind], 25, (0, 1))
            axes.stairs(counts / max(counts.sum(), 1), edges, fill=True, alpha=0.5, label=label)


def _threshold(run: Experiments, path: Path) -> None:
    curve = run.answers[BASELINE].curve(run.has_concept)
    with _plot(path, "IR's first answer, by threshold", "Least cosine that is accepted", "") as axes:
        for label, values in (("Precision", curve.precision), ("Recall", curve.recall), ("F1", curve.f1)):
            axes.plot(curve.thresholds, values, label=label)
        axes.set_ylim(0, 1.02)


def _precision_recall(run: Experiments, path: Path, subject: str, styles: dict[str, str]) -> None:
    with _plot(path, f"Retrieved pairs: {subject}", "Recall", "Precision") as axes:
        for name, style in {BASELINE: "k:", **styles}.items():
            curve = run.pair_curve(name)
            shown = curve.recall >= _FIRST_RECALL
            axes.plot(curve.recall[shown], curve.precision[shown], style, label=name)
        axes.set_ylim(0, 1.02)
