"""Huber's (1964) loss, for responses with outliers."""

from numbers import Real

import cvxpy as cp
import numpy as np

from ..arrays import Floats
from .base import LocationLoss


class Huber(LocationLoss):
    """The mean of r^2 / 2 where |r| <= delta, and of delta * (|r| - delta / 2) elsewhere, for r = y - eta.

    delta is in the units of y.
    """

    error_name = "twice the mean Huber loss"

    def __init__(self, delta: float) -> None:
        self.delta = delta
        self.check()

    def check(self) -> None:
        if not (isinstance(self.delta, Real) and 0 < self.delta < np.inf):
            raise ValueError(f"delta must be a finite number above 0, not {self.delta!r}.")

    def pointwise(self, eta: Floats) -> Floats:
        slope = self.derivative(eta)
        return slope * (eta - self.y - slope / 2)

    def derivative(self, eta: Floats) -> Floats:
        return np.clip(eta - self.y, -self.delta, self.delta)

    def curvature(self, eta: Floats) -> Floats:
        # An outlier has none, but keeps a trace, so that a step is defined where few rows are inliers.
        size = np.maximum(np.abs(eta - self.y), self.delta)
        return np.where(size > self.delta, 0.01 * self.delta / size, 1.0)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        dual = shrinkage * self.derivative(eta)
        return self.pointwise(eta) - dual * (eta - self.y - dual / 2)

    def expression(self, eta: cp.Expression) -> cp.Expression:
        # CVXPY's atom is twice the usual one. In units of delta, its cones are well scaled.
        return self.delta**2 / 2 * (self.weights @ cp.huber((self.y - eta) / self.delta))

    def rough_intercept(self) -> float:
        return float(np.quantile(self.y - self.offset, 0.5, weights=self.weights, method="inverted_cdf"))
