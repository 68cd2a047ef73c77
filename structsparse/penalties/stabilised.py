"""A penalty made fit for a likelihood, on which one rare level can send a coefficient to infinity."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from .base import Penalty
from .inputs import Inputs, Partition
from .interaction import as_penalty
from .shape import Shape, Spline
from .structure import Structure


class Stabilised(Penalty):
    """`penalty` with its shape p(t) replaced by p(curvature * t) / curvature, plus a ridge.

    The ridge is prior / 2 times the sum of each penalised term's squared norm on the standardised scale. It
    keeps the fit finite, and stays in a refit. `curvature` puts the bends of SCAD and MCP where they would
    be for least squares with that curvature, and leaves the slope at zero and a convex penalty as they are.

    Where a rule has chosen alpha, this is the `penalty_` of a concave or refitted model of classes, counts or
    survival. A concave quantile model gets the curvature alone.
    """

    def __init__(self, penalty: Any, prior: float = 0.0, curvature: float = 1.0) -> None:
        self.penalty = penalty
        self.prior = prior
        self.curvature = curvature
        self.check()

    def check(self) -> None:
        if isinstance(self.penalty, type) or not (
            isinstance(self.penalty, Penalty) or hasattr(self.penalty, "expression")
        ):
            raise ValueError(f"Stabilised takes a penalty object, not {self.penalty!r}.")
        as_penalty(self.penalty).check()
        if not (isinstance(self.prior, Real) and 0 <= self.prior < np.inf):
            raise ValueError(f"prior must be a finite number >= 0, not {self.prior!r}.")
        if not (isinstance(self.curvature, Real) and 0 < self.curvature < np.inf):
            raise ValueError(f"curvature must be a finite number above 0, not {self.curvature!r}.")

    def partition(self, inputs: Inputs) -> Partition:
        return as_penalty(self.penalty).partition(inputs)

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        return as_penalty(self.penalty).structure(inputs, ranks)

    def as_written(self) -> Penalty:
        return Stabilised(as_penalty(self.penalty).as_written(), self.prior, self.curvature)

    def selected_sets(self, inputs: Inputs, variables: Ints) -> list | None:
        return as_penalty(self.penalty).selected_sets(inputs, variables)

    @property
    def shape(self) -> Shape:
        return _Rescaled(as_penalty(self.penalty).shape, float(self.curvature))

    @property
    def ridge(self) -> float:
        return as_penalty(self.penalty).ridge + float(self.prior)

    @property
    def has_products(self) -> bool:
        return as_penalty(self.penalty).has_products

    @property
    def weight_rule(self) -> str | None:  # type: ignore[override]
        return as_penalty(self.penalty).weight_rule


class _Rescaled(NamedTuple):
    shape: Shape
    curvature: float

    @property
    def spline(self) -> Spline | None:
        spline = self.shape.spline
        return spline and Spline(spline.knee / self.curvature, spline.concavity * self.curvature)

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return self.shape.value(np.multiply(norms, self.curvature), alpha) / self.curvature

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return self.shape.derivative(np.multiply(norms, self.curvature), alpha)
