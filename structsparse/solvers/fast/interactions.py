"""The fast solver for interaction models. It knows a penalty only by its group table."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, positions
from ...kernels.columns import combine, project
from ...kernels.fista import fista
from ...penalties.base import NormSum
from ...penalties.group import CONVEX
from ...penalties.hierarchical_scad import HierarchicalSCAD
from ..designs import InteractionDesign
from ..losses import Loss
from ..records import Point
from ..unpenalised import newton_step
from .prox import Prox
from .screening import ProductScreen
from .store import ColumnStore
from .working_set import WORK_PER_CALL, WorkingSetSolver

_LARGEST_DROP = 0.7  # of alpha in one go: a longer one floods the screen with candidates
_LOOKAHEAD = 0.88  # the screen also lists the candidates for an alpha this much lower
_MOST_COMPRESSED = 1e8  # entries, which are written out once
_CROWD = 4  # columns per row
_STIFF_WIDTH = 1500  # columns. On fewer, unequal step sizes cost the prox more than they save
_FLOOD = 300  # members, from which on violators that outnumber the rows all enter at once
_MAX_STEPS = 10_000  # of FISTA, between exact gradients
_SWEEPS = (8, 16, 32, 64, 128, 256, 512, 2048)  # of a prox, between looks at the residual


class _Field(NamedTuple):
    """The members, followed by the outsiders whose gradient is large enough to matter."""

    prox: Prox
    gradients: Floats  # upper bounds on the outsiders' gradient norms


class InteractionSolver(WorkingSetSolver):
    """Blocks are those of a `ColumnStore`, all of them members. `n_fits` alphas will follow.

    The stationarity residual is the length of one proximal gradient step, divided by the step size.
    """

    def __init__(
        self,
        design: InteractionDesign,
        loss: Loss,
        penalty: NormSum | HierarchicalSCAD,
        tol: float,
        max_iter: int,
        n_fits: int = 1,
    ) -> None:
        base, fold = (
            (penalty.base, penalty.scad.fold) if isinstance(penalty, HierarchicalSCAD) else (penalty, CONVEX)
        )
        self._design, self._base, self._n_fits = design, base, n_fits
        self._variance = self._last_variance = (
            float(loss.variance(np.array([loss.weights @ loss.y]))[0]) or 1.0
        )
        self._store, self._products = ColumnStore(design, base, loss.weights), ProductScreen(design)
        self._store.append(np.flatnonzero((design.weights == 0) & (design.sizes > 0)))
        self._prox = Prox(design, base, self._store.keys, self._store.spread, self._variance)
        self._anchor: Point | None = None
        self._field: _Field | None = None
        self._lipschitz, self._trail, self.coef = np.ones(1), [], np.empty(0)
        self._restructure()
        super().__init__(loss, fold, tol, max_iter)

    def rivals(self, count: int) -> Ints:
        field = self._survey(0.7 * self._alpha)
        pull = self._step_ahead(field, 0.7 * self._alpha)[1:]
        gradients = np.concatenate([self._norms(self.gradient), field.gradients])[1:]
        terms = self._design.layout(field.prox.keys[1:][np.lexsort((-gradients, -pull))]).ordered().keys
        return terms[~np.isin(terms, self._last.point.terms)][:count]

    # The working set

    def _restructure(self, kept_rows: Ints | None = None) -> None:
        """Follow a change of the store."""
        store, donor = self._store, self._field.prox if self._field else self._prox

        def relaid(values: Floats) -> Floats:
            kept = values if kept_rows is None else values[kept_rows]
            return np.concatenate([kept, np.zeros(store.width - len(kept))])

        self.start, self.members = store.start, np.arange(len(store.keys))
        self.coef, self.gradient = relaid(self.coef), np.zeros(store.width)
        self._trail = [(alpha, relaid(coef)) for alpha, coef in self._trail]
        self._prox, self._field = (
            Prox(self._design, self._base, store.keys, store.spread, self._variance),
            None,
        )
        self._prox.inherit(donor, positions(donor.keys, store.keys))
        self._complete = store.is_complete
        self._anchor_norms = None if self._anchor is None else self._norms(store.lay_out(self._anchor))

    def _admit(self, keys: Ints, kept_rows: Ints | None = None) -> None:
        added = self._store.append(keys)
        if added or kept_rows is not None:
            self._restructure(kept_rows)

    def _strongest(self, field: _Field, pull: Floats, least: float, guess: bool = False) -> Ints:
        """At most enough outsiders to double a small working set: hundreds can look promising at once."""
        size = len(self.members)
        chosen, room = size + (pull[size:] > least).nonzero()[0], max(50, size)
        if len(chosen) > room and (guess or size < _FLOOD or len(chosen) < len(self.loss.y)):
            chosen = chosen[np.argpartition(-pull[chosen], room)[:room]]
        return field.prox.keys[chosen]

    def _approach(self, alpha: float, anchor: Point | None) -> None:
        stop = min(self._last.alpha, self.alpha_max) * _LARGEST_DROP
        while stop > max(alpha, 1e-4 * self.alpha_max) and not self._complete:
            self._aim(stop, anchor)
            self._converge(0.02 * stop, screen=False)
            field = self._renew_field(stop)
            pull, size = self._step_ahead(field, stop), len(self.members)
            if pull[size:].max(initial=0) > 0.02 * stop:
                crowd = field.prox.keys[size:][pull[size:] > 2e-5 * stop]
                if alpha < stop / 2 and len(crowd) > len(self.loss.y):  # it will not have left by then
                    self._store.check_room(self._design.term_sizes(crowd).sum())
                self._admit(self._strongest(field, pull, 2e-5 * stop))
            if len(self.members) < 1.5 * size:
                stop *= _LARGEST_DROP

    def _step_ahead(self, field: _Field, alpha: float) -> Floats:
        """Roughly, each term's size after one proximal gradient step at a lower alpha."""
        self._weigh(field.prox, alpha)
        return field.prox.apply(self._gradient_step(field)[1], 1e-3 * alpha, 20)[0] * field.prox.metric

    def _anticipate(self, last_alpha: float) -> None:
        field, size = self._field, len(self.members)
        if field is None or self._complete or size == len(field.prox.keys) < 100:
            return
        # With far more columns than rows, gradients shrink almost as fast as alpha does.
        steps = 0.5 if len(self.coef) > _CROWD * len(self.loss.y) else 1.5
        ahead = last_alpha * max((self._alpha / last_alpha) ** steps, _LOOKAHEAD)
        pull = self._step_ahead(field, ahead)
        if size < 100 and pull[size:].any():  # a change costs more than a few idle members, so stock up
            pull = self._step_ahead(field, 0.8 * last_alpha)
        useful = (
            (pull[:size] > 0) | (self._norms(self.coef) > 0) | (self._store.keys < self._design.n_variables)
        )
        # Dropping costs a copy of the Gram matrix, so wait until it pays.
        crowded = size - np.count_nonzero(useful) > 20 + 0.2 * size
        entering = self._strongest(field, pull, 1e-4 * ahead, guess=True)
        self._admit(entering, self._store.keep(useful) if crowded else None)

    # The loss

    def _columns(self, chosen: Ints) -> Floats:
        return self._store.written_out(chosen)

    def _predictor(self, rough: bool) -> Floats:
        eta = self.loss.offset.copy()
        combine(self._store.columns, self.coef, 1.0, eta)
        return eta

    def _correlate(self) -> None:
        project(self._store.columns, self._residual, 1.0, self.gradient)

    # The penalty

    def _set_levels(self, anchor: Point | None) -> None:
        self._anchor = None
        self._anchor_norms = None if anchor is None else self._norms(self._scatter(anchor))
        self._anchor = anchor

    def _weigh(self, prox: Prox, alpha: float) -> None:
        prox.weigh(
            self._norms(self.coef) if self._anchor_norms is None else self._anchor_norms, alpha, self.fold
        )

    def _penalty(self) -> float:
        if self._anchor_norms is None:
            return self._prox.value(self._norms(self.coef), self._alpha, self.fold)
        self._weigh(self._prox, self._alpha)
        return self._prox.tangent_value(self._norms(self.coef))

    # Optimality

    def _gradient_step(self, field: _Field) -> tuple[Floats, Floats]:
        """The members' coefficients after a gradient step, and the magnitudes of all terms."""
        metric, size = field.prox.metric, len(self.members)
        moved = self.coef + self.gradient / metric[:size].repeat(self._store.sizes)
        return moved, np.concatenate([self._norms(moved), field.gradients / metric[size:]])

    def _residuals(self, field: _Field, target: float) -> tuple[Floats, float]:
        """Each term's stationarity residual, and the largest, to which the prox's own error counts too."""
        self._weigh(field.prox, self._alpha)
        (moved, magnitudes), size, accuracy = self._gradient_step(field), len(self.members), 0.03 * target
        lengths = np.maximum(magnitudes[:size], 1e-300)
        for sweeps in _SWEEPS:
            residuals, error = field.prox.apply(magnitudes, accuracy, sweeps)
            residuals[:size] = self._norms(
                self.coef - moved * (residuals[:size] / lengths).repeat(self._store.sizes)
            )
            residuals *= field.prox.metric
            worst = max(residuals.max(), error)
            # Where groups are about to enter together, the prox is further off than its error suggests.
            if worst <= target or error <= (1e-3 if worst > 1e3 * target else 1e-6) * worst:
                break
            accuracy = min(accuracy, 0.01 * error) if error <= accuracy else accuracy
        return residuals, worst if np.isfinite(worst) else np.inf

    def _inside(self, target: float) -> float:
        return self._residuals(_Field(self._prox, np.empty(0)), target)[1]

    def _survey(self, alpha: float) -> _Field:
        """Only a product whose gradient exceeds its own l1 weight can enter at this alpha."""
        if self._complete:
            return _Field(self._prox, np.empty(0))
        design, store, residual = self._design, self._store, self._residual
        if design.has_intercept:
            residual = residual - self.loss.weights * residual.sum()
        mains = self._products.mains(residual)
        # What is spare rests on the main effects' gradients, which are certified only to the tolerance.
        spare = self._base.spare(mains, alpha) * (self.convex and self.tol * self._scale <= 0.1 * alpha)
        keys, gradients = self._products.candidates(residual, mains, alpha * self._base.product_weight, spare)
        layout, source = self._base.copies(design.layout(keys))
        keys = layout.keys
        outside = (positions(store.keys, keys) < 0).nonzero()[0]
        spreads = np.concatenate([store.spread, design.typical_spread(layout.take(outside))])
        prox = Prox(design, self._base, np.concatenate([store.keys, keys[outside]]), spreads, self._variance)
        prox.inherit(self._prox, np.arange(len(prox.keys)))
        return _Field(prox, gradients[source[outside]])

    def _renew_field(self, alpha: float) -> _Field:
        self._field = None  # frees the last one first
        self._field = self._survey(alpha)
        return self._field

    def _screen(self, inside: float, target: float) -> float:
        field = self._renew_field(_LOOKAHEAD * self._alpha)
        residuals, worst = self._residuals(field, target)
        self._screened = field.prox, residuals
        if worst > target:
            self._admit(self._strongest(field, residuals, 1e-3 * target))
        return worst

    def _infeasibility(self) -> float:
        prox, residuals = self._screened  # the gradient is a subgradient plus the residuals
        return 1 + prox.dual_norm_bound(residuals)

    def _column_lengths(self) -> Floats:
        return np.sqrt(self._design.variable_spread)

    def _dual_norm(self) -> float:
        alpha, width, n = 0.0, self._design.n_columns, len(self.loss.y)
        if self.loss.quadratic and 0 < width <= min(n / 2, 30 * np.sqrt(self._n_fits), _MOST_COMPRESSED / n):
            self._admit(self._design.all_terms())
            self.loss = self._store.compress(self.loss)
            self._evaluate()
        else:
            mains = self._products.mains(self._residual)
            self._admit(mains.argsort()[::-1][: min(20, np.count_nonzero(mains))])
        while True:
            self._differentiate()
            alpha, size = self._prox.dual_norm(self._norms(self.gradient), alpha), len(self.members)
            self._aim(max(alpha, 1e4 * self._noise), None)
            self._screen(0.0, 1e-10 * self._alpha)
            if len(self.members) == size:
                return alpha

    # Descent

    def _descend(self, damping: float, accuracy: float, max_passes: int) -> int:
        store, prox, curvature = self._store, self._prox, self._curvature(damping)
        width, n = store.width, len(curvature)
        gram, singles = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32)
        self._weigh(prox, self._alpha)
        if width <= min(max(n, 300), 4000):
            known = store.gram_curvature
            # A slightly stale Hessian costs a little of Newton's speed, and saves forming a new one.
            fresh = self.loss.quadratic or damping or self._rounds > 2
            gram = store.gram(
                curvature if fresh or abs(curvature - known).sum() > 0.05 * known.sum() else known
            )
        else:
            singles = store.singles
        work = width * min(width, n) + 300 * len(prox.table.member) + 300
        self._lipschitz *= curvature.sum() / self._last_variance
        self._last_variance = curvature.sum()
        budget = min(max_passes, _MAX_STEPS, max(50, int(WORK_PER_CALL / work)))
        metric = prox.metric
        if width > max(_CROWD * n, _STIFF_WIDTH) and 1 < prox.table.q < np.inf:
            metric = prox.stiffened(self._norms(self.coef), store.sizes / n)
            budget = min(budget, 15 + 5 * self._rounds)  # so that the metric keeps up with growing groups
        columns = store.columns._replace(factors=singles)
        steps = fista(
            *(prox.table, prox.ascent, self.start, metric, self._lipschitz, gram, columns, curvature),
            *(self.coef, self.gradient, self._alpha, *self._shape, accuracy, budget),
        )
        kept = np.ones(len(self.members))
        kept[prox.dust(self._norms(self.coef) * metric, 3 * accuracy / self._lipschitz[0])] = 0
        self.coef *= kept.repeat(store.sizes)
        self._evaluate()
        if steps == budget < max_passes and len(flat := self._flat_rows()[1]) > 1:
            # Unshrunk terms have no penalty to help their conditioning, but they can be solved for.
            coef = self.coef.copy()
            coef[flat] += newton_step(self._columns(flat), self.loss, self._eta)
            self._try(coef)
        return steps

    def _flat_rows(self) -> tuple[Ints, Ints]:
        self._weigh(self._prox, self._alpha)
        flat = np.add(*self._prox.prices()) == 0
        return self._store.keys[flat], flat.repeat(self._store.sizes).nonzero()[0]

    def _point(self) -> Point:
        return self._store.point(self.coef, self._norms(self.coef) > 0)

    def _scatter(self, point: Point) -> Floats:
        self._admit(point.terms)
        return self._store.lay_out(point)
