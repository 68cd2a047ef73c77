"""Copying columns of the data into rows of the design."""

import numpy as np

from ..arrays import Floats, Ints
from .jit import kernel

_TILE = 64


@kernel
def gather(matrix: Floats, observations: Ints, columns: Ints, out: Floats) -> None:
    """out = matrix[observations][:, columns].T, in tiles if that is a transposition."""
    n = len(observations)
    tile = _TILE if matrix.strides[0] > matrix.strides[1] else n
    for top in range(0, n, tile):
        for row in range(len(columns)):
            column = np.uint64(columns[row])
            for i in range(np.uint64(top), np.uint64(min(n, top + tile))):
                out[row, i] = matrix[np.uint64(observations[i]), column]


@kernel
def subtract_means(rows: Floats, weights: Floats, means: Floats) -> None:
    """Measured from the first entry, so that a constant row becomes exactly 0."""
    for row in range(len(rows)):
        first, rest = rows[row, 0], 0.0
        for i in range(len(weights)):
            rows[row, i] -= first
            rest += weights[i] * rows[row, i]
        for i in range(len(weights)):
            rows[row, i] -= rest
        means[row] = first + rest
