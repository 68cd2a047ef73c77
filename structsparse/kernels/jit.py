"""The two decorators that compile the kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from .cache import CheckedCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile and cache a function that Python calls."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder anywhere: compile in each process
        compiled._cache = CheckedCache(function)  # Numba has no public way to choose the cache
    return compiled
