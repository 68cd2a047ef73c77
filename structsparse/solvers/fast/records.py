"""What passes between the fast solver's outer loop and a method.

The loop fits a stretch of alphas together, so arrays have a row for each.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Ints, starts_of
from ...kernels.linear import norms_by_block
from ...penalties.shape import Spline
from ..stretches import Points


class Goal(NamedTuple):
    """The penalty that is being minimised: the problem's own at each alpha, or a tangent at one."""

    alphas: Floats
    spline: Spline  # LINEAR for a tangent
    tangent: Any = None  # whatever else the method that made this needs to state one

    def rows(self, chosen: slice | Ints) -> "Goal":
        return Goal(self.alphas[chosen], self.spline, self.tangent)


class Iterate(NamedTuple):
    coefs: Floats  # (alphas, width): laid out by the method
    etas: Floats
    losses: Floats
    objectives: Floats
    residuals: Floats  # minus the loss's gradient in eta
    scores: Floats  # minus that of the loss and the ridge in the coefficients. Valid on the working set

    def rows(self, chosen: slice) -> "Iterate":
        return Iterate(*[part[chosen] for part in self])


class Check(NamedTuple):
    worst: Floats  # an upper bound on the stationarity residuals
    infeasibility: (
        Floats  # and on the score's dual norm over alpha, less its rounding error. For a convex goal
    )
    blocked: Floats  # coef @ the part of the score that bounds balance

    def rows(self, chosen: slice) -> "Check":
        return Check(*[part[chosen] for part in self])


class Trail(NamedTuple):
    """The last solutions of a path, the latest last."""

    alphas: Floats
    coefs: list[Floats]


def padded(coefs: Floats, width: int) -> Floats:
    return (
        coefs
        if coefs.shape[1] == width
        else np.hstack([coefs, np.zeros((len(coefs), width - coefs.shape[1]))])
    )


def points_of(terms: Ints, sizes: Ints, coefs: Floats, intercepts: Floats) -> Points:
    """From each row's coefficients of these terms."""
    coefs, norms = np.ascontiguousarray(coefs), np.empty((len(coefs), len(terms)))
    norms_by_block(coefs, starts_of(sizes), norms)
    return Points(terms, sizes, norms > 0, coefs, intercepts).trimmed()
