"""The problem that every solver is given, on the standardised scale."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..designs import Design
from ..losses import Loss
from ..penalties.shape import LINEAR, Shape
from ..penalties.structure import Structure
from .bounds import Bounds
from .records import Point


class Problem(NamedTuple):
    """loss(offset + design @ b) + sum of shape(norm; alpha) over the structure + ridge * ||b||^2 / 2

    The last norm is weighted by the design's `ridge_weights`. The structure may add a ridge that grows with
    alpha, and b may be confined to `bounds`.
    """

    design: Design
    loss: Loss
    structure: Structure
    shape: Shape
    ridge: float = 0.0
    bounds: Bounds | None = None

    @property
    def convex(self) -> bool:
        return self.shape.spline == LINEAR

    @property
    def unit(self) -> float:
        return self.loss.unit(self.design.has_intercept)

    @property
    def has_ridge(self) -> bool:
        return self.ridge > 0 or self.structure.has_ridge

    def ridge_weights(self, terms: Ints) -> tuple[Floats, Floats]:
        """For each of the terms' coefficients, the ridge at alpha = 0, and what each unit of alpha adds."""
        design = self.design
        growing = self.structure.ridge_levels(design.layout(terms)) * ~design.is_free(design.layout(terms))
        return self.ridge * design.ridge_weights(terms), growing.repeat(design.term_sizes(terms))

    def separable_top(self, score_norms: Floats) -> tuple[float, float]:
        """From each variable's score at the null fit: the least alpha that selects nothing, and a unit for
        residuals.

        A ridge alone never gives zero, so its top is where it leaves about a thousandth of the fit.
        """
        weights = self.structure.separable_weights
        ridge = self.structure.ridge_levels(self.design.layout(np.arange(len(score_norms))))
        assert weights is not None
        penalised = ~self.design.free
        levels = (
            np.where(weights > 0, weights, 1e-3 * ridge * self.unit) if self.structure.has_ridge else weights
        )
        top, unit = (
            (score_norms[penalised] / each[penalised]).max(initial=0) for each in (levels, weights + ridge)
        )
        return float(top), float(max(unit, 1e-3 * top) if weights[penalised].all() else unit)

    def predictor(self, point: Point) -> Floats:
        shares = self.design.shares(point.terms, point.coef.reshape(-1, self.design.outputs).T)
        return self.loss.offset + (np.reshape(point.intercept, (-1, 1)) + shares).ravel()

    def balanced(self, coef: Floats) -> Floats:
        """Where only differences count, each column's coefficients less their mean, which raises no norm."""
        if not self.loss.couples_outputs:
            return coef
        by_column = coef.reshape(-1, self.design.outputs)
        return (by_column - by_column.mean(axis=1, keepdims=True)).ravel()

    def may_diverge(self, alpha: float) -> bool:
        """Whether the penalty can leave penalised terms unshrunk, and the loss let them grow for ever."""
        return (
            self.loss.can_separate
            and not self.ridge
            and (alpha == 0 or not (self.convex or self.structure.has_ridge))
        )

    def score_rounding(self, loss: Loss, eta: Floats) -> float:
        """The order of the rounding error in a score. `loss` may be a compressed form of our own."""
        lengths = np.sqrt(self.design.variable_mean_squares)
        size = np.abs(loss.derivative(eta)) + loss.curvature(eta) * (np.abs(eta) + loss.unit(False))
        return float(
            1e-15 * np.sqrt(loss.weights @ size**2) * (lengths[lengths > 0].min() if lengths.any() else 1)
        )
