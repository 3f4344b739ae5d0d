"""Writes a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".*.partial*"  # what a process that is killed leaves behind


@contextmanager
def replacing(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[Path]:
    """Gives an empty draft with the same suffix, which takes `path`'s place unless the block raises.

    By default only its owner can read it. If `durable`, it survives a power cut once the block has ended.
    """
    draft = path.with_name(f".{secrets.token_hex(8)}.partial{path.suffix}")
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
        if durable:
            _sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
