"""The binomial likelihood with the logit link."""

from typing import Self

import cvxpy as cp
import numpy as np
from scipy.special import logit

from ..arrays import Floats
from .base import Loss, Rational
from .multinomial import Multinomial


class Logistic(Loss):
    """The mean of log(1 + exp(eta)) - y * eta, for y in {0, 1}."""

    can_separate = True
    saturation = 1e-3

    def check_response(self, y: Floats) -> None:
        if not np.isin(y, (0, 1)).all():
            raise ValueError("The logistic loss needs y to be 0 or 1. A classifier takes any two labels.")

    def for_response(self, y: Floats) -> Loss:
        return self if y.ndim == 1 else Multinomial().for_response(y)

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = super().bind(y, weights, offset)
        bound._wrong = 1 - 2.0 * y  # times eta, the log odds of the wrong class
        return bound

    def mean(self, eta: Floats) -> Floats:
        return _chance(eta)

    def pointwise(self, eta: Floats) -> Floats:
        odds = self._wrong * eta
        loss = np.minimum(odds, 40.0)  # past which the loss is the log odds
        return np.maximum(np.log1p(np.exp(loss, out=loss), out=loss), odds, out=loss)

    def derivative(self, eta: Floats) -> Floats:
        return _chance(eta) - self.y

    def curvature(self, eta: Floats) -> Floats:
        chance = _chance(eta)
        return chance * (1 - chance)

    def rational(self) -> Rational:
        return Rational(1 - self.y, self.y, 1.0, 1.0)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        # The divergence between two coins: the fitted chance of the wrong class, and that chance shrunk.
        wrong = np.minimum(np.abs(self.derivative(eta)), 1 - 1e-16)
        shrunk = shrinkage * wrong
        return shrunk * np.log(np.maximum(shrinkage, 1e-300)) + (1 - shrunk) * np.log(
            (1 - shrunk) / (1 - wrong)
        )

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.logistic(eta) - cp.multiply(self.y, eta))

    def rough_intercept(self) -> float:
        share = self.weights @ self.y if np.ptp(self.y) else self.y[0]
        return float(logit(share) - self.weights @ self.offset)


def _chance(eta: Floats) -> Floats:
    """As SciPy's expit, but on the vector units."""
    odds = np.exp(np.minimum(eta, 700.0))
    return odds / (1 + odds)
