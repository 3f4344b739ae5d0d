"""Remembers a method's answers without keeping its object alive."""

import weakref
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

Answer = TypeVar("Answer")


def remembered(method: Callable[[str], Answer]) -> Callable[[str], Answer]:
    """A cache of the bound method would form a cycle, and a replaced model would then stay in memory."""
    bound: Any = method
    return lru_cache(maxsize=20_000)(partial(bound.__func__, weakref.proxy(bound.__self__)))
