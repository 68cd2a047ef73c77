"""The method for disjoint groups: block coordinate descent, with Newton steps where that is slow.

The penalty is the sum over g of p(||b_g||; alpha * w_g). `coef` is laid out like the design's columns, so
block 0 is the intercept, which has the weight 0. A goal's `levels` hold each block's lambda.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, block_norms, spans
from ...kernels import blocks, group_checks
from ...kernels.linear import accumulate, correlate
from ...kernels.polyhedra import is_feasible, remove_blocked
from ...penalties.shape import LINEAR
from ..problem import Problem
from ..records import Point
from .compress import compress, cross_products
from .hessian import ConstantHessian, VaryingHessian
from .method import Descent, Goal, Gradient, Iterate, Method, Screened, row_curvature
from .newton import newton_trials


class BlockDescent(Method):
    keeps_symmetry = False  # one group moves before the other

    def __init__(self, problem: Problem, n_fits: int) -> None:
        design, loss = problem.design, problem.loss
        self._problem, self._columns, self._shape = problem, design.columns, problem.shape
        self._start, self._weights, mean_squares = self.blocks(problem)
        self._spline = problem.shape.spline or LINEAR
        self._first = int(design.has_intercept)  # the first column after the intercept
        self.width, n = design.columns.shape
        if loss.quadratic and 0 < self.width <= min(n, tuning.GRAM_COLUMNS * np.sqrt(n_fits)):
            self.cross_products = cross_products(self._columns, loss.y - loss.offset, loss.weights)
            if n > tuning.COMPRESSED_ROWS_PER_COLUMN * self.width:
                self._columns, loss = compress(self.cross_products)
        self._gram = None if self.cross_products is None else self.cross_products[:-1, :-1]
        self.loss, self.estimates = loss, design.columns.size > tuning.LARGE_DESIGN
        self._sizes = np.diff(self._start)
        self._fixed_ridge, self._ridge_per_alpha = np.zeros((2, self.width))
        if problem.has_ridge:
            self._fixed_ridge[self._first :], self._ridge_per_alpha[self._first :] = problem.ridge_weights(
                design.all_terms()
            )
        self._faces = problem.bounds.faces if problem.bounds else None
        self._hessian = (
            ConstantHessian(self._columns, mean_squares, loss, self._gram)
            if loss.quadratic
            else VaryingHessian(self._columns, mean_squares, loss)
        )
        self._spectral_norms = np.zeros(len(self._sizes))
        np.maximum.at(
            self._spectral_norms,
            np.arange(len(self._sizes)).repeat(self._sizes),
            np.sqrt(mean_squares),
        )
        self._free = (self._weights == 0) & (self._sizes > 0)
        # Upper bounds on the norms of the groups' scores, at this residual.
        self._score_norms, self._screened = np.zeros(len(self._sizes)), np.zeros(len(loss.y))
        self._screened_alpha = 0.0
        self._exact_above = 1.0  # the share of its level above which such a bound is made exact
        self._swept = 0  # sweeps on this goal since the last Newton step
        self._is_working = self._free.copy()
        self._admit(self._weights, np.inf)

    @staticmethod
    def accepts(problem: Problem) -> bool:
        separable = problem.structure.separable_weights is not None and not problem.design.has_products
        return separable and (problem.bounds is None or problem.bounds.faces is not None)

    # What differs where a block is not one term

    @staticmethod
    def blocks(problem: Problem) -> tuple[Ints, Floats, Floats]:
        """Their starts and weights, and a diagonal that is above each one's Gram matrix."""
        return (
            problem.design.start,
            np.r_[0.0, problem.structure.separable_weights],
            problem.design.mean_squares,
        )

    def unbalanced(self, coef: Floats, score: Floats, goal: Goal, groups: Ints) -> Floats:
        """The part of these groups' scores that is left for their norms to balance."""
        if self._faces:
            score = score.copy()
            remove_blocked(self._faces, self._start, groups, coef, goal.levels, *goal.spline, score)
        return score

    def l1_levels(self, alpha: float) -> Floats | None:
        return None

    def smooth_entries(self, coef: Floats, active: Ints) -> tuple[Ints, Ints]:
        """The entries in which the objective is smooth, and how many each of these blocks has."""
        return spans(self._start[active], self._sizes[active])[1], self._sizes[active]

    def within_orthant(self, trial: Floats, coef: Floats) -> list[Floats]:
        """What to try in place of a Newton step from coef."""
        return [trial]

    # The method

    def _admit(self, levels: Floats, share: float) -> None:
        """The groups whose score is above this share of their level."""
        listed = np.empty(len(levels), dtype=np.int64)
        count, self.working_width = group_checks.admit(
            self._start, self._score_norms, levels, share, self._is_working, listed
        )
        self._working_set = listed[:count]

    def lay_out(self, point: Point) -> Floats:
        coef = np.zeros(self.width)
        coef[: self._first] = point.intercept
        if len(point.terms):
            coef[spans(self._start[point.terms + 1], point.sizes)[1]] = point.coef
            self._is_working[point.terms + 1] = True
            self._admit(self._weights, np.inf)
        return coef

    def point(self, coef: Floats) -> Point:
        intercept = coef.item(0) if self._first else 0.0
        terms, packed = np.empty((2, len(self._working_set)), dtype=np.int64), np.empty(self.working_width)
        count, width = group_checks.pack(self._start, self._working_set, coef, terms, packed)
        return Point(terms[0, :count], terms[1, :count], packed[:width], intercept)

    def predictor(self, coef: Floats, base: Iterate | None) -> Floats:
        if base is None:
            eta = self.loss.offset.copy()
            accumulate(self._columns, coef, eta)
        else:  # from the base, so that rounding scales with the step
            eta = base.eta.copy()
            accumulate(self._hessian.singles, coef - base.coef, eta)
        return eta

    def scores(self, residual: Floats, exact: bool) -> Floats:
        score = np.zeros(self.width)
        correlate(
            self._columns if exact else self._hessian.singles, self._start, self._working_set, residual, score
        )
        return score

    def ridge_gradient(self, coef: Floats, alpha: float) -> Floats:
        return self._ridge(alpha) * coef

    def _ridge(self, alpha: float) -> Floats:
        return (
            self._fixed_ridge + alpha * self._ridge_per_alpha
            if self._problem.structure.has_ridge
            else self._fixed_ridge
        )

    def goal(self, alpha: float, anchor: Point | None) -> Goal:
        levels = alpha * self._weights
        if anchor is None:
            return Goal(alpha, self._spline, levels)
        norms, penalised = np.zeros(len(levels)), levels > 0
        norms[anchor.terms + 1] = block_norms(anchor.coef, anchor.sizes)
        levels[penalised] = (self._shape.spline or self._shape).derivative(
            norms[penalised], levels[penalised]
        )
        self._is_working[anchor.terms + 1] = True
        self._admit(levels, np.inf)
        return Goal(alpha, LINEAR, levels)

    def penalty(self, coef: Floats, goal: Goal) -> float:
        knee, concavity = goal.spline
        if self._faces and not is_feasible(self._faces, self._start, self._working_set, coef):
            return np.inf
        return group_checks.penalty_value(self._start, self._working_set, coef, goal.levels, knee, concavity)

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        slopes = goal.spline.derivative(block_norms(coef, self._sizes), goal.levels)
        return np.flatnonzero((self._is_working & (slopes == 0))[1:])

    def stationarity(self, coef: Floats, gradient: Gradient, goal: Goal, target: float) -> float:
        knee, concavity = goal.spline
        score = self.unbalanced(coef, gradient.score, goal, self._working_set)
        return group_checks.stationarity(
            self._start,
            self._working_set,
            coef,
            score,
            goal.levels,
            knee,
            concavity,
            self._score_norms,
        )

    def expand(self, coef: Floats, gradient: Gradient, goal: Goal, target: float, inside: float) -> Screened:
        worst = group_checks.screen(
            self._hessian.singles, self._start, self._is_working, gradient.residual, self._screened,
            self.loss.weights, self._spectral_norms, goal.levels, self._exact_above, self._score_norms,
            self.l1_levels(goal.alpha), goal.alpha / (self._screened_alpha or np.inf),
        )  # fmt: skip
        self._screened, self._screened_alpha, size = gradient.residual, goal.alpha, self.working_width
        blocked = 0.0
        if self._faces:
            blocked = float(
                coef @ (gradient.score - self.unbalanced(coef, gradient.score, goal, self._working_set))
            )
        if worst > target:
            self._admit(goal.levels, 1.0)
        infeasibility = partial(group_checks.infeasibility, self._score_norms, goal.levels)
        return Screened(max(inside, worst), infeasibility, self.working_width > size, blocked)

    def dual_norm(self, coef: Floats, gradient: Gradient, rounding: float) -> tuple[float, float]:
        score = self._columns @ gradient.residual
        if self._faces:
            score = self.unbalanced(coef, score, self.goal(0.0, None), np.arange(len(self._sizes)))
        self._score_norms, self._screened = block_norms(score, self._sizes), gradient.residual
        return self._problem.separable_top(self._score_norms[1:])

    def strong_rule(self, coef: Floats, gradient: Gradient, last: Goal, goal: Goal) -> None:
        """That of Tibshirani et al. (2012): a score's norm seldom rises faster than alpha falls."""
        fall = (
            max(tuning.STRONG_RULE_FLOOR, goal.alpha / last.alpha)
            if goal.alpha and last.alpha > goal.alpha
            else 1.0
        )
        share = max(tuning.STRONG_RULE_FLOOR, 2 - 1 / fall)
        if self._gram is not None:
            share *= tuning.STRONG_RULE_WITH_GRAM
        self._exact_above = share * fall  # the next level will be lower again
        group_checks.retire(self._start, self._working_set, coef, self._free, self._is_working)
        self._admit(goal.levels, share)

    def descend(
        self,
        at: Iterate,
        gradient: Gradient,
        goal: Goal,
        damping: float,
        accuracy: float,
        budget: int,
        attempt: int,
    ) -> Descent:
        width, n = self.working_width + 1, self._hessian.length
        newton_cost = tuning.sweeps_per_newton_step(width, n)
        allowed, coef = (
            min(budget, newton_cost, max(10, int(tuning.WORK_PER_CALL / (width * n)))),
            at.coef.copy(),
        )
        # A sweep measures each block's residual before its step, which then falls by about half.
        sweeps = blocks.descend(
            *self._hessian.at(at.eta, damping, attempt), self._start, self._working_set, coef,
            gradient.score, at.coef, self._ridge(goal.alpha), self._faces, self.l1_levels(goal.alpha),
            goal.levels, *goal.spline, 1.5 * accuracy, allowed,
        )  # fmt: skip
        self._hessian.charge(sweeps, width, attempt)
        self._swept = sweeps + (self._swept if attempt else 0)
        slow = (sweeps == allowed and self._swept >= newton_cost) or attempt > tuning.ROUNDS_BEFORE_NEWTON
        self._swept *= not slow
        return Descent(coef, sweeps, slow and sweeps < budget)

    def newton_trials(self, at: Iterate, gradient: Gradient, goal: Goal) -> Iterator[Floats]:
        """On the groups that are not zero, where the objective is smooth."""
        norms = block_norms(at.coef, self._sizes)
        active = norms.nonzero()[0]
        (entries, sizes), levels = self.smooth_entries(at.coef, active), goal.levels[active]
        if not 0 < len(entries) <= tuning.WIDEST_NEWTON_STEP:
            return
        if self._gram is None:
            weighted = self._columns[entries]
            weighted *= np.sqrt(row_curvature(self.loss, at.eta, 0.0))
            hessian = weighted @ weighted.T
        else:
            hessian = self._gram.take(entries, 0).take(entries, 1)
        hessian.flat[:: len(entries) + 1] += self._ridge(goal.alpha)[entries]
        slopes = goal.spline.derivative(norms[active], levels)
        second_derivatives = -goal.spline.concavity * ((slopes > 0) & (slopes < levels))
        score = gradient.score if self._faces else self.unbalanced(at.coef, gradient.score, goal, active)
        for trial in newton_trials(
            hessian, score[entries], at.coef[entries], sizes, slopes, second_derivatives, levels > 0
        ):
            coef = at.coef.copy()
            coef[entries] = trial
            yield from self.within_orthant(coef, at.coef)
