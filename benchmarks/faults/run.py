"""One fault's run: the cluster, the load, and the check that nothing was lost."""

import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import Cluster, WorkerProcess, fresh_settings, wait_for
from benchmarks.traffic import Feed, Ledger
from clinorm.model.file import read_manifest
from clinorm.stream import kafka
from deploy import stack

SABOTAGED = "benchmarks.faults.sabotage"


@dataclass(frozen=True)
class Plan:
    broker: str  # shared by the faults that leave it alone
    models: Sequence[Path]  # two; the first is active at the start
    texts: Sequence[str]
    entries: int  # at least this many are sent, and more if the fault outlasts them
    rate: int  # entries a second
    variables: Mapping[str, str] = field(default_factory=dict)  # for the workers


class Outcome(NamedTuple):
    entries: int
    lost: int
    wrong: int
    repeats: int
    recovery: float | None  # seconds from the fault's end until all that was sent by then has a result


class Run:
    """A fault calls `begin`, does its damage, and calls `recover` when the damage ends."""

    def __init__(self, plan: Plan, folder: Path, running: ExitStack) -> None:
        self.plan = plan
        self.folder = folder
        self.first, self.second = (read_manifest(model)["id"] for model in plan.models)
        self.recoveries: list[float] = []
        self._running = running
        self._broker = plan.broker
        self.redis = self._start(stack.Redis(folder / "redis"))

    def own_broker(self) -> stack.Kafka:
        """Call it first, for a broker that may be stopped."""
        broker = stack.Kafka(self.folder / "kafka")
        self._start(broker)
        self._broker = broker.address
        return broker

    def three_brokers(self) -> list[stack.Kafka]:
        """Call it first. The first of them is also the controller."""
        properties = {"offsets.topic.replication.factor": 3}
        first = self._start(stack.Kafka(self.folder / "kafka", properties=properties))
        others = [self._start(first.another(self.folder / f"kafka-{node}", node)) for node in (2, 3)]
        self._broker = first.address
        admin = kafka.admin(fresh_settings(first.address, self.folder))
        wait_for(lambda: len(admin.list_topics(timeout=60).brokers) == 3)
        return [first, *others]

    @cached_property
    def cluster(self) -> Cluster:
        settings = fresh_settings(self._broker, self.folder, redis=self.redis.url, partitions=6)
        variables = {"SABOTAGE": str(self.folder), **self.plan.variables}
        cluster = self._running.enter_context(Cluster(settings, self.folder, variables))
        cluster.create_topics()
        cluster.deploy(self.plan.models[0])
        return cluster

    @cached_property
    def ledger(self) -> Ledger:
        return self._running.enter_context(Ledger(self.cluster.settings, self.plan.texts, self.plan.models))

    @cached_property
    def feed(self) -> Feed:
        return Feed(self.cluster.settings, self.plan.texts, self.plan.rate)

    def begin(self, workers: int = 1, module: str = "clinorm", **variables: str) -> list[WorkerProcess]:
        """Starts workers and the load, and returns when each worker has its share and has caught up."""
        started = [self.cluster.start_worker(module, **variables) for _ in range(workers)]
        self.catch_up()
        for worker in started:
            wait_for(worker.is_ready)
        self._running.enter_context(self.feed)
        for worker in started:
            worker.wait_until_working()
        self.flow()
        return started

    def flow(self, seconds: float = 1.5) -> None:
        """Lets that many seconds' worth of entries be sent and answered."""
        target = self.feed.sent + seconds * self.plan.rate
        self.feed.wait_until(lambda: self.feed.sent >= target)
        self.catch_up()

    def catch_up(self) -> None:
        target, ledger = self.feed.sent, self.ledger
        ledger.wait_until(lambda: ledger.unbroken >= target)

    @contextmanager
    def idle(self) -> Iterator[None]:
        """No entry arrives, and all so far have been answered."""
        with self.feed.pause:
            self.catch_up()
            yield

    def recover(self) -> None:
        since = time.monotonic()
        self.flow(0.01)
        self.recoveries.append(time.monotonic() - since)
        self.flow()

    def sabotage(self, what: str) -> Path:
        """Turns on a fault in processes started from SABOTAGED, until the file is deleted."""
        (self.folder / what).touch()
        return self.folder / what

    def finish(self) -> Outcome:
        self.feed.stop()
        self.feed.send_up_to(self.plan.entries)
        with suppress(TimeoutError):  # the missing entries then count as lost
            self.catch_up()
        lost = sum(str(number) not in self.ledger.copies for number in range(self.feed.sent))
        recovery = max(self.recoveries, default=None)
        return Outcome(self.feed.sent, lost, len(self.ledger.wrong), self.ledger.repeats, recovery)

    def _start(self, server: stack.AnyServer) -> stack.AnyServer:
        server.start()
        self._running.callback(server.stop, signal.SIGKILL)
        return server


Fault = Callable[[Run], None]


def run_fault(fault: Fault, plan: Plan, folder: Path) -> Outcome:
    """Raises if the workers do not behave as the fault expects."""
    with ExitStack() as running:
        run = Run(plan, folder, running)
        fault(run)
        return run.finish()
