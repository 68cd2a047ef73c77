"""The base classes of the penalties on main effects and products."""

from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from .atoms import total
from .base import Penalty, is_restated
from .inputs import Inputs
from .layout import Layout
from .structure import Structure
from .table import NormTable
from .written import WrittenProducts


class InteractionPenalty(Penalty):
    """A convex penalty on main effects and products. Define `expression`, and the conic solver fits it.

    `hierarchy` is what a selected product implies: "strong" (both parents), "weak" (one) or "none".
    """

    has_products = True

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

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        return WrittenProducts(self).structure(inputs, ranks)

    def as_written(self) -> Penalty:
        return WrittenProducts(self, translated=False)


def as_penalty(penalty: Any) -> Penalty:
    """Any object with an `expression` serves as an interaction penalty, whatever its class."""
    return penalty if isinstance(penalty, Penalty) else WrittenProducts(penalty)


class NormSum(InteractionPenalty, Structure):
    """A sum of norms over overlapping groups plus an l1 norm, stated by `parts` and again by `table`."""

    @property
    def has_table(self) -> bool:  # type: ignore[override]
        return not is_restated(self, "table", "parts") and type(self).expression is NormSum.expression

    @property
    def ties_squares(self) -> bool:
        return self.hierarchy != "none"

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        return self if self.has_table else super().structure(inputs, ranks)

    def as_written(self) -> Penalty:
        return self if self.has_table else super().as_written()

    def expression(self, main: cp.Expression, interactions: cp.Expression) -> cp.Expression:
        layout = _complete_layout(main, interactions)
        return total(self.parts(cp.hstack([main, interactions]) if interactions.size else main, layout))

    def value(self, main: ArrayLike, interactions: ArrayLike) -> float:
        if not self.has_table:
            return super().value(main, interactions)
        table, magnitudes = self.tabulated(main, interactions)
        return table.value(magnitudes)

    def tabulated(self, main: ArrayLike, interactions: ArrayLike) -> tuple[NormTable, Floats]:
        """The complete table, and the magnitudes that it reads at these coefficients."""
        main, interactions = np.asarray(main, dtype=float), np.asarray(interactions, dtype=float)
        layout, magnitudes = _complete_layout(main, interactions), np.abs(np.r_[main, interactions])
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


def _complete_layout(main: Any, interactions: Any) -> Layout:
    p = main.size
    if main.ndim != 1 or interactions.shape != (p * (p - 1) // 2,):
        raise ValueError(
            f"Expected a vector of p main effects and one of p(p-1)/2 interactions, "
            f"not shapes {main.shape} and {interactions.shape}."
        )
    return Layout.complete(p)
