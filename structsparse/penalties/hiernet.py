"""The hierarchical lasso of Bien, Taylor & Tibshirani (2013)."""

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ..arrays import Floats, Ints
from .atoms import Part, l1_parts
from .interaction import NormSum
from .layout import Layout
from .table import MAIN_OR_SUM, NormTable, parent_slots, tabulate


class HierNet(NormSum):
    """sum_j max(|theta_j|, ||T_j||_1) + sum_{j<k} |theta_jk|

    T_j holds the products of variable j. Equation (2.2) of Zhao & Leng (2016).

    With strong=False each product is split as theta_jk = (A_jk + A_kj) / 2, T_j holds the A_jk, and the
    penalty is that of the cheapest split. The expression then has a variable of its own: minimise it.
    """

    def __init__(self, strong: bool = True) -> None:
        self.strong = strong
        self.check()

    def check(self) -> None:
        if not isinstance(self.strong, bool | np.bool_):
            raise ValueError(f"strong must be True or False, not {self.strong!r}.")

    @property
    def hierarchy(self) -> str:
        return "strong" if self.strong else "weak"

    def l1_bounds(self, p: int) -> tuple[float, float]:
        return 1, 3

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        families = layout.families()
        row = np.repeat(np.arange(len(families)), [len(entries) for entries in families.values()])
        entry = np.concatenate(list(families.values()))
        charged = cp.abs(theta)[entry]
        split = ~layout.is_main[entry] & (layout.first[entry] != layout.second[entry])
        if not self.strong and split.any():
            pairs, pair = np.unique(entry[split], return_inverse=True)
            lean = cp.Variable(len(pairs))
            side = np.where(layout.first[entry] == np.array(list(families))[row], 1.0, -1.0)[split]
            shift = sparse.csr_array((side, (np.flatnonzero(split), pair)), shape=(len(entry), len(pairs)))
            charged = cp.pos(charged + shift @ lean)
        main, products = (
            sparse.csr_array((1.0 * chosen, (row, np.arange(len(entry))))) @ charged
            for chosen in (layout.is_main[entry], ~layout.is_main[entry])
        )
        return [
            Part(np.ones(len(families)), cp.maximum(main, products)),
            *l1_parts(theta, layout.products, 1),
        ]

    def table(self, layout: Layout) -> NormTable:
        l1 = 1.0 * ~layout.is_main
        if self.strong:
            return tabulate(layout, *parent_slots(layout), MAIN_OR_SUM, l1)
        scale = np.where(layout.is_main | (layout.first == layout.second), 1.0, 2.0)
        return tabulate(layout, layout.first, np.arange(len(l1)), MAIN_OR_SUM, l1, scale)

    def surcharge(self, main_scores: Floats, alpha: float) -> Floats:
        # A group spends its level on its main effect first, and what is left holds its products back.
        return np.maximum(alpha - main_scores, 0) * self.strong

    def copies(self, layout: Layout) -> tuple[Layout, Ints]:
        if self.strong:
            return super().copies(layout)
        owner, source = parent_slots(layout)
        other = layout.first[source] + layout.second[source] - owner
        return Layout(layout.n_variables, owner, other), source

    def shares(self, layout: Layout, magnitudes: Floats) -> Floats:
        if self.strong or not magnitudes.any():
            return super().shares(self.copies(layout)[0], magnitudes)
        latent, source = self.copies(layout)
        table, size = self.table(latent), len(source)
        groups = len(table.start) - 1
        # Unknowns: the shares, then each group's norm, which bounds its main effect and its sum.
        row = 2 * np.repeat(np.arange(groups), np.diff(table.start)) + table.is_main
        charge = table.scale * magnitudes[source[table.member]] / magnitudes.max()
        loads = sparse.csr_array((charge, (row, table.member)), shape=(2 * groups, size))
        caps = sparse.kron(sparse.eye_array(groups), -np.ones((2, 1)))
        whole = sparse.csr_array(
            (np.ones(size), (source, np.arange(size))), shape=(len(magnitudes), size + groups)
        )
        cost = np.r_[np.zeros(size), np.ones(groups)]
        exact = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        bounded = sparse.hstack([loads, caps])
        return linprog(cost, bounded, np.zeros(2 * groups), whole, np.ones(len(magnitudes)), options=exact).x[
            :size
        ]
