"""A penalty's structure: the norms of the terms that its shape acts on.

A term is a block of columns that is seen only through the l2 norm of its coefficients, its magnitude.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..arrays import Floats, Ints, Mask
from .atoms import Part
from .layout import Layout
from .table import NormTable


class Runs(NamedTuple):
    """A penalty that is the sum of weight * l2 norm over runs of consecutive terms, plus l1 @ magnitudes."""

    sizes: Ints
    weights: Floats  # 0 only where a run is unpenalised
    l1: Floats


class Structure:
    """`parts` is enough for the conic solver. Any capability below opts in to a fast one.

    `parts` and the fast statement share no arithmetic, so that one slip cannot pass the harness twice. Both
    take any subset of the terms, the others being zero, and never get an unpenalised one.
    """

    is_norm = True  # known to scale with the coefficients, and to grow with each magnitude
    separable_weights: Floats | None = None  # w, if the penalty is the sum of p(magnitude; alpha * w)
    has_table = False

    has_ridge = False
    declared_hierarchy = "none"
    free: Mask | None = None  # the variables that it does not penalise
    # Lower and upper bounds for each of the matrix's columns: in the data's units, and as the penalty sees
    # them.
    bounds: tuple[Floats, Floats] | None = None
    scaled_bounds: tuple[Floats, Floats] | None = None
    constraints: Callable[[cp.Expression], list] | None = None  # on the coefficients in the data's units

    @property
    def runs(self) -> Runs | None:
        return None

    @property
    def hierarchy(self) -> str:
        """What a selected product implies: "strong" (both parents), "weak" (one) or "none"."""
        return self.declared_hierarchy

    @property
    def ties_squares(self) -> bool:
        """Whether a variable's square can be a term, which it then selects only with the variable."""
        return False

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        """The norms in CVXPY. theta has each listed term's coefficient, or for a block its magnitude."""
        raise NotImplementedError

    def ridge_levels(self, layout: Layout) -> Floats:
        """Half of this times alpha multiplies each term's squared magnitude, whatever the shape."""
        return np.zeros(len(layout.first))

    def table(self, layout: Layout) -> NormTable:
        """The same norms as arrays, on the terms of `copies`."""
        raise NotImplementedError

    @property
    def product_weight(self) -> float:
        """The least l1 weight of a product: one whose score is below alpha times this stays out."""
        return 1.0

    def surcharge(self, main_scores: Floats, alpha: float) -> Floats:
        """What each variable adds to that threshold for its products, given its main effect's score."""
        return np.zeros(len(main_scores))

    def copies(self, layout: Layout) -> tuple[Layout, Ints]:
        """The latent terms that the table reads, and the term of which each is a share."""
        return layout, np.arange(len(layout.first))

    def shares(self, layout: Layout, magnitudes: Floats) -> Floats:
        """The fraction of its term that each of `copies` carries in the cheapest split."""
        return np.ones(len(layout.first))


@dataclass(eq=False)
class Separable(Structure):
    """Each variable is a group of its own."""

    separable_weights: Floats
    squares: Floats | None = None  # their `ridge_levels`

    def __post_init__(self) -> None:
        self.has_ridge = self.squares is not None
        self.free = self.separable_weights + (0 if self.squares is None else self.squares) == 0

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        magnitudes = theta if theta.is_nonneg() else cp.abs(theta)
        return [Part(np.ones(theta.size), magnitudes, self.separable_weights[layout.first])]

    def ridge_levels(self, layout: Layout) -> Floats:
        return super().ridge_levels(layout) if self.squares is None else self.squares[layout.first]
