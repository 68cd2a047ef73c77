"""A penalty's scalar shape: the function p(t; lam) that it applies to each norm t."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats


class Spline(NamedTuple):
    """The shapes that the kernels know: p'(t) = max(0, lam - concavity * max(0, t - knee * lam))."""

    knee: float
    concavity: float

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha)
        return np.maximum(lam - self.concavity * np.maximum(np.asarray(norms) - self.knee * lam, 0), 0)


LINEAR = Spline(0.0, 0.0)


class Shape(Protocol):
    """Concave and not decreasing in t, with p(0) = 0 and a slope at zero in proportion to lam."""

    @property
    def spline(self) -> Spline | None:
        """The same function for the kernels. Without one, it is fitted by LLA steps."""

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats: ...

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats: ...


class Linear:
    """p(t) = lam * t"""

    spline = LINEAR

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.multiply(alpha, norms, dtype=float)

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.multiply(alpha, np.ones(np.shape(norms)))


class Stated(NamedTuple):
    """A shape that is known by its `value` and `derivative` alone."""

    shape: Shape
    spline: None = None

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.asarray(self.shape.value(norms, alpha), dtype=float)

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.asarray(self.shape.derivative(norms, alpha), dtype=float)


def slope_at_zero(shape: Shape) -> float:
    """p'(0; lam) / lam, by which alpha_max is below that of the linear shape."""
    if shape.spline:
        return 1.0
    levels = np.array([1.0, 0.125])
    with np.errstate(all="ignore"):
        slopes = shape.derivative(np.zeros(2), levels) / levels
    if not (0 < slopes[0] < np.inf and np.isclose(*slopes)):
        raise ValueError(
            "The penalty's derivative at a norm of 0 must be positive, finite and in proportion to alpha, "
            f"but over alpha it is {slopes[0]:.4g} at alpha=1 and {slopes[1]:.4g} at alpha=0.125."
        )
    return float(slopes[0])


def check_shape(shape: Shape) -> None:
    """Refuse a function that LLA steps would not minimise."""
    slope_at_zero(shape)
    norms = np.geomspace(1e-3, 1e3, 601)
    level = np.ones(len(norms))
    slopes, chords = shape.derivative(norms, level), np.diff(shape.value(norms, level)) / np.diff(norms)
    slack = 1e-6 * slopes[0]
    if not ((np.diff(slopes) <= slack).all() and slopes[-1] >= 0):
        raise ValueError("The penalty's derivative must not rise with the norm, nor fall below 0.")
    wrong = ~((slopes[1:] - slack <= chords) & (chords <= slopes[:-1] + slack))
    if wrong.any():
        raise ValueError(
            "The penalty's derivative is not that of its value: "
            f"at alpha=1 and a norm of {norms[wrong.argmax()]:.3g} "
            f"it is {slopes[wrong.argmax()]:.4g}, where the value's slope is {chords[wrong.argmax()]:.4g}."
        )
