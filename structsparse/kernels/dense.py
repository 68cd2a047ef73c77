"""The operations of `storage` on stored columns."""

import numpy as np

from ..arrays import Floats, Ints, Singles
from .jit import helper, routine
from .linear import Four, four, shifted


@helper
def _add_four(columns: Floats, batch: Four, factors: Four, out: Floats) -> None:
    """Four columns at a time read memory faster."""
    (a, b, c, d), (p, q, r, s) = batch, factors
    for i in range(np.uint64(len(out))):
        out[i] += p * columns[a, i] + q * columns[b, i] + r * columns[c, i] + s * columns[d, i]


@routine
def combine(columns: Floats, start: Ints, blocks: Ints, coef: Floats, out: Floats) -> None:
    cast, count = columns.dtype.type, 0
    batch, factors = four(np.uint64(0)), four(cast(0))
    for at in range(len(blocks) - 1, -1, -1):  # `project` comes next, and finds the first columns in cache
        for j in range(np.uint64(start[blocks[at]]), np.uint64(start[blocks[at] + 1])):
            if coef[j] != 0:
                batch, factors, count = shifted(batch, j), shifted(factors, cast(coef[j])), count + 1
                if count % 4 == 0:
                    _add_four(columns, batch, factors, out)
                    factors = four(cast(0))
    if count % 4:
        _add_four(columns, batch, factors, out)


@helper
def _dot_four(columns: Floats, batch: Four, vectors: Floats, out: Floats) -> None:
    a, b, c, d = batch
    for k in range(len(vectors)):
        p = q = r = s = vectors.dtype.type(0)
        for i in range(np.uint64(vectors.shape[1])):
            p += columns[a, i] * vectors[k, i]
            q += columns[b, i] * vectors[k, i]
            r += columns[c, i] * vectors[k, i]
            s += columns[d, i] * vectors[k, i]
        out[k, a], out[k, b], out[k, c], out[k, d] = p, q, r, s


@routine
def project(columns: Floats, start: Ints, blocks: Ints, vectors: Floats, out: Floats) -> None:
    batch, count = four(np.uint64(0)), 0
    for block in blocks:
        for j in range(np.uint64(start[block]), np.uint64(start[block + 1])):
            batch, count = shifted(batch, j) if count else four(j), count + 1
            if count % 4 == 0:
                _dot_four(columns, batch, vectors, out)
    if count % 4:
        _dot_four(columns, batch, vectors, out)


@helper
def add_block(
    columns: Singles, first: int, size: int, steps: Floats, stride: int, weights: Singles | None, out: Singles
) -> None:
    for i in range(0, size, 2):  # two columns at a time halve the stores
        upper, a = np.uint64(first + i), np.float32(steps[i * stride])
        b = np.float32(steps[(i + 1) * stride]) if i + 1 < size else np.float32(0)
        if b != 0:
            for k in range(np.uint64(len(out))):
                change = a * columns[upper, k] + b * columns[upper + np.uint64(1), k]
                out[k] += change if weights is None else change * weights[k]
        elif a != 0:
            for k in range(np.uint64(len(out))):
                out[k] += a * columns[upper, k] if weights is None else a * columns[upper, k] * weights[k]


@helper
def add_block_dots(
    columns: Singles, first: int, size: int, weights: Singles, vector: Singles, sign: float, out: Floats,
    stride: int,
) -> None:  # fmt: skip
    for i in range(0, size, 2):  # two columns at a time share the loads
        upper, a, b = np.uint64(first + i), np.float32(0), np.float32(0)
        if i + 1 < size:
            for k in range(np.uint64(len(vector))):
                entry = weights[k] * vector[k]
                a += columns[upper, k] * entry
                b += columns[upper + np.uint64(1), k] * entry
            out[(i + 1) * stride] += sign * b
        else:
            for k in range(np.uint64(len(vector))):
                a += columns[upper, k] * weights[k] * vector[k]
        out[i * stride] += sign * a
