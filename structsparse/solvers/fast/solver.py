"""The fast solver: it walks a path in stretches of alphas, and certifies each fit."""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, block_norms
from ...penalties.shape import slope_at_zero
from ..certificate import LARGEST_GAP, duality_gap, is_certified, objective_size, resolved_top, rough_gap
from ..lla import fixed_point
from ..problem import Problem
from ..records import Certificate, Point, Solution
from ..stretches import Solutions
from ..unpenalised import has_perfect_rows, null_fit, separating_terms
from .block_descent import BlockDescent
from .descent import Descent, evaluate, restated, ridges
from .method import Method
from .proximal_gradient import ProximalGradient
from .records import Check, Goal, Iterate, Trail
from .sparse_blocks import SparseBlockDescent

_METHODS: tuple[type[Method], ...] = (BlockDescent, SparseBlockDescent, ProximalGradient)
_JITTER = 1e-4  # relative. It parts terms that are tied, as a symmetry would lead a path to a saddle


def method_for(problem: Problem) -> type[Method] | None:
    return next((method for method in _METHODS if problem.loss.is_smooth and method.accepts(problem)), None)


def _has_ties(point: Point) -> bool:
    magnitudes = np.sort(block_norms(point.coef, point.sizes))
    return bool((np.diff(magnitudes) < _JITTER * magnitudes[1:]).any())


class _Warm(NamedTuple):
    """The solver's state at a solution."""

    solution: Solution
    at: Iterate
    trail: Trail


