"""A problem's penalty in CVXPY, on a list of terms. It reads the structure's `parts`, and never its table."""

import cvxpy as cp
import numpy as np

from ...arrays import Floats, Ints, spans, starts_of
from ...penalties.atoms import Part, group_norms, total
from ..problem import Problem
from ..records import Point
from .parametric import ParametricProgram

Slopes = list[Floats]  # of a tangent penalty: for each part, the weight of each norm


class ConicPenalty:
    """`coef` holds the blocks of the listed terms, and all other terms are zero."""

    def __init__(self, problem: Problem, terms: Ints) -> None:
        self.problem, self.terms, self.sizes = problem, terms, problem.design.term_sizes(terms)
        self.width = int(self.sizes.sum())
        self._ridges = problem.ridge_weights(terms)
        self._coef = cp.Variable(max(self.width, 1))
        self.stated_parts = self.parts(self._coef)

    def parts(self, coef: cp.Expression) -> list[Part]:
        design, start = self.problem.design, starts_of(self.sizes)
        penalised = np.flatnonzero(~design.is_free(design.layout(self.terms)))
        if len(penalised) == 0:
            return []
        if self.sizes[penalised].max() == 1:
            theta = coef[start[penalised]]
        else:
            theta = group_norms(coef, [range(start[term], start[term + 1]) for term in penalised], 2)
        return self.problem.structure.parts(theta, design.layout(self.terms[penalised]))

    def vector(self, point: Point) -> Floats:
        coef, first = np.zeros(self.width), starts_of(self.sizes)[np.searchsorted(self.terms, point.terms)]
        coef[spans(first, point.sizes)[1]] = point.coef
        return coef

    def norms(self, coef: Floats) -> list[Floats]:
        """The value of each part's norms, at the cheapest choice of any variables of the penalty's own."""
        if any(len(part.norms.variables()) > 1 for part in self.stated_parts):
            size = np.abs(coef).max() if self.problem.structure.is_norm else 1
            parts = self.parts(cp.Constant(coef / (size or 1)))
            if not self._settle(total(parts), coef):
                return [np.full(part.norms.shape, np.inf) for part in parts]
            return [size * part.norms.value for part in parts]
        if self.stated_parts:
            self._coef.value = coef
        return [part.norms.value for part in self.stated_parts]

    def _settle(self, cost: cp.Expression, coef: Floats) -> bool:
        """Give the penalty's own variables their cheapest values, if they have any that are feasible."""
        bounds = self.problem.bounds
        linked = (
            [each for each in bounds.constraints(cp.Constant(coef)) if each.variables()] if bounds else []
        )
        size = 1 if self.problem.structure.is_norm else float(np.abs(coef).max()) or 1.0
        try:
            ParametricProgram(cp.Constant(0.0), cost, linked, None, size, size).solve(1.0, 1e-9, refined=True)
        except ValueError:
            return False
        return True

    def slopes(self, alpha: float, anchor: Point) -> Slopes:
        if self.problem.convex:
            return [alpha * part.weights * part.levels for part in self.stated_parts]
        pairs, shape = zip(self.stated_parts, self.norms(self.vector(anchor))), self.problem.shape
        return [part.weights * shape.derivative(t, np.full(len(t), alpha) * part.levels) for part, t in pairs]

    def value(self, coef: Floats, alpha: float) -> float:
        """Without the ridge, like `tangent_value` and `scaled`."""
        pairs, shape = zip(self.stated_parts, self.norms(coef)), self.problem.shape
        with np.errstate(invalid="ignore"):  # a broken constraint at alpha = 0
            return float(
                sum(part.weights @ shape.value(t, np.full(len(t), alpha) * part.levels) for part, t in pairs)
            )

    def tangent_value(self, coef: Floats, slopes: Slopes) -> float:
        with np.errstate(invalid="ignore"):
            return float(sum(slope @ t for slope, t in zip(slopes, self.norms(coef))))

    def ridge(self, alpha: float) -> Floats:
        return self._ridges[0] + alpha * self._ridges[1]

    def ridge_value(self, coef: Floats, alpha: float) -> float:
        return float(self.ridge(alpha) @ coef**2) / 2

    def scaled(self, z: cp.Expression, ratio: Floats, slopes: Slopes) -> cp.Expression:
        """The tangent penalty at coef = ratio * z, with its cones at the size of z if the penalty allows."""
        if not slopes:
            return cp.Constant(0.0)
        typical = float(np.median(ratio)) if self.problem.structure.is_norm else 1.0
        parts = self.parts(cp.multiply(ratio / typical, z))
        return sum(((typical * slope) @ part.norms for slope, part in zip(slopes, parts)), cp.Constant(0.0))
