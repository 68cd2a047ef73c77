"""Arithmetic on vectors and on their blocks."""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from .jit import helper, kernel

Four = tuple[Any, Any, Any, Any]


@helper
def four(value: Any) -> Four:
    return value, value, value, value


@helper
def shifted(batch: Four, latest: Any) -> Four:
    return batch[1], batch[2], batch[3], latest


@helper
def dot(rows: Floats, j: int, vector: Floats, count: int) -> float:
    """Of the first `count` entries."""
    total = 0.0
    for i in range(np.uint64(count)):
        total += rows[j, i] * vector[i]
    return total


@helper
def add_scaled(rows: Floats, j: int, factor: float, out: Floats, count: int) -> None:
    for i in range(np.uint64(count)):
        out[i] += factor * rows[j, i]


@helper
def assign(out: Floats, values: Floats) -> None:
    """out[:] = values, which compiles far more slowly."""
    for i in range(len(out)):
        out[i] = values[i]


@helper
def clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0


@helper
def norm(values: Floats, first: int, last: int) -> float:
    if last - first == 1:
        return abs(values[np.uint64(first)])
    total = 0.0
    for i in range(np.uint64(first), np.uint64(last)):
        total += values[i] * values[i]
    return np.sqrt(total)


@helper
def block_lengths(values: Floats, start: Ints, out: Floats) -> None:
    for block in range(len(start) - 1):
        out[block] = norm(values, start[block], start[block + 1])


@kernel
def norms_by_block(rows: Floats, start: Ints, out: Floats) -> None:
    for row in range(len(rows)):
        block_lengths(rows[row], start, out[row])
