"""The fast solver for disjoint groups: block coordinate descent, with Newton steps where that is slow."""

import numpy as np
from scipy.linalg.lapack import dposv

from ...arrays import Floats, Ints, block_norms, spans
from ...penalties.group import GroupPenalty
from ..designs import Design
from ..hessian import group_hessian
from ..kernels import blocks
from ..kernels.folded import to_slopes
from ..kernels.linear import term_norms
from ..losses import Loss
from ..records import Point
from .compress import compress
from .working_set import WORK_PER_CALL, WorkingSetSolver

_WIDEST_NEWTON_STEP = 3000
import os

_NF = float(os.environ.get("NF", 1))


class GroupSolver(WorkingSetSolver):
    """Blocks are the design's own: the intercept, then the groups. `n_fits` is how many alphas will follow."""

    def __init__(
        self, design: Design, loss: Loss, penalty: GroupPenalty, tol: float, max_iter: int, n_fits: int = 1
    ) -> None:
        self.rows, self.start, self._spread = design.rows, design.start, design.spread
        width, n = self.rows.shape
        if loss.quadratic and n > 2 * width and 0 < width < 400 * np.sqrt(n_fits):
            self.rows, loss = compress(self.rows, loss)
        self._singles = self.rows.astype(np.float32)
        self._sizes = np.diff(self.start)
        self._weights = np.r_[0.0, design.weights]
        self._group_of_row = np.repeat(np.arange(len(self._sizes)), self._sizes)
        self._reach = np.zeros(len(self._sizes))  # the spectral norm of each group
        np.maximum.at(self._reach, self._group_of_row, np.sqrt(self._spread))
        self._free = (self._weights == 0) & (self._sizes > 0)
        self._set_members(self._free)
        self.coef, self.gradient, self._bound = np.zeros(width), np.zeros(width), np.zeros(width)
        self._bounded = loss.weights  # the curvature for which `_bound` holds
        if loss.quadratic:
            self._bound[:] = self._spread
        self._score = np.full(len(self._sizes), np.inf) * 1  # above each group's gradient norm
        self._score[self._sizes == 0] = 0
        self._screened = np.zeros(len(loss.y))
        self._last_alpha_ratio = 1.0
        super().__init__(loss, penalty.fold, tol, max_iter)

    def rivals(self, count: int) -> Ints:
        idle = np.setdiff1d(self._sizes[1:].nonzero()[0], self._last.point.terms)
        room = self._level - block_norms(self.rows @ self._residual, self._sizes)
        return idle[np.argsort(room[idle + 1])[:count]]

    def _set_members(self, chosen: np.ndarray) -> None:
        self._is_member = chosen
        self.members = chosen.nonzero()[0]

    def _norms(self, coef: Floats) -> Floats:
        norms = np.empty(len(self._sizes))
        term_norms(coef, self.start, norms)
        return norms

    def _slopes(self, coef: Floats) -> Floats:
        slopes = self._level.copy()
        to_slopes(self._norms(coef), slopes, *self._shape)
        return slopes

    def _gradient_bound(self) -> float:
        size = np.abs(self.loss.y) + np.abs(self._mean)
        return (
            float(
                np.sqrt(self.loss.weights @ size**2)
                * self._reach[1:].min(initial=np.inf, where=self._reach[1:] > 0)
            )
            if self._reach[1:].any()
            else float(np.sqrt(self.loss.weights @ size**2))
        )

    def _dual_norm(self) -> float:
        self._score = block_norms(self.rows @ self._residual, self._sizes)
        self._screened = self._residual
        penalised = self._weights > 0
        return float((self._score[penalised] / self._weights[penalised]).max(initial=0))

    def _set_levels(self, anchor: Point | None) -> None:
        self._level = self._alpha * self._weights
        if anchor is not None:
            to_slopes(self._norms(self._scatter(anchor)), self._level, *self.fold)

    def _penalty(self) -> float:
        return blocks.penalty_value(self.start, self.members, self.coef, self._level, *self._shape)

    def _inside(self, target: float) -> float:
        return blocks.stationarity(
            self.start, self.members, self.coef, self.gradient, self._level, *self._shape, self._score
        )

    def _screen(self, inside: float, target: float) -> float:
        outsiders, weights = (~self._is_member).nonzero()[0], self.loss.weights
        if len(outsiders) == 0:
            return inside
        change = self._residual - self._screened
        drift = np.sqrt(change @ (change / weights))
        rounding = (len(weights) + 2) * 2.0**-24 * np.sqrt(self._residual @ (self._residual / weights))
        self._screened = self._residual
        single, watched = self._residual.astype(np.float32), self._level * self._last_alpha_ratio
        blocks.screen(
            self._singles, self.start, outsiders, single, self._reach, drift, rounding, watched, self._score
        )
        excess = (self._score - self._level)[outsiders]
        worst = excess.max()
        if worst > target:
            self._admit(outsiders[excess > 0])
        return max(inside, worst)

    def _admit(self, groups: Ints) -> None:
        room = max(20, len(self.members))
        if len(groups) > room:
            groups = groups[np.argpartition((self._level - self._score)[groups], room)[:room]]
        self._is_member[groups] = True
        self._set_members(self._is_member)

    def _infeasibility(self) -> float:
        penalised = self._level > 0
        return float((self._score[penalised] / self._level[penalised]).max(initial=0))

    def _anticipate(self, last_alpha: float) -> None:
        # The strong rule: a gradient norm seldom rises faster than alpha falls.
        self._last_alpha_ratio = max(0.7, 2 - last_alpha / self._alpha) if self._alpha else 1.0
        self._set_members(self._free | (self._norms(self.coef) > 0))
        self._admit(((self._score > self._level * self._last_alpha_ratio) & ~self._is_member).nonzero()[0])

    def _descend(self, damping: float, accuracy: float, max_passes: int) -> int:
        curvature, cap = self._curvature(damping), 1.0
        if curvature is not self._bounded:
            ratio = curvature / self._bounded
            cap = float((curvature / self.loss.weights).max())
            # Descent survives steps up to twice too long, so the bounds need not follow every change.
            if ratio.max() > 1.5 or curvature.sum() < 0.8 * self._bounded.sum() or self._rounds > 5:
                self._bound[:], self._bounded = 0, curvature
        width, n = int(self._sizes[self.members].sum()), len(curvature)
        # Sweep until that has cost as much as a Newton step would.
        newton_cost = _NF * (30 + width / 12 * (1 + width / (3 * n)) + 1e6 / (width * n + 1))
        budget = int(max(1, min(max_passes, newton_cost, max(10, WORK_PER_CALL / (width * n + 1)))))
        sweeps = blocks.descend(
            *(
                self._singles,
                self.start,
                self.members,
                self.coef,
                self.gradient,
                curvature.astype(np.float32),
            ),
            *(self._spread, cap, self._bound, self._level, *self._shape, accuracy, budget),
        )
        self._evaluate()
        self._swept = sweeps + (self._swept if self._rounds else 0)
        STATS[0] += sweeps
        STATS[1] += 1
        STATS[3] += sweeps * width
        if (
            self._swept >= int(newton_cost)
            and sweeps == budget < max_passes
            or self._rounds > 8
            and sweeps < max_passes
        ):
            self._swept = 0
            STATS[2] += 1
            self._newton_step()
        return sweeps

    def _newton_step(self) -> None:
        """On the groups that are not zero, where the objective is smooth."""
        norms = self._norms(self.coef)
        active = (norms > 0).nonzero()[0]
        group, rows = spans(self.start[active], self._sizes[active])
        if not 0 < len(rows) <= _WIDEST_NEWTON_STEP:
            return
        self._differentiate()
        slopes, level, norms = self._slopes(self.coef)[active], self._level[active], norms[active]
        coef, sizes = self.coef[rows], self._sizes[active]
        direction, weighted = coef / norms[group], self.rows[rows]
        weighted *= np.sqrt(self._curvature())
        gram = weighted @ weighted.T
        gram.flat[:: len(rows) + 1] *= 1 + 1e-13
        bends = -self._shape.concavity * ((slopes > 0) & (slopes < level))
        # Where the true Hessian is not positive definite, that of the tangent penalty is.
        for share in (1.0, 0.0) if bends.any() else (0.0,):
            hessian = group_hessian(gram, coef, sizes, slopes, share * bends)
            _, step, failed = dposv(
                hessian.T, self.gradient[rows] - slopes[group] * direction, overwrite_a=True
            )
            if not failed:
                break
        else:
            return
        # A group that would pass the kink at zero stops there. Failing that, stop at the first kink.
        inward = np.where(level > 0, -np.bincount(group, step * direction) / norms, 0)
        first_kink = 1 / max(1, inward.max())
        for length in np.unique([1, 0.25, first_kink, first_kink / 8])[::-1]:
            new = self.coef.copy()
            new[rows] = (coef + length * step) * (length * inward < 1 - 1e-12)[group]
            if self._try(new):
                return

    def _flat_rows(self) -> tuple[Ints, Ints]:
        flat = self.members[self._slopes(self.coef)[self.members] == 0]
        return flat, spans(self.start[flat], self._sizes[flat])[1]

    def _point(self) -> Point:
        selected = self._norms(self.coef) > 0
        selected[0] = False
        terms = selected.nonzero()[0]
        intercept = float(self.coef[0]) if self.start[1] else 0.0
        return Point(terms - 1, self._sizes[terms], self.coef[selected[self._group_of_row]], intercept)

    def _scatter(self, point: Point) -> Floats:
        coef = np.zeros(len(self.coef))
        coef[: self.start[1]] = point.intercept
        coef[spans(self.start[point.terms + 1], point.sizes)[1]] = point.coef
        self._is_member[point.terms + 1] = True
        self._set_members(self._is_member)
        return coef


STATS = [0, 0, 0, 0]
