"""Losses. Each sees only y and the linear predictor eta, and has weights that sum to 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cvxpy as cp
import numpy as np
from scipy.special import expit, gammaln, kl_div, xlogy

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Loss:
    y: Floats
    weights: Floats
    offset: Floats
    quadratic: ClassVar[bool] = False

    @staticmethod
    def mean(eta: Floats) -> Floats:
        """The inverse link."""
        raise NotImplementedError

    @staticmethod
    def variance(mean: Floats) -> Floats:
        raise NotImplementedError

    @staticmethod
    def divergence(observed: Floats, mean: Floats) -> Floats:
        """Half of each row's deviance."""
        raise NotImplementedError

    def pointwise(self, eta: Floats) -> Floats:
        """Each row's loss."""
        raise NotImplementedError

    def expression(self, eta: cp.Expression) -> cp.Expression:
        """The loss in CVXPY."""
        raise NotImplementedError

    @property
    def floor(self) -> float:
        """The loss of a perfect fit."""
        return 0.0

    @classmethod
    def has_finite_intercept(cls, y: Floats) -> bool:
        return bool(cls.variance(y.mean(keepdims=True))[0] > 0)

    def first_intercept(self) -> float:
        """The intercept of the empty model, or a value near it."""
        raise NotImplementedError

    def value(self, eta: Floats) -> float:
        return float(self.weights.dot(self.pointwise(eta)))

    def fenchel_gap(self, mean: Floats, shrinkage: float) -> float:
        """The loss's share of the duality gap, at the dual point shrinkage * residual."""
        return float(self.weights @ self.divergence(self.y - shrinkage * (self.y - mean), mean))


class Gaussian(Loss):
    """RSS / (2n)"""

    quadratic = True

    @staticmethod
    def mean(eta: Floats) -> Floats:
        return eta

    @staticmethod
    def variance(mean: Floats) -> Floats:
        return np.ones_like(mean)

    @staticmethod
    def divergence(observed: Floats, mean: Floats) -> Floats:
        return 0.5 * (observed - mean) ** 2

    def pointwise(self, eta: Floats) -> Floats:
        return self.divergence(self.y, eta)

    def value(self, eta: Floats) -> float:
        miss = self.y - eta
        return 0.5 * float((self.weights * miss).dot(miss))

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return cp.sum_squares(cp.multiply(np.sqrt(self.weights), self.y - eta)) / 2

    def first_intercept(self) -> float:
        return float(self.weights @ (self.y - self.offset))


class Logistic(Loss):
    """The mean of log(1 + exp(eta)) - y * eta, for y in {0, 1}."""

    mean = staticmethod(expit)

    @staticmethod
    def variance(mean: Floats) -> Floats:
        return mean * (1 - mean)

    @staticmethod
    def divergence(observed: Floats, mean: Floats) -> Floats:
        mean = np.minimum(np.maximum(mean, 1e-300), 1 - 1e-16)
        return kl_div(observed, mean) + kl_div(1 - observed, 1 - mean)

    @cached_property
    def _wrong_sign(self) -> Floats:
        return 1 - 2 * self.y

    def pointwise(self, eta: Floats) -> Floats:
        wrong_way = eta * self._wrong_sign
        return np.maximum(wrong_way, 0) + np.log1p(np.exp(-np.abs(wrong_way)))

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.logistic(eta) - cp.multiply(self.y, eta))

    def first_intercept(self) -> float:
        share = self.weights @ self.y
        return float(np.log(share / (1 - share)) - self.weights @ self.offset)


class Poisson(Loss):
    """The mean of exp(eta) - y * eta + log(y!)."""

    @staticmethod
    def mean(eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, 300.0))  # a trial step may overshoot

    @staticmethod
    def variance(mean: Floats) -> Floats:
        return mean

    @staticmethod
    def divergence(observed: Floats, mean: Floats) -> Floats:
        return kl_div(observed, np.maximum(mean, 1e-300))

    @cached_property
    def _reference(self) -> tuple[Floats, Floats, Floats]:
        """Each row's best mean (1 where y is 0), its log, and the loss there."""
        mean = np.where(self.y > 0, self.y, 1.0)
        return mean, np.log(mean), mean - xlogy(self.y, mean) + gammaln(self.y + 1)

    @property
    def floor(self) -> float:
        return float(self.weights @ (self._reference[2] * (self.y > 0)))

    def pointwise(self, eta: Floats) -> Floats:
        # Measured from the best mean, so that large counts do not cancel.
        mean, log_mean, loss = self._reference
        miss = np.minimum(eta - log_mean, 300.0)
        return mean * np.expm1(miss) - self.y * miss + loss

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.exp(eta) - cp.multiply(self.y, eta) + gammaln(self.y + 1))

    def first_intercept(self) -> float:
        top = self.offset.max()
        return float(np.log(self.weights @ self.y / (self.weights @ np.exp(self.offset - top))) - top)
