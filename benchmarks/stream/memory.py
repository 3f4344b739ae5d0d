"""The worker's memory under a backlog, through swaps and over time. It reads Linux's /proc."""

import re
import time
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer

from benchmarks.cluster import WorkerProcess, local_cluster, wait_for
from benchmarks.stream.common import Entries, Model, ready_worker, texts_of, twins, work_off
from benchmarks.traffic import Feed, Ledger, send_swelling

RATE = 500  # entries a second


def _megabytes(worker: WorkerProcess, field: str = "VmRSS") -> float:
    """Resident memory or, with VmHWM, its peak since `_reset_peak`."""
    [kilobytes] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def _reset_peak(worker: WorkerProcess) -> None:
    Path(f"/proc/{worker.process.pid}/clear_refs").write_text("5")


def backlog(model: Model, entries: Entries, size: int = 50_000) -> None:
    """Peak memory while a backlog of distinct entries is worked off, and at ten times its size."""
    texts = texts_of(entries)
    with local_cluster() as cluster:
        worker = ready_worker(cluster, model)
        print(f"Ready: {_megabytes(worker):.0f} MB")
        for numbers in (range(size), range(size, 11 * size)):
            _reset_peak(worker)
            work_off(cluster, worker, [f"{texts[n % len(texts)]} {n // len(texts)}" for n in numbers])
            print(f"A backlog of {len(numbers):,}: at most {_megabytes(worker, 'VmHWM'):.0f} MB")


def swaps(
    model: Model,
    entries: Entries,
    count: int = 20,
    soak: Annotated[int, typer.Option(help="Seconds of further load after the swaps.")] = 600,
    redis_only: Annotated[bool, typer.Option(help="Whether the worker lacks the model folder.")] = True,
) -> None:
    """Deploys under load: how soon each takes effect, the longest gap in output, and memory."""
    texts = texts_of(entries)
    with local_cluster() as cluster:
        models = twins(model, cluster.folder)
        if redis_only:
            cluster.variables["CLINORM_MODELS"] = str(cluster.folder / "elsewhere")
        worker = ready_worker(cluster, model)
        with Ledger(cluster.settings, texts, models) as ledger, Feed(cluster.settings, texts, RATE) as feed:
            wait_for(lambda: ledger.unbroken > 3 * RATE)
            print(f"Before any swap: {_megabytes(worker):.0f} MB")
            _reset_peak(worker)
            ledger.published.clear()
            levels, times = [], []
            for number in range(1, count + 1):
                before, start = ledger.by_model.copy(), time.monotonic()
                deployed = cluster.deploy(models[number % 2])
                wait_for(lambda: ledger.by_model[deployed] > before[deployed])  # noqa: B023
                times.append(time.monotonic() - start)
                time.sleep(2)
                levels.append(_megabytes(worker))
            gap = np.diff(sorted(ledger.published)).max()
            print(f"Deploy to first result: median {median(times):.1f} s, worst {max(times):.1f} s")
            print(f"Longest gap in output: {gap} ms; peak memory: {_megabytes(worker, 'VmHWM'):.0f} MB")
            print(f"After the first swap: {levels[0]:.0f} MB; after {count}: {levels[-1]:.0f} MB", flush=True)
            time.sleep(soak)
            print(f"After {soak} s more: {_megabytes(worker):.0f} MB")
            feed.stop()
            wait_for(lambda: ledger.unbroken == feed.sent)
        print(f"{feed.sent:,} entries, all answered; {len(ledger.wrong)} wrong, {ledger.repeats} repeats")


def swelling(model: Model, count: int = 3000) -> None:
    """Peak memory on a backlog of entries with 200 KB of metadata, and of entries with 333 problems."""
    with local_cluster() as cluster:
        send_swelling(cluster.settings, count)
        worker = ready_worker(cluster, model)
        wait_for(lambda: worker.metric("clinorm_results_total") >= 2 * count, 1800)
        print(f"Peak: {worker.peak_memory / 1e6:,.0f} MB; CPU: {sum(worker.usage.cpu_times()[:2]):.0f} s")
