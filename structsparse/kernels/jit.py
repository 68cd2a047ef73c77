"""The decorators that compile the kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from .cache import CheckedCache

OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **OPTIONS}


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It allocates nothing, and so counts no references."""
    return numba.njit(forceinline=True, _nrt=False, **_INTERNAL)(function)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same for one that is too long to be inlined. An array that a callee returned to it would leak."""
    return numba.njit(_nrt=False, **_INTERNAL)(function)


def allocator(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same for one that allocates. Each array among its arguments then costs two atomic operations."""
    return numba.njit(_nrt=True, **_INTERNAL)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Paste the function into its callers. Each level of calls would compile all that is below it again."""
    return numba.njit(inline="always", **_INTERNAL)(function)


def kernel(function: Callable[..., Any], allocates: bool = True) -> Callable[..., Any]:
    """Compile and cache a function that Python calls."""
    compiled = numba.njit(no_cfunc_wrapper=True, _nrt=allocates, **OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder anywhere: compile in each process
        compiled._cache = CheckedCache(function)  # Numba has no public way to choose the cache
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that allocates nothing. No reference to its arguments is then counted, even in an `allocator`."""
    return kernel(function, allocates=False)
