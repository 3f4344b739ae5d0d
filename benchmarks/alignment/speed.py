"""Times `clinorm align`, start-up included, on two dictionaries of one size.

python -m benchmarks.alignment.speed DATA/definitions --size 10000
"""

import csv
import random
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.alignment.sets import read_sets
from clinorm_trainer.align.dictionary import Dictionary


def main(data: Path, size: int = 10_000, encoder: str | None = None) -> None:
    sets = read_sets(data)
    with TemporaryDirectory() as name:
        paths = [Path(name, "specialised.tsv"), Path(name, "general.tsv")]
        write(paths[0], [sets[0].specialised], size)
        write(paths[1], [one.general for one in sets], size)
        command = [sys.executable, "-m", "clinorm", "align", *map(str, paths), "--language", "en"]
        start = time.perf_counter()
        subprocess.run(
            command + (["--encoder", encoder] if encoder else []), check=True, stdout=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{size:,} x {size:,}: {seconds:.1f} s, {cpu:.1f} CPU-seconds, {megabytes:,.0f} MB")


def write(path: Path, sources: Sequence[Dictionary], size: int) -> None:
    """Real concepts while they last; then each is spliced from two, so that no text repeats."""
    rows = [row for source in sources for row in zip(source.labels, source.definitions, strict=True)]
    real, pick = rows[:], random.Random(0).sample
    while len(rows) < size:
        first, second = pick(real, 2)
        rows.append((spliced(first[0], second[0]), spliced(first[1], second[1])))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(["id", "term", "definition"])
        writer.writerows((f"X:{number}", *row) for number, row in enumerate(rows[:size]))


def spliced(first: str, second: str) -> str:
    start, end = first.split(), second.split()
    return " ".join(start[: (len(start) + 1) // 2] + end[len(end) // 2 :])


if __name__ == "__main__":
    typer.run(main)
