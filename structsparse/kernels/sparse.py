"""The operations of `storage` on mixtures of sparse columns."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from .jit import helper


class SparseColumns(NamedTuple):
    """The columns are transform @ raw, both in compressed rows. A block mixes adjacent raw columns only."""

    raw_start: Ints
    row: Ints
    value: Floats
    start: Ints
    raw: Ints
    factor: Floats
    scratch: Floats  # an entry for each raw column


@helper
def _raw_range(columns: SparseColumns, first: int, size: int) -> tuple[int, int]:
    low, high = len(columns.scratch), 0
    for at in range(columns.start[first], columns.start[first + size]):
        low, high = min(low, columns.raw[at]), max(high, columns.raw[at] + 1)
    return low, high


@helper
def _entries(columns: SparseColumns, raw: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(columns.raw_start[raw]), np.uint64(columns.raw_start[raw + 1])


@helper
def add_block(
    columns: SparseColumns, first: int, size: int, steps: Floats, stride: int, weights: Singles | None,
    out: Floats,
) -> None:  # fmt: skip
    (low, high), mixed = _raw_range(columns, first, size), columns.scratch
    for raw in range(low, high):
        mixed[raw] = 0.0
    for j in range(size):
        for at in range(columns.start[first + j], columns.start[first + j + 1]):
            mixed[columns.raw[at]] += columns.factor[at] * steps[j * stride]
    for raw in range(low, high):
        (top, end), step = _entries(columns, raw), mixed[raw]
        for at in range(top, end if step != 0 else top):
            row, change = np.uint32(columns.row[at]), step * columns.value[at]
            if weights is not None:
                change *= weights[row]
            out[row] += change


@helper
def add_block_dots(
    columns: SparseColumns, first: int, size: int, weights: Singles | None, vector: Floats, sign: float,
    out: Floats, stride: int,
) -> None:  # fmt: skip
    (low, high), dots = _raw_range(columns, first, size), columns.scratch
    for raw in range(low, high):
        (top, end), total = _entries(columns, raw), 0.0
        for at in range(top, end):
            row = np.uint32(columns.row[at])
            entry = columns.value[at] * vector[row]
            if weights is not None:
                entry *= weights[row]
            total += entry
        dots[raw] = sign * total
    for j in range(size):
        for at in range(columns.start[first + j], columns.start[first + j + 1]):
            out[j * stride] += columns.factor[at] * dots[columns.raw[at]]


@helper
def combine(columns: SparseColumns, start: Ints, blocks: Ints, coef: Floats, out: Floats) -> None:
    for g in blocks:
        add_block(columns, start[g], start[g + 1] - start[g], coef[start[g] :], 1, None, out)


@helper
def project(columns: SparseColumns, start: Ints, blocks: Ints, vectors: Floats, out: Floats) -> None:
    for k in range(len(vectors)):
        for g in blocks:
            for j in range(start[g], start[g + 1]):
                out[k, j] = 0.0
            add_block_dots(
                columns, start[g], start[g + 1] - start[g], None, vectors[k], 1.0, out[k][start[g] :], 1
            )
