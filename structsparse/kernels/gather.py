"""Copying columns out of the data, and centring them."""

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import TRANSPOSED_ROWS
from .jit import kernel


@kernel
def gather(matrix: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """out = matrix[rows][:, columns].T, in tiles if that is a transposition."""
    n = len(rows)
    tile = TRANSPOSED_ROWS if matrix.strides[0] > matrix.strides[1] else n
    for top in range(0, n, tile):
        for j in range(len(columns)):
            column = np.uint64(columns[j])
            for i in range(np.uint64(top), np.uint64(min(n, top + tile))):
                out[j, i] = matrix[np.uint64(rows[i]), column]


@kernel
def subtract_means(columns: Floats, weights: Floats, means: Floats) -> None:
    """Means are measured from the first entry, so that a constant column becomes exactly 0."""
    for j in range(len(columns)):
        first, rest = columns[j, 0], 0.0
        for i in range(len(weights)):
            columns[j, i] -= first
            rest += weights[i] * columns[j, i]
        for i in range(len(weights)):
            columns[j, i] -= rest
        means[j] = first + rest
