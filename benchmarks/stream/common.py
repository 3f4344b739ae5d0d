"""What the stream benchmarks share."""

import signal
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cluster import Cluster, WorkerProcess, wait_for
from clinorm.model.file import ModelFile
from clinorm.readers import read_entries
from clinorm.stream import kafka
from clinorm_worker.commands.send import send_entries

Model = Annotated[Path, typer.Argument(help="A trained model.")]
Entries = Annotated[Path, typer.Argument(help="A file of distinct entries that the model has never seen.")]


def texts_of(entries: Path) -> list[str]:
    return [entry["text"] for entry in read_entries(entries)]


def twins(model: Path, folder: Path) -> list[Path]:
    """The model, and a copy with another id, so that a worker has to load it afresh."""
    file = ModelFile.read(model)
    manifest = {name: value for name, value in file.manifest.items() if name != "id"}
    ModelFile.pack(manifest | {"twin": True}, file.arrays).save(folder / "twin.clinorm")
    return [model, folder / "twin.clinorm"]


def ready_worker(cluster: Cluster, model: Path) -> WorkerProcess:
    cluster.deploy(model)
    # `work_off` suspends it while a backlog is sent, and it should keep its partitions meanwhile.
    worker = cluster.start_worker(CLINORM_RDKAFKA_SESSION_TIMEOUT_MS="120000")
    wait_for(worker.is_ready, 600)  # the first start of all compiles
    return worker


def work_off(cluster: Cluster, worker: WorkerProcess, texts: Sequence[str]) -> tuple[float, float]:
    """Gives a worker a backlog, and returns the CPU seconds (all threads) and the seconds that it takes."""
    settings = cluster.settings
    with closing(kafka.consumer(settings)) as client:
        partitions = kafka.partitions_of(client, [settings.normalized_topic])

        def published() -> int:
            return sum(kafka.span_of(client, partition)[1] for partition in partitions)

        target = published() + len(texts)
        worker.process.send_signal(signal.SIGSTOP)
        send_entries(settings, ({"id": f"e-{number}", "text": text} for number, text in enumerate(texts)))
        cpu, start = sum(worker.usage.cpu_times()[:2]), time.monotonic()
        worker.process.send_signal(signal.SIGCONT)
        wait_for(lambda: published() >= target, 1800)
        return sum(worker.usage.cpu_times()[:2]) - cpu, time.monotonic() - start
