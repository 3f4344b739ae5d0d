"""Mounts each package's commands. Only the command that is called gets imported."""

import os
import sys
from pkgutil import resolve_name

import typer

from clinorm.errors import ClinormError

# Name: (a function or a typer.Typer, the line that `clinorm --help` shows).
COMMANDS = {
    "demo": ("clinorm_worker.demo.command:demo", "See it all work on the starter vocabulary."),
    "train": ("clinorm_trainer.commands:train", "Build a model from a thesaurus and history."),
    "normalize": ("clinorm.cli.normalize:normalize", "Code a file of entries."),
    "evaluate": ("clinorm_trainer.commands:evaluate", "Measure a model on entries whose codes are known."),
    "explain": ("clinorm.cli.explain:explain", "Show why an entry got its answer."),
    "models": ("clinorm.cli.models:app", "Deploy, list, roll back, compare, upgrade and prune models."),
    "retrain": (
        "clinorm_trainer.promote.retrain:retrain",
        "Rebuild the model, and deploy it if it passes the gate.",
    ),
    "synonyms": (
        "clinorm_trainer.paper.commands:synonyms",
        "List a model's synonym classes and short forms.",
    ),
    "experiments": (
        "clinorm_trainer.paper.commands:experiments",
        "Run the 2016 paper's models on your data.",
    ),
    "align": (
        "clinorm_trainer.align.commands:align",
        "Link the concepts of two dictionaries by their definitions.",
    ),
    "compare-aligners": (
        "clinorm_trainer.align.commands:compare_aligners",
        "Measure the aligners on known links.",
    ),
    "worker": ("clinorm_worker.commands.cli:worker", "Code the entries that arrive on Kafka."),
    "send": ("clinorm_worker.commands.cli:send", "Publish a file of entries."),
    "tail": ("clinorm_worker.commands.cli:tail", "Print the results that stand, as they arrive."),
    "export": (
        "clinorm_worker.commands.export:export",
        "Write the results that stand as a table of findings.",
    ),
    "status": ("clinorm_worker.commands.cli:status", "Show each worker's model, lag and rates."),
    "replay": (
        "clinorm_worker.commands.cli:replay",
        "Submit again what was rejected, or answered by a given model.",
    ),
    "adopt": ("clinorm_worker.messages.former:adopt", "Upgrade the results of HL7 and FHIR messages."),
    "desk": ("clinorm_worker.desk.commands:app", "Serve the page where coders review entries."),
}
# By command: those of its subcommands that another package holds.
SUBCOMMANDS = {"models": ["clinorm_trainer.upgrade.command:upgrade"]}


def main() -> None:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle threads spin, on cores that others need
    # Local variables hold entry text, so tracebacks stay plain.
    app = typer.Typer(
        help="Turns free-text problem-list entries into codes, or asks a person when it is not sure.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, (target, summary) in COMMANDS.items():
        if sys.argv[1:2] != [name]:
            app.command(name, help=summary)(lambda: None)
        elif isinstance(command := resolve_name(target), typer.Typer):
            for subcommand in SUBCOMMANDS.get(name, ()):
                command.command()(resolve_name(subcommand))
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name)(command)
    try:
        app(prog_name="clinorm")
    except (ClinormError, OSError) as error:
        sys.exit(f"clinorm: {error}")


if __name__ == "__main__":
    main()
