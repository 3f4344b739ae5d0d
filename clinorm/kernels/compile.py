"""Compiles hot loops with numba.

A user waits for the compiler once. To keep that short, let Python make the arrays and a kernel fill them:
each of numpy's functions that a kernel calls is compiled too, for each kind of argument.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from clinorm.kernels.cache import KernelCache
from clinorm.kernels.parts import PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Sums may be reordered, so that loops use vector instructions. They still do not depend on the batch.
    "fastmath": {"reassoc", "contract", "nsz"},
}
# Code that makes no array can skip counting references to those that it is passed.
_NO_ARRAYS: dict[str, Any] = {"_nrt": False, "forceinline": True}
_PART: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": PartCompiler}


def kernel(function: Function, **options: Any) -> Function:
    """Compiles on first call, and keeps the result on disk until its file or one that it imports changes."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = KernelCache(function)
    return compiled


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no array."""
    return kernel(function, **_NO_ARRAYS)


def shared_kernel(function: Function) -> Function:
    """A part of kernels, here or in other files, that makes no array. Python must never call it."""
    return numba.njit(**_OPTIONS, **_NO_ARRAYS, **_PART)(function)
