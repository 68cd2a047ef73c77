"""Orthonormalising small, well-conditioned blocks, where a library call per block would be dear."""

import numpy as np

from ..arrays import Floats, Ints
from .jit import kernel

_WORST_CONDITION = 1e5


@kernel
def whiten(
    blocks: Floats, weights: Floats, means: Floats, first: Ints, rows: Floats, there: Floats, back: Floats
) -> bool:
    """rows[first[b]:] = there[b] @ blocks[b], where there[b].T inverts the Cholesky factor back[b].

    Both maps must start as zeros. Gives up at a block that is nearly singular or nearly constant.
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
                    entry -= back[b, m, j] * back[b, m, k]
                back[b, k, j] = entry / back[b, k, k] if k < j else np.sqrt(entry)
            for k in range(j + 1):
                entry = 1.0 if k == j else 0.0
                for m in range(k, j):
                    entry -= back[b, m, j] * there[b, m, k]
                there[b, j, k] = entry / back[b, j, j]
                condition += there[b, j, k] ** 2 * squares[k]
            if not (condition < _WORST_CONDITION and 1e-16 * means[b, j] ** 2 + 1e-290 < squares[j] < np.inf):
                return False
            row, factor = np.uint64(first[b] + j), there[b, j, j]
            for i in range(np.uint64(n)):
                rows[row, i] = factor * blocks[b, j, i]
            for k in range(j):
                factor = there[b, j, k]
                for i in range(np.uint64(n)):
                    rows[row, i] += factor * blocks[b, k, i]
    return True
