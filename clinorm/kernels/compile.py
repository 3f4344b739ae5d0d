"""Compiles hot loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from clinorm.kernels.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops use vector instructions. They still do not depend on the batch.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Code that makes no array can skip counting references to those that it is passed.
_NO_ARRAYS: dict[str, Any] = {"_nrt": False, "forceinline": True}
_NOT_FROM_PYTHON: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compiles on first call, and keeps the result on disk until its file or one that it imports changes."""
    return keep_on_disk(numba.njit(**_OPTIONS, **options)(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no array."""
    return kernel(function, **_NO_ARRAYS)


def shared_kernel(function: Function) -> Function:
    """A part of kernels, here or in other files, that makes no array. It is kept on disk only within them."""
    return numba.njit(**_OPTIONS, **_NO_ARRAYS, **_NOT_FROM_PYTHON)(function)
