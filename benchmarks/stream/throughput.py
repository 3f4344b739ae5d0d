"""Kafka to Kafka, in entries for each CPU-second of the worker."""

import random
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cluster import Cluster, WorkerProcess, fresh_settings, local_cluster, wait_for
from benchmarks.stream.common import Entries, Model, ready_worker, texts_of, twins, work_off
from clinorm import Normalizer

LIBRARY_BATCH = 500
KNOWN_WORDINGS = 50_000
ROWS = {
    "library": ("Library, new entries", ""),
    "new": ("Kafka to Kafka, new entries", "library"),
    "faust": ("Plain Faust, passing through", ""),
    "known": ("Kafka to Kafka, known wordings with repeats", "faust"),
    "distinct": ("Kafka to Kafka, known wordings, each once", "faust"),
}


def throughput(
    model: Model,
    entries: Entries,
    faust_python: Annotated[
        Path | None, typer.Option(help="The Python of an environment with faust-streaming and aiokafka<0.15.")
    ] = None,
    rounds: int = 3,
) -> None:
    """New entries beside the library, and known wordings beside a plain Faust agent, at their best."""
    new = texts_of(entries)
    concepts = Normalizer.load(model).concepts
    terms = [concepts.terms(code)[0] for code in concepts.codes]
    chance = random.Random(0)
    chance.shuffle(terms)
    distinct = list(islice(cycle(terms), KNOWN_WORDINGS))
    # Zipf's law: the nth commonest problem comes up 1/n as often as the commonest.
    known = chance.choices(terms, [1 / rank for rank in range(1, len(terms) + 1)], k=KNOWN_WORDINGS)
    rates: dict[str, list[float]] = defaultdict(list)
    with local_cluster() as cluster:
        models = twins(model, cluster.folder)
        worker = ready_worker(cluster, model)
        work_off(cluster, worker, known[:5000])
        for number in range(1, rounds + 1):
            fresh = cluster.deploy(models[number % 2])  # so that nothing is remembered from the last round
            wait_for(lambda: worker.runs(fresh))  # noqa: B023
            rates["library"].append(_library_rate(model, new))
            for name, texts in (("new", new), ("known", known), ("distinct", distinct)):
                rates[name].append(len(texts) / work_off(cluster, worker, texts)[0])
        worker.stop()
        if faust_python:
            with Cluster(
                fresh_settings(cluster.settings.kafka, cluster.folder, partitions=6), cluster.folder
            ) as peer:
                peer.create_topics()
                command = [str(faust_python), str(Path(__file__).with_name("plain_faust.py"))]
                peer.workers.append(agent := WorkerProcess(command, peer.variables, peer.folder))
                work_off(peer, agent, known[:5000])
                rates["faust"] = [len(known) / work_off(peer, agent, known)[0] for _ in range(rounds)]
    best = {name: max(values) for name, values in rates.items()}
    for name, (title, yardstick) in ROWS.items():
        if name in best:
            ratio = f", {best[name] / best[yardstick]:.2f} times {yardstick}" if yardstick in best else ""
            print(f"{title}: {best[name]:,.0f} a CPU-second{ratio}")


def _library_rate(model: Path, texts: list[str]) -> float:
    normalizer = Normalizer.load(model)
    normalizer.warm()
    start = time.process_time()
    for first in range(0, len(texts), LIBRARY_BATCH):
        normalizer.normalize(texts[first : first + LIBRARY_BATCH])
    return len(texts) / (time.process_time() - start)
