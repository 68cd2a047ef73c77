"""The fast solver for interaction models. It knows a penalty only by its group table."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, block_norms, spans
from ...penalties.base import NormSum
from ...penalties.group import CONVEX
from ...penalties.hierarchical_scad import HierarchicalSCAD
from ...penalties.layout import Layout
from ...penalties.table import GroupTable
from ..designs import InteractionDesign
from ..kernels.fista import fista
from ..kernels.linear import term_norms
from ..kernels.overlapping import Ascent, carry_over, reweight, shrink
from ..losses import Loss
from ..records import Point
from .screening import ProductScreen
from .store import ColumnStore
from ...arrays import positions
from .working_set import WORK_PER_CALL, WorkingSetSolver

_LARGEST_DROP = 0.7  # of alpha in one go: a longer one floods the screen with candidates
_LOOKAHEAD = 0.85
_MAX_SWEEPS = 3000


class _Field(NamedTuple):
    """The members, followed by the outsiders whose gradient is large enough to matter."""

    keys: Ints
    outsiders: Ints
    gradients: Floats  # upper bounds on the outsiders' gradient norms
    table: GroupTable
    ascent: Ascent


class InteractionSolver(WorkingSetSolver):
    """Blocks are those of a `ColumnStore`, all of them members.

    The stationarity residual is the length of one proximal gradient step, divided by the step size.
    """

    def __init__(
        self,
        design: InteractionDesign,
        loss: Loss,
        penalty: NormSum | HierarchicalSCAD,
        tol: float,
        max_iter: int,
    ) -> None:
        concave = isinstance(penalty, HierarchicalSCAD)
        self._design, self._base = design, penalty.base if isinstance(penalty, HierarchicalSCAD) else penalty
        self._store, self._products = ColumnStore(design, loss.weights), ProductScreen(design, loss.weights)
        self._variable_spread = block_norms(np.sqrt(design.spread[design.start[1] :]), design.sizes) ** 2
        self._variable_spread /= np.maximum(design.sizes, 1)
        self._anchor: Point | None = None
        self._field: _Field | None = None
        self._home: _Field | None = None
        self._lipschitz, self._trail, self._alpha = np.ones(1), [], 0.0
        self.coef = np.zeros(self._store.width)
        self._store.append(np.flatnonzero((design.weights == 0) & (design.sizes > 0)))
        self._restructure()
        super().__init__(loss, penalty.scad.fold if concave else CONVEX, tol, max_iter)

    def rivals(self, count: int) -> Ints:
        """The terms at zero that are nearest to entering, nearest first."""
        self._differentiate()
        field = self._survey(0.5 * self._alpha)
        keys = np.concatenate([self._store.keys, field.outsiders])
        pull = np.concatenate([self._norms(self.gradient), field.gradients])
        order = np.argsort(-pull)
        layout = self._design.layout(keys[order[keys[order] >= 0]])
        return np.setdiff1d(_unsplit(layout)[: count + len(self._last.point.terms)], self._last.point.terms)

    # The working set

    def _tabulate(self, keys: Ints) -> GroupTable:
        layout = self._design.layout(keys[1:])
        table, free = self._base.table(layout), self._design.is_free(layout)
        if free.any():
            table = table.without(free)
        return table._replace(member=table.member + 1, own=np.concatenate([[0.0], table.own]))

    def _restructure(self, kept_rows: Ints | None = None) -> None:
        """Follow a change of the store."""
        store = self._store

        def relaid(values: Floats) -> Floats:
            kept = values if kept_rows is None else values[kept_rows]
            return np.concatenate([kept, np.zeros(store.width - len(kept))])

        self.rows, self.start, self.members = store.rows, store.start, np.arange(len(store.keys))
        self.coef, self.gradient = relaid(self.coef), np.zeros(store.width)
        self._trail = [(alpha, relaid(coef)) for alpha, coef in self._trail]
        spread = self._norms(np.sqrt(store.spread)) ** 2 / np.maximum(store.sizes, 1)
        self._metric = _coarse(spread)
        table, donor = self._tabulate(store.keys), self._field or self._home
        ascent = Ascent.on(table, 1 / self._metric)
        if donor:
            carry_over(
                donor.table.member,
                donor.ascent.dual,
                positions(donor.keys, store.keys),
                table.member,
                ascent.dual,
            )
        self._table, self._ascent, self._field = table, ascent, None
        self._home = _Field(store.keys, store.keys[:0], np.empty(0), table, ascent)
        self._anchor_norms = None if self._anchor is None else self._norms(self._lay_out(self._anchor))

    def _admit(self, keys: Ints, kept_rows: Ints | None = None) -> None:
        """Add these terms, with their parents."""
        layout = self._design.layout(keys)
        keys = np.concatenate([keys, layout.first, layout.second[~layout.is_main]])
        keys = np.unique(self._base.copies(self._design.layout(keys))[0].keys)
        keys = keys[positions(self._store.keys, keys) < 0]
        if len(keys):
            self._store.append(keys)
        if len(keys) or kept_rows is not None:
            self._restructure(kept_rows)

    def _strongest(self, outsiders: Ints, pull: Floats) -> Ints:
        """At most enough outsiders to double the working set: hundreds can look promising at once."""
        chosen, room = (pull > 0).nonzero()[0], max(50, len(self.members))
        if len(chosen) > room:
            chosen = chosen[np.argpartition(-pull[chosen], room)[:room]]
        return outsiders[chosen]

    def _approach(self, alpha: float, anchor: Point | None) -> None:
        stop = min(self._last.alpha, self.alpha_max) * _LARGEST_DROP
        while stop > max(alpha, 1e-4 * self.alpha_max) and len(self.members) < self._design.n_terms:
            self._aim(stop, anchor)
            self._converge(0.02 * stop)
            stop *= _LARGEST_DROP

    def _anticipate(self, last_alpha: float) -> None:
        field, size = self._field, len(self.members)
        if field is None:
            return
        ahead = max(self._alpha**2 / last_alpha, _LOOKAHEAD * last_alpha)
        self._weigh(field.table, field.ascent, ahead)
        prox = self._stepped(field.ascent, field.gradients)
        shrink(field.table, field.ascent, prox, 1e-3 * ahead, 20)
        wanted = self._strongest(field.outsiders, prox[size:] / field.ascent.step[size:])
        useful = (
            (prox[:size] > 0) | (self._norms(self.coef) > 0) | (self._store.keys < self._design.n_variables)
        )
        # Dropping costs a copy of the store, so wait until it pays.
        self._admit(wanted, self._store.keep(useful) if size - useful.sum() > 10 + 0.2 * size else None)

    # The penalty

    def _norms(self, values: Floats) -> Floats:
        norms = np.empty(len(self.members))
        term_norms(values, self.start, norms)
        return norms

    def _set_levels(self, anchor: Point | None) -> None:
        self._anchor = None
        self._anchor_norms = None if anchor is None else self._norms(self._scatter(anchor))
        self._anchor = anchor

    def _weigh(self, table: GroupTable, ascent: Ascent, alpha: float) -> float:
        """Set the levels from the anchor, or else the current point. Returns the penalty at that point."""
        norms = np.zeros(len(ascent.step))
        norms[: len(self.members)] = (
            self._norms(self.coef) if self._anchor_norms is None else self._anchor_norms
        )
        return reweight(table, ascent, norms, alpha, *self.fold)

    def _penalty(self) -> float:
        table, ascent = self._table, self._ascent
        value = self._weigh(table, ascent, self._alpha)
        if self._anchor_norms is None:
            return value
        norms = self._norms(self.coef)
        return float(
            table.weight * ascent.group_level @ table.norms(norms) + (table.own * ascent.term_level) @ norms
        )

    @staticmethod
    def _prices(table: GroupTable, ascent: Ascent) -> Floats:
        """What a unit of each term costs in its groups, if it is alone in them."""
        levels = np.repeat(ascent.group_level, np.diff(table.start))
        return table.weight * np.bincount(table.member, levels * table.scale, len(table.own))

    # Optimality

    def _stepped(self, ascent: Ascent, outside: Floats) -> Floats:
        """The magnitudes after a gradient step from the current point, which is kept in `_moved`."""
        size = len(self.members)
        ascent.step[:size] = 1 / self._metric
        self._moved = self.coef + self.gradient / np.repeat(self._metric, self._store.sizes)
        return np.concatenate([self._norms(self._moved), outside * ascent.step[size:]])

    def _residuals(
        self, table: GroupTable, ascent: Ascent, outside: Floats, target: float
    ) -> tuple[Floats, float]:
        """Each term's stationarity residual, and the largest, to which the prox's own error counts too."""
        self._weigh(table, ascent, self._alpha)
        stepped, size = self._stepped(ascent, outside), len(self.members)
        lengths = np.where(stepped[:size] > 0, stepped[:size], 1)
        accuracy, sweeps, spent = 0.03 * target, 8, 0
        while spent < _MAX_SWEEPS:
            prox = stepped.copy()
            error = shrink(table, ascent, prox, accuracy, sweeps)
            spent, sweeps = (
                spent + sweeps,
                min(2 * sweeps, int(WORK_PER_CALL / 100 / (len(table.member) + 1)) + 4),
            )
            prox[:size] = self._norms(
                self.coef - self._moved * np.repeat(prox[:size] / lengths, self._store.sizes)
            )
            residuals = prox / ascent.step
            worst = max(residuals.max(), error)
            if worst <= target or error <= 1e-3 * worst:
                break
        return residuals, worst if np.isfinite(worst) else np.inf

    def _inside(self, target: float) -> float:
        return self._residuals(self._table, self._ascent, np.empty(0), target)[1]

    def _survey(self, alpha: float) -> _Field:
        """Only a product whose gradient exceeds its own l1 weight can enter at this alpha."""
        design, residual = self._design, self._residual
        if design.has_intercept:
            residual = residual - self.loss.weights * residual.sum()
        keys, gradients = self._products.products(residual, alpha * self._base.product_weight)
        mains = np.flatnonzero(design.sizes)
        layout, source = self._base.copies(design.layout(np.concatenate([mains, keys])))
        keys, gradients = (
            layout.keys,
            np.concatenate([self._products.mains(residual)[mains], gradients])[source],
        )
        outside = positions(self._store.keys, keys) < 0
        layout, spread = layout.take(outside), self._variable_spread
        partner = np.where(layout.is_main, design.main_scale[layout.first] ** 2, spread[layout.second])
        everyone = np.concatenate([self._store.keys, keys[outside]])
        table = self._tabulate(everyone)
        ascent = Ascent.on(table, 1 / np.concatenate([self._metric, _coarse(spread[layout.first] * partner)]))
        carry_over(self._table.member, self._ascent.dual, np.arange(len(everyone)), table.member, ascent.dual)
        return _Field(everyone, keys[outside], gradients[outside], table, ascent)

    def _screen(self, inside: float, target: float) -> float:
        field = self._survey(_LOOKAHEAD * self._alpha)
        residuals, worst = self._residuals(field.table, field.ascent, field.gradients, target)
        self._field, self._screened = field, (field.table, field.ascent, residuals)
        pull = residuals[len(self.members) :]
        if worst > target:
            self._admit(self._strongest(field.outsiders, pull * (pull > 1e-3 * target)))
        return worst

    def _infeasibility(self) -> float:
        # The gradient is a subgradient plus the residuals. Bound their dual norm by charging each to its
        # own l1 term if it has one, and else to its groups.
        table, ascent, residuals = self._screened
        own, price = table.own * ascent.term_level, self._prices(table, ascent)
        by_own = own >= 0.1 * price
        shares = residuals / np.where(by_own, np.where(own > 0, own, np.inf), price)
        by_groups = np.add.reduceat((shares * ~by_own)[table.member], table.start[:-1])
        return 1 + max(shares[by_own].max(), by_groups.max(initial=0))

    def _column_lengths(self) -> Floats:
        return np.sqrt(self._variable_spread)

    def _dual_norm(self) -> float:
        """Dinkelbach's iteration: gradient @ x / P(x), for x the prox at the last value, rises to the norm."""
        mains, alpha = self._products.mains(self._residual) * (self._design.weights > 0), 0.0
        if mains.any():
            self._admit(np.array([mains.argmax()]))
            alpha = self._dual_norm_inside(alpha)
        floor = 1e4 * self._noise
        while True:
            self._aim(max(alpha, floor), None)
            self._differentiate()
            size = len(self.members)
            self._screen(0.0, 1e-10 * self._alpha)
            if len(self.members) == size:
                self._aim(0.0, None)
                return alpha
            alpha = self._dual_norm_inside(alpha)

    def _dual_norm_inside(self, alpha: float) -> float:
        self._differentiate()
        table, ascent = self._table, self._ascent
        self._weigh(table, ascent, 1.0)
        gradients = self._norms(self.gradient) * (self._prices(table, ascent) + table.own > 0)
        ascent.step[:] = 1 / self._metric
        for _ in range(100):
            # Just below the last value, so that the prox is not lost in its own error.
            self._weigh(table, ascent, alpha * (1 - 1e-7))
            prox = gradients * ascent.step
            shrink(table, ascent, prox, 1e-13 * alpha, int(min(_MAX_SWEEPS, WORK_PER_CALL / 50 / len(prox))))
            ratio = float(gradients @ prox / table.value(prox)) if prox.any() else 0.0
            if ratio <= alpha * (1 + 1e-14):
                break
            alpha = ratio
        return alpha

    # Descent

    def _descend(self, damping: float, accuracy: float, max_passes: int) -> int:
        store, curvature = self._store, self._curvature(damping)
        width, n = store.width, len(curvature)
        gram, rows, work = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32), width * min(width, n)
        if width <= min(max(n, 300), 4000):
            known = store.gram_curvature
            # A slightly stale Hessian costs a little of Newton's speed, and saves forming a new one.
            fresh = self.loss.quadratic or damping or self._rounds > 2
            gram = store.gram(
                curvature if fresh or abs(curvature - known).sum() > 0.05 * known.sum() else known
            )
        else:
            rows = store.singles()
        budget = int(min(max_passes, max(40, WORK_PER_CALL / (work + 300 * len(self._table.member) + 300))))
        self._weigh(self._table, self._ascent, self._alpha)
        steps = fista(
            *(self._table, self._ascent, self.start, self._metric, self._lipschitz, gram, rows, curvature),
            *(self.coef, self.gradient, self._alpha, *self._shape, accuracy, budget),
        )
        self._clear_dust(accuracy)
        self._evaluate()
        return steps

    def _clear_dust(self, accuracy: float) -> None:
        """Groups that are zero only jointly approach zero without reaching it. Clear them whole."""
        table, size = self._table, self._norms(self.coef) * self._metric
        dust = np.maximum.reduceat(size[table.member], table.start[:-1]) < 3 * accuracy
        size[table.member[np.repeat(dust & (self._ascent.group_level > 0), np.diff(table.start))]] = 0
        self.coef *= np.repeat(size > 0, self._store.sizes)

    def _flat_rows(self) -> tuple[Ints, Ints]:
        table, ascent = self._table, self._ascent
        self._weigh(table, ascent, self._alpha)
        flat = self._prices(table, ascent) + table.own * ascent.term_level == 0
        return self._store.keys[flat], np.repeat(flat, self._store.sizes).nonzero()[0]

    # Points

    def _point(self) -> Point:
        store = self._store
        blocks = self._norms(self.coef)[1:].nonzero()[0] + 1
        terms, term = np.unique(_unsplit(self._design.layout(store.keys[blocks])), return_inverse=True)
        sizes = self._design.term_sizes(terms)
        target = spans((np.cumsum(sizes) - sizes)[term], sizes[term])[1]
        coef = np.bincount(target, self.coef[spans(self.start[blocks], sizes[term])[1]], sizes.sum())
        return Point(
            terms,
            sizes,
            coef.astype(float),
            float(self.coef[: self.start[1]].sum() - store.means @ self.coef),
        )

    def _scatter(self, point: Point) -> Floats:
        self._admit(point.terms)
        return self._lay_out(point)

    def _lay_out(self, point: Point) -> Floats:
        store, layout = self._store, self._design.layout(point.terms)
        latent, source = self._base.copies(layout)
        shares = self._base.shares(
            layout, block_norms(point.coef, point.sizes) * ~self._design.is_free(layout)
        )
        copy, rows = spans(store.start[positions(store.keys, latent.keys)], point.sizes[source])
        coef = np.zeros(store.width)
        coef[rows] = (
            shares[copy]
            * point.coef[spans((np.cumsum(point.sizes) - point.sizes)[source], point.sizes[source])[1]]
        )
        coef[: self.start[1]] = point.intercept + store.means @ coef
        return coef


def _unsplit(layout: Layout) -> Ints:
    """The key of the term of which each latent term is a copy."""
    swapped = ~layout.is_main & (layout.first > layout.second)
    first, second = (
        np.where(swapped, layout.second, layout.first),
        np.where(swapped, layout.first, layout.second),
    )
    return Layout(layout.n_variables, first, second).keys


def _coarse(spread: Floats) -> Floats:
    """Round to a power of 8: within a group, equal step sizes give the projections a closed form."""
    return 8.0 ** np.round(np.log2(np.where(spread > 0, spread, 1)) / 3)
