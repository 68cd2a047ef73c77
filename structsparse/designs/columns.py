"""Standardised columns as the fast solver multiplies by them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from .. import tuning
from ..arrays import Floats, Ints, Singles, spans
from ..kernels.storage import combine_rows, project_rows


class Columns(ABC):
    """`start` divides them into blocks, and a product covers at least the listed `blocks`."""

    width: int
    n: int
    exact: Any  # as `kernels.storage` reads them
    singles: Any  # the same in single precision, to steer by
    length: int  # of a vector that goes with `singles`, padding included
    placeholder: Any  # of the type of `singles`, for a kernel that will not read it
    shift: Floats = np.empty(0)  # what is still to be taken from each column of `exact` and `singles`

    @abstractmethod
    def gram(self, weights: Floats, first: int, single: bool) -> Floats:
        """columns[first:] @ diag(weights) @ columns.T. `single` allows single precision."""

    @property
    def work(self) -> int:
        """The multiply-adds of a product with all the columns."""
        return self.n * self.width

    @property
    def error(self) -> float:
        """A bound on the error of `project_roughly`, over the lengths of the two vectors."""
        return (self.n + 2) * 2.0**-53

    def combine(self, coefs: Floats, start: Ints, blocks: Ints) -> Floats:
        """coefs @ columns"""
        out = np.zeros((len(coefs), self.n))
        combine_rows(self.exact, start, blocks, np.ascontiguousarray(coefs), out)
        return out

    def written_out(self) -> Floats:
        """All the columns as an array of shape (width, n)."""
        return self.combine(np.eye(self.width), np.array([0, self.width]), np.zeros(1, dtype=np.int64))

    def project(self, vectors: Floats, start: Ints, blocks: Ints) -> Floats:
        """vectors @ columns.T"""
        out = np.zeros((len(vectors), self.width))
        project_rows(self.exact, start, blocks, np.ascontiguousarray(vectors), out)
        return out

    def project_roughly(self, vectors: Floats, start: Ints, blocks: Ints) -> Floats:
        """The same, to within `error`."""
        return self.project(vectors, start, blocks)


class DenseColumns(Columns):
    placeholder = np.empty((0, 0), dtype=np.float32)

    def __init__(self, columns: Floats) -> None:
        self.exact, (self.width, self.n) = columns, columns.shape
        self.length = padded_length(self.n)

    @cached_property
    def singles(self) -> Singles:
        return aligned_singles(self.exact)

    @property
    def error(self) -> float:
        return (self.n + 3) * 2.0**-24

    def gram(self, weights: Floats, first: int, single: bool) -> Floats:
        assert first == 0
        return weighted_gram(self.singles[:, : self.n] if single else self.exact, weights)

    def combine(self, coefs: Floats, start: Ints, blocks: Ints) -> Floats:
        if len(blocks) < len(start) - 1:
            return super().combine(coefs, start, blocks)
        if self.width > self.n and 2 * np.count_nonzero(used := coefs.any(axis=0)) < self.width:
            return coefs[:, used] @ self.exact[used]
        return coefs @ self.exact

    def project(self, vectors: Floats, start: Ints, blocks: Ints) -> Floats:
        if len(blocks) == len(start) - 1:
            return vectors @ self.exact.T
        return super().project(vectors, start, blocks)

    def project_roughly(self, vectors: Floats, start: Ints, blocks: Ints) -> Floats:
        chosen = (
            slice(None) if len(blocks) == len(start) - 1 else spans(start[blocks], np.diff(start)[blocks])[1]
        )
        out, size = np.zeros((self.width, len(vectors))), np.abs(vectors).max() or 1.0
        out[chosen] = (self.singles[chosen] @ aligned_singles(vectors / size).T) * np.float64(size)
        return out.T


def as_columns(columns: Floats | Columns) -> Columns:
    return columns if isinstance(columns, Columns) else DenseColumns(columns)


def weighted_gram(columns: Floats, weights: Floats) -> Floats:
    """columns @ diag(weights) @ columns.T, a stretch of rows at a time."""
    size, n = columns.shape
    gram, uniform = np.zeros((size, size)), weights.min() == weights.max()
    step = max(tuning.CACHED_ROWS, tuning.LARGE_DESIGN // max(size, 1))
    for top in range(0, n, step):
        block = columns[:, top : top + step]
        if not uniform:
            block = block * np.sqrt(weights[top : top + step]).astype(columns.dtype)
        gram += block @ block.T
    if uniform:
        gram *= weights[0]
    return gram


def padded_length(n: int) -> int:
    return -(-n // tuning.PADDING) * tuning.PADDING


def aligned_zeros(count: int, length: int) -> Singles:
    """Rows that begin on a cache line, if their length is padded."""
    buffer = np.zeros(count * length + 16, dtype=np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][: count * length].reshape(count, length)


def aligned_singles(rows: Floats) -> Singles:
    """In single precision, each row aligned and padded."""
    singles = aligned_zeros(len(rows), padded_length(rows.shape[1]))
    singles[:, : rows.shape[1]] = rows
    return singles
