"""The loss's Hessian as the kernels apply it: through the columns, or a Gram matrix that is seldom renewed."""

from itertools import combinations_with_replacement

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Singles
from ...designs.columns import Columns, aligned_singles
from ...kernels.block_steps import compare_curvatures
from ...kernels.hessian import Hessian
from ...losses import Loss

_NO_GRAM, _NO_SINGLES = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32)


class Curvature:
    """It only steers, so it may be stale or in single precision. `gram` is that of least squares, if known."""

    def __init__(self, columns: Columns, loss: Loss, outputs: int, gram: Floats | None = None) -> None:
        self._columns, self._loss, self._outputs = columns, loss, outputs
        self._weights = self._bounded = loss.weights  # of the present Hessian, and of the blocks' bounds
        self._coupling: Floats | None = None
        self._gram = _NO_GRAM if gram is None else np.kron(gram, np.eye(outputs)) if outputs > 1 else gram.copy()
        self._last: Hessian | None = None
        self._damping = self._wasted = 0.0
        self.cap = 1.0  # no row's curvature is above this times its weight
        self.version = 0  # counts the changes after which bounds on the blocks must be renewed

    @property
    def mean(self) -> float:
        return float(self._weights.sum()) / self._outputs

    def at(self, eta: Floats, damping: float, start: Ints, members: Ints, by_gram: bool, fits: int, attempt: int) -> Hessian:
        """`fits` share it in this round, and `attempt` counts their rounds so far."""
        last, width = self._last, int(start[-1])
        if self._loss.quadratic:
            renewed = damping != self._damping
            if renewed:
                self._gram = self._gram * ((1 + damping) / (1 + self._damping))
                self._weights, self.cap, self.version = self._loss.weights * (1 + damping), 1 + damping, self.version + 1
        else:
            renewed = self._follow(eta, damping, by_gram, fits, attempt)
        self._damping = damping
        if last and not renewed and last.start is start and by_gram == bool(len(last.gram)):
            return last if last.members is members else last._replace(members=members)
        columns, outputs = self._columns, self._outputs
        if by_gram:
            self._extend_gram(width, single=attempt < tuning.ROUNDS_IN_SINGLE_PRECISION)
            parts = self._gram, aligned_singles(self._gram), columns.placeholder, outputs, 0
            self._last = Hessian(*parts, _NO_SINGLES.ravel(), _NO_SINGLES, _NO_GRAM, start, start // outputs, members)
        else:
            parts = _NO_GRAM, _NO_SINGLES, columns.singles, outputs, columns.length
            self._last = Hessian(*parts, *self._through_columns(start // outputs, members), start, start // outputs, members)
            if self._last.low_rank.size:  # which holds only these members' rows
                self._last, last = None, self._last
                return last
        return self._last

    def _follow(self, eta: Floats, damping: float, by_gram: bool, fits: int, attempt: int) -> bool:
        """Take the curvature at eta, unless the rounds that a stale Gram matrix has wasted cost less than a new one."""
        loss, curvature = self._loss, self._loss.curvature(eta)
        weights = loss.weights * (curvature + (damping + 1e-12) * (loss.weights.dot(curvature) + 1e-20))
        cap, rise, growth, change = compare_curvatures(weights, self._bounded, loss.weights)
        if by_gram and len(self._gram) and damping == self._damping:
            round_work, gram_work = tuning.round_and_gram_work(fits, len(self._gram), self._columns.n)
            self._wasted += round_work * (1 if attempt > tuning.STALE_GRAM_ROUNDS else min(1, change / tuning.STALE_GRAM_CHANGE[0]))
            if self._wasted < gram_work and change < tuning.STALE_GRAM_CHANGE[1]:
                return False
        # Descent survives steps up to twice too long, so the bounds need not follow every change.
        if by_gram or rise > tuning.BOUND_RISE or growth < tuning.BOUND_FALL or attempt > tuning.BOUND_ROUNDS or not self.version:
            self._bounded, self.version = weights, self.version + 1
        self._weights, self.cap, self._coupling, self._gram, self._wasted = weights, cap, loss.coupling(eta), _NO_GRAM, 0.0
        return True

    def _extend_gram(self, width: int, single: bool) -> None:
        """To the columns that have been added."""
        columns, outputs, old = self._columns, self._outputs, len(self._gram)
        if old == width:
            return
        single &= not self._loss.quadratic and width**2 * columns.n > tuning.SINGLE_GRAM_WORK
        weights, first = self._weights.reshape(outputs, -1), old // outputs
        if self._loss.quadratic or outputs == 1:
            added = columns.gram(weights[0], first, single)
            added = np.kron(added, np.eye(outputs)) if outputs > 1 else added
        else:
            added, shares = np.zeros((width - old, width)), weights / weights.sum(axis=0)
            for k, other in combinations_with_replacement(range(outputs), 2):
                if k != other:  # the form is the sum over pairs of outputs of their squared difference
                    block = columns.gram(weights[k] * shares[other], first, single)
                    added[k::outputs, other::outputs] = added[other::outputs, k::outputs] = -block
                    added[k::outputs, k::outputs] += block
                    added[other::outputs, other::outputs] += block
        if self._coupling is not None:
            coupled = columns.project(self._coupling, np.array([0, width]), np.zeros(1, dtype=np.int64))
            added -= coupled[:, old:].T @ coupled
        if old:
            known, self._gram = self._gram, np.empty((width, width))
            self._gram[:old, :old], self._gram[old:], self._gram[:old, old:] = known, added, added[:, :old].T
        else:
            self._gram = added

    def _through_columns(self, start: Ints, members: Ints) -> tuple[Singles, Singles, Floats]:
        """A `Hessian`'s weights, shares and low_rank."""
        columns, outputs = self._columns, self._outputs
        weights = self._weights.reshape(outputs, -1)
        rows = np.zeros((outputs + self._loss.couples_outputs, columns.length), dtype=np.float32)
        rows[:outputs, : columns.n], shares = weights, _NO_SINGLES
        if self._loss.couples_outputs:
            shares = np.zeros((outputs, columns.length), dtype=np.float32)
            shares[:, : columns.n], rows[outputs, : columns.n] = weights / weights.sum(axis=0), -weights.sum(axis=0)
        parts, signs = [np.empty((0, columns.width * outputs))], []
        if self._coupling is not None:
            parts.append(columns.project(self._coupling, start, members))
            signs += [-1.0] * len(self._coupling)
        for vectors, sign in self._centring(start, members) if len(columns.shift) else ():
            parts.append(vectors)
            signs += [sign] * len(vectors)
        return np.concatenate([rows.ravel(), np.float32(signs)]), shares, np.ascontiguousarray(np.concatenate(parts).T)

    def _centring(self, start: Ints, members: Ints) -> list[tuple[Floats, float]]:
        """The form that the columns' `shift` adds, as squares with their signs.

        With A the centred columns' products with each output's column of ones, under the Hessian, S the
        products of those among themselves and M the shifts, it is -M A' - A M' - M S M'.
        """
        columns, outputs = self._columns, self._outputs
        weights = self._weights.reshape(outputs, -1)
        ones = np.eye(outputs)[:, :, None] - self._loss.couples_outputs * (weights / weights.sum(axis=0))[:, None]
        images = (ones * weights).reshape(outputs**2, -1)
        products = columns.project(images, start, members).reshape(outputs, outputs, -1).mT.reshape(outputs, -1)
        sizes, axes = np.linalg.eigh(images.sum(axis=1).reshape(outputs, outputs))
        roots, axes = np.sqrt(sizes[sizes > 1e-12 * sizes[-1], None]), axes.T[sizes > 1e-12 * sizes[-1]]
        products = axes @ products / roots
        return [(products, 1.0), (products + roots * np.kron(columns.shift, axes), -1.0)]
