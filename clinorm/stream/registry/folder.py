"""The model folder: the durable record of every model, and of which is active.

A model holds patients' entries, so the folder and its files are made for their owner alone.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from clinorm.atomic import DRAFTS, replacing
from clinorm.stream.registry.records import HEARTBEAT_LIFETIME, Heartbeat, Record, RegistryError

SUFFIX = ".clinorm"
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
            for leftover in self.path.glob(DRAFTS):
                leftover.unlink()
            yield

    def write_model(self, model_id: str, data: bytes) -> None:
        _write(self.model_path(model_id), data)

    def write_refused(self, data: bytes) -> None:
        _write(self.refused, data)

    def write_record(self, record: Record) -> None:
        _write(self._record, record.model_dump_json(indent=2).encode())

    def beat(self, heartbeat: Heartbeat) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._workers.mkdir(mode=0o700, exist_ok=True)
        _write(self._heartbeat_path(heartbeat.name), heartbeat.model_dump_json().encode(), durable=False)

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
                elif silence < HEARTBEAT_LIFETIME and not path.match(DRAFTS):
                    alive.append(Heartbeat.model_validate_json(path.read_bytes()))
        return alive

    def _heartbeat_path(self, name: str) -> Path:
        return self._workers / f"{quote(name, safe='')}.json"


def _write(path: Path, data: bytes, durable: bool = True) -> None:
    with replacing(path, durable=durable) as draft:
        draft.write_bytes(data)
