"""Least squares."""

import cvxpy as cp
import numpy as np

from ..arrays import Floats
from .base import LocationLoss


class Gaussian(LocationLoss):
    """The mean of (y - eta)^2 / 2."""

    quadratic = True
    error_name = "mean squared error"

    def pointwise(self, eta: Floats) -> Floats:
        miss = self.y - eta
        return 0.5 * miss * miss

    def value(self, eta: Floats) -> float:
        miss = self.y - eta
        return 0.5 * float((self.weights * miss).dot(miss))

    def derivative(self, eta: Floats) -> Floats:
        return eta - self.y

    def curvature(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        return (1 - shrinkage) ** 2 * self.pointwise(eta)

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return cp.sum_squares(cp.multiply(np.sqrt(self.weights), self.y - eta)) / 2
