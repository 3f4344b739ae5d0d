"""How quickly the desk answers with a long queue, and what decisions cost a worker.

    python -m benchmarks.desk MODEL ENTRIES.txt

A real desk reads the queue from Apache Kafka. Three entries in ten share one wording; the rest all differ.
"""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from typing import Any

import orjson
import psutil
import typer

from benchmarks.cluster import Cluster, local_cluster, wait_for
from clinorm import Normalizer
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay
from clinorm_schemas.decisions import Decision
from clinorm_schemas.results import CONTEXT_REASONS, Result
from clinorm_worker.publish import Publisher
from deploy.stack import free_port

ROUNDS = 20


def requests(normalizer: Normalizer, texts: list[str]) -> Iterator[Result]:
    """Results that need a coder, each with a wording of its own."""
    waiting = [
        result
        for result in normalizer.normalize([f"{text} x0" for text in texts])
        if result["status"] == "review"
        and len(result["findings"]) == 1
        and result["findings"][0]["reason"] not in CONTEXT_REASONS
    ]
    for turn in count():
        for result in waiting:
            text = f"{result['text'][:-1]}{turn}"
            yield {**result, "text": text, "findings": [{**result["findings"][0], "end": len(text)}]}


class Client:
    """Times each call, from connecting to the last byte."""

    def __init__(self, port: int, desk: psutil.Process) -> None:
        self.port, self.desk = port, desk
        self.spent: dict[str, float] = defaultdict(float)
        self.times: dict[str, list[float]] = defaultdict(list)

    def cpu(self) -> float:
        return sum(self.desk.cpu_times()[:2])

    def is_idle(self) -> bool:
        before = self.cpu()
        time.sleep(1)
        return self.cpu() - before < 0.03

    def call(self, label: str, name: str, **body: object) -> Any:
        cpu, start = self.cpu(), time.perf_counter()
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", f"/api/{name}", orjson.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
        if label:
            self.times[label].append(1000 * (time.perf_counter() - start))
            self.spent[label] += 1000 * (self.cpu() - cpu)
        connection.close()
        if response.status != 200:
            raise ConnectionError(f"{name}: {response.status} {answer.decode()}")
        return orjson.loads(answer)

    def status(self) -> dict[str, Any]:
        time.sleep(0.3)
        try:
            return self.call("", "status")
        except ConnectionError:
            return {}

    def decide(self, label: str, rows: list[dict[str, Any]], code: str) -> list[str]:
        choices = [
            {
                "action": "code",
                "codes": [code],
                "text": r["text"],
                "seen": r["seen"],
                "entry": r["examples"][0],
            }
            for r in rows
        ]
        return [decision["id"] for decision in self.call(label, "decide", choices=choices)["decisions"]]

    def work(self, texts: list[str], code: str, suffix: str = "") -> None:
        """One round of what a coder does."""
        rows = self.call(f"list{suffix}", "rows", view="queue")["rows"]
        self.call(f"look up a wording{suffix}", "rows", view="queue", text=random.choice(texts))
        self.call(f"search the thesaurus{suffix}", "search", text=random.choice(texts)[:20])
        self.call(f"undo{suffix}", "undo", ids=self.decide(f"decide{suffix}", rows[1:2], code))
        self.call(f"look up an entry{suffix}", "rows", view="queue", text=rows[1]["examples"][0]["id"])
        self.call(f"show the classification{suffix}", "place", code=code)
        self.call(f"overview{suffix}", "rows", view="overview")
        self.call(f"queue size and precision{suffix}", "status")


def measure(cluster: Cluster, model: Path, texts: list[str], entries: int) -> None:
    normalizer = Normalizer.load(model)
    code = next(filter(normalizer.concepts.selectable, normalizer.concepts.codes))
    cluster.deploy(model)
    distinct, publisher = requests(normalizer, texts), Publisher(cluster.settings)
    common = next(distinct)
    queue: Iterator[Result] = (
        {**(common if n % 10 < 3 else next(distinct)), "id": f"e{n}"} for n in range(entries)
    )
    while some := list(islice(queue, 10_000)):
        publisher.publish(some)

    port, db = free_port(), cluster.folder / "desk.db"
    process = cluster.start_command("desk", "--http", f"127.0.0.1:{port}", "--desk-db", db)
    client = Client(port, psutil.Process(process.pid))
    cpu = client.cpu
    try:
        wait_for(client.status, 600)
        start = cpu()
        wait_for(lambda: client.is_idle() and client.status()["waiting"] == entries, 3600)
        print(
            f"Read {entries:,} requests, each on two topics, at {entries / (cpu() - start):,.0f} a CPU-second"
        )
        print(f"{client.status()['queue']:,} rows; {db.stat().st_size / 1e6:,.0f} MB on disk")
        for _ in range(ROUNDS):
            client.work(texts, code)
            client.call("search by code", "search", text=random.choice(normalizer.concepts.codes)[:-1])
            rows = client.call("list the last page", "rows", view="queue", offset=entries * 6 // 10)["rows"]
            rows = [row for row in rows if not row["needs_look"]]
            client.call("undo a page", "undo", ids=client.decide("decide a page", rows, code))

        largest = client.call("", "rows", view="queue")["rows"][0]
        start, began = cpu(), time.monotonic()
        client.decide(f"decide {largest['count']:,} entries", [largest], code)
        while (status := client.status())["unsent"] or status["waiting"] > entries - largest["count"]:
            client.work(texts, code, ", meanwhile")
        print(f"They were all answered in {time.monotonic() - began:.1f} s ({cpu() - start:.1f} s of CPU)")
        print(f"{client.desk.memory_info().rss / 1e6:,.0f} MB of memory, with the model")
    finally:
        process.kill()
    print(f"\n{'ms':40}{'median':>8}{'worst':>8}{'mean CPU':>10}")
    for label, times in client.times.items():
        cost = client.spent[label] / len(times)
        print(f"{label:40}{statistics.median(times):8.1f}{max(times):8.1f}{cost:10.1f}")
    cost = overlay_cost(normalizer, texts)
    print(f"\n10,000 decisions, none of which applies, cost a worker {cost:.2f} µs an entry")


def overlay_cost(normalizer: Normalizer, texts: list[str]) -> float:
    """For wordings that it has seen before."""
    fields = {"action": "no_code", "author": "benchmark", "time": datetime.now(UTC)}
    log = DecisionLog(
        Decision.model_validate({"id": str(n), "text": f"w{n}", **fields}) for n in range(10_000)
    )
    overlay, results = Overlay(log), normalizer.normalize(texts[:500])
    overlay.apply(results, normalizer)
    start = time.process_time()
    for _ in range(200):
        overlay.apply(results, normalizer)
    return (time.process_time() - start) / (200 * len(results)) * 1e6


def main(model: Path, texts: Path, entries: int = 100_000) -> None:
    random.seed(0)
    with local_cluster() as cluster:
        measure(cluster, model, texts.read_text("utf-8").splitlines(), entries)


if __name__ == "__main__":
    typer.run(main)
