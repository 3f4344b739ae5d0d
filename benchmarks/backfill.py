"""`clinorm normalize` beside the library: `python -m benchmarks.backfill MODEL ENTRIES.txt`."""

import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.readers import RSS_PER_MB
from clinorm.cli.normalize import BATCH, load_quickly
from clinorm.cli.spreadsheet import table_writer
from clinorm.readers import read_entries

ROUTES = [("txt", "jsonl"), ("jsonl", "jsonl"), ("csv", "csv"), ("xlsx", "xlsx")]


def write_entries(path: Path, texts: list[str], count: int) -> Path:
    rows = enumerate(islice(cycle(texts), count))
    if path.suffix in (".csv", ".xlsx"):
        with table_writer(path, ["id", "text"]) as write:
            for number, text in rows:
                write([str(number), text])
    else:
        with path.open("w", encoding="utf-8") as file:
            for number, text in rows:
                print(text if path.suffix == ".txt" else json.dumps({"id": number, "text": text}), file=file)
    return path


def run(model: Path, file: Path, suffix: str) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "clinorm", "normalize", "--model", model, file]
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command), f"--out={file}.out.{suffix}"])
    _, failed, usage = os.wait4(process.pid, 0)
    if failed:
        sys.exit(f"clinorm normalize failed on {file.name}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // RSS_PER_MB


def main(model: Path, entries: Path, count: int = 50_000) -> None:
    texts = [entry["text"] for entry in read_entries(entries)]
    with TemporaryDirectory() as name:
        one = write_entries(Path(name, "one.txt"), texts, 1)
        wall, start_up, _ = min(run(model, one, "jsonl") for _ in range(3))
        print(f"one entry, start to exit: {wall:.2f} s ({start_up:.2f} s of CPU)")
        for source, target in ROUTES:
            _, seconds, megabytes = run(model, write_entries(Path(name, f"a.{source}"), texts, count), target)
            print(
                f"{source} to {target}: {(seconds - start_up) / count * 1e6:.0f} µs an entry, {megabytes} MB"
            )
    normalizer, stream = load_quickly(model), islice(cycle(texts), count)
    start = time.process_time()
    while batch := list(islice(stream, BATCH)):
        normalizer.normalize(batch)
    print(f"library: {(time.process_time() - start) / count * 1e6:.0f} µs an entry")


if __name__ == "__main__":
    typer.run(main)