class FastSolver:
    def __init__(
        self, problem: Problem, tol: float, max_iter: int, n_fits: int = 1, largest_gap: float = LARGEST_GAP
    ) -> None:
        kind = method_for(problem)
        assert kind is not None
        self.problem = problem
        self.tol = tol
        self.max_iter = max_iter
        self.keeps_symmetry = kind.keeps_symmetry
        self.method = method = kind(problem, n_fits)
        self.cross_products = method.cross_products
        self._convex = problem.convex
        self._eta_unit = problem.unit
        self._largest_gap = max(tol, largest_gap)
        self._finite: set[int] = set()  # terms that are known not to separate the data
        whole = method.is_complete and (method.loss.quadratic or (method.is_exact and method.uses_gram))
        self._stretch = tuning.LONGEST_STRETCH if whole else tuning.FIRST_STRETCH
        point, separating = null_fit(problem)
        at = evaluate(method, method.lay_out(point)[None], method.goal(np.zeros(1), None))
        method.rounding = 10 * problem.score_rounding(method.loss, at.etas[0])
        self._value_rounding = 1e-14 * abs(at.losses.item())
        top, self._kkt_unit = resolved_top(*method.dual_norm(at), method.rounding / 10)
        self.alpha_max = top / slope_at_zero(problem.shape)
        self.null = Solution(
            point,
            self.alpha_max or np.inf,
            Certificate(separating is None, 0.0, 0.0),
            at.losses.item(),
            0,
            separating,
        )
        if at.coefs.shape[1] < method.width:
            at = restated(method, at, method.goal(np.zeros(1), None))
        self._warm = _Warm(self.null, at, Trail(np.array([self.null.alpha]), list(at.coefs)))

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        return self._afar(alpha, None if self._convex else anchor, tight).last

    step = solve

    def follow(self, previous: Solution, alphas: Floats, tight: bool = False) -> Solutions:
        method, alpha = self.method, alphas.item(0)
        if previous is not self._warm.solution:
            self._move_to(previous)
        if self.problem.shape.spline is None:
            return Solutions.of(fixed_point(self, alpha, previous.point, tight))
        _, at, trail = self._warm
        is_tied = (
            self.keeps_symmetry and not (self._convex or self.problem.bounds) and _has_ties(previous.point)
        )
        near = method.is_complete or alpha >= tuning.CONTINUATION_RATIO * min(previous.alpha, self.alpha_max)
        falls = (alpha < previous.alpha or previous is self.null) and previous.alpha < np.inf
        if is_tied or not (near and falls):
            return self._afar(alpha, None, tight, _JITTER * is_tied)
        longest = min(
            self._stretch, method.longest_stretch, 1 + tuning.STRETCH_ENTRIES // len(method.loss.weights)
        )
        if self.problem.may_diverge(alpha):
            longest = min(longest, tuning.DIVERGING_STRETCH)
        alphas = alphas[:longest]
        if not method.is_complete:
            alphas = alphas[: max(1, np.count_nonzero(alphas > tuning.SCREENED_FALL * previous.alpha))]
        goal = method.goal(alphas, None)
        if method.strong_rule(at, previous.alpha, goal):
            at = restated(method, at, method.goal(trail.alphas[-1:], None))
        descent = self._descent(at, goal, tight)
        descent.chain(trail)
        solutions = self._finish(descent, trail)
        self._adapt(len(solutions), descent)
        return solutions

    def assess(self, point: Point, alpha: float) -> Solution:
        method = self.method
        if point is not self._warm.solution.point:
            self._move_to(self._warm.solution._replace(point=point, alpha=alpha))
        goal, grew = method.goal(np.array([alpha]), None if self.problem.shape.spline else point), True
        descent = self._descent(self._warm.at, goal, tight=True)
        while grew:
            descent.at, grew = restated(method, descent.at, goal), False
            check = method.check(descent.at, goal, descent.targets)
            if not method.is_complete:
                check, grew = method.expand(descent.at, goal, descent.targets, check, certain=True)
            # Outside the working set a residual is an upper bound, which admitting the term makes exact.
            if grew and check.worst[0] > 1e-3 * self._kkt_unit:
                descent.at, grew = restated(method, descent.at, goal), False
        return self._keep(
            descent, check, self._gaps(descent, check) if self._convex else np.full(1, np.nan), None
        ).last

    # Starting points

    def _move_to(self, solution: Solution) -> None:
        coef, alphas = self.method.lay_out(solution.point), np.array([solution.alpha])
        at = evaluate(self.method, coef[None], self.method.goal(np.minimum(alphas, self.alpha_max), None))
        self._warm = _Warm(solution, at, Trail(alphas, [coef]))

    def _afar(self, alpha: float, anchor: Point | None, tight: bool, jitter: float = 0.0) -> Solutions:
        """One alpha, by way of rough fits at others if the method needs them."""
        method, stages = self.method, [self._warm.at]

        def roughly(stage: float) -> tuple[Iterate, Goal]:
            goal = method.goal(np.array([stage]), anchor)
            descent = self._descent(restated(method, stages[-1], goal), goal, False)
            descent.targets = tuning.CONTINUATION_ACCURACY * goal.alphas
            descent.converge(screen=False)
            stages.append(descent.at)
            return descent.at, goal

        start = min(self._warm.solution.alpha, self.alpha_max)
        method.continuation(start, max(alpha, tuning.CONTINUATION_END * self.alpha_max), roughly)
        goal = method.goal(np.array([alpha]), anchor)
        at = restated(method, stages[-1], goal)
        if jitter:
            at = evaluate(method, at.coefs * (1 + jitter * np.cos(np.arange(method.width))), goal)
        return self._finish(self._descent(at, goal, tight), None)

    def _descent(self, at: Iterate, goal: Goal, tight: bool) -> Descent:
        # Far down the path tol * alpha_max would be a large share of alpha itself.
        targets = np.minimum(
            self.tol * self._kkt_unit, np.where(goal.alphas, min(1e4 * self.tol, 1e-2) * goal.alphas, np.inf)
        )
        if tight and self.tol <= 1e-6:  # a looser tol asks for speed
            targets *= 1e-3 if self.method.loss.quadratic else 1e-4  # a likelihood can be very flat
        targets, passes = (
            np.maximum(targets, self.method.rounding or 1e-300),
            np.zeros(len(targets), dtype=np.int64),
        )
        return Descent(self.method, at, goal, targets, self.max_iter, self._value_rounding, passes)

    def _adapt(self, count: int, descent: Descent) -> None:
        """A longer stretch shares more work, but starts further off, and takes more rounds."""
        spare = min(tuning.SPARE_ROUNDS, tuning.SMALL_STRETCH // descent.at.etas.size)
        easy, hard, _ = tuning.STRETCH_ROUNDS
        if descent.was_cut:
            self._stretch = max(count, (self._stretch + 1) // 2)
        elif descent.rounds - descent.growths > hard + spare:
            large = self.method.width * descent.at.etas.shape[1] > tuning.LARGE_DESIGN
            self._stretch = max((count + 1) // 2, tuning.LARGE_STRETCH * large)
        elif descent.rounds - descent.growths <= easy + spare:
            self._stretch = max(self._stretch, 2 * count)

    # Certificates

    def _finish(self, descent: Descent, trail: Trail | None) -> Solutions:
        """Converge to the targets, and further while a duality gap is large."""
        rounding = self.method.rounding
        while True:
            check = descent.converge()
            if len(check.worst) > 1 and not (self._convex or self.method.is_exact):
                descent.cut(count := descent.confirm_order())
                check = check.rows(slice(count))
            gaps = (
                np.full(len(check.worst), np.nan)
                if descent.goal.spline.concavity
                else self._gaps(descent, check)
            )
            loose = (gaps > self._largest_gap) & (rounding < check.worst) & (check.worst <= descent.targets)
            if not loose.any():
                return self._keep(descent, check, gaps, trail)
            descent.targets = np.where(loose, np.maximum(check.worst / 30, rounding), descent.targets)

    def _gaps(self, descent: Descent, check: Check) -> Floats:
        at = descent.at
        ridge = ridges(self.method, at.coefs, descent.goal)
        alignment = np.vecdot(at.scores, at.coefs) - check.blocked
        penalty, size = at.objectives - at.losses - ridge, objective_size(at.objectives, self._eta_unit)
        if self._largest_gap > LARGEST_GAP:  # a fold or a loose tol, whose gaps need not be sharp
            gaps = rough_gap(check.infeasibility, penalty, alignment, size)
            if (gaps <= self._largest_gap).all():
                return gaps
        return duality_gap(self.method.loss, at.etas, check.infeasibility, penalty, ridge, alignment, size)

    def _keep(self, descent: Descent, check: Check, gaps: Floats, trail: Trail | None) -> Solutions:
        """Up to the first fit that separates the data."""
        at, alphas, separating = descent.at, descent.goal.alphas, None
        row = len(alphas) - 1
        for row in range(len(alphas) * self.problem.may_diverge(alphas.item(-1))):
            if (separating := self._separating(at, descent.goal, row)) is not None:
                break
        rows, kkts = slice(row + 1), check.worst / self._kkt_unit
        converged = is_certified(kkts, gaps, self.tol, self._largest_gap)
        converged[row] &= separating is None
        solutions = Solutions(
            self.method.points(at.coefs[rows]),
            alphas[rows],
            converged[rows],
            kkts[rows],
            gaps[rows],
            at.losses[rows],
            descent.passes[rows],
            separating,
        )
        nodes, coefs = np.minimum(alphas[rows], self.null.alpha), list(at.coefs[rows][-3:])
        if trail:
            nodes, coefs = np.concatenate([trail.alphas, nodes]), trail.coefs + coefs
        self._warm = _Warm(solutions.last, at.rows(slice(row, row + 1)), Trail(nodes[-3:], coefs[-3:]))
        return solutions

    def _separating(self, at: Iterate, goal: Goal, row: int) -> Ints | None:
        if not (
            self.problem.may_diverge(goal.alphas[row]) and has_perfect_rows(self.method.loss, at.etas[row])
        ):
            return None
        unshrunk = self.method.unshrunk(at.coefs[row], goal.rows(slice(row, row + 1)))
        if self._finite.issuperset(unshrunk.tolist()):
            return None
        separating = separating_terms(self.problem, unshrunk, at.etas[row])
        if separating is None:
            self._finite = set(unshrunk.tolist())
        return separating
