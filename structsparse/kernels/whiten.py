"""Orthonormalising small, well-conditioned blocks, where a library call for each would cost too much."""

import numpy as np

from ..arrays import Floats, Ints
from .jit import kernel

_WORST_CONDITION = 1e5


@kernel
def whiten(
    blocks: Floats,
    weights: Floats,
    rounding: Floats,
    first: Ints,
    out: Floats,
    transform: Floats,
    cholesky: Floats,
) -> bool:
    """out[first[b]:] = transform[b] @ blocks[b], where transform[b].T inverts the factor cholesky[b].

    `blocks` is (count, size, n). Both maps are (count, size, size), and start as zeros. `rounding` is the
    error of each column's entries. Returns False at a block that is nearly singular or nearly constant.
    """
    count, size, n = blocks.shape
    squares = np.empty(size)
    for b in range(count):
        condition = 0.0
        for j in range(size):
            for k in range(j + 1):
                entry = 0.0
                for i in range(np.uint64(n)):
                    entry += weights[i] * blocks[b, j, i] * blocks[b, k, i]
                squares[j] = entry
                for m in range(k):
                    entry -= cholesky[b, m, j] * cholesky[b, m, k]
                cholesky[b, k, j] = entry / cholesky[b, k, k] if k < j else np.sqrt(entry)
            for k in range(j + 1):
                entry = 1.0 if k == j else 0.0
                for m in range(k, j):
                    entry -= cholesky[b, m, j] * transform[b, m, k]
                transform[b, j, k] = entry / cholesky[b, j, j]
                condition += transform[b, j, k] ** 2 * squares[k]
            if not (
                condition < _WORST_CONDITION
                and _WORST_CONDITION * 100 * rounding[b, j] ** 2 + 1e-290 < squares[j] < np.inf
            ):
                return False
            column, factor = np.uint64(first[b] + j), transform[b, j, j]
            for i in range(np.uint64(n)):
                out[column, i] = factor * blocks[b, j, i]
            for k in range(j):
                factor = transform[b, j, k]
                for i in range(np.uint64(n)):
                    out[column, i] += factor * blocks[b, k, i]
    return True
