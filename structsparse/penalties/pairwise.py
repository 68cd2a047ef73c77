"""Example 1 of Zhao & Leng (2016)."""

import cvxpy as cp
import numpy as np

from .atoms import Part, l1_parts, norm_parts
from .interaction import QNormSum
from .layout import MAIN, Layout
from .table import NormTable, tabulate


class Pairwise(QNormSum):
    """sum_{j<k} (||(theta_j, theta_jk)||_q + ||(theta_k, theta_jk)||_q) / (p - 1) + sum_{j<k} |theta_jk|

    It enforces no hierarchy, though the paper says so: the other pairs of a variable act as an absolute
    value on its main effect. With one variable it is |theta_1|.
    """

    hierarchy = "none"

    def l1_bounds(self, p: int) -> tuple[float, float]:
        return 1, 1 + 2 / max(p - 1, 1)

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        partners = max(layout.n_variables - 1, 1)
        groups, mains, unlisted = [], [], []
        for entries in layout.families().values():
            main = [entry for entry in entries if layout.second[entry] == MAIN]
            products = [entry for entry in entries if layout.second[entry] != MAIN]
            groups += [[*main, product] for product in products]
            mains += main
            unlisted += [partners - len(products)] * len(main)
        return [
            *norm_parts(theta, groups, self.q, 1 / partners),
            *l1_parts(theta, np.array(mains, dtype=int), np.array(unlisted) / partners),
            *l1_parts(theta, layout.products, 1),
        ]

    def table(self, layout: Layout) -> NormTable:
        p, is_main = layout.n_variables, layout.is_main
        weight = 1 / max(p - 1, 1)
        main_of = np.full(p, -1)
        main_of[layout.first[is_main]] = np.flatnonzero(is_main)
        product = np.repeat(layout.products, 2)
        parent = np.column_stack([layout.first, layout.second])[~is_main].ravel()
        l1 = np.where(is_main, (max(p - 1, 1) - np.bincount(parent, minlength=p)[layout.first]) * weight, 1.0)
        listed = np.flatnonzero(main_of[parent] >= 0)
        group = np.concatenate([np.arange(len(product)), listed])
        member = np.concatenate([product, main_of[parent[listed]]])
        return tabulate(layout, group, member, self.q, l1, weight=weight)
