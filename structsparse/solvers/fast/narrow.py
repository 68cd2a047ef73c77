"""Gram matrices of a few columns under many sets of weights, all from one matrix product."""

import numpy as np

from ... import tuning
from ...arrays import Floats
from ...designs.columns import Columns


class NarrowGrams:
    """In single precision. The columns may grow."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._pair = columns, np.empty((0, 0), dtype=np.int64)

    @property
    def pays(self) -> bool:
        width = self._columns.width
        return width <= tuning.NARROW_COLUMNS and width**2 / 2 * self._columns.n <= tuning.NARROW_ENTRIES

    def grams(self, weights: Floats) -> Floats:
        """(sets, width, width), for weights of shape (sets, n)."""
        if len(self._pair) != self._columns.width:
            self._multiply_out()
        size = weights.max()  # keeps them in the range of single precision
        sums = self._products @ np.divide(weights, size, out=np.empty(weights.shape, np.float32)).T
        return np.multiply(sums.T, self._scales * size, order="C").take(self._pair, axis=1)

    def _multiply_out(self) -> None:
        width, columns = self._columns.width, self._columns.written_out()
        sizes, (first, second) = np.abs(columns).max(axis=1) + 1e-300, np.triu_indices(width)
        singles = (columns / sizes[:, None]).astype(np.float32)
        self._products = np.vstack([singles[j] * singles[j:] for j in range(width)])
        self._scales, self._pair = sizes[first] * sizes[second], np.empty((width, width), dtype=np.int64)
        self._pair[first, second] = self._pair[second, first] = np.arange(len(first))
