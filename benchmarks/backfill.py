"""`clinorm normalize` on large files.

python -m benchmarks.backfill formats|cores|warehouse MODEL ENTRIES.txt
"""

import filecmp
import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import typer

from benchmarks.readers import RSS_PER_MB
from clinorm.cli.normalize import BATCH, load_quickly
from clinorm.cli.spreadsheet import table_writer
from clinorm.cores import available_cores
from clinorm.readers import read_entries

ROUTES = [("txt", "jsonl"), ("jsonl", "jsonl"), ("csv", "csv"), ("csv", "parquet"), ("xlsx", "xlsx")]
_JSON = "columns={id: 'TEXT', findings: 'STRUCT(status TEXT, assertion TEXT, code TEXT)[]'}"
_COUNTS = (
    "SELECT status, assertion, code, count(*), count(DISTINCT entry_id) FROM ({}) GROUP BY ALL ORDER BY ALL"
)

app = typer.Typer(add_completion=False)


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


def run(model: Path, file: Path, suffix: str, *flags: str) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds, and the peak megabytes of the largest process."""
    command = [sys.executable, "-m", "clinorm", "normalize", "--model", model, file, *flags]
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command), f"--out={file}.out.{suffix}"])
    _, failed, usage = os.wait4(process.pid, 0)
    if failed:
        sys.exit(f"clinorm normalize failed on {file.name}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // RSS_PER_MB


@app.command()
def formats(model: Path, entries: Path, count: int = 50_000) -> None:
    """The start, and the time for an entry in each format, on one core and beside the library."""
    texts = [entry["text"] for entry in read_entries(entries)]
    with TemporaryDirectory() as name:
        one = write_entries(Path(name, "one.txt"), texts, 1)
        wall, start_up, _ = min(run(model, one, "jsonl") for _ in range(3))
        print(f"one entry, start to exit: {wall:.2f} s ({start_up:.2f} s of CPU)")
        for source, target in ROUTES:
            file = write_entries(Path(name, f"a.{source}"), texts, count)
            _, seconds, megabytes = run(model, file, target, "--jobs=1")
            each = (seconds - start_up) / count * 1e6
            print(f"{source} to {target}: {each:.0f} µs an entry, {megabytes} MB")
    normalizer, stream = load_quickly(model), islice(cycle(texts), count)
    start = time.process_time()
    while batch := list(islice(stream, BATCH)):
        normalizer.normalize(batch)
    print(f"library: {(time.process_time() - start) / count * 1e6:.0f} µs an entry")


@app.command()
def cores(model: Path, entries: Path, count: int = 300_000) -> None:
    """One job beside the default, from start to exit."""
    with TemporaryDirectory() as name:
        file = write_entries(Path(name, "a.csv"), [entry["text"] for entry in read_entries(entries)], count)
        run(model, write_entries(Path(name, "one.txt"), ["so that the kernels are compiled"], 1), "jsonl")
        alone, alone_cpu, _ = run(model, file, "1.jsonl", "--jobs=1")
        shared, shared_cpu, _ = run(model, file, "jsonl")
        same = filecmp.cmp(f"{file}.out.1.jsonl", f"{file}.out.jsonl", shallow=False)
    print(
        f"one job: {alone:.1f} s ({alone_cpu:.1f} s of CPU); {available_cores()} cores: {shared:.1f} s",
        end=" ",
    )
    print(f"({shared_cpu:.1f} s of CPU); {alone / shared:.2f} times as fast; the same output: {same}")


@app.command()
def warehouse(model: Path, entries: Path, count: int = 1_000_000) -> None:
    """Memory at a fifth of the rows and at all of them, and DuckDB's counts from Parquet and JSON Lines."""
    texts = [entry["text"] for entry in read_entries(entries)]
    with TemporaryDirectory() as name:
        for rows in (count // 5, count):
            file = write_entries(Path(name, "a.csv"), texts, rows)
            for suffix in ("parquet", "jsonl"):
                wall, _, megabytes = run(model, file, suffix)
                size = Path(f"{file}.out.{suffix}").stat().st_size / 1e6
                print(f"{rows:,} rows to {suffix}: {wall:.1f} s, {megabytes} MB; a file of {size:.0f} MB")
        results = f"read_json('{file}.out.jsonl', {_JSON})"
        lines = f"SELECT id AS entry_id, unnest(findings, recursive := true) FROM {results}"
        table = f"FROM '{file}.out.parquet' WHERE finding IS NOT NULL"
        from_lines, from_table = (
            duckdb.execute(_COUNTS.format(source)).fetchall() for source in (lines, table)
        )
    findings = sum(row[3] for row in from_table)
    print(f"{findings:,} findings in {len(from_table):,} groups; the same counts: {from_lines == from_table}")


if __name__ == "__main__":
    app()
