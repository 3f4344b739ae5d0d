"""What a model's encoder gains and costs: the model as it is, beside its own fast path.

    python -m benchmarks.encoder MODEL TABLE

The table has text, code. `python -m benchmarks.accuracy --encoder NAME --keep FOLDER` makes such a model.
"""

from pathlib import Path
from time import process_time

import typer

from clinorm.cli.terminal import print_table
from clinorm.normalizer import Normalizer
from clinorm.readers import ReadOptions, read_labelled
from clinorm_trainer.evaluate.outcomes import evaluate
from clinorm_trainer.evaluate.quality import measure


def main(model: Path, table: Path) -> None:
    normalizer = Normalizer.load(model)
    normalizer.warm()
    scorer, rows = (
        normalizer.matcher.model,
        read_labelled(table, ReadOptions(), normalizer.concepts.numbers),
    )
    if scorer.rescorer is None:
        raise typer.BadParameter(f"{model} has no encoder")
    figures, seconds = [], []
    for rescorer in (scorer.rescorer, None):
        scorer.rescorer, fresh = rescorer, Normalizer(normalizer.matcher)  # which remembers no earlier answer
        start = process_time()
        outcomes = evaluate(fresh, rows)
        seconds.append(process_time() - start)
        figures.append(measure(outcomes))
    names = [name for name in figures[0] if name != "rows"]
    print_table(
        [f"{len(rows):,} rows", "encoder", "fast path"], [[n, *(str(f[n]) for f in figures)] for n in names]
    )
    unsure = ~outcomes.known & (outcomes.confidence < scorer.threshold)
    distinct = len({row.text for row, chosen in zip(rows, unsure, strict=True) if chosen})
    each = 1000 * (seconds[0] - seconds[1]) / max(distinct, 1)
    print(f"{unsure.mean():.0%} of rows are rescored, at {each:.1f} ms of CPU for each distinct one.")
    print(f"The model has {model.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    typer.run(main)
