"""Compilation with an on-disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Numba watches only a cached function's own file, but kernels call each other across files.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile and cache a function that Python calls."""
    function.__qualname__ += f"_{_DIGEST}"  # the cache files take their name from it
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable folder anywhere: compile in each process
        return numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
