"""Copying columns out of the data and centring them, and taking coefficients back."""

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


@kernel
def mix_rows(values: Floats, rows: Ints, start: Ints, column: Ints, factor: Floats, out: Floats) -> None:
    """out += values @ matrix[rows], for a matrix in compressed rows. Most of the values may be zero."""
    for fit in range(len(values)):
        for j in range(len(rows)):
            for at in range(start[rows[j]], start[rows[j] + 1] if values[fit, j] != 0 else 0):
                out[fit, column[at]] += values[fit, j] * factor[at]


@kernel
def gather_sparse(
    start: Ints,
    row: Ints,
    value: Floats,
    columns: Ints,
    weights: Floats,
    centred: bool,
    means: Floats,
    out: Floats,
) -> None:
    """out[b] = block b of the compressed `columns`, less their `means`, times the roots of the weights.

    Only the rows in which the block has an entry are kept, after one that stands for all the others.
    """
    place, rows = np.zeros(len(weights), np.int64), np.empty(out.shape[2], np.int64)
    shares = np.empty(out.shape[2])
    for b in range(len(columns)):
        count, rest = 1, 1.0
        for j in range(columns.shape[1]):
            for at in range(start[columns[b, j]], start[columns[b, j] + 1]):
                if place[row[at]] == 0:
                    place[row[at]], rows[count], shares[count] = count, row[at], weights[row[at]]
                    count, rest = count + 1, rest - weights[row[at]]
                out[b, j, place[row[at]]] = value[at]
                means[b, j] += centred * weights[row[at]] * value[at]
        shares[0] = max(rest, 0.0) * (count <= len(weights))
        for i in range(count):
            root = np.sqrt(shares[i])
            for j in range(columns.shape[1]):
                out[b, j, i] = root * (out[b, j, i] - means[b, j])
        for i in range(1, count):
            place[rows[i]] = 0
