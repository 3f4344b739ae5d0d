"""The model folder: the durable record of every model, and of which is active.

A model holds patients' entries, so the folder and its files are made for their owner alone.
"""

import fcntl
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from clinorm.stream.registry.records import HEARTBEAT_LIFETIME, Heartbeat, Record, RegistryError

SUFFIX = ".clinorm"
PARTIAL = ".partial"
MODEL_ID = re.compile("[0-9a-f]{8,}")


class ModelFolder:
    """Readers need no lock, since files appear whole or not at all. Writers hold `locked()`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.refused = path / f"refused{SUFFIX}"  # the last model that the trainer's gate turned down
        self._record = path / "registry.json"
        self._workers = path / "workers"

    def model_path(self, model_id: str) -> Path:
        return self.path / f"{model_id}{SUFFIX}"

    def model_ids(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob(f"*{SUFFIX}") if MODEL_ID.fullmatch(path.stem))

    def read_record(self) -> Record:
        try:
            return Record.model_validate_json(self._record.read_bytes())
        except FileNotFoundError:
            return Record()
        except ValidationError:
            raise RegistryError(
                f"{self._record} is damaged, or comes from a later release. "
                "Restore it from a backup, or delete it and deploy a model."
            ) from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Blocks until no other process writes. The system frees the lock of a process that dies."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(self.path / ".lock", os.O_RDWR | os.O_CREAT, 0o600), "rb+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for leftover in self.path.glob(f".*{PARTIAL}"):
                leftover.unlink()
            yield

    def write_model(self, model_id: str, data: bytes) -> None:
        _replace(self.model_path(model_id), data, durable=True)

    def write_refused(self, data: bytes) -> None:
        _replace(self.refused, data, durable=True)

    def write_record(self, record: Record) -> None:
        _replace(self._record, record.model_dump_json(indent=2).encode(), durable=True)

    def beat(self, heartbeat: Heartbeat) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._workers.mkdir(mode=0o700, exist_ok=True)
        _replace(self._heartbeat_path(heartbeat.name), heartbeat.model_dump_json().encode(), durable=False)

    def leave(self, name: str) -> None:
        self._heartbeat_path(name).unlink(missing_ok=True)

    def heartbeats(self) -> list[Heartbeat]:
        """Those of live workers. The files of long-dead ones are removed on the way."""
        alive = []
        for path in self._workers.glob("*"):
            with suppress(OSError, ValidationError):
                silence = time.time() - path.stat().st_mtime
                if silence > 10 * HEARTBEAT_LIFETIME:
                    path.unlink()
                elif silence < HEARTBEAT_LIFETIME and path.suffix == ".json":
                    alive.append(Heartbeat.model_validate_json(path.read_bytes()))
        return alive

    def _heartbeat_path(self, name: str) -> Path:
        return self._workers / f"{quote(name, safe='')}.json"


def _replace(path: Path, data: bytes, *, durable: bool) -> None:
    """Puts `data` at `path` in one step, with mode 600. If `durable`, it then survives a power cut."""
    descriptor, partial = tempfile.mkstemp(prefix=".", suffix=PARTIAL, dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
    if durable:
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)
