"""The search beside SQLite's, and over HTTP.

python -m benchmarks.typeahead accuracy MODEL SUITE [--history] [--rows checked.tsv]
python -m benchmarks.typeahead latency MODEL ENTRIES.txt
"""

import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from urllib.parse import quote

import numpy as np
import typer

from benchmarks.cluster import Cluster, WorkerProcess, local_cluster, wait_for
from clinorm import Normalizer
from clinorm.readers import Column, read_entries, read_table
from clinorm.text.fold import fold
from clinorm_worker.commands.send import send_entries

SHOWN = 10
PAUSE = 0.01  # seconds between two requests: many people typing at once
TYPED: dict[str, Callable[[list[str]], list[str]]] = {
    "each word cut to five letters": lambda words: [word[:5] for word in words],
    "the same, last word first": lambda words: [word[:5] for word in reversed(words)],
    "the first twelve characters": lambda words: " ".join(words)[:12].split(),
    "whole": lambda words: words,
}

app = typer.Typer(add_completion=False)


def bare(code: str) -> str:
    return code.replace(".", "").removesuffix("X")


def pairs(path: Path, text: str) -> list[tuple[str, str]]:
    return [
        (row.values[0], row.values[1]) for row in read_table(path, [Column(text, ()), Column("code", ())])
    ]


def fts5(terms: Iterable[tuple[str, str]], joiner: str) -> Callable[[str], list[str]]:
    """A prefix search by BM25, for all of the words or for any."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE terms USING fts5(term, code UNINDEXED, prefix='3 4 5')")
    database.executemany(
        "INSERT INTO terms VALUES (?, ?)", dict.fromkeys((fold(t), bare(c)) for t, c in terms)
    )

    def search(text: str) -> list[str]:
        query = joiner.join(f'"{word}"*' for word in fold(text).split()) or '""'
        codes: dict[str, None] = {}
        for (code,) in database.execute("SELECT code FROM terms WHERE terms MATCH ? ORDER BY rank", [query]):
            codes[code] = None
            if len(codes) == SHOWN:
                break
        return list(codes)

    return search


@app.command()
def accuracy(model: Path, suite: Path, history: bool = False, rows: str = "test.tsv") -> None:
    """How often the right code is first, and among ten. `--history` gives SQLite the suite's history too."""
    normalizer = Normalizer.load(model)
    terms = pairs(suite / "thesaurus.tsv", "term") + (pairs(suite / "history.tsv", "text") if history else [])
    labelled = [
        (text, set(map(bare, codes.split("|")))) for text, codes in pairs(suite / rows, "text") if codes
    ]

    def report(name: str, search: Callable[[str], list[str]], typed: str) -> None:
        start = time.process_time()
        found = [(search(" ".join(TYPED[typed](text.split()))), right) for text, right in labelled]
        spent = (time.process_time() - start) / len(found) * 1000
        first, among = (np.mean([not right.isdisjoint(c[:n]) for c, right in found]) for n in (1, SHOWN))
        print(f"{name}, {typed}: first {first:.3f}, among ten {among:.3f}, {spent:.2f} ms of CPU")

    normalizer.prepare_search()
    for typed in TYPED:
        report("clinorm", lambda text: [bare(c["code"]) for c in normalizer.search(text, SHOWN)], typed)
    for name, joiner in (("FTS5, all words", " AND "), ("FTS5, any word", " OR ")):
        report(name, fts5(terms, joiner), next(iter(TYPED)))


@app.command()
def latency(model: Path, entries: Path, requests: int = 2000) -> None:
    """`$expand` for entries as they stand at a random keystroke, on an idle worker and on a busy one."""
    texts = [entry["text"] for entry in read_entries(entries)]
    chance = random.Random(0)
    typed = [text[: chance.randint(1, len(text))] for text in chance.choices(texts, k=requests)]
    with local_cluster() as cluster:
        measure_latency(cluster, model, texts, typed)


def measure_latency(cluster: Cluster, model: Path, texts: list[str], typed: list[str]) -> None:
    cluster.deploy(model)
    worker = cluster.start_worker()
    wait_for(worker.is_ready, 300)
    _time("idle", worker, typed)
    done, numbers = threading.Event(), count()

    def backlog(size: int) -> Iterator[dict[str, object]]:
        return ({"id": (n := next(numbers)), "text": texts[n % len(texts)]} for _ in range(size))

    def keep_busy() -> None:
        sent = 0
        while not done.wait(0.5):
            if sent - worker.metric("clinorm_results_total") < 50_000:
                sent += send_entries(cluster.settings, backlog(100_000))

    feeder = threading.Thread(target=keep_busy)
    feeder.start()
    try:
        before, start = worker.wait_until_working().metric("clinorm_results_total"), time.monotonic()
        _time("with a backlog", worker, typed)
        rate = (worker.metric("clinorm_results_total") - before) / (time.monotonic() - start)
        print(f"meanwhile the worker coded {rate:,.0f} entries a second")
    finally:
        done.set()
        feeder.join()


def _time(name: str, worker: WorkerProcess, typed: list[str]) -> None:
    connection, spent = HTTPConnection("127.0.0.1", worker.port), []
    for text in typed:
        time.sleep(PAUSE)
        start = time.perf_counter()
        connection.request("GET", f"/fhir/ValueSet/$expand?count={SHOWN}&filter={quote(text)}")
        response = connection.getresponse()
        response.read()
        spent.append((time.perf_counter() - start) * 1000)
        if response.status != 200:
            raise RuntimeError(f"the worker answered {response.status}")
    median, p99 = np.percentile(spent, [50, 99])
    print(f"{name}: the first request {spent[0]:.1f} ms, median {median:.1f} ms, p99 {p99:.1f} ms")


if __name__ == "__main__":
    app()
