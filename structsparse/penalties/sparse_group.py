"""The sparse group lasso of Simon, Friedman, Hastie & Tibshirani (2013)."""

from dataclasses import dataclass
from numbers import Real

import cvxpy as cp
import numpy as np

from .atoms import Part, group_norms, l1_parts
from .base import Penalty
from .layout import Layout
from .structure import Grouping, Structure
from .table import NormTable, tabulate


class SparseGroupLasso(Penalty):
    """(1 - l1_ratio) * sum_g w_g ||b_g||_2 + l1_ratio * sum_j |b_j|

    It selects groups, and columns within them. The columns have unit variance unless `standardize=False`.
    A factor or spline of k columns stays whole: its |b_j| is sqrt(k) times their l2 norm.
    """

    splits_groups = True

    def __init__(self, l1_ratio: float = 0.05) -> None:
        self.l1_ratio = l1_ratio
        self.check()

    def check(self) -> None:
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise ValueError(f"l1_ratio must lie between 0 and 1, not {self.l1_ratio!r}.")

    def structure(self, grouping: Grouping) -> Structure:
        return _SparseGroups(float(self.l1_ratio), grouping)


@dataclass(eq=False)
class _SparseGroups(Structure):
    l1_ratio: float
    grouping: Grouping
    has_table = True

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        members: dict[int, list[int]] = {}
        for entry, variable in enumerate(layout.first):
            members.setdefault(self.grouping.group[variable], []).append(entry)
        groups = Part(
            (1 - self.l1_ratio) * self.grouping.weights[list(members)],
            group_norms(theta, list(members.values()), 2),
        )
        columns = l1_parts(
            theta, np.arange(theta.size), self.l1_ratio * self.grouping.widths[layout.first] ** 0.5
        )
        return [groups, *columns]

    def table(self, layout: Layout) -> NormTable:
        group, l1 = (
            self.grouping.group[layout.first],
            self.l1_ratio * np.sqrt(self.grouping.widths[layout.first]),
        )
        weight = self.grouping.weights[group] * (1 - self.l1_ratio)
        return tabulate(layout, group, np.arange(len(group)), 2, l1, weight=weight)
