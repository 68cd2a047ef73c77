"""What a loss states, and what follows from that."""

from copy import copy
from typing import ClassVar, Self

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator

from ..arrays import Floats


class Loss(BaseEstimator):
    """A weighted mean over the rows of a convex function of y and the linear predictor eta.

    The constructor takes options only, so a grid search reaches them as `family__delta`. `bind` gives a copy
    that holds the data, each of shape (n,). eta always includes the offset.
    """

    y: Floats
    weights: Floats  # they sum to 1
    offset: Floats

    couples_outputs: ClassVar[bool] = False  # whether only the differences between a row's outputs count
    is_smooth: ClassVar[bool] = True  # if not, it has only `expression`, and gets the conic solver
    quadratic: ClassVar[bool] = False  # least squares, which a Gram matrix can stand in for
    can_separate: ClassVar[bool] = False  # whether the loss can fall for ever along some direction
    saturation: ClassVar[float] = 0.0  # below this share of the null loss, no smaller alpha is worth trying
    error_name: ClassVar[str] = "mean deviance"  # of twice the loss less its floor

    def check(self) -> None:
        """Raise ValueError if an option is out of range."""

    def check_response(self, y: Floats) -> None:
        """Raise ValueError if y is outside the loss's domain."""

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = copy(self)
        bound.y, bound.weights, bound.offset = y, weights, offset
        return bound

    # A loss defines these

    def mean(self, eta: Floats) -> Floats:
        """The prediction: the inverse link. It needs no data."""
        raise NotImplementedError

    def pointwise(self, eta: Floats) -> Floats:
        """Each row's loss. eta may have a leading axis of several fits."""
        raise NotImplementedError

    def derivative(self, eta: Floats) -> Floats:
        """Of each row's loss in its eta."""
        raise NotImplementedError

    def curvature(self, eta: Floats) -> Floats:
        """Each row's second derivative, or a positive stand-in. It steers steps, but certifies nothing."""
        raise NotImplementedError

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        """Each row's f(eta) + f*(u) - u * eta, at the dual point u = shrinkage * f'(eta)."""
        raise NotImplementedError

    def expression(self, eta: cp.Expression) -> cp.Expression:
        """The whole loss in CVXPY, written apart from `pointwise` so that one slip cannot pass twice."""
        raise NotImplementedError

    def rough_intercept(self) -> float:
        """The intercept of the empty model, or a value near it. Infinite if there is none."""
        raise NotImplementedError

    # These follow

    def value(self, eta: Floats) -> float:
        return float(self.weights.dot(self.pointwise(eta)))

    def values(self, etas: Floats) -> Floats:
        """Of several fits, one in each row."""
        return self.pointwise(etas) @ self.weights

    def fenchel_gaps(self, etas: Floats, shrinkages: Floats) -> Floats:
        """The whole loss's `fenchel_gap`, or an upper bound on it, for each of several fits."""
        return self.fenchel_gap(etas, shrinkages[:, None]) @ self.weights

    def coupling(self, eta: Floats) -> Floats | None:
        """A few rows V for which diag(weights * curvature) - V' V is nearer the Hessian, and still above."""
        return None

    def stated_value(self, eta: Floats) -> float:
        """The same, by the CVXPY statement."""
        expression = self.expression(cp.Constant(eta))
        if expression.variables():  # of its own, which take their best values
            return float(cp.Problem(cp.Minimize(expression)).solve(solver=cp.CLARABEL))
        with np.errstate(all="ignore"):
            value = float(np.squeeze(expression.value))
        return value if value == value else np.inf  # outside the loss's domain

    def errors(self, etas: Floats) -> Floats:
        """The `error_name` of each of several fits."""
        return 2 * (self.pointwise(etas) @ self.weights - self.floor)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * self.derivative(eta)

    @property
    def floor(self) -> float:
        """The loss of a perfect fit."""
        return 0.0

    def null_curvature(self) -> float:
        """The mean curvature in the empty model."""
        intercept = self.rough_intercept()
        return (
            float(self.weights @ self.curvature(self.offset + intercept)) if np.isfinite(intercept) else 1.0
        )

    def unit(self, intercept: bool) -> float:
        """The size of eta against which a difference counts as small."""
        return 1.0

    def centred(self, intercept: bool) -> tuple[Self, float]:
        """The same loss with whatever level can be taken out of y beforehand, and that level."""
        return self, 0.0

    def misfit(self, value: float, null_value: float, n: float) -> float:
        """-2 log likelihood, up to a constant, of a fit to n observations whose loss is `value`."""
        return 2 * n * value


class LocationLoss(Loss):
    """A loss of y - eta, so that eta is in the units of y."""

    def mean(self, eta: Floats) -> Floats:
        return eta

    def rough_intercept(self) -> float:
        return float(self.weights @ (self.y - self.offset))

    def unit(self, intercept: bool) -> float:
        return float(np.sqrt(2 * self.centred(intercept)[0].value(np.zeros(len(self.y))))) or 1.0

    def centred(self, intercept: bool) -> tuple[Self, float]:
        centred, level = self.bind(self.y - self.offset, self.weights, np.zeros(len(self.y))), 0.0
        if intercept:  # from a typical row first, so that a constant y becomes exactly 0
            first = float(np.partition(centred.y, len(self.y) // 2)[len(self.y) // 2])
            centred.y = centred.y - first
            rest = centred.rough_intercept()
            centred.y, level = centred.y - rest, first + rest
        return centred, level

    def misfit(self, value: float, null_value: float, n: float) -> float:
        # The scale of the noise is estimated. An exact fit leaves only rounding.
        return float(n * np.log(max(2 * value, 1e-14 * null_value, 1e-300)))
