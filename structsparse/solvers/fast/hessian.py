"""The loss's Hessian as the kernels apply it: through the columns, or through a Gram matrix."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Singles, spans
from ...designs.columns import Columns, aligned_singles, aligned_zeros
from ...kernels.hessian import Hessian, Scratch
from ...losses import Loss

_NO_GRAM, _NO_SINGLES, _NO_ENDS = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32), np.empty((0, 0, 0))
_NO_CAP = 1e100


@dataclass(eq=False)
class _Snapshot:
    """The curvature at one eta."""

    weights: Floats
    eta: Floats
    coupling: Floats | None
    damping: float
    gram: Floats  # of the columns that there were when it was last needed
    row: int = -1  # of the present stretch, at which it was taken


class Curvature:
    """It only steers, so it may be stale or rounded. `gram` is that of least squares, if known."""

    def __init__(self, columns: Columns, loss: Loss, outputs: int, gram: Floats | None = None) -> None:
        self._columns, self._loss, self._outputs = columns, loss, outputs
        self._latest = _Snapshot(
            loss.weights, loss.offset, None, 0.0, _NO_GRAM if gram is None else self._for_each_output(gram)
        )
        # That with which the present stretch began, if it is not the latest.
        self._near: _Snapshot | None = None
        self._hessian: Hessian | None = None
        self._followed = False
        self._wasted, self._rank = 0.0, tuning.COUPLING_RANKS[0]
        self._cap = 1.0  # no row's curvature is above this times its weight

    @property
    def weights(self) -> Floats:
        return self._latest.weights

    @property
    def mean(self) -> float:
        return float(self._latest.weights.sum()) / self._outputs

    @property
    def damping(self) -> float:
        return self._latest.damping

    @property
    def has_plain_gram(self) -> bool:
        """One Gram matrix, of the loss's own curvature."""
        return len(self._latest.gram) > 0 and not (self.damping or self._near)

    def renew(self, eta: Floats) -> None:
        """Take the curvature here, for all alphas."""
        self._latest, self._cap = self._snapshot(eta, self._loss.curvature(eta), 0.0, -1)
        self._near, self._hessian, self._wasted = None, None, 0.0

    def update(self, etas: Floats, pending: Ints, damping: float, by_gram: bool, attempt: int) -> None:
        """For the `pending` rows of a stretch that has had so many rounds. At first, `etas` is its origin."""
        if attempt == 0 or damping:
            self._hessian, self._near, self._latest.row = None if self._near else self._hessian, None, -1
        if not self._loss.quadratic:
            self._renew_if_stale(etas, pending, damping, by_gram, attempt)
        elif damping != (old := self._latest).damping:
            gram = old.gram * (1 + damping) / (1 + old.damping)
            self._latest = _Snapshot(self._loss.weights * (1 + damping), old.eta, None, damping, gram)
            self._hessian, self._cap = None, 1 + damping

    def hessian(self, start: Ints, members: Ints, by_gram: bool, attempt: int, followed: bool) -> Hessian:
        """If the loss is `followed`, the kernel always reads the columns, and changes a Gram matrix."""
        last = self._hessian
        if (
            last
            and followed == self._followed
            and last.start is start
            and by_gram == bool(len(last.gram))
            and (last.members is members or not last.low_rank.size)
        ):
            return last if last.members is members else last._replace(members=members)
        columns, outputs, ends, width = self._columns, self._outputs, _NO_ENDS, start[-1]
        self._followed = followed
        gram, singles, length = _NO_GRAM, _NO_SINGLES, 0
        weights, shares, low_rank = _NO_SINGLES.ravel(), _NO_SINGLES, _NO_SINGLES
        if by_gram:
            gram = self._gram(self._latest, width, attempt)
            singles = aligned_singles(gram)
            if self._near:
                ends, gram = np.array([self._gram(self._near, width, attempt), gram]), np.empty_like(gram)
            gram = gram.copy() if followed else gram
        else:
            length = columns.length
            weights, shares, low_rank = self._through_columns(start // outputs, members)
        scratch = Scratch(
            np.empty(width),
            np.empty((outputs, width // outputs)),
            aligned_zeros(outputs, length) if length else _NO_SINGLES,
            np.empty(singles.shape[1] + len(weights), dtype=np.float32),
        )
        stored = columns.singles if followed or not by_gram else columns.placeholder
        cap, near = _NO_CAP if by_gram and followed else self._cap, self._near.row if self._near else -1
        self._hessian = Hessian(
            gram, singles, stored, outputs, columns.work * outputs, length, weights, shares, low_rank, start,
            start // outputs, np.array([cap]), ends, near, self._latest.row, scratch, members,
        )  # fmt: skip
        return self._hessian

    def _snapshot(self, eta: Floats, curvatures: Floats, damping: float, row: int) -> tuple[_Snapshot, float]:
        """From the loss's curvatures at eta. Also gives the largest, once they are damped."""
        loss = self._loss
        curvatures = curvatures + (damping + 1e-12) * (curvatures @ loss.weights + 1e-20)
        coupling = loss.coupling(eta, self._rank)
        return _Snapshot(curvatures * loss.weights, eta, coupling, damping, _NO_GRAM, row), curvatures.max()

    def _renew_if_stale(
        self, etas: Floats, pending: Ints, damping: float, by_gram: bool, attempt: int
    ) -> None:
        """Unless the rounds that a stale Gram matrix has wasted cost less than a new one.

        Gram matrices at both ends of a stretch are interpolated. Without them, its middle stands for it.
        """
        loss, old = self._loss, self._latest
        has_gram = by_gram and len(old.gram) > 0 and damping == old.damping
        at_end = has_gram and attempt > 0 and len(pending) > 1
        row = min(len(etas) - 1, int(pending[-1 if at_end else len(pending) // 2]))
        curvatures = loss.curvature(etas[row])
        change = np.abs(curvatures * loss.weights - old.weights).sum() / old.weights.sum()
        if old.coupling is not None and not by_gram and damping == old.damping:
            if attempt == tuning.ROUNDS_PER_RANK and self._rank < tuning.COUPLING_RANKS[1]:
                self._rank *= 2
            elif change < tuning.STALE_COUPLING_CHANGE and 0 < attempt < 2 * tuning.ROUNDS_PER_RANK:
                return
        if has_gram:
            sizes = len(old.gram), self._columns.n
            round_work, gram_work = tuning.round_work(len(pending), *sizes), tuning.gram_work(*sizes)
            wasteful, useless = tuning.STALE_GRAM_CHANGE
            self._wasted += round_work * (
                1 if attempt > tuning.STALE_GRAM_ROUNDS else min(1, change / wasteful)
            )
            if self._wasted < gram_work and change < useless:
                return
        near = (self._near or old) if at_end else None
        if near and attempt > tuning.STALE_GRAM_ROUNDS and near.row < pending[0] < row:
            first = int(pending[0])  # close in from this end too
            near = self._snapshot(etas[first], loss.curvature(etas[first]), damping, first)[0]
        self._near = near if near and near.row < row else None
        self._latest, cap = self._snapshot(etas[row], curvatures, damping, row)
        self._hessian, self._wasted, self._cap = None, 0.0, max(cap, self._cap * at_end)

    def _for_each_output(self, gram: Floats) -> Floats:
        return np.kron(gram, np.eye(self._outputs)) if self._outputs > 1 else np.ascontiguousarray(gram)

    def _gram(self, snapshot: _Snapshot, width: int, attempt: int) -> Floats:
        """Extended to the columns that have been added."""
        columns, outputs, old = self._columns, self._outputs, len(snapshot.gram)
        if old == width:
            return snapshot.gram
        dear = width**2 * columns.n > tuning.SINGLE_GRAM_WORK
        if (
            snapshot.coupling is not None
            and not snapshot.damping
            and (not dear or attempt > tuning.STALE_GRAM_ROUNDS)
        ):
            # The coupling is only rough, and a few rows with all the risk can make it very much so.
            root = self._loss.least_squares(snapshot.eta, columns.written_out(), 0.0)[0]
            snapshot.gram = root @ root.T
            return snapshot.gram
        single = dear and not self._loss.quadratic and attempt < tuning.ROUNDS_IN_SINGLE_PRECISION
        weights, first = snapshot.weights.reshape(outputs, -1), old // outputs
        if not self._loss.couples_outputs:
            added = self._for_each_output(columns.gram(weights[0], first, single))
        else:
            added, shares = np.zeros((width - old, width)), weights / weights.sum(axis=0)
            for k, other in combinations(range(outputs), 2):  # the form sums squared differences of outputs
                block = columns.gram(weights[k] * shares[other], first, single)
                added[k::outputs, other::outputs] = added[other::outputs, k::outputs] = -block
                added[k::outputs, k::outputs] += block
                added[other::outputs, other::outputs] += block
        if snapshot.coupling is not None:
            coupled = columns.project(snapshot.coupling, np.array([0, width]), np.zeros(1, dtype=np.int64))
            added -= coupled[:, old:].T @ coupled
        if old:
            rows, added = added, np.empty((width, width))
            added[:old, :old], added[old:], added[:old, old:] = snapshot.gram, rows, rows[:, :old].T
        snapshot.gram = added
        return added

    def _through_columns(self, start: Ints, members: Ints) -> tuple[Singles, Singles, Singles]:
        """A `Hessian`'s weights, shares and low_rank."""
        columns, outputs = self._columns, self._outputs
        weights = self._latest.weights.reshape(outputs, -1)
        rows = np.zeros((outputs + self._loss.couples_outputs, columns.length), dtype=np.float32)
        rows[:outputs, : columns.n], shares = weights, _NO_SINGLES
        if self._loss.couples_outputs:
            shares = np.zeros((outputs, columns.length), dtype=np.float32)
            shares[:, : columns.n] = weights / weights.sum(axis=0)
            rows[outputs, : columns.n] = -weights.sum(axis=0)
        parts = (
            []
            if (coupling := self._latest.coupling) is None
            else [(columns.project_roughly(coupling, start, members), -1.0)]
        )
        parts += self._centring(start, members) if len(columns.shift) else []
        signs = np.array([sign for vectors, sign in parts for _ in vectors], dtype=np.float32)
        low_rank = np.zeros((columns.width * outputs, len(signs)), dtype=np.float32)
        if parts:
            entries = spans(start[members] * outputs, np.diff(start)[members] * outputs)[1]
            low_rank[entries] = np.concatenate([vectors[:, entries] for vectors, _ in parts]).T
        flat = aligned_zeros(1, rows.size + len(signs))[0]
        return np.concatenate([rows.ravel(), signs], out=flat), shares, low_rank

    def _centring(self, start: Ints, members: Ints) -> list[tuple[Floats, float]]:
        """The form that the columns' `shift` adds, as squares with their signs.

        With A the centred columns' products with each output's column of ones, under the Hessian, S the
        products of those among themselves and M the shifts, it is -M A' - A M' - M S M'.
        """
        columns, outputs = self._columns, self._outputs
        weights = self._latest.weights.reshape(outputs, -1)
        ones = (
            np.eye(outputs)[:, :, None]
            - self._loss.couples_outputs * (weights / weights.sum(axis=0))[:, None]
        )
        images = (ones * weights).reshape(outputs**2, -1)
        products = (
            columns.project(images, start, members).reshape(outputs, outputs, -1).mT.reshape(outputs, -1)
        )
        sizes, axes = np.linalg.eigh(images.sum(axis=1).reshape(outputs, outputs))
        roots, axes = np.sqrt(sizes[sizes > 1e-12 * sizes[-1], None]), axes.T[sizes > 1e-12 * sizes[-1]]
        products = axes @ products / roots
        return [(products, 1.0), (products + roots * np.kron(columns.shift, axes), -1.0)]
