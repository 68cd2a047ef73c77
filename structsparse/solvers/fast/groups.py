"""The fast solver for disjoint groups: block coordinate descent, with Newton steps where that is slow."""

import numpy as np

from ...arrays import Floats, Ints, block_norms, spans
from ...kernels import blocks, group_checks
from ...kernels.folded import to_slopes
from ...kernels.linear import accumulate, correlate
from ...penalties.group import Fold, GroupPenalty
from ..designs import Design
from ..losses import Loss
from ..records import Point, Solution
from .compress import compress, cross_products
from .curvature import ChangingCurvature, Curvature
from .newton import newton_trials
from .working_set import WORK_PER_CALL, WorkingSetSolver

_WIDEST_NEWTON_STEP = 3000
_NEARLY_SATURATED = 0.7  # coefficients per observation


class GroupSolver(WorkingSetSolver):
    """Blocks are the design's own: the intercept, then the groups. `n_fits` alphas will follow."""

    _screened: Floats  # the residual for which `_score` holds

    def __init__(
        self, design: Design, loss: Loss, penalty: GroupPenalty, tol: float, max_iter: int, n_fits: int = 1
    ) -> None:
        self.rows, self.start = design.rows, design.start
        width, n = self.rows.shape
        self.products: Floats | None = None  # of the rows and the response, where a Gram matrix will pay
        if loss.quadratic and 0 < width <= min(n, 400 * np.sqrt(n_fits)):
            self.products = cross_products(self.rows, loss.y - loss.offset, loss.weights)
            if n > 2 * width:
                self.rows, loss = compress(self.products)
        gram = None if self.products is None else self.products[:-1, :-1]
        self._hessian = (
            Curvature(self.rows, design.spread, loss.weights, gram)
            if loss.quadratic
            else ChangingCurvature(self.rows, design.spread, loss.weights)
        )
        self._sizes = np.diff(self.start)
        self._weights = np.r_[0.0, design.weights]
        self._reach = np.zeros(len(self._sizes))  # the spectral norm of each group
        np.maximum.at(
            self._reach, np.repeat(np.arange(len(self._sizes)), self._sizes), np.sqrt(design.spread)
        )
        self._free = (self._weights == 0) & (self._sizes > 0)
        self.coef, self.gradient = np.zeros(width), np.zeros(width)
        self._score = np.zeros(len(self._sizes))  # at or above each group's gradient norm
        self._is_member, self._level = self._free.copy(), self._weights
        self._admit(0.0)
        self._watched = 1.0  # the share of its level above which an outsider's gradient is kept exact
        self._shaken_at = np.inf  # the last alpha at which `_finish` did so
        self._restless = False  # whether outsiders are likely to enter at this alpha
        self._swept = 0  # sweeps at this alpha since the last Newton step
        super().__init__(loss, penalty.fold, tol, max_iter)

    def rivals(self, count: int) -> Ints:
        idle = np.setdiff1d(self._sizes[1:].nonzero()[0], self._last.point.terms)
        room = self._level - block_norms(self.rows @ self._residual, self._sizes)
        return idle[np.argsort(room[idle + 1])[:count]]

    # The working set

    def _admit(self, share: float) -> None:
        members = np.empty(len(self._score), dtype=np.int64)
        count, self._width = group_checks.admit(
            self.start, self._score, self._level, share, self._is_member, members
        )
        self.members = members[:count]

    def _anticipate(self, last_alpha: float) -> None:
        # The strong rule: a gradient norm seldom rises faster than alpha falls.
        fall = max(0.7, self._alpha / last_alpha) if self._alpha else 1.0
        share = max(0.7, 2 - 1 / fall)
        if self.products is not None:  # a member at zero then costs next to nothing
            share *= 0.6
        self._restless = self._last.n_iter > 25
        self._watched = share * fall  # the next level will be lower again
        self._is_member = self._free.copy()
        self._is_member[1:][self._last.point.terms] = True
        self._admit(share)

    def _point(self) -> Point:
        terms, coef = np.empty((2, len(self.members)), dtype=np.int64), np.empty(self._width)
        count, width = group_checks.pack(self.start, self.members, self.coef, terms, coef)
        intercept = self.coef.item(0) if self.start[1] else 0.0
        return Point(terms[0, :count], terms[1, :count], coef[:width], intercept)

    def _scatter(self, point: Point) -> Floats:
        coef = np.zeros(len(self.coef))
        coef[: self.start[1]] = point.intercept
        coef[spans(self.start[point.terms + 1], point.sizes)[1]] = point.coef
        self._is_member[point.terms + 1] = True
        self._admit(np.inf)
        return coef

    # The loss

    def _columns(self, chosen: Ints) -> Floats:
        return self.rows[chosen]

    def _predictor(self, rough: bool) -> Floats:
        eta = self.loss.offset.copy()
        accumulate(self.rows, self.coef, eta)
        return eta

    def _correlate(self) -> None:
        correlate(self.rows, self.start, self.members, self._residual, self.gradient)

    def _column_lengths(self) -> Floats:
        return self._reach[1:]

    # The penalty

    def _set_levels(self, anchor: Point | None) -> None:
        self._level = self._alpha * self._weights
        if anchor is not None:
            to_slopes(self._norms(self._scatter(anchor)), self._level, *self.fold)

    def _penalty(self) -> float:
        return group_checks.penalty_value(self.start, self.members, self.coef, self._level, *self._shape)

    def _slopes(self, coef: Floats) -> Floats:
        slopes = self._level.copy()
        to_slopes(self._norms(coef), slopes, *self._shape)
        return slopes

    def _flat_rows(self) -> tuple[Ints, Ints]:
        flat = self.members[self._slopes(self.coef)[self.members] == 0]
        return flat, spans(self.start[flat], self._sizes[flat])[1]

    # Optimality

    def _inside(self, target: float) -> float:
        return group_checks.stationarity(
            self.start, self.members, self.coef, self.gradient, self._level, *self._shape, self._score
        )

    def _screen(self, inside: float, target: float) -> float:
        worst = group_checks.screen(
            *(self._hessian.singles, self.start, self._is_member, self._residual, self._screened),
            *(self.loss.weights, self._reach, self._level, self._watched, self._score),
        )
        self._screened = self._residual
        self._restless = worst > target
        if self._restless:
            self._admit(1.0)
        return max(inside, worst)

    def _infeasibility(self) -> float:
        return group_checks.infeasibility(self._score, self._level)

    def _dual_norm(self) -> float:
        self._score = block_norms(self.rows @ self._residual, self._sizes)
        self._screened = self._residual
        penalised = self._weights > 0
        return float((self._score[penalised] / self._weights[penalised]).max(initial=0))

    # Descent

    def _finish(self, tight: bool) -> Solution:
        """Near saturation the local minima are many, and a path sticks in poor ones. So it is shaken.

        A few sweeps under a stiffer MCP part the strong groups from the weak. The fit that follows is kept
        only if it is below the start.
        """
        last, (width, n) = self._last, self.rows.shape
        crowded = self.products is None and width > n and len(last.point.coef) > _NEARLY_SATURATED * n
        rugged = crowded and self._shape.concavity > 0 and self.loss.quadratic
        if not (rugged and self._alpha < min(last.alpha, 0.93 * self._shaken_at)):
            return super()._finish(tight)
        self._shaken_at, ceiling, saved = self._alpha, self._objective(), self._snapshot()
        self._differentiate()
        self.coef = self.coef.copy()
        self._sweep(self._curvature(), 1.4 * self._level, Fold(0.0, self._shape.concavity), 0.0, 6)
        self._evaluate(rough=True)
        solution = super()._finish(tight)
        if solution.certificate.converged and self._objective() <= ceiling:
            return solution
        self._restore(saved)
        return super()._finish(tight)

    def _descend(self, damping: float, accuracy: float, max_passes: int) -> int:
        width, n = self._width + 1, self._hessian.row_length
        # Sweep until that has cost about as much as a Newton step would.
        newton_cost = int(40 + width / 8 * (1 + width / (3 * n)) + 1e6 / (width * n))
        budget = min(max_passes, newton_cost, max(10, int(WORK_PER_CALL / (width * n))))
        # A concave fit can leap when a group enters, so look for such groups before going for many digits.
        early = self._restless and self._shape.concavity > 0 and self.products is None
        early = early and accuracy < 2e3 * self._goal
        accuracy = 2e3 * self._goal if early else accuracy
        # A sweep measures each block's residual before its step, which then falls by about half.
        sweeps = self._sweep(self._curvature(damping), self._level, self._shape, 1.5 * accuracy, budget)
        self._hessian.charge(sweeps, width, self._rounds)
        self._evaluate(rough=accuracy > self._rough_above)
        if early:
            self._differentiate()
            self._screen(0.0, self._goal)
        self._swept = sweeps + (self._swept if self._rounds else 0)
        stuck = (sweeps == budget and self._swept >= newton_cost) or self._rounds > 8
        if stuck and sweeps < max_passes:
            self._swept = 0
            self._newton_step()
        return sweeps

    def _sweep(self, curvature: Floats, level: Floats, shape: Fold, tolerance: float, budget: int) -> int:
        operands = self._hessian.operands(curvature, self._rounds)
        return blocks.descend(
            *operands, self.start, self.members, self.coef, self.gradient, level, *shape, tolerance, budget
        )

    def _newton_step(self) -> None:
        """On the groups that are not zero, where the objective is smooth."""
        active = self._norms(self.coef).nonzero()[0]
        sizes, level = self._sizes[active], self._level[active]
        rows = spans(self.start[active], sizes)[1]
        if not 0 < len(rows) <= _WIDEST_NEWTON_STEP:
            return
        self._differentiate()
        if self.products is None:
            weighted = self.rows[rows]
            weighted *= np.sqrt(self._curvature())
            gram = weighted @ weighted.T
        else:
            gram = self.products.take(rows, 0).take(rows, 1)
        slopes = self._slopes(self.coef)[active]
        bends = -self._shape.concavity * ((slopes > 0) & (slopes < level))
        gradient, coef, before = self.gradient[rows], self.coef[rows], self._objective()
        for trial in newton_trials(gram, gradient, coef, sizes, slopes, bends, level > 0):
            new = self.coef.copy()
            new[rows] = trial
            if self._try(new):
                break
        else:
            return
        # Where the objective curves downwards, the step is far too short.
        for _ in range(12 if bends.any() else 0):
            if self._objective() > before - 100 * self._rounding:  # such a gain says nothing of the shape
                return
            before, new = self._objective(), self.coef.copy()
            new[rows] += new[rows] - coef
            self._try(new)
