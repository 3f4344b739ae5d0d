"""Kafka to Kafka, in entries for each CPU-second of the worker."""

import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cluster import Cluster, WorkerProcess, fresh_settings, local_cluster, wait_for
from benchmarks.stream.common import Entries, Model, ready_worker, texts_of, twins, work_off
from clinorm import Normalizer

LIBRARY_BATCH = 500
KNOWN_WORDINGS = 50_000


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
    known = [terms[number % len(terms)] for number in range(KNOWN_WORDINGS)]
    rates: dict[str, list[float]] = {"library": [], "new": [], "known": [], "faust": []}
    with local_cluster() as cluster:
        models = twins(model, cluster.folder)
        worker = ready_worker(cluster, model)
        work_off(cluster, worker, known[:5000])
        for number in range(1, rounds + 1):
            fresh = cluster.deploy(models[number % 2])  # so that nothing is remembered from the last round
            wait_for(lambda: worker.runs(fresh))  # noqa: B023
            rates["library"].append(_library_rate(model, new))
            for name, texts in (("new", new), ("known", known)):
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
    best = {name: max(values, default=0) for name, values in rates.items()}
    print(f"Library, new entries:           {best['library']:9,.0f} a CPU-second")
    print(f"Kafka to Kafka, new entries:    {best['new']:9,.0f}, {best['new'] / best['library']:.0%} of that")
    print(f"Kafka to Kafka, known wordings: {best['known']:9,.0f}")
    if faust_python:
        ratio = best["known"] / best["faust"]
        print(f"Plain Faust, passing through:   {best['faust']:9,.0f}; ours is {ratio:.1f} times that")


def _library_rate(model: Path, texts: list[str]) -> float:
    normalizer = Normalizer.load(model)
    normalizer.warm()
    start = time.process_time()
    for first in range(0, len(texts), LIBRARY_BATCH):
        normalizer.normalize(texts[first : first + LIBRARY_BATCH])
    return len(texts) / (time.process_time() - start)
