"""The negative binomial likelihood with the log link, for counts that vary more than Poisson's."""

from numbers import Real
from typing import Self

import cvxpy as cp
import numpy as np
from scipy.special import betaln, expit, gammaln, kl_div

from ..arrays import Floats, first_row
from .base import LARGEST_EXPONENT, Loss, Rational
from .poisson import Poisson


class NegativeBinomial(Loss):
    """The mean negative log likelihood of counts of mean mu = exp(eta) and variance mu + mu^2 / theta."""

    can_separate = True
    least_dispersion = 1.0

    def __init__(self, theta: float) -> None:
        self.theta = theta
        self.check()

    def check(self) -> None:
        if not (isinstance(self.theta, Real) and 0 < self.theta < np.inf):
            raise ValueError(f"theta must be a finite number above 0, not {self.theta!r}.")

    def check_response(self, y: Floats) -> None:
        if (y < 0).any():
            raise ValueError(
                f"NegativeBinomial needs y >= 0, but y is negative at position {first_row(y < 0)}."
            )

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = super().bind(y, weights, offset)
        bound._constant = np.log(y + self.theta) + betaln(self.theta, y + 1)
        return bound

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_EXPONENT))

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.theta

    def pointwise(self, eta: Floats) -> Floats:
        # That of y successes and theta failures at these log odds. No two large terms cancel.
        odds = eta - np.log(self.theta)
        common = (self.y + self.theta) * np.log1p(np.exp(-np.abs(odds)))
        return common + np.maximum(self.theta * odds, -self.y * odds) + self._constant

    def derivative(self, eta: Floats) -> Floats:
        mean = self.mean(eta)
        return (mean - self.y) / (1 + mean / self.theta)

    def curvature(self, eta: Floats) -> Floats:
        success, failure = self._chances(eta)
        return (self.y + self.theta) * success * failure

    def rational(self) -> Rational:
        return Rational(1.0, self.y, 1.0, 1 / self.theta)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        successes, failures = ((self.y + self.theta) * chance for chance in self._chances(eta))
        return kl_div(shrinkage * successes + (1 - shrinkage) * self.y, successes) + kl_div(
            shrinkage * failures + (1 - shrinkage) * self.theta, failures
        )

    def expression(self, eta: cp.Expression) -> cp.Expression:
        y, theta = self.y, self.theta
        odds, ways = eta - np.log(theta), gammaln(y + theta) - gammaln(theta) - gammaln(y + 1)
        return self.weights @ (cp.multiply(y + theta, cp.logistic(odds)) - cp.multiply(y, odds) - ways)

    def rough_intercept(self) -> float:
        return Poisson().bind(self.y, self.weights, self.offset).rough_intercept()

    @property
    def floor(self) -> float:
        return self.value(np.log(np.maximum(self.y, 1e-300)))

    def _chances(self, eta: Floats) -> tuple[Floats, Floats]:
        odds = np.clip(eta - np.log(self.theta), -LARGEST_EXPONENT, LARGEST_EXPONENT)
        return expit(odds), expit(-odds)
