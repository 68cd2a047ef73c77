"""The method for overlapping norms: FISTA on the working set. It knows a penalty only by its table.

`coef` is laid out by a `ColumnStore`, whose blocks are the working set. A goal's `levels` hold the blocks'
magnitudes at the anchor, or None. A term's stationarity residual is the length of one proximal gradient
step, divided by the step size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, positions
from ...kernels.fista import fista
from ...kernels.implicit import combine, project
from ...kernels.linear import norms_by_block
from ...penalties.shape import LINEAR, slope_at_zero
from ..problem import Problem
from ..records import Point
from .method import Descent, Goal, Gradient, Iterate, Method, Screened, padded, row_curvature
from .prox import Prox, Tangent
from .store import ColumnStore

_ORIGIN = np.zeros(0)


class _Candidates(NamedTuple):
    """The working set, followed by the other terms whose score is large enough to matter."""

    prox: Prox
    score_norms: Floats  # upper bounds, for the other terms


class ProximalGradient(Method):
    keeps_symmetry = True

    def __init__(self, problem: Problem, n_fits: int) -> None:
        design, self.loss = problem.design, problem.loss
        self._problem, self._design, self._spline = problem, design, problem.shape.spline or LINEAR
        self._slope_at_zero = slope_at_zero(problem.shape)
        self._store, self._screen = ColumnStore(problem), design.screen()
        # The screen knows no signs, so a bounded term is in the working set from the start, like a free one.
        intervals = problem.bounds.intervals if problem.bounds else None
        always = design.free if intervals is None else design.free | np.isfinite(intervals).any(axis=0)
        self._store.append(np.flatnonzero(always & (design.sizes > 0)))
        widest = min(
            design.n_rows / tuning.COMPRESSED_ROWS_PER_COLUMN,
            tuning.COMPRESSED_COLUMNS * np.sqrt(n_fits),
            tuning.COMPRESSED_ENTRIES / design.n_rows,
        )
        if self.loss.quadratic and 0 < design.n_columns <= widest:
            self._store.append(design.all_terms())
            self.loss = self._store.compress(self.loss)
        self._curvature = self._last_curvature = (
            problem.loss.null_curvature() or 1.0
        )  # the mean over the rows
        self._lipschitz = 1.0  # FISTA's last estimate, relative to the metric
        self._prox, self.width = self._prox_on(self._store.keys, self._store.mean_squares), self._store.width
        self._candidates: _Candidates | None = None  # of the last screen, while the working set is the same

    @staticmethod
    def accepts(problem: Problem) -> bool:
        return problem.structure.has_table and (
            problem.bounds is None or problem.bounds.intervals is not None
        )

    # The working set

    def _prox_on(self, keys: Ints, mean_squares: Floats) -> Prox:
        return Prox(self._problem, keys, mean_squares, self._curvature)

    def _admit(self, keys: Ints) -> bool:
        store, donor = self._store, self._candidates.prox if self._candidates else self._prox
        if not store.append(keys):
            return False
        self._prox, self._candidates, self.width = (
            self._prox_on(store.keys, store.mean_squares),
            None,
            store.width,
        )
        self._prox.inherit(donor, positions(donor.keys, store.keys))
        return True

    def _admit_strongest(self, candidates: _Candidates, strengths: Floats, least: float) -> bool:
        """At most enough to double the working set: hundreds can look promising at once, and few stay."""
        size = len(self._store.keys)
        chosen, room = size + (strengths[size:] > least).nonzero()[0], max(tuning.FIRST_TERMS, size)
        if len(chosen) > room:
            chosen = chosen[np.argpartition(-strengths[chosen], room)[:room]]
        return self._admit(candidates.prox.keys[chosen])

    def _norms(self, values: Floats) -> Floats:
        norms = np.empty(len(self._store.keys))
        norms_by_block(values, self._store.start, norms)
        return norms

    def lay_out(self, point: Point) -> Floats:
        self._admit(point.terms)
        return self._store.lay_out(point)

    def point(self, coef: Floats) -> Point:
        return self._store.point(coef, self._norms(coef) > 0)

    def predictor(self, coef: Floats, base: Iterate | None) -> Floats:
        eta = self.loss.offset.copy()
        combine(self._store.columns, coef, 1.0, eta)
        return eta

    def scores(self, residual: Floats, exact: bool = True) -> Floats:
        score = np.empty(self.width)
        project(self._store.columns, residual, 1.0, score)
        return score

    def _leading(self, values: Floats) -> Floats:
        """Each block's first entry."""
        return np.append(values, 0.0)[self._store.start[:-1]]

    def ridge_gradient(self, coef: Floats, alpha: float) -> Floats:
        original = self._store.original
        return self._store.ridge(alpha) * np.bincount(original, coef, self.width)[original]

    # The penalty

    def goal(self, alpha: float, anchor: Point | None) -> Goal:
        if anchor is None:
            return Goal(alpha, self._spline, None)
        return Goal(alpha, LINEAR, self._norms(self.lay_out(anchor)))

    def _tangent(self, coef: Floats, goal: Goal) -> Tangent:
        """At the goal's anchor, or if it has none, at coef. A linear shape has the same slopes everywhere."""
        magnitudes = (
            self._norms(coef) if goal.spline.concavity else _ORIGIN if goal.levels is None else goal.levels
        )
        return Tangent(goal.alpha, self._problem.shape, magnitudes)

    def penalty(self, coef: Floats, goal: Goal) -> float:
        if (limits := self._prox.limits) is not None:
            values = self._leading(coef) * (1 - 1e-14)
            if ((values < limits[0]) | (values > limits[1])).any():
                return np.inf
        if goal.levels is None:
            return self._prox.value(self._norms(coef), goal.alpha, *goal.spline)
        return self._prox.tangent_value(self._tangent(coef, goal), self._norms(coef))

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        flat = np.add(*self._prox.unit_costs(self._tangent(coef, goal)))[1:] == 0
        return np.unique(self._design.layout(self._store.keys[1:][flat]).ordered().keys)

    # Optimality

    def stationarity(self, coef: Floats, gradient: Gradient, goal: Goal, target: float) -> float:
        return self._residuals(
            _Candidates(self._prox, np.empty(0)), coef, gradient, self._tangent(coef, goal), target
        )[1]

    def expand(self, coef: Floats, gradient: Gradient, goal: Goal, target: float, inside: float) -> Screened:
        candidates = self._find_candidates(gradient.residual, tuning.LOOKAHEAD * goal.alpha, target)
        tangent = self._tangent(coef, goal)
        residuals, worst = self._residuals(candidates, coef, gradient, tangent, target)

        def infeasibility(rounding: float) -> float:  # the score is a subgradient plus the residuals
            return 1 + candidates.prox.dual_norm_bound(tangent, np.maximum(residuals - rounding, 0))

        blocked = 0.0 if candidates.prox.limits is None else candidates.prox.blocked(self._norms(coef))
        grew = worst > target and self._admit_strongest(candidates, residuals, 1e-3 * target)
        return Screened(worst, infeasibility, grew, blocked)

    def dual_norm(self, coef: Floats, gradient: Gradient, rounding: float) -> tuple[float, float]:
        """On the working set, which grows until the screen finds no term that would raise it."""
        if not self._store.is_complete:
            mains = self._screen.main_scores(gradient.residual)
            self._admit(mains.argsort()[::-1][: min(tuning.FIRST_MAIN_EFFECTS, np.count_nonzero(mains))])
        alpha = 0.0
        while True:
            gradient = Gradient(gradient.residual, self.scores(gradient.residual))
            self._prox.set_signs(self._leading(gradient.score))
            alpha = self._prox.dual_norm(self._norms(gradient.score), alpha)
            goal = Goal(max(alpha, 1e3 * rounding) / self._slope_at_zero, LINEAR, _ORIGIN)
            if not self.expand(padded(coef, self.width), gradient, goal, 1e-10 * goal.alpha, 0.0).grew:
                return alpha, alpha

    def _find_candidates(self, residual: Floats, alpha: float, target: float) -> _Candidates:
        """Only a product whose score exceeds its own l1 weight can enter at this alpha."""
        design, structure, store = self._design, self._problem.structure, self._store
        self._candidates = _Candidates(self._prox, np.empty(0))  # which frees the last ones
        if store.is_complete:
            return self._candidates
        if design.has_intercept:
            residual = residual - self.loss.weights * residual.sum()
        level, mains = alpha * self._slope_at_zero, self._screen.main_scores(residual)
        # The surcharge rests on the main effects being optimal, which they are only to the target.
        surcharge = structure.surcharge(mains, level) * (self._problem.convex and target <= 0.1 * level)
        keys, bounds = self._screen.candidates(residual, mains, level * structure.product_weight, surcharge)
        layout, source = structure.copies(design.layout(keys))
        keys = layout.keys
        outside = (positions(store.keys, keys) < 0).nonzero()[0]
        if len(outside) == 0:
            return self._candidates
        mean_squares = np.concatenate([store.mean_squares, design.typical_mean_squares(layout.take(outside))])
        prox = self._prox_on(np.concatenate([store.keys, keys[outside]]), mean_squares)
        prox.inherit(self._prox, np.arange(len(prox.keys)))
        self._candidates = _Candidates(prox, bounds[source[outside]])
        return self._candidates

    def _gradient_step(
        self, candidates: _Candidates, coef: Floats, gradient: Gradient
    ) -> tuple[Floats, Floats]:
        """The working set's coefficients after a gradient step, and the magnitudes of all candidates."""
        metric, size = candidates.prox.metric, len(self._store.keys)
        moved = coef + gradient.score / metric[:size].repeat(self._store.sizes)
        if candidates.prox.limits is not None:
            candidates.prox.set_signs(self._leading(moved))
        return moved, np.concatenate([self._norms(moved), candidates.score_norms / metric[size:]])

    def _residuals(
        self, candidates: _Candidates, coef: Floats, gradient: Gradient, tangent: Tangent, target: float
    ) -> tuple[Floats, float]:
        """Each candidate's stationarity residual, and the largest of those and the prox's own error."""
        (moved, magnitudes), size = self._gradient_step(candidates, coef, gradient), len(self._store.keys)
        lengths, accuracy = np.maximum(magnitudes[:size], 1e-300), 0.03 * target
        for sweeps in tuning.PROX_SWEEPS:
            residuals, error = candidates.prox.apply(tangent, magnitudes, accuracy, sweeps)
            residuals[:size] = self._norms(
                coef - moved * (residuals[:size] / lengths).repeat(self._store.sizes)
            )
            residuals *= candidates.prox.metric
            worst = max(residuals.max(), error)
            # Where groups are about to enter together, the prox is further off than its error suggests.
            if worst <= target or error <= (1e-3 if worst > 1e3 * target else 1e-6) * worst:
                break
            accuracy = min(accuracy, 0.01 * error) if error <= accuracy else accuracy
        return residuals, worst if np.isfinite(worst) else np.inf

    # Descent

    def _sizes_after_a_step(
        self, candidates: _Candidates, coef: Floats, gradient: Gradient, goal: Goal
    ) -> Floats:
        """Roughly, each candidate's magnitude after one proximal gradient step, in units of the score."""
        magnitudes = self._gradient_step(candidates, coef, gradient)[1]
        after = candidates.prox.apply(
            self._tangent(coef, goal), magnitudes, 1e-3 * goal.alpha, tuning.LOOKAHEAD_SWEEPS
        )[0]
        return after * candidates.prox.metric

    def strong_rule(self, coef: Floats, gradient: Gradient, last: Goal, goal: Goal) -> None:
        """Admit the last screen's candidates that a step at a slightly lower alpha would select."""
        candidates = self._candidates
        if candidates and len(candidates.score_norms) and len(coef) == self.width and last.alpha:
            ahead = last.alpha * max((goal.alpha / last.alpha) ** tuning.LOOKAHEAD_STEPS, tuning.LOOKAHEAD)
            sizes = self._sizes_after_a_step(
                candidates, coef, gradient, Goal(ahead, goal.spline, goal.levels)
            )
            self._admit_strongest(candidates, sizes, 1e-4 * ahead)

    def continuation(
        self, start: float, end: float, solve: Callable[[float], tuple[Floats, Gradient, Goal]]
    ) -> None:
        stage = start * tuning.CONTINUATION_RATIO
        while stage > end and not self._store.is_complete:
            coef, gradient, goal = solve(stage)
            accuracy, size = tuning.CONTINUATION_ACCURACY * stage, len(self._store.keys)
            candidates = self._find_candidates(gradient.residual, stage, accuracy)
            sizes = self._sizes_after_a_step(candidates, coef, gradient, goal)
            if sizes[size:].max(initial=0) > accuracy:
                entering = candidates.prox.keys[size:][sizes[size:] > 1e-3 * accuracy]
                # So many, with far to go, will all be needed: refuse now if there is no room for them.
                if end < stage / 2 and len(entering) > len(self.loss.y):
                    self._store.check_room(self._design.term_sizes(entering).sum())
                self._admit_strongest(candidates, sizes, 1e-3 * accuracy)
            if len(self._store.keys) < tuning.CONTINUATION_GROWTH * size:
                stage *= tuning.CONTINUATION_RATIO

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
        store, prox, width, n = self._store, self._prox, self.width, len(at.eta)
        constant, tangent = self.loss.quadratic and not damping, self._tangent(at.coef, goal)
        curvature = self.loss.weights if constant else row_curvature(self.loss, at.eta, damping)
        gram, singles = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32)
        if width <= min(max(n, tuning.FISTA_GRAM_COLUMNS[0]), tuning.FISTA_GRAM_COLUMNS[1]):
            gram = store.least_squares_gram() if constant else store.gram(curvature)
        else:
            singles = store.singles
        self._lipschitz *= curvature.sum() / self._last_curvature
        self._last_curvature, (fewest, most) = curvature.sum(), tuning.FISTA_STEPS
        work = width * min(width, n) + tuning.FISTA_WORK_PER_SLOT * (len(prox.table.member) + 1)
        budget, metric = min(budget, most, max(fewest, int(tuning.WORK_PER_CALL / work))), prox.metric
        if width > max(tuning.STIFF_COLUMNS_PER_ROW * n, tuning.STIFF_COLUMNS) and 1 < prox.table.q < np.inf:
            metric = prox.stiffened(tangent, self._norms(at.coef), store.sizes / n)
            budget = min(budget, tuning.STIFF_STEPS[0] + tuning.STIFF_STEPS[1] * attempt)
        coef = at.coef.copy()
        steps, self._lipschitz = fista(
            prox.table, prox.state(tangent), store.start, metric, self._lipschitz, gram,
            store.columns._replace(factors=singles), curvature, store.ridge(goal.alpha), store.original, coef,
            gradient.score, goal.alpha, *goal.spline, accuracy, budget,
        )  # fmt: skip
        zero = prox.numerically_zero(
            self._tangent(coef, goal), self._norms(coef) * metric, 3 * accuracy / self._lipschitz
        )
        coef[zero.repeat(store.sizes)] = 0
        return Descent(coef, steps)
