"""CPU time and peak memory of each thesaurus reader: `python -m benchmarks.readers --concepts 100000`."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.releases import WRITERS
from clinorm.readers import read_thesaurus

RSS_PER_MB = 1024**2 if sys.platform == "darwin" else 1024


def measure(path: Path) -> tuple[int, float, int]:
    start = time.process_time()
    concepts = len(read_thesaurus([path], "en"))
    return (
        concepts,
        time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // RSS_PER_MB,
    )


def main(formats: Annotated[list[str] | None, typer.Argument()] = None, concepts: int = 100_000) -> None:
    for name in formats or WRITERS:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            count, seconds, megabytes = fresh.submit(measure, WRITERS[name](Path(folder), concepts)).result()
        print(f"{name:12} {count:>10,} concepts {seconds:7.1f} s {megabytes:>7,} MB", flush=True)


if __name__ == "__main__":
    typer.run(main)
