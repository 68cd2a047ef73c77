"""What a loss states, and what follows from that."""

from copy import copy
from typing import ClassVar, NamedTuple, Self

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator

from ..arrays import Floats

LARGEST_EXPONENT = 300.0  # a trial step may overshoot, and must not overflow
_NEARLY_PERFECT = 0.01  # a row's curvature


class Rational(NamedTuple):
    """A row's derivative is (rising * e - falling) / (base + growth * e), with e = exp(eta)."""

    rising: Floats | float
    falling: Floats
    base: float
    growth: float


class Loss(BaseEstimator):
    """A weighted mean over the rows of a convex function of y and the linear predictor eta.

    The constructor takes options only, so a grid search reaches them as `family__delta`. `bind` gives a copy
    that holds the data. eta always includes the offset. With K outputs, eta and the data are flat: n entries
    for the first output, then n for the next.
    """

    y: Floats
    weights: Floats  # each output's sum to 1
    offset: Floats
    outputs: int = 1  # classes or responses

    couples_outputs: ClassVar[bool] = False  # whether only the differences between a row's outputs count
    # Without a level, adding a constant to eta changes nothing, and no intercept is fitted.
    has_level: ClassVar[bool] = True
    has_few_cones: ClassVar[bool] = True  # whether `expression` grows only in proportion to the rows
    is_smooth: ClassVar[bool] = True  # if not, it has only `expression`, and gets the conic solver
    quadratic: ClassVar[bool] = False  # least squares, which a Gram matrix can stand in for
    can_separate: ClassVar[bool] = False  # whether the loss can fall for ever along some direction
    saturation: ClassVar[float] = 0.0  # below this share of the null loss, no smaller alpha is worth trying
    error_name: ClassVar[str] = "mean deviance"  # of twice the loss less its floor
    # Set if the criteria divide the deviance by an estimate of the dispersion.
    least_dispersion: ClassVar[float | None] = None

    def check(self) -> None:
        """Raise ValueError if an option is out of range."""

    def check_response(self, y: Floats) -> None:
        """Raise ValueError if y is outside the loss's domain."""

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = copy(self)
        bound.y, bound.weights, bound.offset = y, weights, offset
        return bound

    def for_response(self, y: Floats) -> "Loss":
        """The loss for a y of this shape, which is (n,) or has a column for each output."""
        loss = copy(self)
        loss.outputs = y.size // len(y)
        return loss

    def bind_rows(self, y: Floats, weights: Floats, offset: Floats) -> "Loss":
        """As `bind`, from data with one row for each observation, and weights of any sum."""
        loss = self.for_response(y)
        flat = np.empty((2, loss.outputs, len(y)))
        flat[0], flat[1] = weights / weights.sum(), offset.T
        return loss.bind(y.T.ravel(), *flat.reshape(2, -1))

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
        """The intercept of the empty model of one output, or a value near it. Infinite if there is none."""
        raise NotImplementedError

    def variance(self, mean: Floats) -> Floats | None:
        """Of y over the dispersion, if the model has one."""
        return None

    def rational(self) -> Rational | None:
        """The derivative, if it has this form. The kernels can then follow the loss, and not just a model."""
        return None

    # These follow

    def value(self, eta: Floats) -> float:
        return float(self.weights.dot(self.pointwise(eta)))

    def values(self, etas: Floats) -> Floats:
        """Of several fits, one in each row."""
        return self.pointwise(etas) @ self.weights

    def fenchel_gaps(self, etas: Floats, shrinkages: Floats) -> Floats:
        """The whole loss's `fenchel_gap`, or an upper bound on it, for each of several fits."""
        return self.fenchel_gap(etas, shrinkages[:, None]) @ self.weights

    def coupling(self, eta: Floats, rank: int) -> Floats | None:
        """At most `rank` rows V that take diag(weights * curvature) - V' V towards the Hessian, not past."""
        return None

    def least_squares(self, eta: Floats, columns: Floats, least_curvature: float) -> tuple[Floats, Floats]:
        """A and b for which the loss at eta + step @ columns is ||step @ A - b||^2 / 2, to second order."""
        root = np.sqrt(self.weights * np.maximum(self.curvature(eta), least_curvature))
        return columns * root, -self.gradient(eta) / root

    def identified(self, eta: Floats) -> Floats:
        """A change in eta, less the part of it that the loss cannot see."""
        return eta

    def has_perfect_rows(self, eta: Floats) -> bool:
        """Whether some row may be on its way to infinity."""
        return self.can_separate and bool(self.curvature(eta).min() <= _NEARLY_PERFECT)

    def by_output(self) -> list[Self]:
        """Each output's own loss, which has a meaning unless the outputs are coupled."""
        single = copy(self)
        single.outputs = 1
        parts = (np.split(values, self.outputs) for values in (self.y, self.weights, self.offset))
        return [single.bind(*data) for data in zip(*parts)]

    def rough_intercepts(self) -> Floats:
        """One for each output."""
        losses = [self] if self.outputs == 1 else self.by_output()
        return np.array([loss.rough_intercept() for loss in losses])

    def stated_gradient(self, eta: Floats) -> Floats:
        """CVXPY's own derivative of the statement."""
        variable = cp.Variable(len(eta))
        variable.value = eta
        gradient = self.expression(variable).grad[variable]
        return np.ravel(gradient if np.isscalar(gradient) else gradient.toarray())

    def stated_value(self, eta: Floats) -> float:
        """`value`, by the CVXPY statement."""
        expression = self.expression(cp.Constant(eta))
        if expression.variables():  # of its own, which take their best values
            return float(cp.Problem(cp.Minimize(expression)).solve(solver=cp.CLARABEL))
        with np.errstate(all="ignore"):
            value = float(np.squeeze(expression.value))
        return value if value == value else np.inf  # outside the loss's domain

    def errors(self, etas: Floats) -> Floats:
        """The `error_name` of each of several fits."""
        return 2 * (self.values(etas) - self.floor)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * self.derivative(eta)

    @property
    def floor(self) -> float:
        """The loss of a perfect fit."""
        return 0.0

    def empty_predictor(self, intercepts: Floats) -> Floats:
        """The eta of a model that has only these intercepts, one for each output."""
        return self.offset + intercepts.repeat(len(self.offset) // self.outputs)

    def null_curvature(self) -> float:
        """The mean curvature in the empty model."""
        intercepts = self.rough_intercepts()
        if not np.isfinite(intercepts).all():
            return 1.0
        return float(self.weights @ self.curvature(self.empty_predictor(intercepts))) / self.outputs

    @property
    def informative_share(self) -> float:
        """Of the rows' weight, what counts as the sample's size."""
        return 1.0

    def pearson(self, eta: Floats) -> float | None:
        """The mean squared residual over its `variance`."""
        mean = self.mean(eta)
        if (variance := self.variance(mean)) is None:
            return None
        return float(self.weights @ ((self.y - mean) ** 2 / np.maximum(variance, 1e-200))) / self.outputs

    def unit(self, intercept: bool) -> float:
        """The size of eta against which a difference counts as small."""
        return 1.0

    def centred(self, intercept: bool) -> tuple[Self, float | Floats]:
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
        return (
            float(np.sqrt(2 * self.centred(intercept)[0].value(np.zeros(len(self.y))) / self.outputs)) or 1.0
        )

    def centred(self, intercept: bool) -> tuple[Self, float | Floats]:
        if self.outputs > 1:
            parts, levels = zip(*(loss.centred(intercept) for loss in self.by_output()))
            y = np.concatenate([part.y for part in parts])
            return self.bind(y, self.weights, np.zeros(len(y))), np.array(levels)
        centred, level = self.bind(self.y - self.offset, self.weights, np.zeros(len(self.y))), 0.0
        if intercept:  # from a typical row first, so that a constant y becomes exactly 0
            first = float(np.partition(centred.y, len(self.y) // 2)[len(self.y) // 2])
            centred.y = centred.y - first
            rest = centred.rough_intercept()
            centred.y, level = centred.y - rest, first + rest
        return centred, level

    def misfit(self, value: float, null_value: float, n: float) -> float:
        # The scale of the noise is estimated. An exact fit leaves only rounding.
        return float(n * self.outputs * np.log(max(2 * value, 1e-14 * null_value, 1e-300)))
