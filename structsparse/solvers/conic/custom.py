"""The conic solver for a penalty that has only an `expression`, and so is certified by conic solves too."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from ...arrays import Floats
from ..lla import ORIGIN
from ..records import Certificate, Point, Solution
from .clarabel import solve
from .minimise import minimise
from .program import ConicProgram

_BOX = 1e3  # keeps the dual norm finite along directions that the penalty leaves free


class CustomSolver:
    """`kkt` is the objective's steepest first-order fall over an l1 ball of the size of the response.

    That is zero only at a minimiser, and never above the largest stationarity residual.
    """

    convex = True

    def __init__(self, program: ConicProgram, tol: float) -> None:
        self._program, self._tol, loss = program, tol, program.loss
        bound = float(np.abs(program.columns).max(initial=0) * np.abs(loss.y).max()) or 1.0
        null = minimise(program, min(bound, 1e3 * self._largest_gradient()), ORIGIN)
        self.alpha_max = self._dual_norm(self._fit(null)[2])
        self._scale = self.alpha_max or bound
        certificate = Certificate(True, 0.0, 0.0)
        self.null = Solution(null, np.inf, certificate, loss.value(self._fit(null)[0]), 1)

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        return replace(self.assess(minimise(self._program, alpha, anchor), alpha), n_iter=1)

    def follow(self, previous: Solution, alpha: float, tight: bool = False) -> Solution:
        return self.solve(alpha, ORIGIN)

    def assess(self, point: Point, alpha: float, anchor: Point | None = None) -> Solution:
        program, loss = self._program, self._program.loss
        coef, (eta, residual, gradient) = program.vector(point), self._fit(point)
        value, worst = loss.value(eta), abs(residual.sum()) * program.design.has_intercept
        penalty = program.objective(point, alpha) - value
        if len(coef):
            to_z, move = program.lengths / program.unit, cp.Variable(len(coef))
            reach = program.unit / np.median(program.lengths)
            moved = program.scaled_penalty(
                cp.multiply(to_z, coef + reach * move), program.slopes(alpha, ORIGIN)
            )
            change = (program.unit**2 * moved - penalty) / reach - gradient @ move
            worst = max(
                worst,
                -self._scale * solve(cp.Problem(cp.Minimize(change / self._scale), [cp.norm1(move) <= 1])),
            )
        gap = np.nan
        if program.homogeneous:
            shrinkage = min(1, alpha / (self._dual_norm(gradient) or alpha or 1))
            gap = loss.fenchel_gap(loss.mean(eta), shrinkage) + abs(
                penalty - shrinkage * float(gradient @ coef)
            )
            gap /= value + penalty or 1
        kkt = float(worst / self._scale)
        return Solution(point, alpha, Certificate(kkt <= self._tol, kkt, float(gap)), value, 0)

    def _fit(self, point: Point) -> tuple[Floats, Floats, Floats]:
        """The predictor, the weighted residual and the downhill gradient."""
        loss = self._program.loss
        eta = loss.offset + self._program.design.predictor(point)
        residual = loss.weights * (loss.y - loss.mean(eta))
        return eta, residual, self._program.columns @ residual

    def _largest_gradient(self) -> float:
        empty = replace(ORIGIN, intercept=self._program.first_intercept)
        return float(np.abs(self._fit(empty)[2]).max(initial=0)) or 1.0

    def _dual_norm(self, gradient: Floats) -> float:
        """The largest gradient @ coef per unit of penalty, near zero."""
        size = np.abs(gradient).max(initial=0)
        if size <= 1e-12 * self._program.unit * self._program.lengths.max(initial=0):
            return 0.0
        direction, near = cp.Variable(len(gradient)), 1 if self._program.homogeneous else 1e-4
        cost = sum(part.weights @ part.norms for part in self._program.parts(near * direction)) / near
        constraints = [cp.abs(direction) <= _BOX, cp.Constant(0) + cost <= 1]
        return -size * solve(cp.Problem(cp.Minimize(-gradient / size @ direction), constraints))
