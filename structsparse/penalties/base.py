"""What every penalty has in common."""

from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..arrays import Floats, Ints
from .atoms import Part, total
from .layout import Layout
from .table import GroupTable


class Penalty(BaseEstimator):
    """Options are scikit-learn parameters, so a grid search reaches them as `penalty__q`."""

    def check(self) -> None:
        """Raise ValueError if an option is out of range."""


class InteractionPenalty(Penalty):
    """A convex penalty on main effects and products. Define `expression`, and the conic solver fits it.

    `hierarchy` is what a selected product implies: "strong" (both parents), "weak" (one) or "none".
    """

    @property
    def hierarchy(self) -> str:
        return "none"

    def expression(self, main: cp.Expression, interactions: cp.Expression) -> cp.Expression:
        """The penalty in CVXPY. Interactions come in the order 12, 13, ..., 23, ..."""
        raise NotImplementedError(f"{type(self).__name__} must define expression(main, interactions).")

    def value(self, main: ArrayLike, interactions: ArrayLike) -> float:
        """The penalty at the given coefficients."""
        vectors = (cp.Constant(np.asarray(part, dtype=float)) for part in (main, interactions))
        return float(self.expression(*vectors).value)

    def l1_bounds(self, p: int) -> tuple[float, float]:
        """(L1, L2) of assumption (A3) in Zhao & Leng (2016), for p variables."""
        raise NotImplementedError(f"{type(self).__name__} declares no l1_bounds.")


class NormSum(InteractionPenalty):
    """A sum of norms over overlapping groups plus an l1 norm, which the fast solver fits too.

    `parts` and `table` state the same penalty and share no arithmetic, so that one slip cannot pass the
    agreement harness twice.
    """

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        raise NotImplementedError

    def table(self, layout: Layout) -> GroupTable:
        raise NotImplementedError

    @property
    def product_weight(self) -> float:
        """The least l1 weight of a product: one whose gradient is below alpha times this stays out."""
        return 1.0

    def spare(self, gradients: Floats, alpha: float) -> Floats:
        """What each variable adds to that threshold for its products, given its main effect's gradient."""
        return np.zeros(len(gradients))

    def copies(self, layout: Layout) -> tuple[Layout, Ints]:
        """The latent terms that the table reads, and the term of which each is a share."""
        return layout, np.arange(len(layout.first))

    def shares(self, layout: Layout, magnitudes: Floats) -> Floats:
        """The fraction of its term that each of `copies` carries in the cheapest split."""
        return np.ones(len(layout.first))

    def expression(self, main: cp.Expression, interactions: cp.Expression) -> cp.Expression:
        layout = complete_layout(main, interactions)
        return total(self.parts(cp.hstack([main, interactions]) if interactions.size else main, layout))

    def value(self, main: ArrayLike, interactions: ArrayLike) -> float:
        table, magnitudes = self.tabulated(main, interactions)
        return table.value(magnitudes)

    def tabulated(self, main: ArrayLike, interactions: ArrayLike) -> tuple[GroupTable, Floats]:
        """The complete table, and the magnitudes that it reads at these coefficients."""
        main, interactions = np.asarray(main, dtype=float), np.asarray(interactions, dtype=float)
        layout, magnitudes = complete_layout(main, interactions), np.abs(np.r_[main, interactions])
        latent, source = self.copies(layout)
        return self.table(latent), magnitudes[source] * self.shares(layout, magnitudes)


class QNormSum(NormSum):
    """A NormSum whose groups carry the l_q norm."""

    def __init__(self, q: float = 2) -> None:
        self.q = q
        self.check()

    def check(self) -> None:
        if not (isinstance(self.q, Real) and self.q > 1):
            raise ValueError(f"q must be a number in (1, inf], not {self.q!r}.")


def complete_layout(main: Any, interactions: Any) -> Layout:
    p = main.size
    if main.ndim != 1 or interactions.shape != (p * (p - 1) // 2,):
        raise ValueError(
            f"Expected a vector of p main effects and one of p(p-1)/2 interactions, "
            f"not shapes {main.shape} and {interactions.shape}."
        )
    return Layout.complete(p)
