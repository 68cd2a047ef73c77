"""Example 2 of Zhao & Leng (2016)."""

from numbers import Integral

import cvxpy as cp
import numpy as np

from ..arrays import spans
from .atoms import Part, l1_parts, norm_parts
from .interaction import QNormSum
from .layout import Layout
from .table import NormTable, parent_slots, tabulate


class Contiguous(QNormSum):
    """sum over windows of ||G||_q + ||H||_1 / 2

    H concatenates the products of each of `window` consecutive variables, so a product of two of them
    is in it twice. G is H with their main effects. With window > 1 assumption (A3) fails: L1 is 0.
    """

    hierarchy = "strong"

    def __init__(self, window: int, q: float = 2) -> None:
        self.window = window
        super().__init__(q)

    def check(self) -> None:
        super().check()
        if not (isinstance(self.window, Integral) and self.window >= 1):
            raise ValueError(f"window must be a whole number >= 1, not {self.window!r}.")

    def l1_bounds(self, p: int) -> tuple[float, float]:
        return int(self.window == 1), 3 * self.window

    def _n_windows(self, p: int) -> int:
        if self.window > p:
            raise ValueError(f"window={self.window} is wider than the data, with {p} feature(s).")
        return p - self.window + 1

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        families, groups = layout.families(), []
        for left in range(self._n_windows(layout.n_variables)):
            group = [entry for j in range(left, left + self.window) for entry in families.get(j, [])]
            if group:
                groups.append(group)
        mentions = np.bincount(np.concatenate(groups))[layout.products]
        # A square stands once in T_j, but pays as a product of j with j.
        mentions *= 1 + (layout.first == layout.second)[layout.products]
        return norm_parts(theta, groups, self.q, 1) + l1_parts(theta, layout.products, mentions / 2)

    def table(self, layout: Layout) -> NormTable:
        variables, size = np.arange(layout.n_variables), len(layout.first)
        leftmost = np.maximum(variables - self.window + 1, 0)
        count = np.minimum(variables + 1, self._n_windows(layout.n_variables)) - leftmost
        variable, term = parent_slots(layout)
        slot, window = spans(leftmost[variable], count[variable])
        merged, repeats = np.unique(window * size + term[slot], return_counts=True)
        l1 = np.where(layout.is_main, 0, (count[layout.first] + count[layout.second]) / 2)
        return tabulate(layout, merged // size, merged % size, self.q, l1, scale=repeats ** (1 / self.q))
