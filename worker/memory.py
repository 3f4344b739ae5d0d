"""Keeps the garbage collector out of an entry's way, and a replaced model's memory out of the process."""

import ctypes
import gc
import os
import sys

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it, or needs it


def use_system_allocator() -> None:
    """Starts the command again, in the same process, on malloc: Python has no other way to choose it.

    Python's own allocator mixes the old and the new model's strings in blocks of 1 MB that it then never
    gives back, so a worker would grow by a tenth over its first twenty swaps.
    """
    if _malloc_trim and "PYTHONMALLOC" not in os.environ and sys.argv[1:2] == ["worker"]:
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONMALLOC": "malloc"}
        )


def settle() -> None:
    """Call it once the first model is warm. A full collection of all that start-up made takes about 0.1 s."""
    gc.collect()
    gc.freeze()
    # A batch makes thousands of dictionaries and no cycle, so frequent collections would find nothing.
    gc.set_threshold(100_000, 10, 10)


def release() -> None:
    """Gives the system what has been freed. glibc would keep most of an old model's pages."""
    if _malloc_trim:
        _malloc_trim(0)
