"""The composite absolute penalty."""

from numbers import Real

import cvxpy as cp
import numpy as np

from .atoms import Part, l1_parts, norm_parts
from .interaction import QNormSum
from .layout import Layout
from .table import NormTable, parent_slots, tabulate


class CAP(QNormSum):
    """sum_j ||(theta_j, T_j)||_q + interaction_weight * sum_{j<k} |theta_jk|

    T_j holds the products of variable j. Equation (2.1) of Zhao & Leng (2016).
    """

    hierarchy = "strong"

    def __init__(self, q: float = 2, interaction_weight: float = 1) -> None:
        self.interaction_weight = interaction_weight
        super().__init__(q)

    def check(self) -> None:
        super().check()
        if not (isinstance(self.interaction_weight, Real) and 0 <= self.interaction_weight < np.inf):
            raise ValueError(f"interaction_weight must be a number >= 0, not {self.interaction_weight!r}.")

    def l1_bounds(self, p: int) -> tuple[float, float]:
        return min(1, self.interaction_weight), 2 + self.interaction_weight

    @property
    def product_weight(self) -> float:
        return float(self.interaction_weight)

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        groups = list(layout.families().values())
        return norm_parts(theta, groups, self.q, 1) + l1_parts(
            theta, layout.products, self.interaction_weight
        )

    def table(self, layout: Layout) -> NormTable:
        return tabulate(layout, *parent_slots(layout), self.q, l1=self.product_weight * ~layout.is_main)
