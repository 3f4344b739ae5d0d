"""Runs faults on Apache Kafka and Redis, with the workers' default settings, and prints a row for each."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.cluster import train_pair
from benchmarks.faults.catalogue import FAULTS
from benchmarks.faults.run import Plan, run_fault
from deploy import stack
from tests import sample


def main(
    faults: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(FAULTS)}.")] = None,
    entries: int = 200_000,
    rate: Annotated[int, typer.Option(help="Entries a second.")] = 2000,
) -> None:
    failed = False
    with TemporaryDirectory() as scratch, stack.Kafka(Path(scratch, "kafka")) as broker:
        models = train_pair(sample.THESAURUS, sample.HISTORY, "es", Path(scratch))
        plan = Plan(broker.address, models, sample.ENTRIES.read_text("utf-8").splitlines(), entries, rate)
        print("| Fault | Entries | Lost | Wrong | Repeats | Recovery | Longest wait |\n" + "|---" * 7 + "|")
        for name in faults or FAULTS:
            outcome = run_fault(FAULTS[name], plan, Path(scratch, name))
            counts = " | ".join(f"{count:,}" for count in outcome[:4])
            times = " | ".join(f"{seconds:.1f} s" if seconds else "" for seconds in outcome[4:])
            print(f"| `{name}` | {counts} | {times} |", flush=True)
            failed |= bool(outcome.lost or outcome.wrong)
    raise typer.Exit(failed)


typer.run(main)
