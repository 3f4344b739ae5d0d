"""`clinorm demo`: the real commands, run on the starter vocabulary as a user would run them."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import orjson
import typer

from clinorm.cli.terminal import print_table
from clinorm.errors import ClinormError
from clinorm.readers import read_entries
from clinorm.settings import Settings, environment
from clinorm.stream import kafka
from clinorm.stream.registry.registry import open_registry
from clinorm_schemas.results import Finding, Result
from clinorm_worker.commands.send import send_entries

PATIENCE = 600.0  # seconds for any one step; a first run compiles the kernels
DESK_PORT = 8090
MOST_ROUNDS = 40
ENTRIES = Path(__file__).with_name("entries.txt")
FOR_REVIEW = Path(__file__).with_name("for_review.txt")
CODED_SINCE = Path(__file__).with_name("coded_since.tsv")


class Stage:
    """The demo's folder, servers and child processes. `cleanup` ends them all."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="clinorm-demo-")))
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self.settings = Settings.model_validate({"models": self.folder / "models"})

    def start(self, name: str, *command: str | Path, show: bool = False) -> subprocess.Popen[bytes]:
        log = None if show else self.cleanup.enter_context((self.folder / f"{name}.log").open("wb"))
        variables = os.environ | environment(self.settings)
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=variables, cwd=self.folder
        )
        self.cleanup.callback(_end, child)
        self.running[name] = child
        return child

    def clinorm(self, name: str, *arguments: str | Path, show: bool = False) -> subprocess.Popen[bytes]:
        return self.start(name, sys.executable, "-m", "clinorm", *arguments, show=show)

    def wait(self, condition: Callable[[], object], what: str, patience: float = PATIENCE) -> None:
        """Raises if a child fails meanwhile, with the end of its log."""
        deadline = time.monotonic() + patience
        while True:
            done = condition()
            for name, child in self.running.items():
                if child.poll():
                    log = self.folder / f"{name}.log"
                    raise ClinormError(f"{name} failed\n{log.read_text()[-2000:] if log.exists() else ''}")
            if done:
                return
            if time.monotonic() > deadline:
                raise ClinormError(f"the demo gave up waiting for {what}")
            time.sleep(0.02)

    def finish(self, child: subprocess.Popen[bytes]) -> None:
        self.wait(lambda: child.poll() is not None, "a command")


