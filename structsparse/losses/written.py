"""A loss that a user writes in CVXPY."""

from collections.abc import Callable
from inspect import signature
from typing import Self

import cvxpy as cp
import numpy as np

from ..arrays import Floats
from ..dcp import convex_scalar
from .base import Loss


class WrittenLoss(Loss):
    """`function(y, eta)`, or `function(y, eta, weights)` with weights that sum to 1. It need not be smooth.

    `family` gives the inverse link, and the size of eta.
    """

    is_smooth = False
    error_name = "loss"

    def __init__(self, function: Callable, family: Loss) -> None:
        self.function = function
        self.family = family

    def __repr__(self) -> str:
        return f"WrittenLoss({getattr(self.function, '__name__', type(self.function).__name__)})"

    def check_response(self, y: Floats) -> None:
        self.family.check_response(y)

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = super().bind(y, weights, offset)
        bound.family = self.family.bind(y, weights, offset)
        return bound

    def mean(self, eta: Floats) -> Floats:
        return self.family.mean(eta)

    def expression(self, eta: cp.Expression) -> cp.Expression:
        required = [
            each for each in signature(self.function).parameters.values() if each.default is each.empty
        ]
        if len(required) == 3:
            return convex_scalar(self.function(self.y, eta, self.weights), "The loss")
        if np.ptp(self.weights):
            raise ValueError(
                "With sample_weight, write the loss as loss(y, eta, weights). The weights sum to 1."
            )
        return convex_scalar(self.function(self.y, eta), "The loss")

    def value(self, eta: Floats) -> float:
        return self.stated_value(eta)

    def errors(self, etas: Floats) -> Floats:
        return np.array([self.value(eta) for eta in etas])

    def rough_intercept(self) -> float:
        return self.family.rough_intercept()

    def unit(self, intercept: bool) -> float:
        return self.family.unit(intercept)

    def null_curvature(self) -> float:
        """Of the parabola that has the empty model's loss one unit from its lowest point."""
        value = abs(self.value(self.offset + self.rough_intercept()))
        return 2 * value / self.unit(True) ** 2 if 0 < value < np.inf else 1.0

    def misfit(self, value: float, null_value: float, n: float) -> float:
        raise ValueError(
            "An information criterion needs a likelihood, which a written loss may not be. Use alpha='cv'."
        )
