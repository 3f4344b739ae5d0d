"""Real worker processes on topics of their own, for the stream benchmarks and tests."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import psutil
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from confluent_kafka.cimpl import NewPartitions
from prometheus_client.parser import text_string_to_metric_families

from clinorm.settings import Settings, environment
from clinorm.stream import kafka
from clinorm.stream.registry.registry import open_registry
from deploy import stack

ROOT = Path(__file__).resolve().parent.parent
TOPICS = ("entries", "normalized", "review", "rejected", "decisions")

Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value | None], seconds: float = 120) -> Value:
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)
    return value


def fresh_settings(broker: str, folder: Path, **more: Any) -> Settings:
    """Settings whose topics (not created yet), group and model folder nobody else uses."""
    name = uuid.uuid4().hex[:8]
    own: dict[str, Any] = {"kafka": broker, "models": folder / "models", "group": name, "partitions": 2}
    own.update({f"{topic}_topic": f"{name}-{topic}" for topic in TOPICS}, **more)
    return Settings(**own)


class WorkerProcess:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str], folder: Path) -> None:
        self.port = stack.free_port()
        self._log = folder / f"worker-{self.port}.log"
        with self._log.open("wb") as log:
            variables = {"CLINORM_HTTP": f"127.0.0.1:{self.port}", **variables}
            self.process = subprocess.Popen(command, env=variables, cwd=ROOT, stdout=log, stderr=log)
        self.usage = psutil.Process(self.process.pid)

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def peak_memory(self) -> int:
        """The most that has been resident, in bytes. For Linux."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def request(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        """The status is 0 while nothing listens. Raises if the process has ended."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, dict(headers or {}))
            response = connection.getresponse()
            return response.status, response.read()
        except ConnectionError:
            if self.process.poll() is not None:
                raise RuntimeError(f"the worker exited with {self.process.returncode}:\n{self.log}") from None
            return 0, b""
        finally:
            connection.close()

    def is_ready(self) -> bool:
        return self.request("/readyz")[0] == 200

    def runs(self, model: str) -> bool:
        return model.encode() in self.request("/readyz")[1]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.request("/metrics")[1].decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_working(self) -> Self:
        """Until it has answered an entry, which shows that it has its share of the partitions."""
        wait_for(lambda: self.metric("clinorm_results_total"))
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(120)


class Cluster:
    """Kills its workers when it closes. `variables` go to every process that it starts."""

    def __init__(self, settings: Settings, folder: Path, variables: Mapping[str, str] | None = None) -> None:
        self.settings = settings
        self.folder = folder
        self.registry = open_registry(settings)
        self.workers: list[WorkerProcess] = []
        self.variables = {**os.environ, **environment(settings), **(variables or {})}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for worker in self.workers:
            worker.stop(signal.SIGKILL)
            if error:
                error.add_note(f"The end of a worker's log:\n{worker.log[-4000:]}")

    def create_topics(self) -> None:
        kafka.ensure_topics(self.settings, [getattr(self.settings, f"{name}_topic") for name in TOPICS])

    def configure_topic(self, topic: str, config: Mapping[str, object]) -> None:
        changes = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in config.items()
        ]
        resource = ConfigResource(ConfigResource.Type.TOPIC, topic, incremental_configs=changes)
        client = kafka.admin(self.settings)
        client.incremental_alter_configs([resource])[resource].result()

        def applied() -> bool:
            now = client.describe_configs([resource])[resource].result()
            return all(now[name].value == str(value) for name, value in config.items())

        wait_for(applied)

    def add_partitions(self, topic: str, total: int) -> None:
        client = kafka.admin(self.settings)
        client.create_partitions([NewPartitions(topic, total)])[topic].result()
        wait_for(lambda: len(client.list_topics(topic).topics[topic].partitions) == total)

    def deploy(self, model: Path) -> str:
        return self.registry.deploy(model.read_bytes()).model

    def start_worker(self, module: str = "clinorm", **variables: str) -> WorkerProcess:
        command = [sys.executable, "-m", module, "worker"]
        self.workers.append(WorkerProcess(command, self.variables | variables, self.folder))
        return self.workers[-1]

    def start_command(self, *arguments: object, module: str = "clinorm") -> "subprocess.Popen[str]":
        command = [sys.executable, "-m", module, *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.variables, cwd=ROOT, stdout=pipe, stderr=pipe, text=True)

    def command(self, *arguments: object) -> str:
        """Runs `clinorm` with the cluster's settings, and gives its output."""
        process = self.start_command(*arguments)
        output, errors = process.communicate()
        if process.returncode:
            raise RuntimeError(f"clinorm {arguments[0]} exited with {process.returncode}:\n{output}{errors}")
        return output


@contextmanager
def local_cluster(partitions: int = 6) -> Iterator[Cluster]:
    """A cluster on an Apache Kafka and a Redis that are started for it."""
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))
        broker = running.enter_context(stack.Kafka(folder / "kafka"))
        redis = running.enter_context(stack.Redis(folder / "redis"))
        settings = fresh_settings(broker.address, folder, redis=redis.url, partitions=partitions)
        cluster = running.enter_context(Cluster(settings, folder))
        cluster.create_topics()
        yield cluster


def train_pair(thesaurus_file: Path, history_file: Path, language: str, folder: Path) -> list[Path]:
    """Two models that differ in some answers: from all of the history, and from half of it."""
    from clinorm.readers import ReadOptions, read_history, read_thesaurus
    from clinorm_trainer.options import TrainingOptions
    from clinorm_trainer.train import train

    thesaurus = read_thesaurus([thesaurus_file], language)
    history = read_history([history_file], ReadOptions(), thesaurus)
    paths = [folder / "whole.clinorm", folder / "half.clinorm"]
    for every, path in enumerate(paths, 1):
        train(thesaurus, history[::every], TrainingOptions(language)).save(path)
    return paths
