"""The Poisson likelihood with the log link."""

from typing import Self

import cvxpy as cp
import numpy as np
from scipy.special import gammaln, xlogy

from ..arrays import Floats, first_row
from .base import LARGEST_EXPONENT, Loss, Rational


class Poisson(Loss):
    """The mean of exp(eta) - y * eta + log(y!)."""

    can_separate = True
    least_dispersion = 1.0

    def check_response(self, y: Floats) -> None:
        if (y < 0).any():
            raise ValueError(
                f"family='poisson' needs y >= 0, but y is negative at position {first_row(y < 0)}."
            )

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        # Each row's loss is measured from a mean of y (1 where y is 0), so that large counts do not cancel.
        bound, anchor = super().bind(y, weights, offset), np.where(y > 0, y, 1.0)
        bound._anchor, bound._log_anchor = anchor, np.log(anchor)
        bound._loss_at_anchor = anchor - xlogy(y, anchor) + gammaln(y + 1)
        return bound

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_EXPONENT))

    def pointwise(self, eta: Floats) -> Floats:
        miss = np.minimum(eta - self._log_anchor, LARGEST_EXPONENT)
        return self._anchor * np.expm1(miss) - self.y * miss + self._loss_at_anchor

    def derivative(self, eta: Floats) -> Floats:
        return self.mean(eta) - self.y

    def curvature(self, eta: Floats) -> Floats:
        return self.mean(eta)

    def rational(self) -> Rational:
        return Rational(1.0, self.y, 1.0, 0.0)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        mean = np.maximum(self.mean(eta), 1e-300)
        shrunk = np.maximum(self.y + shrinkage * (mean - self.y), 1e-300)
        return shrunk * (np.log(shrunk) - np.log(mean)) + mean - shrunk

    def variance(self, mean: Floats) -> Floats:
        return mean

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.exp(eta) - cp.multiply(self.y, eta) + gammaln(self.y + 1))

    def rough_intercept(self) -> float:
        top = self.offset.max()
        rate = self.weights @ self.y / (self.weights @ np.exp(self.offset - top))
        return float(np.log(rate) - top) if rate else -np.inf

    @property
    def floor(self) -> float:
        return float(self.weights @ (self._loss_at_anchor * (self.y > 0)))
