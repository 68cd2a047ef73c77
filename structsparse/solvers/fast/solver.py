"""The outer loop of the fast solver: proximal Newton steps (Lee, Sun & Saunders 2014) on a working set.

It minimises a `Problem`. Each round takes the exact score on the working set and has the method minimise
the quadratic model there. A step that raises the objective is undone and damped. Once the working set is
optimal, all other terms are screened, and those that are not optimal join it.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, block_norms
from ...kernels.linear import extrapolate
from ...penalties.shape import slope_at_zero
from ..certificate import certify, duality_gap, is_large, objective_size, resolved_top
from ..lla import fixed_point
from ..problem import Problem
from ..records import Certificate, Point, Solution
from ..unpenalised import has_perfect_rows, null_fit, separating_terms
from .block_descent import BlockDescent
from .method import Goal, Gradient, Iterate, Method, Screened, padded
from .proximal_gradient import ProximalGradient
from .sparse_blocks import SparseBlockDescent

_METHODS: tuple[type[Method], ...] = (BlockDescent, SparseBlockDescent, ProximalGradient)
_JITTER = 1e-4  # relative. It parts terms that are tied, as a symmetry would lead a path to a saddle


def method_for(problem: Problem) -> type[Method] | None:
    usable = problem.loss.is_smooth and problem.design.outputs == 1
    return next((method for method in _METHODS if usable and method.accepts(problem)), None)


def _has_ties(point: Point) -> bool:
    magnitudes = np.sort(block_norms(point.coef, point.sizes))
    return bool((np.diff(magnitudes) < _JITTER * magnitudes[1:]).any())


@dataclass(slots=True)
class _Outcome:
    at: Iterate
    gradient: Gradient
    screened: Screened
    passes: int


@dataclass(slots=True)
class _Warm:
    """The solver's state at a solution."""

    solution: Solution
    at: Iterate
    gradient: Gradient
    goal: Goal


