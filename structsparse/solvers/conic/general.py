"""The conic solver for any convex problem: a written penalty or loss, bounds, constraints.

It assumes nothing of them, not even smoothness. The certificate of a convex fit is that of the cone program.
The optimality of any other point is how far one proximal step on the whole objective moves it.
"""

from functools import cached_property

import cvxpy as cp
import numpy as np

from ...arrays import Floats, Ints, block_norms
from ...penalties.shape import slope_at_zero
from ..certificate import certify
from ..lla import fixed_point
from ..problem import Problem
from ..records import ORIGIN, Certificate, Point, Solution
from ..stretches import Solutions
from ..unpenalised import has_perfect_rows, separating_terms
from .checker import Examination
from .parametric import Answer, ParametricProgram
from .program import ConicProgram, check_size
from .top import top_of_path


class GeneralSolver:
    """Without `exact_zeros`, a fit is only as exact as its certificate, which is enough for a fold."""

    keeps_symmetry, restricted, kkt_unit = True, False, 1.0
    cross_products: Floats | None = None

    def __init__(self, problem: Problem, tol: float, max_iter: int, exact_zeros: bool = True) -> None:
        design, loss = problem.design, problem.loss
        check_size(design.n_rows, design.n_columns, design.outputs)
        self.problem, self.tol, self.max_iter, self._exact_zeros = problem, tol, max_iter, exact_zeros
        self.program = program = ConicProgram(problem, design.all_terms())
        # The unknowns are coef * lengths, and the intercept less this level, which may dwarf them.
        self._z = cp.Variable(len(program.columns))
        self._level = design.as_intercept(loss.rough_intercepts()) if design.has_intercept else 0.0
        self._curvature, null = loss.null_curvature(), ORIGIN._replace(intercept=self._level)
        self.null = Solution(null, np.inf, Certificate(True, 0.0, 0.0), self._loss(null), 1)
        self._coef = (
            cp.multiply(1 / program.lengths, self._z[: program.width])
            if design.n_columns
            else cp.Constant(np.zeros(1))
        )
        self._constraints = (
            problem.bounds.constraints(self._coef) if problem.bounds and design.n_columns else []
        )
        # A tangent problem is compiled once, with or without a proximal term, and takes these values anew.
        self._tangents: dict[bool, ParametricProgram] = {}
        self._slopes = [cp.Parameter(part.norms.shape, nonneg=True) for part in program.penalty.stated_parts]
        self._alpha, self._start = cp.Parameter(nonneg=True), cp.Parameter(self._z.shape)
        self._top: tuple[Point, Answer] | None = None  # the fit that all larger alphas share, once known

    @cached_property
    def alpha_max(self) -> float:
        """The least alpha past which the fit no longer changes, or hardly does."""
        program, fits = self._convex, {}

        def at(alpha: float) -> tuple[float, float]:
            answer = program.solve(alpha, self.tol, refined=True)
            fits[alpha] = self._point(answer), answer
            return answer.loss, answer.penalty

        size = self._curvature * self.program.unit
        top = top_of_path(
            at,
            size * float(np.median(self.program.lengths)) if len(self.program.lengths) else size,
            size * self.program.unit,
        )
        self._top = fits[max(fits)]
        return top / self._slope_at_zero

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        point, answer = self._minimise(
            alpha, anchor, refined=tight or self._exact_zeros or not self.problem.convex
        )
        separating = self.separating(point, alpha, anchor, self.problem.predictor(point))
        certificate = certify(answer.residual, answer.gap, self.tol, separating is None)
        return Solution(
            point, alpha, certificate, self._loss(point) if self._exact_zeros else np.nan, 1, separating
        )

    step = solve

    def follow(self, previous: Solution, alphas: Floats, tight: bool = False) -> Solutions:
        alpha, convex = alphas.item(0), self.problem.convex
        return Solutions.of(
            self.solve(alpha, ORIGIN, tight) if convex else fixed_point(self, alpha, previous.point, tight)
        )

    def assess(self, point: Point, alpha: float) -> Solution:
        examination = self.examine(point, alpha, point)
        separating = self.separating(point, alpha, point, examination.eta)
        return Solution(
            point,
            alpha,
            certify(examination.worst, np.nan, self.tol, separating is None),
            self._loss(point),
            0,
            separating,
        )

    # What `verify` asks besides, as of a `ConicSolver`

    def include(self, terms: Ints) -> None:
        """All terms are in the program already."""

    def minimise(self, alpha: float, anchor: Point, examined: bool = False) -> tuple[Point, float]:
        point, answer = self._minimise(alpha, anchor, refined=True)
        return point, max(answer.residual, answer.gap)

    def examine(self, point: Point, alpha: float, anchor: Point) -> Examination:
        program, start = self.program, self.program.scaled(point, self._level)
        self._start.value = start
        self._at_tangent(alpha, anchor, proximal=True).solve(1.0, self.tol, refined=True)
        move = (self._z.value - start) / program.unit
        residuals = block_norms(move[: program.width], program.penalty.sizes)
        worst = float(residuals.max(initial=np.abs(move[program.width :]).max()))
        return Examination(
            program.terms, residuals, residuals, worst, self.problem.predictor(point), np.empty(0)
        )

    def objective(self, point: Point, alpha: float) -> float:
        penalty, coef = self.program.penalty, self.program.penalty.vector(point)
        return self._loss(point) + penalty.value(coef, alpha) + penalty.ridge_value(coef, alpha)

    def separating(self, point: Point, alpha: float, anchor: Point, eta: Floats) -> Ints | None:
        """With bounds, a direction in which the loss falls may well be barred."""
        if self.problem.bounds or not (
            self.problem.may_diverge(alpha) and has_perfect_rows(self.problem.loss, eta)
        ):
            return None
        return separating_terms(self.problem, point.terms, eta) if alpha == 0 else None

    # The program

    @property
    def _slope_at_zero(self) -> float:
        return slope_at_zero(self.problem.shape)

    @cached_property
    def _convex(self) -> ParametricProgram:
        """Under the linear shape."""
        slopes = [part.weights * part.levels for part in self.program.penalty.stated_parts]
        return self._compile(cp.Constant(0.0), self._charge(slopes, 1.0))

    def _at_tangent(self, alpha: float, anchor: Point, proximal: bool) -> ParametricProgram:
        """With the whole objective as its loss. `proximal` adds the squared distance from `_start`."""
        self._alpha.value = alpha
        for parameter, slopes in zip(self._slopes, self.program.penalty.slopes(alpha, anchor)):
            parameter.value = slopes
        if proximal in self._tangents:
            self._tangents[proximal].read()
        else:
            near = self._curvature / 2 * cp.sum_squares(self._z - self._start) if proximal else 0.0
            self._tangents[proximal] = self._compile(
                near + self._charge(self._slopes, self._alpha), cp.Constant(0.0)
            )
        return self._tangents[proximal]

    def _charge(self, slopes: list, alpha: float | cp.Parameter) -> cp.Expression:
        """The penalty, with the ridge that grows with alpha."""
        penalty = self.program.penalty
        growing = _squares(penalty.ridge(1.0) - penalty.ridge(0.0), self._coef)
        return penalty.scaled(self._coef, np.ones(penalty.width), slopes) + alpha * growing

    def _compile(self, extra: cp.Expression, charge: cp.Expression) -> ParametricProgram:
        program = self.program
        loss = (
            program.loss_expression(self._z, self._level)
            + extra
            + _squares(program.penalty.ridge(0.0), self._coef)
        )
        return ParametricProgram(
            loss, charge, self._constraints, self._z, program.unit, self._curvature * program.unit**2
        )

    def _minimise(self, alpha: float, anchor: Point, refined: bool) -> tuple[Point, Answer]:
        if not self.problem.convex:
            answer = self._at_tangent(alpha, anchor, proximal=False).solve(1.0, self.tol, refined)
            return self._point(answer), answer
        answer = self._convex.solve(alpha, self.tol, refined)
        if self._top and alpha >= self.alpha_max:
            # At alpha_max the optimum is degenerate, which is where an interior-point method is least exact.
            point, top = self._top
            if (
                top.loss - answer.loss + alpha * (top.penalty - answer.penalty)
                <= 1e-10 * self._curvature * self.program.unit**2
            ):
                return point, answer
        return self._point(answer), answer

    def _point(self, answer: Answer) -> Point:
        """What is zero but for the answer's error becomes exactly zero."""
        z, error = self.problem.balanced(self._z.value) / self.program.unit, max(answer.residual, answer.gap)
        magnitudes = block_norms(z[: self.program.width], self.program.penalty.sizes)
        kept = self.program.with_parents(magnitudes > np.clip(1e3 * error, 1e-10, 1e-7), magnitudes)
        return self.program.point(z, kept, self._level)

    def _loss(self, point: Point) -> float:
        return self.problem.loss.stated_value(self.problem.predictor(point))


def _squares(weights: Floats, coef: cp.Expression) -> cp.Expression | float:
    return cp.sum_squares(cp.multiply(np.sqrt(weights / 2), coef)) if weights.any() else 0.0
