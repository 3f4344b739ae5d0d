"""`clinorm train` and `clinorm evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from clinorm.cli.flags import with_flags
from clinorm.cli.terminal import print_table
from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions, read_labelled
from clinorm.readers.options import CodeColumn, Encoding, Sheet, TextColumn
from clinorm_trainer.inputs import TrainingInputs
from clinorm_trainer.progress import shown_progress

_FIGURES = {
    "accuracy": "first candidate right, among rows that have a concept",
    "f1": "at the best threshold",
    "coverage": "share of rows that can be coded at 95% precision",
    "coded": "share of rows coded at the model's threshold",
    "precision": "share of those that are right",
    "calibration_error": "mean gap between confidence and being right",
    "new_wordings": "share of rows whose wording the model has not seen",
    "new_accuracy": "accuracy on those",
    "new_coded": "share of those that are coded",
    "new_precision": "precision on those",
}


@with_flags("inputs", without=["id_column"])
def train(
    out: Annotated[Path, typer.Option(help="The model file to write.")], inputs: TrainingInputs
) -> None:
    """Build a model from a thesaurus and history, and measure it on held-out rows."""
    with shown_progress() as progress:
        progress("Reading the files", 0, 1)
        thesaurus, history, options = inputs.read()
        checked = inputs.read_checked(thesaurus, options.successors)
        from clinorm_trainer import train as training

        progress("Reading the files", 1, 1)
        model = training.train(thesaurus, history, options, progress, checked)
    model.save(out)
    manifest, quality = model.manifest, model.manifest["quality"]
    sizes = "{concepts:,} concepts, {terms:,} terms, {history_rows:,} history rows".format_map(manifest)
    print(f"Wrote model {manifest['id']} to {out}: {sizes}.")
    if quality is None:
        print(
            "There were no real entries to measure it on, so its accuracy is not known. "
            "Give it some with --checked, or run `clinorm evaluate` on them."
        )
    else:
        print(f"Quality on {quality['rows']:,} {quality['measured_on']}:")
        _print_figures(quality)


def evaluate(
    file: Annotated[Path, typer.Argument(help="A table of text, code. An empty code means no concept.")],
    model: Annotated[Path, typer.Option(help="The model file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write report.html, with charts and errors, here.")
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    code_column: CodeColumn = None,
) -> None:
    """Measure a model on entries whose codes are known."""
    from clinorm.normalizer import Normalizer
    from clinorm_trainer.evaluate.outcomes import outcomes_of
    from clinorm_trainer.evaluate.quality import measure
    from clinorm_trainer.evaluate.report import write_report

    normalizer = Normalizer.load(model)
    rows = read_labelled(
        file, ReadOptions(encoding, sheet, text_column, code_column), normalizer.concepts.numbers
    )
    if not rows:
        raise InvalidFile(f"{file} has no rows to measure on")
    results = normalizer.normalize([row.text for row in rows])
    outcomes = outcomes_of(results, rows, normalizer)
    figures = measure(outcomes)
    if as_json:
        print(orjson.dumps({"model": normalizer.id, **figures}).decode())
    else:
        print(f"Model {normalizer.id} on {len(rows):,} rows:")
        _print_figures(figures)
    if report:
        typer.echo(f"Wrote {write_report(report, normalizer, rows, results, outcomes)}.", err=True)


def _print_figures(figures: Mapping[str, Any]) -> None:
    rows = [
        (name.replace("_", " "), "-" if figures[name] is None else f"{figures[name]:.3f}", meaning)
        for name, meaning in _FIGURES.items()
    ]
    print_table(["Figure", "Value", "Meaning"], rows)
