"""Keeps compiled kernels on disk, under a digest of all that went into them.

numba's own cache looks only at a kernel's file, and so misses a change in a function or a constant that the
kernel inlines from another. Nor will it use code that was compiled for a plainer processor, as an image's is.
This file uses numba's internals, which is why pyproject.toml bounds its version.
"""

import os
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from clinorm.atomic import replacing
from clinorm.kernels.processors import runnable

PRECOMPILED = Path(sys.prefix, "share", "clinorm", "kernels")  # deploy/precompile.py fills it
_IMPORTED = re.compile(rb"^from (clinorm[\w.]*) import", re.MULTILINE)


class KernelCache(NullCache):
    """One file for each kernel, kind of arguments and processor, so processes need no lock to share it."""

    def __init__(self, function: Any) -> None:
        self._name = function.__name__
        self._origin = function.__module__, source_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        _, name, features = context.codegen().magic_tuple()
        paths = [PRECOMPILED / self._file(signature, *processor) for processor in runnable(features)]
        for path in (_own_folder() / self._file(signature, name, features), *paths):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                parts = pickle.loads(path.read_bytes())
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = _own_folder() / self._file(signature, *compiled.codegen.magic_tuple()[1:])
        with suppress(OSError):  # the folder is not writable, so each process compiles for itself
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, mode=0o644, durable=False) as draft:
                draft.write_bytes(dumps(compiled._reduce()))

    def _file(self, signature: Any, processor: str, features: str) -> str:
        versions = numba.__version__, sys.implementation.cache_tag
        key = repr((self._origin, [str(kind) for kind in signature], processor, features, versions))
        return f"{self._name}-{sha256(key.encode()).hexdigest()[:24]}"


def _own_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("clinorm", False))


@cache
def source_digest(module: str) -> str:
    """Of a module that is being imported, and of all of ours that it imports in turn."""
    names, digest = [module], sha256()
    for name in names:
        source = Path(sys.modules[name].__file__ or "").read_bytes()
        digest.update(source)
        names += sorted({other.decode() for other in _IMPORTED.findall(source)}.difference(names))
    return digest.hexdigest()