class FastSolver:
    def __init__(self, problem: Problem, tol: float, max_iter: int, n_fits: int = 1) -> None:
        kind = method_for(problem)
        assert kind is not None
        self.problem, self.tol, self.max_iter, self.keeps_symmetry = (
            problem,
            tol,
            max_iter,
            kind.keeps_symmetry,
        )
        self.method = method = kind(problem, n_fits)
        self.cross_products = method.cross_products
        self._loss, self._convex, self._has_spline = (
            method.loss,
            problem.convex,
            problem.shape.spline is not None,
        )
        self._finite: set[int] = set()  # terms that are known not to separate the data
        self._eta_unit, self._has_ridge = problem.unit, problem.has_ridge
        point, separating = null_fit(problem)
        goal = method.goal(0.0, None)
        at = self._evaluate(method.lay_out(point), goal)
        gradient = self._differentiate(at, goal)
        self._score_rounding = 10 * problem.score_rounding(self._loss, at.eta)
        self._value_rounding = 1e-14 * at.loss
        top, unit = method.dual_norm(at.coef, gradient, self._score_rounding)
        top, self._kkt_unit = resolved_top(top, unit, self._score_rounding / 10)
        self.alpha_max = top / slope_at_zero(problem.shape)
        self.null = Solution(point, np.inf, Certificate(separating is None, 0.0, 0.0), at.loss, 0, separating)
        self._warm = _Warm(self.null, at, gradient, goal)
        self._trail: list[_Warm] = []  # the states before it, as far as they lie on one path

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        tangent, self._trail = None if self._convex else anchor, []
        at = self._continue(self._warm.at, alpha, tangent)
        goal = self.method.goal(alpha, tangent)
        return self._finish(self._restated(at, goal), goal, tight)

    step = solve

    def follow(self, previous: Solution, alpha: float, tight: bool = False) -> Solution:
        if previous is not self._warm.solution:
            self._move_to(previous)
        if not self._has_spline:
            return fixed_point(self, alpha, previous.point, tight)
        warm = self._warm
        at, goal, gradient = self._continue(warm.at, alpha, None), self.method.goal(alpha, None), None
        if alpha < previous.alpha < np.inf and at is warm.at:
            self._trail = [*self._trail[-3:], warm]
            self.method.strong_rule(at.coef, warm.gradient, warm.goal, goal)
            at, gradient = self._extrapolated(self._restated(at, goal), goal)
        else:
            at, self._trail = self._restated(at, goal), []
        if self.keeps_symmetry and not (self._convex or self.problem.bounds) and _has_ties(previous.point):
            at, gradient = (
                self._evaluate(at.coef * (1 + _JITTER * np.cos(np.arange(len(at.coef)))), goal),
                None,
            )
        return self._finish(at, goal, tight, gradient)

    def assess(self, point: Point, alpha: float) -> Solution:
        if point is not self._warm.solution.point:
            self._move_to(self._warm.solution._replace(point=point, alpha=alpha))
        goal = self.method.goal(alpha, None if self._has_spline else point)
        at, target = self._warm.at, self._target(alpha, tight=True)
        while True:
            at = self._restated(at, goal)
            gradient = self._differentiate(at, goal)
            inside = self.method.stationarity(at.coef, gradient, goal, target)
            screened = self.method.expand(at.coef, gradient, goal, target, inside)
            # Outside the working set a residual is an upper bound, which admitting the term makes exact.
            if screened.worst <= target or not screened.grew or screened.worst > 1e-3 * self._kkt_unit:
                outcome = _Outcome(at, gradient, screened, 0)
                return self._keep(outcome, goal, self._gap(outcome, goal) if self._convex else np.nan)

    # Starting points

    def _move_to(self, solution: Solution) -> None:
        coef, goal = (
            self.method.lay_out(solution.point),
            self.method.goal(min(solution.alpha, self.alpha_max), None),
        )
        at = self._evaluate(coef, goal)
        self._warm, self._trail = _Warm(solution, at, self._differentiate(at, goal), goal), []

    def _continue(self, at: Iterate, alpha: float, anchor: Point | None) -> Iterate:
        """Continuation: rough fits at alphas on the way down, for a method that needs them."""
        start = min(self._warm.solution.alpha, self.alpha_max)
        if alpha >= start * tuning.CONTINUATION_RATIO:
            return at

        stages = [at]

        def roughly(stage: float) -> tuple[Floats, Gradient, Goal]:
            goal = self.method.goal(stage, anchor)
            outcome = self._converge(
                self._restated(stages[-1], goal), goal, tuning.CONTINUATION_ACCURACY * stage, screen=False
            )
            stages.append(outcome.at)
            return outcome.at.coef, outcome.gradient, goal

        end = max(alpha, tuning.CONTINUATION_END * self.alpha_max)
        self.method.continuation(start, end, roughly)
        return stages[-1]

    def _extrapolated(self, at: Iterate, goal: Goal) -> tuple[Iterate, Gradient | None]:
        """The polynomial through the last solutions, if it lowers the objective, and perhaps its gradient."""
        trail, width, gradient = self._trail, len(at.coef), None
        if len(trail) < 2:
            return at, None
        if self.method.estimates and self._is_steady():
            # The predictor and the score are then as smooth as coef, which saves two passes over the columns.
            alphas = [warm.goal.alpha for warm in trail]
            shares = np.array([prod((goal.alpha - b) / (a - b) for b in alphas if b != a) for a in alphas])
            coef, eta, score = (
                shares @ part for part in zip(*((w.at.coef, w.at.eta, w.gradient.score) for w in trail))
            )
            trial = self._restated(Iterate(coef, eta, self._loss.value(eta), np.nan, at), goal)
            gradient = Gradient(-self._loss.gradient(eta), score)
        else:
            older, old, guess = trail[-3:][0], trail[-2], np.empty(width)
            nodes = older.goal.alpha, old.goal.alpha, trail[-1].goal.alpha, goal.alpha
            if (
                extrapolate(nodes, padded(older.at.coef, width), padded(old.at.coef, width), at.coef, guess)
                <= self.tol
            ):
                return at, None
            trial = self._evaluate(guess, goal, at)
        return (trial, gradient) if trial.objective <= at.objective + self._value_rounding else (at, None)

    def _is_steady(self) -> bool:
        """Whether the last four solutions select the same terms, and the working set holds no others."""
        terms = [warm.solution.point.terms for warm in self._trail]
        idle = self.method.working_width > np.count_nonzero(self._trail[-1].at.coef)
        return len(terms) == 4 and not idle and all(np.array_equal(each, terms[0]) for each in terms)

    # The loop

    def _target(self, alpha: float, tight: bool) -> float:
        # Far down the path tol * alpha_max would be a large share of alpha itself.
        target = self.tol * min(self._kkt_unit, 1e4 * alpha or np.inf)
        if tight and self.tol <= 1e-6:  # a looser tol asks for speed
            target *= 1e-3 if self._loss.quadratic else 1e-4  # a likelihood can be very flat
        return max(target, self._score_rounding)

    def _finish(self, at: Iterate, goal: Goal, tight: bool, gradient: Gradient | None = None) -> Solution:
        """Converge to the target, and further while the duality gap is large."""
        target, passes, concave = self._target(goal.alpha, tight), 0, goal.spline.concavity > 0
        while True:
            outcome, gradient = self._converge(at, goal, target, gradient, passes), None
            gap, worst = np.nan if concave else self._gap(outcome, goal), outcome.screened.worst
            if not (is_large(gap, self.tol) and self._score_rounding < worst <= target):
                return self._keep(outcome, goal, gap)
            at, passes, target = (
                self._restated(outcome.at, goal),
                outcome.passes,
                max(worst / 30, self._score_rounding),
            )

    def _converge(
        self,
        at: Iterate,
        goal: Goal,
        target: float,
        known: Gradient | None = None,
        passes: int = 0,
        screen: bool = True,
    ) -> _Outcome:
        """Until the largest residual is within the target, or progress ends.

        `known` is the gradient at the start, if the caller has it.
        """
        method, rounding = self.method, self._value_rounding
        attempt, idle, best, damping, finest = 0, 0, np.inf, 0.0, tuning.INNER_MARGIN * target
        forcing = tuning.FORCING_QUADRATIC if self._loss.quadratic else tuning.FORCING
        estimate_above = max(target, tuning.ESTIMATE_ABOVE * self._kkt_unit)
        while True:
            gradient, known = known or self._differentiate(at, goal), None
            worst = method.stationarity(at.coef, gradient, goal, target)
            if worst < 0.9 * best:
                best, idle = worst, 0
            exhausted = passes >= self.max_iter or idle > tuning.PATIENCE
            if worst <= target or exhausted:
                if at.base is not None:  # estimates steer, but never certify
                    at = self._evaluate(at.coef, goal)
                    continue
                screened = (
                    method.expand(at.coef, gradient, goal, target, worst)
                    if screen
                    else Screened(worst, lambda _: np.inf, False)
                )
                worst = screened.worst
                if worst <= target or exhausted:
                    return _Outcome(at, gradient, screened, passes)
                if screened.grew:
                    at, best = self._restated(at, goal), np.inf
                    continue
            if idle or worst < 3 * target:  # the method's own measure of its residual has been too hopeful
                finest = min(finest, tuning.INNER_MARGIN * max(worst, target) / (1 + idle) ** 2)
            accuracy = max(finest, forcing * worst)
            coef, spent, stalled = method.descend(
                at, gradient, goal, damping, accuracy, self.max_iter - passes, attempt
            )
            new = self._evaluate(coef, goal, at if accuracy > estimate_above else None)
            new = self._newton_steps(new, goal) if stalled else new
            passes, attempt, gain = passes + spent, attempt + 1, at.objective - new.objective
            idle += gain <= rounding
            if gain >= -rounding or gain >= -target * np.abs(new.coef).max():
                at, damping = new, damping / tuning.DAMPING_FACTOR if damping > tuning.LEAST_DAMPING else 0.0
                continue
            if at.base is not None:  # the estimate may be to blame
                at = self._evaluate(at.coef, goal)
            else:
                damping = tuning.DAMPING_FACTOR * damping or tuning.FIRST_DAMPING
            estimate_above = np.inf
            idle -= damping < tuning.MOST_DAMPING and gain == gain

    def _newton_steps(self, at: Iterate, goal: Goal) -> Iterate:
        """An active-set method: a step that stops where a term is zero is followed by one without it."""
        while True:
            trials = (
                self._evaluate(coef, goal)
                for coef in self.method.newton_trials(at, self._differentiate(at, goal), goal)
            )
            new = next(
                (trial for trial in trials if trial.objective <= at.objective + self._value_rounding), at
            )
            if np.count_nonzero(new.coef) >= np.count_nonzero(at.coef):
                return new
            at = new

    # Values and gradients

    def _evaluate(self, coef: Floats, goal: Goal, near: Iterate | None = None) -> Iterate:
        """`near` allows an estimate from there, as the point is not expected to be the last."""
        base = (near.base or near) if near is not None and self.method.estimates else None
        eta = self.method.predictor(coef, base)
        loss = self._loss.value(eta)
        objective = loss + self.method.penalty(coef, goal)
        return Iterate(
            coef, eta, loss, objective + self._ridge(coef, goal) if self._has_ridge else objective, base
        )

    def _restated(self, at: Iterate, goal: Goal) -> Iterate:
        """The same point for another goal or a larger working set."""
        coef = padded(at.coef, self.method.width)
        objective = at.loss + self.method.penalty(coef, goal)
        return Iterate(
            coef,
            at.eta,
            at.loss,
            objective + self._ridge(coef, goal) if self._has_ridge else objective,
            at.base,
        )

    def _ridge(self, coef: Floats, goal: Goal) -> float:
        return (
            float(self.method.ridge_gradient(padded(coef, self.method.width), goal.alpha)[: len(coef)] @ coef)
            / 2
        )

    def _differentiate(self, at: Iterate, goal: Goal) -> Gradient:
        residual = -self._loss.gradient(at.eta)
        score = self.method.scores(residual, at.base is None)
        if self._has_ridge:
            score -= self.method.ridge_gradient(at.coef, goal.alpha)
        return Gradient(residual, score)

    # Certificates

    def _gap(self, outcome: _Outcome, goal: Goal) -> float:
        at, ridge = outcome.at, self._ridge(outcome.at.coef, goal) if self._has_ridge else 0.0
        alignment, size = (
            outcome.gradient.score.dot(at.coef) - outcome.screened.blocked,
            objective_size(at.objective, self._eta_unit),
        )
        penalty, infeasibility = (
            at.objective - at.loss - ridge,
            outcome.screened.infeasibility(self._score_rounding),
        )
        return duality_gap(self._loss, at.eta, infeasibility, penalty, ridge, alignment, size)

    def _keep(self, outcome: _Outcome, goal: Goal, gap: float) -> Solution:
        at, gradient, screened, passes = outcome.at, outcome.gradient, outcome.screened, outcome.passes
        coef, kkt = padded(at.coef, self.method.width), float(screened.worst / self._kkt_unit)
        separating = self._separating(coef, at.eta, goal) if self._loss.can_separate else None
        certificate = certify(kkt, gap, self.tol, separating is None)
        solution = Solution(self.method.point(coef), goal.alpha, certificate, at.loss, passes, separating)
        self._warm = _Warm(solution, at, gradient, goal)
        return solution

    def _separating(self, coef: Floats, eta: Floats, goal: Goal) -> Ints | None:
        if not (self.problem.may_diverge(goal.alpha) and has_perfect_rows(self._loss, eta)):
            return None
        unshrunk = self.method.unshrunk(coef, goal)
        if self._finite.issuperset(unshrunk.tolist()):
            return None
        separating = separating_terms(self.problem, unshrunk, eta)
        if separating is None:
            self._finite = set(unshrunk.tolist())
        return separating
