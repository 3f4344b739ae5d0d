"""Keeps compiled kernels on disk, under a digest of all the source that went into them.

numba's own cache looks only at a kernel's file, and so misses a change in a function or a constant that the
kernel inlines from another. This file uses numba's internals, which is why pyproject.toml bounds its version.
"""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.misc.appdirs import user_cache_dir

_IMPORTED = re.compile(rb"^from (clinorm[\w.]*) import", re.MULTILINE)


def keep_on_disk(compiled: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _Cache(compiled.py_func)
    return compiled


@cache
def source_digest(module: str) -> str:
    """Of a module that is being imported, and of all of ours that it imports in turn."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = "".join(source_digest(name.decode()) for name in _IMPORTED.findall(source))
    return sha256(source + imported.encode()).hexdigest()[:24]


class _Locator(caching.InTreeCacheLocator):
    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._digest = source_digest(function.__module__)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_cache_path(self) -> str:
        return str(Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("clinorm", False), self._digest))


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Storage
