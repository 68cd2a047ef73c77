"""Standardised columns of a sparse matrix, which are centred and mixed only as they are used."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Ints, spans
from ..kernels.sparse import SparseColumns
from .columns import Columns


class MixedColumns(Columns):
    """transform @ raw - shift[:, None], of shape (width, n).

    It stands in for the array of a `Design`: a slice is another of these, and an index writes columns out.
    """

    def __init__(self, raw: sparse.csr_array, transform: sparse.csr_array, shift: Floats) -> None:
        self.raw, self.transform, self.shift = raw, transform, shift
        self.shape = self.width, self.n = len(shift), raw.shape[1]
        self.length, self.size = self.n, raw.nnz + transform.nnz

    @property
    def work(self) -> int:
        return tuning.TABLE_WORK * self.raw.nnz * self.width // self.raw.shape[0]

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, chosen: slice | Ints) -> Any:
        part = self.part(chosen)
        return (
            part if isinstance(chosen, slice) else (part.transform @ self.raw).toarray() - part.shift[:, None]
        )

    def __matmul__(self, vectors: Floats) -> Floats:
        return self.transform @ (self.raw @ vectors) - np.multiply.outer(self.shift, vectors.sum(axis=0))

    def __rmatmul__(self, coefs: Floats) -> Floats:
        return coefs @ self.transform @ self.raw - np.expand_dims(coefs @ self.shift, -1)

    __array_ufunc__ = None  # so that NumPy leaves `array @ columns` to the method above

    def part(self, chosen: slice | Ints) -> "MixedColumns":
        return MixedColumns(self.raw, self.transform[chosen], self.shift[chosen])

    @cached_property
    def exact(self) -> SparseColumns:
        raw, transform = self.raw, self.transform
        return SparseColumns(
            raw.indptr.astype(np.int64), raw.indices.astype(np.int32, copy=False), raw.data,
            transform.indptr.astype(np.int64), transform.indices.astype(np.int64), transform.data,
            np.zeros(raw.shape[0]),
        )  # fmt: skip

    @property
    def singles(self) -> SparseColumns:
        return self.exact

    @property
    def placeholder(self) -> SparseColumns:
        return self.exact

    def combine(self, coefs: Floats, start: Ints, blocks: Ints) -> Floats:
        out = super().combine(coefs, start, blocks)
        out -= (coefs @ self.shift)[:, None]
        return out

    def project(self, vectors: Floats, start: Ints, blocks: Ints) -> Floats:
        out = super().project(vectors, start, blocks)
        out -= vectors.sum(axis=1)[:, None] * self.shift
        return out

    def gram(self, weights: Floats, first: int, single: bool) -> Floats:
        used = np.unique(self.transform.indices)
        raw, transform = self.raw[used], self.transform[:, used]
        sums, late = transform @ (raw @ weights), slice(first, None)
        products = transform[late] @ (transform @ ((raw * weights).tocsr() @ raw.T).toarray()).T
        centred = sums - weights.sum() * self.shift
        return products - np.outer(sums[late], self.shift) - np.outer(self.shift[late], centred)


class GrowingColumns(MixedColumns):
    """Those of a growing list of terms, after the intercept's. They are centred already."""

    def __init__(self, columns: MixedColumns, start: Ints, mean_squares: Floats) -> None:
        self._whole, self._start, self._mean_squares = columns, start, mean_squares
        self._choose(np.arange(start[1]))

    def _choose(self, chosen: Ints) -> None:
        self._chosen, self.means, part = chosen, np.zeros(len(chosen)), self._whole.part(chosen)
        super().__init__(part.raw, part.transform, part.shift)
        vars(self).pop("exact", None)

    def append(self, keys: Ints) -> tuple[Ints, Floats, dict[int, Floats]]:
        """As `FormedColumns.append`."""
        widths = self._start[keys + 2] - self._start[keys + 1]
        term, added = spans(self._start[keys + 1], widths)
        self._choose(np.concatenate([self._chosen, added]))
        return widths, np.bincount(term, self._mean_squares[added]) / widths, {}
