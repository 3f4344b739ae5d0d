"""`clinorm experiments` and `clinorm synonyms`."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from clinorm.cli.flags import with_flags
from clinorm.cli.terminal import print_table, printable
from clinorm.errors import ClinormError
from clinorm.readers import read_labelled
from clinorm_trainer.inputs import TrainingInputs
from clinorm_trainer.progress import shown_progress


@with_flags("inputs", without=["id_column", "threshold", "always_review", "encoder", "encoder_steps"])
def experiments(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for tables.md and the figures.")],
    inputs: TrainingInputs,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of text, code. Without it, 30% of wordings are held out."),
    ] = None,
    test_rows: Annotated[
        int, typer.Option(min=1, help="Measure on at most so many rows, the first.")
    ] = 20_000,
    pairs: Annotated[int, typer.Option(min=1000, help="The most pairs that a model learns from.")] = 100_000,
) -> None:
    """Run the models of Castaño et al. 2016 and ours on your data; write the paper's tables and figures."""
    thesaurus, history, options = inputs.read()
    from clinorm.match.matcher import Matcher
    from clinorm.normalizer import Normalizer
    from clinorm_trainer.paper.experiments import Experiments
    from clinorm_trainer.paper.split import Split, hold_out
    from clinorm_trainer.paper.tables import tables
    from clinorm_trainer.train import train

    if test:
        split = Split(thesaurus, history, read_labelled(test, inputs.reading, thesaurus))
    else:
        split = hold_out(thesaurus, history, options.seed)
    split = split._replace(test=split.test[:test_rows])
    if not split.test:
        raise ClinormError(f"{test} has no rows" if test else "no concept has a second wording to hold out")
    out.mkdir(parents=True, exist_ok=True)
    if not (can_plot := find_spec("matplotlib") is not None):
        typer.echo('The figures are left out: they need `pip install ".[plots]"`.', err=True)
    with shown_progress() as progress:
        run = Experiments.run(split, options, pairs, partial(progress, "Fitting the paper's models"))
        normalizer = Normalizer(Matcher(train(split.thesaurus, split.history, options, progress)))
    run.add_shipped(normalizer.normalize([row.text for row in split.test]))
    made = tables(run)
    (out / "tables.md").write_text("\n".join(table.markdown() for table in made), "utf-8")
    for table in made:
        print(f"\n{table.title}")
        print_table(table.columns, table.rows)
    if can_plot:
        from clinorm_trainer.paper.plots import write_plots

        write_plots(run, out)
    typer.echo(f"\nWrote tables.md{' and the figures' if can_plot else ''} to {out}.", err=True)


def synonyms(
    model: Annotated[Path, typer.Option(help="The model file.")],
    word: Annotated[str | None, typer.Argument(help="Show only what concerns this word.")] = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the word's class to this SVG file.")
    ] = None,
) -> None:
    """List a model's synonym classes, with the evidence for each, and its short forms."""
    if graph and (not word or graph.suffix.lower() != ".svg"):
        raise ClinormError("--graph needs a file name that ends in .svg, and a word whose class to draw")
    from clinorm.match.matcher import Matcher
    from clinorm_trainer.paper.class_graph import class_graph
    from clinorm_trainer.paper.class_list import WordList, evidence

    listed = WordList.of(Matcher.load(model), word)
    if graph and len(listed.classes) != 1:
        found = "is in no class" if not listed.classes else "has words of several classes; give one of them"
        raise ClinormError(f"{printable(word or '')!r} {found}")
    if listed.classes:
        rows = [[", ".join(found["words"]), evidence(found)] for found in listed.classes]
        print_table(["Class", "Evidence: concepts that a swap kept, and changed"], rows)
    for columns, known in (
        (["Synonyms that come with the language"], listed.bundled),
        (["Short form", "Stands for", "From"], listed.short_forms),
    ):
        if known:
            print()
            print_table(columns, known)
    if not any(listed):
        print("The model has no synonym class or short form" + (" with that word." if word else "."))
    if graph:
        graph.write_text(class_graph(listed.classes[0]), "utf-8")
        typer.echo(f"Wrote {graph}.", err=True)
