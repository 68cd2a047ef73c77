"""The conic solver for a smooth loss and a sum of norms: a `ConicProgram` answers, and the `Checker`
certifies.
"""

import numpy as np

from ...arrays import Floats, Ints
from ...penalties.shape import slope_at_zero
from ..certificate import certify, duality_gap, objective_size, resolved_top
from ..lla import fixed_point
from ..problem import Problem
from ..records import ORIGIN, Certificate, Point, Solution
from ..stretches import Solutions
from ..unpenalised import has_perfect_rows, separating_terms
from .checker import Checker, Examination
from .penalty import ConicPenalty
from .program import ConicProgram, check_size

_RIVALS = 50  # unselected terms that join a restricted program at first, and at least in each round
_UNCHECKED = Certificate(False, np.nan, np.nan)


class ConicSolver:
    """With `restricted`, the program holds only the terms that the checker has called for so far.

    alpha_max is then that of the strongest terms, which can only make the certificate stricter.
    """

    keeps_symmetry = True
    cross_products: Floats | None = None

    def __init__(self, problem: Problem, tol: float, max_iter: int, restricted: bool = False) -> None:
        design = problem.design
        if not restricted:
            check_size(design.n_rows, design.n_columns, design.outputs)
        self.problem, self.tol, self.max_iter, self._checker = problem, tol, max_iter, Checker(problem)
        free = np.flatnonzero(design.free & (design.sizes > 0))
        self.program = ConicProgram(problem, free if restricted else design.all_terms())
        self.restricted = restricted
        null = ConicProgram(problem, free).unpenalised()
        eta = problem.predictor(null)
        residual, self._rounding = self._checker.residual(eta)[0], problem.score_rounding(problem.loss, eta)
        top, self.kkt_unit = resolved_top(*self._top(residual), self._rounding)
        self.alpha_max = top / slope_at_zero(problem.shape)
        separating = separating_terms(problem, free, eta) if has_perfect_rows(problem.loss, eta) else None
        certificate = Certificate(separating is None, 0.0, 0.0)
        self.null = Solution(null, np.inf, certificate, problem.loss.stated_value(eta), 1, separating)

    @staticmethod
    def accepts(problem: Problem) -> bool:
        """The checker needs a gradient, and scales the penalty as a norm."""
        return problem.loss.is_smooth and problem.structure.is_norm and problem.bounds is None

    def _top(self, residual: Floats) -> tuple[float, float]:
        design = self.problem.design
        if self.problem.structure.separable_weights is not None:
            return self.problem.separable_top(design.variable_scores(residual))
        terms = self._checker.strongest(residual, _RIVALS) if self.restricted else self.program.terms
        return (self._checker.dual_norm(terms, self._checker.scores(terms, residual)),) * 2

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        return self._certified(self.minimise(alpha, anchor)[0], alpha, anchor)._replace(n_iter=1)

    def step(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        return Solution(self.minimise(alpha, anchor)[0], alpha, _UNCHECKED, np.nan, 1)

    def follow(self, previous: Solution, alphas: Floats, tight: bool = False) -> Solutions:
        alpha, convex = alphas.item(0), self.problem.convex
        return Solutions.of(
            self.solve(alpha, ORIGIN) if convex else fixed_point(self, alpha, previous.point, tight)
        )

    def assess(self, point: Point, alpha: float) -> Solution:
        return self._certified(point, alpha, point)

    def include(self, terms: Ints) -> None:
        """Add these terms and their parents to a restricted program."""
        layout = self.problem.design.layout(terms)
        terms = np.union1d(self.program.terms, np.r_[terms, layout.first, layout.second[layout.products]])
        if len(terms) > len(self.program.terms):
            self.program = ConicProgram(self.problem, terms)

    def minimise(self, alpha: float, anchor: Point, examined: bool = False) -> tuple[Point, float]:
        """The solution of the tangent problem, and its kkt residual, which may be NaN unless `examined`."""
        # At alpha_max the optimum is degenerate, which is where an interior-point method is least exact.
        at_top = abs(alpha - self.alpha_max) <= 1e-8 * self.alpha_max and not self.problem.structure.has_ridge
        at_top &= bool(np.isin(anchor.terms, self.null.point.terms).all())
        self.include(anchor.terms)
        while True:
            point = self.null.point if at_top else self.program.minimise(alpha, anchor)
            if not (examined or self.restricted):
                return point, np.nan
            examination = self.examine(point, alpha, anchor)
            residuals = np.where(np.isin(examination.terms, self.program.terms), 0, examination.residuals)
            entering, at_top = np.count_nonzero(residuals > 0.01 * self.tol * self.kkt_unit), False
            if not entering:
                return point, examination.worst / self.kkt_unit
            self.include(
                examination.terms[np.argsort(-residuals)[: min(entering, max(_RIVALS, len(point.terms)))]]
            )

    def examine(self, point: Point, alpha: float, anchor: Point) -> Examination:
        return self._checker.examine(point, alpha, anchor)

    def objective(self, point: Point, alpha: float) -> float:
        penalty = ConicPenalty(self.problem, point.terms)
        return self._loss(point) + penalty.value(point.coef, alpha) + penalty.ridge_value(point.coef, alpha)

    def _loss(self, point: Point) -> float:
        return self.problem.loss.stated_value(self.problem.predictor(point))

    def separating(self, point: Point, alpha: float, anchor: Point, eta: Floats) -> Ints | None:
        if self.null.unbounded or not (
            self.problem.may_diverge(alpha) and has_perfect_rows(self.problem.loss, eta)
        ):
            return self.null.separating
        return separating_terms(self.problem, self._checker.unshrunk(point, alpha, anchor), eta)

    def _certified(self, point: Point, alpha: float, anchor: Point) -> Solution:
        """The point, with the certificate of the tangent problem."""
        examination, loss = self.examine(point, alpha, anchor), self._loss(point)
        kkt = examination.worst / self.kkt_unit
        separating = self.separating(point, alpha, anchor, examination.eta)
        gap = (
            self._gap(point, alpha, examination, loss) if self.problem.convex and np.isfinite(kkt) else np.nan
        )
        return Solution(point, alpha, certify(kkt, gap, self.tol, separating is None), loss, 0, separating)

    def _gap(self, point: Point, alpha: float, examination: Examination, loss: float) -> float:
        whole = self.program.penalty
        if self.restricted:
            return np.nan
        coef = whole.vector(point)
        scores = self._checker.scores(whole.terms, examination.residual) - whole.ridge(alpha) * coef
        infeasibility = (
            (self._checker.dual_norm(whole.terms, scores) - 10 * self._rounding) / alpha if alpha else 0
        )
        penalty, ridge = whole.value(coef, alpha), whole.ridge_value(coef, alpha)
        size = objective_size(loss + penalty + ridge, self.program.unit)
        return duality_gap(
            self.problem.loss, examination.eta, infeasibility, penalty, ridge, float(scores @ coef), size
        )
