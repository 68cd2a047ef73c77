"""The structure of a weighted sum of norms over any sets of terms."""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, spans
from .atoms import Part, group_norms, l1_parts
from .layout import Layout
from .structure import Runs, Structure
from .table import NormTable, tabulate


@dataclass(eq=False)
class SetNorms(Structure):
    """sum over sets of weight * ||scale * magnitudes||_q + l1 @ magnitudes + squares @ magnitudes^2 / 2"""

    scales: sparse.csc_array  # (sets, terms): 0 where a term is not in a set
    weights: Floats  # (sets,)
    q: float
    l1: Floats  # (terms,)
    squares: Floats | None = None  # (terms,)
    keys: Ints | None = None  # of the terms, if they are not just the variables
    has_table = True

    def _positions(self, layout: Layout) -> Ints:
        return layout.first if self.keys is None else self.keys.searchsorted(layout.keys)

    def __post_init__(self) -> None:
        self.has_ridge = self.squares is not None
        self.free = self.weights @ self.scales + self.l1 + (0 if self.squares is None else self.squares) == 0

    @cached_property
    def product_weight(self) -> float:
        products = [] if self.keys is None else self.l1[self.keys != np.arange(len(self.keys))]
        return float(min(products, default=1.0))

    @cached_property
    def runs(self) -> Runs | None:
        scales = self.scales
        if (
            self.q != 2
            or self.keys is not None
            or (np.diff(scales.indptr) != 1).any()
            or (scales.data != 1).any()
        ):
            return None
        first = np.flatnonzero(np.diff(scales.indices, prepend=-1))
        sets, weights = scales.indices[first], self.weights[scales.indices]
        if len(np.unique(sets)) < len(sets) or ((weights == 0) != self.free).any():
            return None
        return Runs(np.diff(first, append=len(weights)), self.weights[sets], self.l1)

    def ridge_levels(self, layout: Layout) -> Floats:
        return super().ridge_levels(layout) if self.squares is None else self.squares[self._positions(layout)]

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        scales = sparse.csr_array(self.scales[:, self._positions(layout)])
        present = np.flatnonzero(np.diff(scales.indptr))
        parts = l1_parts(theta, np.arange(theta.size), self.l1[self._positions(layout)])
        if len(present):
            slots = [range(scales.indptr[row], scales.indptr[row + 1]) for row in present]
            parts.append(
                Part(
                    self.weights[present],
                    group_norms(cp.multiply(scales.data, theta[scales.indices]), slots, self.q),
                )
            )
        return parts

    def table(self, layout: Layout) -> NormTable:
        positions, (start, sets) = self._positions(layout), (self.scales.indptr, self.scales.indices)
        term, slot = spans(start[positions], start[positions + 1] - start[positions])
        return tabulate(
            layout,
            sets[slot],
            term,
            self.q,
            self.l1[positions],
            self.scales.data[slot],
            self.weights[sets[slot]],
        )


def incidence(
    sets: Ints, terms: Ints, shape: tuple[int, int], scales: Floats | None = None
) -> sparse.csc_array:
    """`scales` for `SetNorms`, from each pair of a set and a term in it."""
    return sparse.csc_array((np.ones(len(sets)) if scales is None else scales, (sets, terms)), shape=shape)
