"""Example 3 of Zhao & Leng (2016)."""

import cvxpy as cp
import numpy as np

from .atoms import Part, l1_parts, norm_parts
from .interaction import QNormSum
from .layout import Layout
from .table import NormTable, tabulate


class Nested(QNormSum):
    """sum_j ||(theta_j, H_j)||_q + ||H_j||_1

    H_j holds the products of variable j with earlier variables. A product is tied to its later variable
    only, so the hierarchy is weak, though the paper calls it strong.
    """

    hierarchy = "weak"

    def l1_bounds(self, p: int) -> tuple[float, float]:
        return 1, 2

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        groups = [[t for t in entries if layout.second[t] <= j] for j, entries in layout.families().items()]
        return norm_parts(theta, [g for g in groups if g], self.q, 1) + l1_parts(theta, layout.products, 1)

    def table(self, layout: Layout) -> NormTable:
        later = np.maximum(layout.first, layout.second)
        return tabulate(layout, later, np.arange(len(later)), self.q, l1=1.0 * ~layout.is_main)
