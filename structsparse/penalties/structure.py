"""A penalty's structure: the norms of the terms that its shape acts on.

A term is a block of columns that is seen only through the l2 norm of its coefficients, its magnitude.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from .atoms import Part
from .layout import Layout
from .table import NormTable


class Grouping(NamedTuple):
    """How the user's `groups` and `group_weights` bear on the design's variables."""

    group: Ints  # of each variable
    widths: Ints  # the columns of each variable
    weights: Floats  # of each group


class Structure:
    """`parts` is enough for the conic solver. Either capability below opts in to a fast one.

    `parts` and the fast statement share no arithmetic, so that one slip cannot pass the harness twice. Both
    take any subset of the terms, the others being zero, and never get an unpenalised one.
    """

    is_norm = True  # known to scale with the coefficients, and to grow with each magnitude
    separable_weights: Floats | None = None  # w, if the penalty is the sum of p(magnitude; alpha * w)
    has_table = False

    @property
    def hierarchy(self) -> str:
        """What a selected product implies: "strong" (both parents), "weak" (one) or "none"."""
        return "none"

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        """The norms in CVXPY. theta has each listed term's coefficient, or for a block its magnitude."""
        raise NotImplementedError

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

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        magnitudes = theta if theta.is_nonneg() else cp.abs(theta)
        return [Part(np.ones(theta.size), magnitudes, self.separable_weights[layout.first])]


@dataclass(eq=False)
class Written(Structure):
    """A user's `expression(main, interactions)`, of which nothing is known but that it is convex."""

    penalty: Any
    is_norm = False

    @property
    def hierarchy(self) -> str:
        return getattr(self.penalty, "hierarchy", "none")

    @property
    def product_weight(self) -> float:
        return 0.0

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        p, listed = layout.n_variables, len(layout.first)
        complete = Layout.complete(p).keys
        if len(complete) > listed:
            place = np.searchsorted(complete, layout.keys), np.arange(listed)
            theta = sparse.csr_array((np.ones(listed), place), shape=(len(complete), listed)) @ theta
        value = self.penalty.expression(theta[:p], theta[p:])
        if not (isinstance(value, cp.Expression) and value.is_scalar() and value.is_convex()):
            raise ValueError(
                f"{type(self.penalty).__name__}.expression must return a convex scalar CVXPY expression."
            )
        return [Part(np.ones(1), cp.reshape(value, (1,), order="C"))]
