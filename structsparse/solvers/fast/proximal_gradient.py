"""The method for overlapping norms: FISTA on the working set, with Newton steps where that is slow.

It knows a penalty only by its table. The coefficients are laid out by a `TermStore`, whose blocks are the
working set. A term's stationarity residual is the length of one proximal gradient step, over the step size.
"""

from collections.abc import Callable

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, positions
from ...kernels.linear import norms_by_block
from ...kernels.norms import Norms
from ...kernels.prox_checks import ENTERING
from ...penalties.layout import Layout
from ...penalties.shape import LINEAR, slope_at_zero
from ..problem import Problem
from ..records import Point
from ..stretches import Points
from .method import Method
from .prox import Prox
from .records import Check, Goal, Iterate, padded
from .store import TermStore


class ProximalGradient(Method):
    keeps_symmetry = True

    def __init__(self, problem: Problem, n_fits: int) -> None:
        super().__init__(problem, n_fits)
        design, self._spline = problem.design, problem.shape.spline or LINEAR
        self._slope_at_zero, self._store = slope_at_zero(problem.shape), TermStore(problem)
        self._typical_curvature = self._last_curvature = problem.loss.null_curvature() or 1.0
        self._lipschitz = np.ones(1)  # FISTA's last estimate, relative to the metric
        self._candidates = np.empty(0, dtype=np.int64)  # of the last screen
        self.columns = self._store.columns
        # The screen knows no signs, so a bounded term is in the working set from the start, like a free one.
        intervals = problem.bounds.intervals if problem.bounds else None
        always = design.free if intervals is None else design.free | np.isfinite(intervals).any(axis=0)
        few = tuning.all_terms_pay(design.n_terms, design.n_columns * design.outputs, design.n_rows, n_fits)
        self._store.append(design.all_terms() if few else np.flatnonzero(always & (design.sizes > 0)))
        self._follow_store()
        self._prepare_curvature()
        self._screen = None if self.is_complete else design.screen()

    @staticmethod
    def accepts(problem: Problem) -> bool:
        return problem.structure.has_table and (
            problem.bounds is None or problem.bounds.intervals is not None
        )

    @property
    def uses_gram(self) -> bool:
        fewest, most = tuning.FISTA_GRAM_COLUMNS[self.loss.quadratic]
        quicker = self.width**2 <= tuning.GRAM_COLUMNS_PER_ROW * self.outputs * self._store.columns.work
        return 0 < self.width <= (most if quicker else fewest)

    @property
    def _is_stiff(self) -> bool:
        wide = self.width > max(
            tuning.STIFF_COLUMNS_PER_ROW * self.problem.design.n_rows, tuning.STIFF_COLUMNS
        )
        return wide and 1 < self._prox.table.q < np.inf

    @property
    def peeks(self) -> bool:
        return not (self.is_complete or self._is_stiff)

    @property
    def longest_stretch(self) -> int:
        if self.is_complete:
            return tuning.LONGEST_STRETCH
        return (
            1
            if self._is_stiff
            else min(tuning.SCREENED_STRETCH, 1 + tuning.SCREENED_SCORES // (1 + len(self._candidates)))
        )

    # The working set

    def _prox_on(self, keys: Ints, curvatures: Floats) -> Prox:
        # Rounded to powers of 8: within a group, equal step sizes give the projections a closed form.
        rounded = 8.0 ** np.rint(np.log2(np.where(curvatures > 0, curvatures, 1)) / 3)
        return Prox(self.problem, keys, self._store.start, self._typical_curvature * rounded)

    def _follow_store(self) -> None:
        store = self._store
        self.start = store.start
        self.members = np.arange(len(store.keys))
        self.is_complete = store.is_complete
        self.ridges, self.original, self._prox = (
            store.ridges,
            store.original,
            self._prox_on(store.keys, store.curvatures),
        )

    def _admit(self, keys: Ints, donor: Prox | None = None, rows: int = 1) -> bool:
        donor = donor or self._prox
        if not self._store.append(keys):
            return False
        self._follow_store()
        self._prox.inherit(donor, positions(donor.keys, self._store.keys), rows)
        return True

    @property
    def _room(self) -> int:
        """Enough to double the working set: hundreds can look promising at once, and few stay."""
        return max(tuning.FIRST_TERMS, len(self._store.keys))

    def _admit_strongest(self, candidates: Prox, residuals: Floats, least: Floats) -> bool:
        """Those that enter at an earlier alpha come first."""
        size = len(self._store.keys)
        entering = residuals[:, size:] > least[:, None]
        chosen, room = np.flatnonzero(entering.any(axis=0)), self._room
        if len(chosen) > room:
            row = entering[:, chosen].argmax(axis=0)
            chosen = chosen[np.lexsort((-residuals[row, size + chosen], row))[:room]]
        return self._admit(candidates.keys[size + chosen], candidates, len(least))

    def _magnitudes(self, coef: Floats) -> Floats:
        norms = np.empty((1, len(self._store.keys)))
        norms_by_block(coef[None], self.start, norms)
        return norms[0]

    def lay_out(self, point: Point) -> Floats:
        self._admit(point.terms)
        return self._store.lay_out(point)

    def points(self, coefs: Floats) -> Points:
        return self._store.points(coefs)

    def ridge_gradients(self, coefs: Floats, alphas: Floats) -> Floats:
        summed = np.array([np.bincount(self.original, coef, self.width) for coef in coefs])
        return super().ridge_gradients(summed[:, self.original], alphas)

    # The penalty

    def goal(self, alphas: Floats, anchor: Point | None) -> Goal:
        return (
            Goal(alphas, self._spline)
            if anchor is None
            else Goal(alphas, LINEAR, self._magnitudes(self.lay_out(anchor)))
        )

    def norms(self, goal: Goal) -> Norms:
        return self._prox.norms(goal)

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        slots, own = self._prox.slopes(goal, self._magnitudes(coef))
        flat = (own + np.bincount(self._prox.table.member, slots, len(own)))[1:] == 0
        return np.unique(self.problem.design.layout(self._store.keys[1:][flat]).ordered().keys)

    # Optimality

    def check(self, at: Iterate, goal: Goal, targets: Floats) -> Check:
        return self._prox.residuals(at, goal, np.empty((len(targets), 0)), targets, self.rounding)[1]

    def expand(
        self, at: Iterate, goal: Goal, targets: Floats, inside: Check, certain: bool
    ) -> tuple[Check, bool]:
        candidates, scores = self._find_candidates(at, goal, targets, certain)
        rows = slice(len(scores))
        if candidates is self._prox:
            return inside.rows(rows), False
        at, goal, targets = at.rows(rows), goal.rows(rows), targets[rows]
        residuals, check = candidates.residuals(at, goal, scores, targets, self.rounding, self._room)
        targets = targets[: len(residuals)]
        least = np.where((check.worst > targets) | (not certain), ENTERING * targets, np.inf)
        # Terms that barely enter can lift a tiny group, and so upset a working set that is optimal alone.
        upset = (check.worst > targets) & (inside.worst[: len(targets)] <= targets)
        least[upset] = np.minimum(least, residuals[:, len(self._store.keys) :].max(axis=1) / 2)[upset]
        return check, self._admit_strongest(candidates, residuals, least)

    def dual_norm(self, at: Iterate) -> tuple[float, float]:
        """On the working set, which grows until the screen finds no term that would raise it."""
        if self._screen:
            mains = self._screen.main_scores(at.residuals.reshape(1, self.outputs, -1))[0]
            self._admit(mains.argsort()[::-1][: min(tuning.FIRST_MAIN_EFFECTS, np.count_nonzero(mains))])
        alpha, grew = 0.0, True
        while grew:
            at = at._replace(coefs=padded(at.coefs, self.width), scores=self.scores(at.residuals))
            alpha = self._prox.dual_norm(at.scores[0], self._magnitudes(at.scores[0]), alpha)
            goal = Goal(
                np.array([max(alpha, 1e3 * self.rounding) / self._slope_at_zero]), LINEAR, np.zeros(0)
            )
            grew = (
                not self.is_complete
                and self.expand(at, goal, 1e-10 * goal.alphas, Check(*np.zeros((3, 1))), True)[1]
            )
        return alpha, alpha

    def _find_candidates(
        self, at: Iterate, goal: Goal, targets: Floats, certain: bool
    ) -> tuple[Prox, Floats]:
        """The working set, followed by the terms whose score is large enough to matter, and their scores.

        Only a product whose score exceeds its own l1 weight can enter.
        """
        design, structure, store = self.problem.design, self.problem.structure, self._store
        assert self._screen is not None
        residuals = at.residuals.reshape(len(targets), self.outputs, -1)
        if design.has_intercept:
            residuals = residuals - self.loss.weights[: design.n_rows] * residuals.sum(axis=2, keepdims=True)
        levels, mains = goal.alphas * self._slope_at_zero, self._screen.main_scores(residuals)
        # The surcharge rests on the main effects being optimal, which they are only to the target.
        trusted = self.problem.convex & (targets <= 0.1 * levels)
        surcharges = np.array([structure.surcharge(*each) for each in zip(mains, levels)]) * trusted[:, None]
        thresholds = levels[:, None] * structure.product_weight / 2 + surcharges
        thresholds *= tuning.LOOKAHEAD if self._is_stiff else 1.0
        self._screen.known = np.sort(store.keys)
        keys, scores = self._screen.candidates(residuals, mains, thresholds, certain)
        self._candidates = keys
        layout, source = structure.copies(design.layout(keys))
        keys = layout.keys
        outside = (positions(store.keys, keys) < 0).nonzero()[0]
        prox = self._prox_with(layout.take(outside))
        if len(outside) > tuning.HELD_CANDIDATES and not self._is_stiff:
            may_enter, rows = prox.may_enter(at, goal, scores[:, source[outside]])
            outside, scores = outside[may_enter], scores[:rows]
            prox = self._prox_with(layout.take(outside))
        if prox is not self._prox:
            prox.inherit(self._prox, np.arange(len(prox.keys)), len(scores))
        return prox, np.ascontiguousarray(scores[:, source[outside]])

    def _prox_with(self, outside: Layout) -> Prox:
        if len(outside.first) == 0:
            return self._prox
        curvatures = np.concatenate(
            [self._store.curvatures, self.problem.design.typical_mean_squares(outside)]
        )
        return self._prox_on(np.concatenate([self._store.keys, outside.keys]), curvatures)

    # Descent

    def strong_rule(self, at: Iterate, last_alpha: float, goal: Goal) -> bool:
        """Where very many products are selected, a product of selected variables needs only a large score."""
        if not self._is_stiff:
            return False
        store, (_, first, second) = self._store, self.problem.design.layout(self._candidates)
        selected = store.keys[self._magnitudes(at.coefs[0]) > 0]
        return self._admit(self._candidates[np.isin(first, selected) & np.isin(second, selected)])

    def continuation(self, start: float, end: float, solve: Callable[[float], tuple[Iterate, Goal]]) -> None:
        stage = start * tuning.CONTINUATION_RATIO
        while stage > end and not self.is_complete:
            at, goal = solve(stage)
            accuracy, size = tuning.CONTINUATION_ACCURACY * goal.alphas, len(self._store.keys)
            candidates, scores = self._find_candidates(at, goal, accuracy, certain=True)
            if candidates is not self._prox:
                residuals = candidates.residuals(at, goal, scores, accuracy, self.rounding)[0]
                if residuals[0, size:].max() > accuracy[0]:
                    entering = candidates.keys[size:][residuals[0, size:] > ENTERING * accuracy]
                    # So many, with far to go, will all be needed: refuse now if there is no room for them.
                    if end < stage / 2 and len(entering) > len(self.loss.weights):
                        self._store.check_room(self.problem.design.term_sizes(entering).sum())
                    self._admit_strongest(candidates, residuals, ENTERING * accuracy)
            if len(self._store.keys) < tuning.CONTINUATION_GROWTH * size:
                stage *= tuning.CONTINUATION_RATIO

    def first_order(self, at: Iterate, goal: Goal, attempt: int, budget: int) -> tuple[tuple, int]:
        self._lipschitz *= self.curvature.mean / self._last_curvature
        self._last_curvature, metric = self.curvature.mean, self._prox.metric
        if self._is_stiff:
            shares = self._store.sizes / len(self.loss.weights)
            metric = self._prox.stiffened(goal.rows(slice(-1, None)), self._magnitudes(at.coefs[-1]), shares)
            budget = min(budget, tuning.STIFF_STEPS[0] + tuning.STIFF_STEPS[1] * attempt)
        return (None, None, self._prox.steps(len(goal.alphas), metric, self._lipschitz)), budget