class Stream:
    """Plays the EHR at one end and a downstream consumer at the other."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.sent = 0
        self.results: dict[str, Result] = {}
        topics = [stage.settings.normalized_topic]
        kafka.ensure_topics(stage.settings, topics)
        self._records = kafka.read_topics(stage.settings, topics, follow=True)
        stage.cleanup.enter_context(closing(self._records))  # type: ignore[type-var]

    def code(self, texts: Iterable[str]) -> list[Result]:
        """Sends entries, and blocks until each has its result."""
        entries = [{"id": f"e-{number}", "text": text} for number, text in enumerate(texts, self.sent + 1)]
        self.sent += send_entries(self.stage.settings, entries)
        self.stage.wait(self._is_answered, "results")
        return [self.results[entry["id"]] for entry in entries]

    def _is_answered(self) -> bool:
        while len(self.results) < self.sent and (record := next(self._records)) is not None:
            result = orjson.loads(record.value() or b"")
            self.results[result["id"]] = result
        return len(self.results) == self.sent


def demo(
    desk: Annotated[
        bool, typer.Option("--desk", help="Then leave the review desk running, with a filled queue.")
    ] = False,
) -> None:
    """Train on the starter vocabulary, code a stream of entries, and swap the model while they flow.

    It runs on a broker of its own, ignores CLINORM_* settings, and leaves nothing behind.
    """
    for name in [name for name in os.environ if name.upper().startswith("CLINORM_")]:
        del os.environ[name]
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    texts = list(dict.fromkeys(_texts(ENTRIES) + _texts(CODED_SINCE)))
    with ExitStack() as cleanup:
        stage = Stage(cleanup)
        _heading("1. Train a model on the Spanish starter vocabulary")
        typer.echo("The first run takes longer, because it compiles the search code.")
        train = ["train", "--language=es"]
        stage.finish(stage.clinorm("train", *train, "--out", "first.clinorm", show=True))
        second = stage.clinorm("second", *train, "--history", CODED_SINCE, "--out", "second.clinorm")

        _heading("2. Start a broker and a worker, and deploy the model")
        _start_services(stage)
        stage.clinorm("worker", "worker", "--http", "127.0.0.1:0")
        stage.wait(open_registry(stage.settings).workers, "the worker")
        stage.finish(stage.clinorm("deploy", "models", "deploy", "first.clinorm", "--wait=600", show=True))

        _heading(f"3. Stream {len(texts)} entries, as clinicians type them")
        stream = Stream(stage)
        before = stream.code(texts)
        _show(before)

        _heading("4. Deploy a model that has learned from coders, while entries keep coming")
        stage.finish(second)
        deploy = stage.clinorm("deploy", "models", "deploy", "second.clinorm", "--wait=600", show=True)
        # The embedded broker keeps only so much, and the desk's queue should stay readable.
        for _ in range(MOST_ROUNDS):
            stream.code(texts)
            with suppress(subprocess.TimeoutExpired):
                deploy.wait(0.5)
                break
        stage.finish(deploy)
        after = stream.code(texts)
        typer.echo("\nThese went to review before:")
        _show(
            [new for old, new in zip(before, after, strict=True) if old["status"] != new["status"] == "coded"]
        )

        by_model = Counter(result["model"] for result in stream.results.values())
        shares = ", then ".join(f"{count} by model {model}" for model, count in by_model.items())
        typer.echo(f"\n{stream.sent} entries sent, {len(stream.results)} answered: {shares}.")
        if desk:
            _serve_desk(stage, stream)


def _texts(path: Path) -> list[str]:
    return [entry["text"] for entry in read_entries(path)]


def _start_services(stage: Stage) -> None:
    address = stage.cleanup.enter_context(kafka.embedded_broker())
    typer.echo(f"Kafka: the embedded broker, at {address}")
    redis_url = None
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        # A socket in the demo's own folder needs neither a free port nor a password.
        path = stage.folder / "redis.sock"
        redis = stage.start("redis", server, "--port", "0", "--unixsocket", path, "--save", "")
        del stage.running["redis"]  # the demo can do without it
        stage.wait(lambda: path.exists() or redis.poll() is not None, "Redis")
        redis_url = f"unix://{path}" if path.exists() else None
    typer.echo("Redis: started" if redis_url else "Redis: none here, so the worker follows the model folder")
    stage.settings = Settings.model_validate(
        {"kafka": address, "redis": redis_url, "models": stage.settings.models}
    )


def _serve_desk(stage: Stage, stream: Stream) -> None:
    _heading("5. Work the review queue")
    stream.code(_texts(FOR_REVIEW))
    address = f"127.0.0.1:{_free_port(DESK_PORT)}"
    stage.clinorm("desk", "desk", "--http", address, "--desk-audit-rate", "0.1")
    stage.wait(lambda: _answers(f"http://{address}/readyz"), "the desk")
    typer.echo(f"The desk is at http://{address}/ and Ctrl-C ends the demo. To send entries of your own:")
    typer.echo(f"  clinorm send --kafka {stage.settings.kafka} FILE")
    with suppress(KeyboardInterrupt):
        stage.wait(lambda: time.sleep(0.5), "Ctrl-C", patience=float("inf"))


def _free_port(first: int) -> int:
    def is_free(port: int) -> bool:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return False
            return True

    return next(filter(is_free, itertools.count(first)))


def _answers(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=5):
            return True
    except OSError:
        return False


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(10)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def _show(results: Sequence[Result]) -> None:
    rows = [
        ("" if place else result["text"], *_cells(finding))
        for result in sorted(results, key=lambda result: result["status"])
        for place, finding in enumerate(result["findings"])
    ]
    print_table(["entry", "status", "code", "concept", "notes"], rows)
    if any(f["about"] and not f["code"] for result in results for f in result["findings"]):
        typer.echo("A code is given only where it is true of the patient; ? marks a candidate for the coder.")


def _cells(finding: Finding) -> tuple[str, str, str, str]:
    notes = [finding["assertion"], finding["laterality"], (finding["reason"] or "").replace("_", " ")]
    if finding["about"]:
        concept = finding["about"]["display"]
    elif finding["candidates"] and finding["reason"] != "no_match":
        concept = f"{finding['candidates'][0]['display']}?"
    else:
        concept = ""
    said = ", ".join(note for note in notes if note and note != "present")
    return finding["status"], finding["code"] or "-", concept, said
