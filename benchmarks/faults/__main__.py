"""Runs faults on Apache Kafka and Redis, with the workers' default settings, and prints a row for each."""

import logging
import multiprocessing
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.cluster import train_pair
from benchmarks.faults.catalogue import FAULTS
from benchmarks.faults.run import Outcome, Plan, run_fault
from deploy import stack
from tests import sample


def row(name: str, outcome: Outcome) -> str:
    counts = " | ".join(f"{count:,}" for count in outcome[:4])
    recovery = "no interruption" if outcome.recovery is None else f"{outcome.recovery:.1f} s"
    return f"| `{name}` | {counts} | {recovery} |"


def main(
    faults: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(FAULTS)}.")] = None,
    entries: int = 200_000,
    rate: Annotated[int, typer.Option(help="Entries a second.")] = 2000,
    side_by_side: Annotated[int, typer.Option(help="Faults at once; each mostly waits.")] = 4,
) -> None:
    failed = False
    with (
        TemporaryDirectory() as scratch,
        stack.Kafka(Path(scratch, "kafka")) as broker,
        ProcessPoolExecutor(side_by_side, multiprocessing.get_context("spawn"), logging.disable) as pool,
    ):
        models = train_pair(sample.THESAURUS, sample.HISTORY, "es", Path(scratch))
        plan = Plan(broker.address, models, sample.ENTRIES.read_text("utf-8").splitlines(), entries, rate)
        runs = {
            name: pool.submit(run_fault, FAULTS[name], plan, Path(scratch, name)) for name in faults or FAULTS
        }
        print("| Fault | Entries | Lost | Wrong | Repeats | Recovery |\n" + "|---" * 6 + "|")
        for name, run in runs.items():
            if error := run.exception():
                print(f"| `{name}` | failed | | | | |", flush=True)
                traceback.print_exception(error)
            else:
                print(row(name, run.result()), flush=True)
            failed |= bool(error or run.result().lost or run.result().wrong)
    raise typer.Exit(failed)


if __name__ == "__main__":
    typer.run(main)
