"""Two routines of SciPy's BLAS and LAPACK. They are linked by name, so compiled code can be cached."""

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from ..arrays import Floats
from .jit import allocator


def _external(library: str, name: str, arguments: int) -> types.ExternalFunction:
    add_symbol(f"structsparse_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"structsparse_{name}", types.void(*[types.voidptr] * arguments))


_dpotrf, _dsyrk = _external("lapack", "dpotrf", 5), _external("blas", "dsyrk", 10)
_UPPER, _TRANSPOSED = ord("U"), ord("T")  # Fortran sees our arrays transposed


@allocator
def cholesky(matrix: Floats) -> bool:
    """Replace the lower triangle by its factor, unless it is not positive definite."""
    letter, numbers = np.empty(1, np.uint8), np.empty(2, np.int32)
    letter[0], numbers[0] = _UPPER, len(matrix)
    _dpotrf(letter.ctypes, numbers.ctypes, matrix.ctypes, numbers.ctypes, numbers[1:].ctypes)
    return numbers[1] == 0


@allocator
def lower_gram(rows: Floats, out: Floats) -> None:
    """The lower triangle of rows @ rows.T."""
    letters, sizes, factors = np.empty(2, np.uint8), np.empty(2, np.int32), np.empty(2)
    letters[0], letters[1], factors[0], factors[1] = _UPPER, _TRANSPOSED, 1.0, 0.0
    sizes[0], sizes[1] = rows.shape
    count, length = sizes.ctypes, sizes[1:].ctypes
    _dsyrk(
        letters.ctypes, letters[1:].ctypes, count, length, factors.ctypes, rows.ctypes, length,
        factors[1:].ctypes, out.ctypes, count,
    )  # fmt: skip
