"""The outer loop of both fast solvers, for every loss: proximal Newton steps on a growing working set."""

from abc import ABC, abstractmethod

import numpy as np

from ...arrays import Floats, Ints
from ...kernels.linear import extrapolate, term_norms
from ...penalties.group import CONVEX, Fold
from ..losses import Loss
from ..records import Certificate, Point, Solution
from ..unpenalised import diverges

# Multiply-adds per kernel call: a fraction of a second, after which Python can notice Ctrl-C.
WORK_PER_CALL = 1e9
_PATIENCE = 8


class WorkingSetSolver(ABC):
    """Block t is coef[start[t]:start[t + 1]]. Only `members` may be non-zero."""

    start: Ints
    members: Ints
    coef: Floats
    gradient: Floats  # downhill, and current on the members after `_differentiate`
    alpha_max: float
    _eta: Floats
    _mean: Floats
    _loss_value: float
    _known_penalty: float | None  # at `coef`, once asked for
    _scale = np.inf  # the unit of kkt, once alpha_max is known
    _rough = False  # whether the predictor and the gradient are estimates, which steer but never certify

    def __init__(self, loss: Loss, fold: Fold, tol: float, max_iter: int) -> None:
        """Fit the free terms, which a subclass has made the only members, and find alpha_max."""
        self.loss, self.fold, self.tol, self.max_iter = loss, fold, tol, max_iter
        self.convex = fold.concavity == 0
        self._trail: list[tuple[float, Floats]] = []
        self._finite: set[int] = set()
        self.coef[: self.start[1]] = loss.first_intercept() if self.start[1] else 0
        self._aim(0.0, None)
        self._evaluate()
        self._differentiate()
        # Rounding in the gradient is of this order, whatever the free terms explain.
        lengths, size = self._column_lengths(), np.abs(loss.y) + np.abs(self._mean)
        shortest = lengths[lengths > 0].min() if lengths.any() else 1
        self._noise = noise = float(1e-15 * np.sqrt(loss.weights @ size**2) * shortest)
        self._rounding = 1e-14 * self._loss_value
        worst, passes = self._converge(100 * noise, screen=False)
        point, unbounded = self._point(), self._is_unbounded()
        self.alpha_max = self._dual_norm()
        if self.alpha_max <= 1e4 * noise:
            self.alpha_max = 0.0
        self._scale, self._least_target = self.alpha_max or 1e15 * noise or 1.0, 10 * noise
        certificate = Certificate(not unbounded, worst / self._scale, 0.0)
        self.null = self._last = Solution(point, np.inf, certificate, self._loss_value, passes, unbounded)

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        self._trail = []
        self._approach(alpha, anchor)
        self._aim(alpha, anchor)
        return self._finish(tight)

    def follow(self, previous: Solution, alpha: float, tight: bool = False) -> Solution:
        if previous is not self._last:
            self._move_to(previous.point)
            self._last = previous
        self._approach(alpha, None)
        self._aim(alpha, None)
        if alpha < self._last.alpha < np.inf:
            self._trail = [*self._trail[-2:], (self._last.alpha, self.coef.copy())]
            self._anticipate(self._last.alpha)
            self._extrapolate()
        return self._finish(tight)

    def assess(self, point: Point, alpha: float, anchor: Point | None = None) -> Solution:
        if point is not self._last.point:
            self._move_to(point)
        self._aim(alpha, anchor)
        target = self._target(tight=True)
        while True:
            self._differentiate()
            size, worst = len(self.members), self._screen(self._inside(target), target)
            # An outsider's residual is an upper bound, which admitting it makes exact.
            if worst <= target or len(self.members) == size or worst > 1e-3 * self._scale:
                self._last = self._solution(worst, 0)
                return self._last

    def _move_to(self, point: Point) -> None:
        self._trail = []
        self.coef = self._scatter(point)
        self._evaluate()
        self._differentiate()

    def _aim(self, alpha: float, anchor: Point | None) -> None:
        """Set the problem: the penalty itself at alpha, or its tangent at the anchor."""
        self._alpha, self._shape = alpha, self.fold if anchor is None else CONVEX
        self._set_levels(None if self.convex else anchor)
        self._known_penalty = None

    def _target(self, tight: bool) -> float:
        # Far down the path tol * alpha_max would be a large share of alpha itself.
        target = self.tol * min(self._scale, 1e4 * self._alpha or np.inf)
        if tight and self.tol <= 1e-6:  # a looser tol asks for speed
            target *= 1e-3 if self.loss.quadratic else 1e-4  # a likelihood can be very flat
        return max(target, self._least_target)

    def _finish(self, tight: bool) -> Solution:
        worst, passes = self._converge(self._target(tight))
        self._last = self._solution(worst, passes)
        return self._last

    def _converge(self, target: float, screen: bool = True) -> tuple[float, int]:
        """Returns the largest residual and the number of passes of the inner solver."""
        passes, idle, best, damping, finest = 0, 0, np.inf, 0.0, 0.3 * target
        self._rounds, self._goal, self._rough_above = 0, target, max(target, 1e-6 * self._scale)
        while True:
            self._differentiate()
            worst = self._inside(target)
            if worst < 0.9 * best:
                best, idle = worst, 0
            exhausted = passes >= self.max_iter or idle > _PATIENCE
            if worst <= target or exhausted:
                if self._rough:
                    self._evaluate()
                    continue
                size = len(self.members)
                worst = self._screen(worst, target) if screen else worst
                if worst <= target or exhausted:
                    return worst, passes
                if len(self.members) > size:
                    best = np.inf
                    continue
            if idle or worst < 3 * target:
                finest = min(finest, 0.3 * max(worst, target) / (1 + idle) ** 2)
            forcing = 1e-5 if self.loss.quadratic else 3e-3
            objective, saved = self._objective(), self._snapshot()
            self.coef = self.coef.copy()
            passes += self._descend(damping, max(finest, forcing * worst), self.max_iter - passes)
            self._rounds += 1
            gain = objective - self._objective()
            idle += gain <= self._rounding
            if gain >= -self._rounding or gain >= -target * np.abs(self.coef).max():
                damping = damping / 4 if damping > 0.01 else 0.0
            else:
                self._restore(saved)
                if self._rough:  # the estimate may be to blame
                    self._evaluate()
                else:
                    damping = 4 * damping or 0.25
                self._rough_above = np.inf
                idle -= damping < 1e6

    def _norms(self, values: Floats) -> Floats:
        norms = np.empty(len(self.start) - 1)
        term_norms(values, self.start, norms)
        return norms

    def _evaluate(self, rough: bool = False, estimate: Floats | None = None) -> None:
        """`rough` allows an estimate, as the point is not expected to be the last."""
        self._rough = estimate is not None
        self._eta = self._predictor(rough) if estimate is None else estimate
        self._loss_value, self._known_penalty = self.loss.value(self._eta), None

    def _differentiate(self) -> None:
        self._mean = self.loss.mean(self._eta)
        self._residual = self.loss.weights * (self.loss.y - self._mean)
        self._correlate()

    def _curvature(self, damping: float = 0.0) -> Floats:
        if self.loss.quadratic and not damping:
            return self.loss.weights
        variance = self.loss.variance(self._mean)
        return self.loss.weights * (variance + (damping + 1e-12) * (self.loss.weights @ variance + 1e-20))

    def _objective(self) -> float:
        if self._known_penalty is None:
            self._known_penalty = self._penalty()
        return self._loss_value + self._known_penalty

    def _snapshot(self) -> tuple:
        """Valid as long as `coef` is replaced, not written to."""
        return self.coef, self._eta, self._loss_value, self._known_penalty, self._rough

    def _restore(self, snapshot: tuple) -> None:
        self.coef, self._eta, self._loss_value, self._known_penalty, self._rough = snapshot

    def _try(self, coef: Floats, rough: bool = False, estimate: Floats | None = None) -> bool:
        """Move to coef if that lowers the objective. `estimate` is its predictor, if that is known."""
        objective, saved = self._objective(), self._snapshot()
        self.coef = coef
        self._evaluate(rough, estimate)
        if self._objective() <= objective + self._rounding:
            return True
        self._restore(saved)
        return False

    def _extrapolate(self) -> None:
        """Continue the polynomial through the last solutions on the path."""
        if len(self._trail) < 2:
            return
        (a2, older), (a1, old), (a0, last) = self._trail[0], *self._trail[-2:]
        guess = np.empty(len(last))
        if extrapolate((a2, a1, a0, self._alpha), older, old, last, guess) > self.tol:
            self._try(guess, rough=True)

    def _gap(self) -> float:
        """The relative duality gap at the residual, shrunk until it is dual feasible."""
        if self._shape.concavity > 0:
            return np.nan
        shrinkage, penalty = 1 / max(1.0, self._infeasibility()), self._objective() - self._loss_value
        slack = abs(penalty - shrinkage * (self.gradient @ self.coef))
        gap = self.loss.fenchel_gap(self._mean, shrinkage) + slack
        return float(gap and gap / max(self._loss_value + penalty, self._rounding))

    def _solution(self, worst: float, passes: int) -> Solution:
        kkt, unbounded = float(worst / self._scale), self._is_unbounded()
        certificate = Certificate(kkt <= self.tol and not unbounded, kkt, self._gap())
        return Solution(self._point(), self._alpha, certificate, self._loss_value, passes, unbounded)

    def _is_unbounded(self) -> bool:
        # A convex penalty leaves only the free terms unshrunk, and those were fitted first.
        if self.loss.quadratic or (self.convex and self._alpha > 0):
            return False
        # Only a row that is fitted almost perfectly can be on its way to infinity.
        if self.loss.variance(self._mean).min() > 0.01:
            return False
        names, rows = self._flat_rows()
        if len(rows) <= self.start[1] or self._finite.issuperset(names.tolist()):
            return False
        if diverges(self._columns(rows), self.loss, self._eta):
            return True
        self._finite = set(names.tolist())
        return False

    def _approach(self, alpha: float, anchor: Point | None) -> None:  # noqa: B027
        """Prepare for an alpha far below the last one."""

    @abstractmethod
    def rivals(self, count: int) -> Ints:
        """The terms at zero that are nearest to entering the last solution."""

    @abstractmethod
    def _columns(self, chosen: Ints) -> Floats:
        """The columns that these entries of `coef` multiply, one to a row."""

    @abstractmethod
    def _predictor(self, rough: bool) -> Floats:
        """The linear predictor at `coef`. Sets `_rough` if it is an estimate."""

    @abstractmethod
    def _correlate(self) -> None:
        """Set `gradient` from the residual."""

    @abstractmethod
    def _column_lengths(self) -> Floats:
        """The root mean square of each variable's columns."""

    @abstractmethod
    def _dual_norm(self) -> float:
        """The least alpha at which the current point is optimal."""

    @abstractmethod
    def _set_levels(self, anchor: Point | None) -> None: ...

    @abstractmethod
    def _penalty(self) -> float: ...

    @abstractmethod
    def _inside(self, target: float) -> float:
        """The largest stationarity residual among the members."""

    @abstractmethod
    def _screen(self, inside: float, target: float) -> float:
        """The largest residual over all terms. The worst outsiders become members."""

    @abstractmethod
    def _infeasibility(self) -> float:
        """A bound on the dual norm of the gradient at the last screening; 1 is feasible."""

    @abstractmethod
    def _anticipate(self, last_alpha: float) -> None:
        """Choose the members for the next alpha from the gradient at the last one."""

    @abstractmethod
    def _descend(self, damping: float, accuracy: float, max_passes: int) -> int:
        """Minimise the quadratic model over the members, evaluate the loss, and count the passes."""

    @abstractmethod
    def _flat_rows(self) -> tuple[Ints, Ints]:
        """The keys and the rows of the members on which the penalty has no slope."""

    @abstractmethod
    def _point(self) -> Point: ...

    @abstractmethod
    def _scatter(self, point: Point) -> Floats:
        """Make the point's terms members, and lay its coefficients out like `coef`."""
