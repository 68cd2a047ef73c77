"""The whole objective on explicit columns, and its minimiser with exact zeros."""

from contextlib import suppress
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ...arrays import Floats, Ints, Mask, block_norms
from ...errors import ConicError, TooLargeError
from ..problem import Problem
from ..records import Point
from .clarabel import solve
from .penalty import ConicPenalty, Slopes

MAX_COLUMNS = 6_000
MAX_ENTRIES = 3_000_000
_MAX_NEWTON_STEPS = 40
_ZERO_THRESHOLDS = (1e-10, 1e-9, 1e-7, 1e-5)


def check_size(n: int, columns: int, outputs: int = 1) -> None:
    n, columns = n * outputs, columns * outputs
    if columns > MAX_COLUMNS or min(n, columns) * columns > MAX_ENTRIES or n * columns > 50 * MAX_ENTRIES:
        raise TooLargeError(
            f"{n:,} rows and {columns:,} columns{', counted for each output,' * (outputs > 1)} are too many "
            "for the conic solver. Its limits are "
            f"{MAX_COLUMNS:,} columns, {MAX_ENTRIES:,} for min(rows, columns) * columns, and "
            f"{50 * MAX_ENTRIES:,} entries. The built-in penalties have solver='fast'."
        )


class _Tangent(NamedTuple):
    slopes: Slopes
    ridge: Floats


