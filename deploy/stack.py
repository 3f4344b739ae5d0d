"""Gets and runs Apache Kafka (KRaft) and Redis on loopback. Needs only the standard library.

python deploy/stack.py install    get whatever is missing
python deploy/stack.py up         run both until Ctrl-C; data stays in .stack/data
"""

import argparse
import base64
import functools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

KAFKA_VERSION = "4.1.0"
HOME = Path(__file__).resolve().parent.parent / ".stack"
START_SECONDS = 180

# Program: (Debian's package, conda-forge's package).
PACKAGES = {
    "java": ("default-jre-headless", "openjdk"),
    "mvn": ("maven", "maven"),
    "redis-server": ("redis-server", "redis-server"),
}
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>stack</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
# A small heap and the quick compiler only: this broker shares a machine with what it serves.
JVM = [
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]


class Unavailable(Exception):
    """A server cannot be installed or started here."""


def _run(command: Sequence[str | Path]) -> None:
    tools = HOME / "tools" / "bin"
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise Unavailable(f"{Path(command[0]).name} failed:\n{(done.stdout + done.stderr)[-1500:]}")


def _find(name: str) -> str | None:
    path = shutil.which(name, path=HOME / "tools" / "bin") or shutil.which(name)
    if path and name == "java":  # Kafka 4 needs Java 17
        banner = subprocess.run([path, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(\d+)', banner)
        return path if version and int(version[1]) >= 17 else None
    return path


@functools.cache
def program(name: str) -> str:
    """A program's path. A missing one comes from conda-forge into .stack or, for root, from Debian."""
    debian, conda = PACKAGES[name]
    installers: list[list[list[str | Path]]] = []
    if manager := shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda"):
        verb = "install" if (HOME / "tools" / "conda-meta").exists() else "create"
        channel = ["--override-channels", "-c", "conda-forge"]
        installers.append([[manager, verb, "-y", "-p", HOME / "tools", *channel, conda]])
    if shutil.which("apt-get") and os.geteuid() == 0:
        installers.append(
            [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", debian]]
        )
    failures = ""
    while not (path := _find(name)):
        if not installers:
            raise Unavailable(f"{name} is missing or too old: install {debian} (Debian) or {conda}{failures}")
        print(f"Installing {name}", file=sys.stderr)
        try:
            for command in installers.pop(0):
                _run(command)
        except Unavailable as error:
            failures += f"\n{error}"
    return path


def kafka_jars() -> Path:
    """The folder of Kafka's jars, which Maven fetches the first time."""
    jars = HOME / f"kafka-{KAFKA_VERSION}"
    if not jars.exists():
        program("java")
        HOME.mkdir(exist_ok=True)
        print(f"Fetching Apache Kafka {KAFKA_VERSION}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            pom = Path(scratch, "pom.xml")
            pom.write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            _run([program("mvn"), "-B", "-q", "-f", pom, goal, f"-DoutputDirectory={scratch}/jars"])
            if not jars.exists():
                Path(scratch, "jars").rename(jars)
    return jars


_handed_out: set[int] = set()


def free_port() -> int:
    """A free port below the range that the system gives to outgoing connections, so that it stays free."""
    while True:
        port = 20_000 + uuid.uuid4().int % 12_000
        with socket.socket() as probe:
            if port not in _handed_out and probe.connect_ex(("127.0.0.1", port)):
                _handed_out.add(port)
                return port


class Server:
    """A process on a loopback port. It can be stopped and started again with its data."""

    def __init__(self, folder: Path, port: int | None) -> None:
        self.folder = folder
        self.port = port or free_port()
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def command(self) -> list[str]:
        raise NotImplementedError

    def answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        """Blocks until the server answers. Raises Unavailable."""
        if Server.answers(self):
            raise Unavailable(f"port {self.port} is taken")
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(self.command(), stdout=output, stderr=output, cwd=self.folder)
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop(signal.SIGKILL)
                raise Unavailable(f"{type(self).__name__} did not start:\n{log.read_text()[-1500:]}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


AnyServer = TypeVar("AnyServer", bound=Server)


class Kafka(Server):
    """One node that is broker and controller. `listeners` adds ports by protocol, such as SASL_SSL."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(folder, port)
        self.address = f"127.0.0.1:{self.port}"
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        public = ",".join(f"{protocol}://127.0.0.1:{number}" for protocol, number in ports.items())
        self.cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        controller = f"127.0.0.1:{free_port()}"
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": ",".join(
                [*(f"{p}:{p}" for p in ports), "CONTROLLER:PLAINTEXT"]
            ),
            "log.dirs": folder.resolve() / "log",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.backoff.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            **(properties or {}),
        }

    def another(self, folder: Path, node: int) -> "Kafka":
        """A further broker for this one's cluster, not yet started."""
        broker = Kafka(folder)
        listener = f"PLAINTEXT://{broker.address}"
        broker.cluster = self.cluster
        broker.properties = self.properties | {
            "process.roles": "broker",
            "node.id": node,
            "listeners": listener,
            "advertised.listeners": listener,
            "log.dirs": broker.properties["log.dirs"],
        }
        return broker

    def command(self) -> list[str]:
        java = [program("java"), *JVM, "-cp", f"{kafka_jars()}/*"]
        config = self.folder.resolve() / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in self.properties.items()))
        if not (self.folder / "log" / "meta.properties").exists():
            _run([*java, "kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster}", "-c", config])
        return [*java, "kafka.Kafka", str(config)]


class Redis(Server):
    """A cache that keeps nothing on disk. `arguments` go to redis-server."""

    def __init__(self, folder: Path, port: int | None = None, arguments: Sequence[str] = ()) -> None:
        super().__init__(folder, port)
        self.url = f"redis://127.0.0.1:{self.port}"
        self.arguments = arguments

    def command(self) -> list[str]:
        local = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return [program("redis-server"), *local, *self.arguments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["install", "up"])
    parser.add_argument("--kafka-port", type=int, default=9092)
    parser.add_argument("--redis-port", type=int, default=6379)
    parser.add_argument("--data", type=Path, default=HOME / "data")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        program("redis-server")
        program("java")
        kafka_jars()
        if arguments.action == "up":
            with (
                Redis(arguments.data / "redis", arguments.redis_port) as redis,
                Kafka(arguments.data / "kafka", arguments.kafka_port) as kafka,
            ):
                print(f"export CLINORM_KAFKA={kafka.address} CLINORM_REDIS={redis.url}", flush=True)
                signal.pause()
    except Unavailable as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
