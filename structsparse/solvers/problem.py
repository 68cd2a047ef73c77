"""The problem that every solver is given, on the standardised scale."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..designs import Design
from ..losses import Loss
from ..penalties.shape import LINEAR, Shape
from ..penalties.structure import Structure
from .records import Point


class Problem(NamedTuple):
    """loss(offset + design @ b) + sum of shape(norm; alpha) over the structure + ridge * ||b||^2 / 2

    The last norm is weighted by the design's `ridge_weights`.
    """

    design: Design
    loss: Loss
    structure: Structure
    shape: Shape
    ridge: float = 0.0

    @property
    def convex(self) -> bool:
        return self.shape.spline == LINEAR

    @property
    def unit(self) -> float:
        return self.loss.unit(self.design.has_intercept)

    def predictor(self, point: Point) -> Floats:
        return self.loss.offset + point.intercept + point.coef @ self.design.take(point.terms)

    def may_diverge(self, alpha: float) -> bool:
        """Whether the penalty can leave penalised terms unshrunk, and the loss let them grow for ever."""
        return self.loss.can_separate and not self.ridge and (alpha == 0 or not self.convex)

    def score_rounding(self, loss: Loss, eta: Floats) -> float:
        """The order of the rounding error in a score. `loss` may be a compressed form of our own."""
        lengths = np.sqrt(self.design.variable_mean_squares)
        size = np.abs(loss.derivative(eta)) + loss.curvature(eta) * (np.abs(eta) + loss.unit(False))
        return float(
            1e-15 * np.sqrt(loss.weights @ size**2) * (lengths[lengths > 0].min() if lengths.any() else 1)
        )
