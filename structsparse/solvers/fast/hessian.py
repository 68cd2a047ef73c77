"""The loss's Hessian as the kernels apply it: through the columns, or through a Gram matrix."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Singles, spans
from ...designs.columns import Columns, aligned_singles
from ...kernels.hessian import Hessian
from ...losses import Loss
from .narrow import NarrowGrams

_NO_GRAM, _NO_SINGLES, _NO_ENDS = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32), np.empty((0, 0, 0))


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
        self._row_weights: Floats | None = None  # of each alpha of the stretch, where each has its own
        self._narrow, self._etas = NarrowGrams(columns), _NO_GRAM
        self._hessian: Hessian | None = None
        self._wasted, self._rank = 0.0, tuning.COUPLING_RANKS[0]
        self.cap = 1.0  # no row's curvature is above this times its weight

    @property
    def is_shared(self) -> bool:
        """Whether the alphas of a stretch share Gram matrices, which are then right for few of them."""
        return self._row_weights is None

    @property
    def mean(self) -> float:
        return float(self._latest.weights.sum()) / self._outputs

    def at(
        self,
        etas: Floats,
        pending: Ints,
        damping: float,
        start: Ints,
        members: Ints,
        by_gram: bool,
        attempt: int,
    ) -> Hessian:
        """For the `pending` rows of a stretch that has had so many rounds. At first, `etas` is its origin."""
        if attempt == 0 and self._row_weights is not None:
            self._row_weights, self._hessian, self._latest.gram = None, None, _NO_GRAM
        if attempt == 0 or damping:
            self._hessian, self._near, self._latest.row = None if self._near else self._hessian, None, -1
        if not self._loss.quadratic:
            self._follow(etas, pending, damping, by_gram, attempt)
        elif damping != (old := self._latest).damping:
            self._latest = _Snapshot(
                self._loss.weights * (1 + damping),
                old.eta,
                None,
                damping,
                old.gram * (1 + damping) / (1 + old.damping),
            )
            self._hessian, self.cap = None, 1 + damping
        last = self._hessian
        if (
            last
            and last.start is start
            and by_gram == bool(len(last.gram))
            and (last.members is members or not last.low_rank.size)
        ):
            return last if last.members is members else last._replace(members=members)
        columns, outputs, ends = self._columns, self._outputs, _NO_ENDS
        near, far, own = self._near.row if self._near else -1, self._latest.row, self._row_weights
        if by_gram:
            if own is not None and self._narrow.pays:
                ends, near, far = self._narrow.grams(own), 0, len(own) - 1
                self._latest.gram, gram = ends[self._latest.row], np.empty_like(ends[0])
            else:
                gram = self._gram(self._latest, start[-1], attempt)
            if self._near:
                ends, gram = np.array([self._gram(self._near, start[-1], attempt), gram]), np.empty_like(gram)
            parts = (
                gram,
                aligned_singles(self._latest.gram),
                columns.placeholder,
                outputs,
                0,
                0,
                _NO_SINGLES.ravel(),
                _NO_SINGLES,
                _NO_SINGLES,
            )
        else:
            parts = (
                _NO_GRAM,
                _NO_SINGLES,
                columns.singles,
                outputs,
                columns.work * outputs,
                columns.length,
                *self._through_columns(start // outputs, members),
            )
        rows = _NO_SINGLES if own is None or by_gram else aligned_singles(own, columns.length)
        self._hessian = Hessian(
            *parts,
            start,
            start // outputs,
            members,
            ends,
            near,
            far,
            rows,
        )
        return self._hessian

    def _follow(self, etas: Floats, pending: Ints, damping: float, by_gram: bool, attempt: int) -> None:
        """Take the curvature anew, unless the rounds that a stale Gram matrix has wasted cost less than that.

        Gram matrices at both ends of a stretch are interpolated. Without them, or with narrow ones,
        each alpha has its own weights, unless the Hessian has more parts: it is then taken in the middle.
        """
        loss, old = self._loss, self._latest
        is_diagonal = old.coupling is None and self._outputs == 1 and not len(self._columns.shift)
        narrow = by_gram and attempt < tuning.ROUNDS_IN_SINGLE_PRECISION and self._narrow.pays
        each = is_diagonal and (narrow or not by_gram) and len(etas) > 1
        has_gram = by_gram and len(old.gram) > 0 and damping == old.damping and not each
        at_end = has_gram and attempt > 0 and len(pending) > 1
        row = min(len(etas) - 1, int(pending[-1 if at_end else len(pending) // 2]))
        may_keep = each and by_gram and len(old.gram) and damping == old.damping
        if may_keep and np.abs(etas - self._etas[: len(etas)]).mean(axis=1).max() < tuning.SETTLED_CHANGE:
            return
        curvatures = loss.curvature(etas) if each else loss.curvature(etas[row])[None]
        curvatures = curvatures + ((damping + 1e-12) * (curvatures @ loss.weights + 1e-20))[:, None]
        row_weights = curvatures * loss.weights
        weights = row_weights[row if each else 0]
        change = np.abs(weights - old.weights).sum() / old.weights.sum()
        if old.coupling is not None and not by_gram and damping == old.damping:
            if attempt == tuning.ROUNDS_PER_RANK and self._rank < tuning.COUPLING_RANKS[1]:
                self._rank *= 2
            elif change < tuning.STALE_COUPLING_CHANGE and 0 < attempt < 2 * tuning.ROUNDS_PER_RANK:
                return
        if has_gram:
            round_work, gram_work = tuning.round_and_gram_work(len(pending), len(old.gram), self._columns.n)
            wasteful, useless = tuning.STALE_GRAM_CHANGE
            self._wasted += round_work * (
                1 if attempt > tuning.STALE_GRAM_ROUNDS else min(1, change / wasteful)
            )
            if self._wasted < gram_work and change < useless:
                return
        near = (self._near or old) if at_end else None
        if (
            near and attempt > tuning.STALE_GRAM_ROUNDS and near.row < pending[0] < row
        ):  # close in from this end too
            first = loss.curvature(etas[pending[0]])
            near = _Snapshot(
                loss.weights * (first + 1e-12 * (first @ loss.weights)),
                etas[pending[0]],
                loss.coupling(etas[pending[0]], self._rank),
                damping,
                _NO_GRAM,
                int(pending[0]),
            )
        self._near = near if near and near.row < row else None
        self._latest = _Snapshot(
            weights, etas[row], loss.coupling(etas[row], self._rank), damping, _NO_GRAM, row
        )
        self._hessian, self._wasted, self.cap = None, 0.0, max(curvatures.max(), self.cap * at_end)
        self._row_weights, self._etas = (row_weights, etas) if each else (None, etas[row : row + 1])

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
        return np.concatenate([rows.ravel(), signs]), shares, low_rank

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
