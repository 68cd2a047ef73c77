"""The check loss of Koenker & Bassett (1978)."""

from numbers import Real

import cvxpy as cp
import numpy as np

from ..arrays import Floats
from .base import LocationLoss


class Quantile(LocationLoss):
    """The mean of r * (tau - [r < 0]), for r = y - eta. It is not smoothed, so the conic solver fits it."""

    is_smooth = False
    error_name = "mean pinball loss"

    def __init__(self, tau: float = 0.5) -> None:
        self.tau = tau
        self.check()

    def check(self) -> None:
        if not (isinstance(self.tau, Real) and 0 < float(self.tau) < 1):
            raise ValueError(f"tau must lie strictly between 0 and 1, not {self.tau!r}.")

    def pointwise(self, eta: Floats) -> Floats:
        miss = self.y - eta
        return miss * (self.tau - (miss < 0))

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self.weights @ (cp.abs(self.y - eta) / 2 + (self.tau - 0.5) * (self.y - eta))

    def errors(self, etas: Floats) -> Floats:
        return self.values(etas)

    def rough_intercept(self) -> float:
        return float(np.quantile(self.y - self.offset, self.tau, weights=self.weights, method="inverted_cdf"))

    def unit(self, intercept: bool) -> float:
        return float(self.weights @ np.abs(self.centred(intercept)[0].y)) / self.outputs or 1.0

    def null_curvature(self) -> float:
        """The expected loss curves as the density of the residuals at zero, which is of about this size."""
        return 2 * self.tau * (1 - self.tau) / self.unit(True)

    def misfit(self, value: float, null_value: float, n: float) -> float:
        """Of asymmetric Laplace noise, whose scale is the loss itself, and not its square root."""
        return 2 * super().misfit(value, null_value, n)
