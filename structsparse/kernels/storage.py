"""The four operations on columns, however they are stored. Numba picks the code by the type of `columns`.

combine(columns, start, blocks, coef, out)        out += coef @ columns, on the listed blocks
project(columns, start, blocks, vectors, out)     out = vectors @ columns.T, on the same
add_block(columns, first, size, steps, stride, weights, out)
    out += weights * (steps[::stride] @ columns[first : first + size]); weights may be None
add_block_dots(columns, first, size, weights, vector, sign, out, stride)
    out[::stride] += sign * columns[first : first + size] @ (weights * vector)
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

from ..arrays import Floats, Ints
from . import dense, implicit, sparse
from .jit import OPTIONS, kernel

_MODULES = {types.Array: dense, implicit.ImplicitColumns: implicit, sparse.SparseColumns: sparse}


def _by_storage(name: str, inline: bool) -> Callable[..., None]:
    def operation(*arguments: Any) -> None:
        raise NotImplementedError("Only compiled code can call this.")

    @overload(operation, strict=False, jit_options={"_nrt": False, "forceinline": inline, **OPTIONS})
    def choose(*arguments: Any) -> Callable[..., None]:
        return getattr(_MODULES[getattr(arguments[0], "instance_class", types.Array)], name).py_func

    return operation


combine, project = _by_storage("combine", False), _by_storage("project", False)
add_block, add_block_dots = _by_storage("add_block", True), _by_storage("add_block_dots", True)


@kernel
def combine_rows(columns: Any, start: Ints, blocks: Ints, coefs: Floats, out: Floats) -> None:
    for row in range(len(coefs)):
        combine(columns, start, blocks, coefs[row], out[row])


@kernel
def project_rows(columns: Any, start: Ints, blocks: Ints, vectors: Floats, out: Floats) -> None:
    project(columns, start, blocks, vectors, out)
