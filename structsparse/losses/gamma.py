"""The Gamma likelihood with the log link, for positive responses such as costs."""

from typing import Self

import cvxpy as cp
import numpy as np
from scipy.special import kl_div, logsumexp

from ..arrays import Floats, first_row
from .base import LARGEST_EXPONENT, Loss, Rational


class Gamma(Loss):
    """The mean of y / mu - log(y / mu) - 1, with mu = exp(eta): half the deviance."""

    least_dispersion = 1e-14  # an exact fit leaves only rounding

    def check_response(self, y: Floats) -> None:
        if (y <= 0).any():
            raise ValueError(
                f"The Gamma family needs y > 0, but y is zero or negative at position {first_row(y <= 0)}. "
                "family='poisson' takes zeros, and has the same link."
            )

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = super().bind(y, weights, offset)
        bound._log_y = np.log(y)
        return bound

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_EXPONENT))

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def pointwise(self, eta: Floats) -> Floats:
        miss = self._log_ratio(eta)
        return np.expm1(miss) - miss

    def derivative(self, eta: Floats) -> Floats:
        return -np.expm1(self._log_ratio(eta))

    def curvature(self, eta: Floats) -> Floats:
        return np.maximum(np.exp(self._log_ratio(eta)), 1e-300)

    def rational(self) -> Rational:
        return Rational(1.0, self.y, 0.0, 1.0)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        ratio = self.curvature(eta)
        return kl_div(1 - shrinkage + shrinkage * ratio, ratio)

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.exp(np.log(self.y) - eta) + eta - np.log(self.y) - 1)

    def rough_intercept(self) -> float:
        return float(logsumexp(self._log_y - self.offset, b=self.weights))

    def _log_ratio(self, eta: Floats) -> Floats:
        return np.minimum(self._log_y - eta, LARGEST_EXPONENT)