class ConicProgram:
    """The objective over the given terms, the others being held at zero.

    Clarabel calls wrong answers optimal when y is tiny, so it gets centred columns and a response of unit
    size. Its unknowns z are coef * lengths / unit, and last the intercepts, whose columns may be 0.
    """

    def __init__(self, problem: Problem, terms: Ints) -> None:
        design, loss = problem.design, problem.loss
        check_size(design.n_rows, int(design.term_widths(terms).sum()), design.outputs)
        self.problem, self.terms, self.penalty = problem, terms, ConicPenalty(problem, terms)
        columns, self.unit = design.take(terms), problem.unit
        self._means, weights = np.zeros(len(columns)), loss.weights[: design.n_rows]
        if design.has_intercept:
            self._means = columns @ weights
            columns = (columns - self._means[:, None]) * (np.ptp(columns, axis=1, keepdims=True) > 0)
        lengths = np.sqrt(columns**2 @ weights)
        lengths[lengths == 0] = 1
        ones = np.full(design.n_rows, float(design.has_intercept))
        self.columns = design.for_each_output(np.vstack([columns / lengths[:, None], ones]))
        self.lengths = lengths.repeat(design.outputs)
        self.width = len(self.lengths)  # of z before the intercepts
        self._ratio = self.unit / self.lengths

    def objective(self, point: Point, alpha: float, anchor: Point) -> float:
        """With the penalty's tangent at the anchor."""
        penalty, coef = self.penalty, self.penalty.vector(point)
        value = penalty.tangent_value(coef, penalty.slopes(alpha, anchor))
        return (
            self.problem.loss.stated_value(self.problem.predictor(point))
            + value
            + penalty.ridge_value(coef, alpha)
        )

    def minimise(self, alpha: float, anchor: Point) -> Point:
        """With the penalty replaced by its tangent at the anchor."""
        return self._minimise(_Tangent(self.penalty.slopes(alpha, anchor), self.penalty.ridge(alpha)))

    def unpenalised(self) -> Point:
        """With nothing of the penalty but its ridge."""
        return self._minimise(_Tangent([], self.penalty.ridge(0.0)))

    def _minimise(self, tangent: _Tangent) -> Point:
        loss, z = self.problem.loss, np.zeros(len(self.columns))
        z[self.width :] = loss.rough_intercepts() / self.unit if self.problem.design.has_intercept else 0
        return self._exact_zeros(
            self._newton_step(z, tangent) if loss.quadratic else self._by_cones(z, tangent), tangent
        )

    def _eta(self, z: Floats) -> Floats:
        return self.problem.loss.offset + self.unit * z @ self.columns

    def _value(self, z: Floats, tangent: _Tangent) -> float:
        coef = z[: self.width] * self._ratio
        return (
            self.problem.loss.stated_value(self._eta(z))
            + self.penalty.tangent_value(coef, tangent.slopes)
            + float(tangent.ridge @ coef**2) / 2
        )

    def _scaled_penalty(self, z: cp.Variable, tangent: _Tangent) -> cp.Expression:
        """With the ridge, and over unit^2."""
        value = self.penalty.scaled(
            z[: self.width], self._ratio, [slope / self.unit**2 for slope in tangent.slopes]
        )
        if tangent.ridge.any():
            value += cp.sum_squares(cp.multiply(np.sqrt(tangent.ridge / 2) / self.lengths, z[: self.width]))
        return value

    def _newton_step(self, z: Floats, tangent: _Tangent) -> Floats:
        """The minimiser with the loss taken to second order around z, which for least squares is exact."""
        loss, eta = self.problem.loss, self._eta(z)
        size = float(loss.weights @ np.maximum(loss.curvature(eta), 1e-12))
        weighted, response = loss.least_squares(eta, self.columns, 1e-12)
        stacked = np.vstack([weighted, z @ weighted + response / self.unit]).T
        stacked /= np.sqrt(size)
        if not (tangent.slopes or tangent.ridge.any()):
            return self.problem.balanced(np.linalg.lstsq(stacked[:, :-1], stacked[:, -1])[0])
        stacked, new = _triangular(stacked, 0), cp.Variable(len(z))
        model = cp.sum_squares(stacked[:, :-1] @ new - stacked[:, -1]) / 2
        solve(cp.Problem(cp.Minimize(model + self._scaled_penalty(new, tangent) / size)))
        return self.problem.balanced(new.value)

    def _by_cones(self, z: Floats, tangent: _Tangent) -> Floats:
        """By the loss's own cones, then Newton steps, which also finish the job if those stall."""
        if tangent.slopes and self.problem.loss.has_few_cones and self.columns.size <= MAX_ENTRIES:
            new = cp.Variable(len(z))
            misfit = self.loss_expression(self.unit * new, 0.0) / self.unit**2
            with suppress(ConicError):
                solve(cp.Problem(cp.Minimize(misfit + self._scaled_penalty(new, tangent))), refined=False)
                z = self.problem.balanced(new.value)
        for _ in range(_MAX_NEWTON_STEPS):
            step, limit = self._newton_step(z, tangent) - z, self._value(z, tangent) * (1 + 1e-12)
            while not self._value(z + step, tangent) <= limit and np.abs(step).max() > 1e-14:
                step = step / 2
            z = z + step
            if np.abs(step @ self.columns).max() < 1e-7:
                break
        return z

    def _exact_zeros(self, z: Floats, tangent: _Tangent) -> Point:
        """Clear rounding noise, and larger terms too if that lowers the objective."""
        sizes, design = self.penalty.sizes, self.problem.design
        magnitudes, best, tried = block_norms(z[: self.width], sizes), np.inf, None
        for threshold in _ZERO_THRESHOLDS:
            kept = self.with_parents(magnitudes > threshold, magnitudes)
            if tried is None or (kept != tried).any():
                cleared = z * np.r_[kept.repeat(sizes), [design.has_intercept] * design.outputs]
                value = self._value(cleared, tangent)
                if tried is None or value < best * (1 - 1e-15):
                    best, chosen, selected = value, cleared, kept
                tried = kept
        return self.point(chosen, selected, 0.0)

    def point(self, z: Floats, selected: Mask, level: float | Floats) -> Point:
        """The selected terms of z, whose intercept is measured from `level`."""
        sizes, design, z = self.penalty.sizes, self.problem.design, self.problem.balanced(z)
        coef = z[: self.width] * self._ratio * selected.repeat(sizes)
        levels = level + self.unit * z[self.width :] - self._mean_shares(coef)
        intercept = design.as_intercept(levels if design.has_intercept else np.zeros(design.outputs))
        return Point(self.terms[selected], sizes[selected], coef[selected.repeat(sizes)], intercept)

    def _mean_shares(self, coef: Floats) -> Floats:
        return self._means @ coef.reshape(-1, self.problem.design.outputs)

    def scaled(self, point: Point, level: float | Floats) -> Floats:
        """The inverse of `point`, but times the unit."""
        coef = self.penalty.vector(point)
        return np.r_[coef * self.lengths, point.intercept - level + self._mean_shares(coef)]

    def loss_expression(self, z: cp.Expression, level: float | Floats) -> cp.Expression:
        """z is times the unit here. Least squares on many rows is restated on few."""
        loss = self.problem.loss
        level = np.resize(level, loss.outputs).repeat(self.problem.design.n_rows)
        if not loss.quadratic:
            return loss.expression(loss.offset + level + self.columns.T @ z)
        stacked = _triangular(
            np.vstack([self.columns, loss.y - loss.offset - level]).T * np.sqrt(loss.weights)[:, None], 1
        )
        return cp.sum_squares(stacked[:, :-1] @ z - stacked[:, -1]) / 2

    def with_parents(self, kept: Mask, magnitudes: Floats) -> Mask:
        """A parent may be tiny but not zero: keep those that the hierarchy calls for."""
        hierarchy, layout = self.problem.structure.hierarchy, self.problem.design.layout(self.terms)
        if hierarchy == "none":
            return kept
        main = np.zeros(layout.n_variables)
        main[layout.first[layout.is_main]] = magnitudes[layout.is_main]
        _, first, second = layout.take(kept & ~layout.is_main)
        larger = np.where(main[first] > main[second], first, second)
        parents = np.r_[first, second] if hierarchy == "strong" else larger
        return kept | (np.isin(self.terms, parents) & (magnitudes > 1e-15))


def _triangular(stacked: Floats, extra: int) -> Floats:
    """[X, y] on as many rows as X has columns. One `extra` keeps the part of y that X cannot fit."""
    width = stacked.shape[1] - 1 + extra
    return np.asarray(np.linalg.qr(stacked, mode="r"))[:width] if len(stacked) > width else stacked
