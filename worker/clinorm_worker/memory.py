"""Keeps the garbage collector out of an entry's way, and a replaced model's memory out of the process."""

import ctypes
import gc

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it, or needs it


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
