"""Minimising a conic program, to exact zeros."""

from contextlib import suppress

import cvxpy as cp
import numpy as np

from ...arrays import Floats, Mask, block_norms
from ..designs import InteractionDesign
from ..records import Point
from .clarabel import ConicError, solve
from .program import MAX_ENTRIES, ConicProgram

_MAX_NEWTON_STEPS = 40
_ZERO_THRESHOLDS = (1e-10, 1e-9, 1e-7, 1e-5)


def minimise(program: ConicProgram, alpha: float, anchor: Point) -> Point:
    """The minimiser with the penalty replaced by its tangent at the anchor."""
    problem = _Scaled(program, program.slopes(alpha, anchor))
    z = problem.newton_step(problem.start) if program.loss.quadratic else problem.likelihood_minimiser()
    return problem.exact_zeros(z)


class _Scaled:
    """The problem in z = coef * lengths / unit, and a last entry for the intercept, whose column may be 0."""

    def __init__(self, program: ConicProgram, slopes: list[Floats]) -> None:
        self.program, self.loss, self.slopes = program, program.loss, slopes
        ones = np.full(len(self.loss.y), float(program.design.has_intercept))
        self.rows = np.vstack([program.columns / program.lengths[:, None], ones])
        self.z = cp.Variable(len(self.rows))
        self.penalty = program.scaled_penalty(self.z[:-1], slopes) if slopes else cp.Constant(0.0)
        self.start = np.r_[np.zeros(len(program.columns)), program.first_intercept / program.unit]

    def coef(self, z: Floats) -> Floats:
        return z[:-1] * self.program.unit / self.program.lengths

    def objective(self, z: Floats) -> float:
        eta = self.loss.offset + self.program.unit * z @ self.rows
        return self.program.tangent_objective(self.coef(z), eta, self.slopes)

    def newton_step(self, z: Floats) -> Floats:
        """The minimiser with the loss taken to second order around z, which for least squares is exact."""
        loss, unit, predictor = self.loss, self.program.unit, z @ self.rows
        mean = loss.mean(loss.offset + unit * predictor)
        variance = np.maximum(loss.variance(mean), 1e-12)
        size = float(loss.weights @ variance)
        stacked = np.vstack([self.rows, predictor + (loss.y - mean) / (variance * unit)]).T
        stacked *= np.sqrt(loss.weights * variance / size)[:, None]
        if len(stacked) > len(z):
            stacked = np.asarray(np.linalg.qr(stacked, mode="r"))[: len(z)]
        model = cp.sum_squares(stacked[:, :-1] @ self.z - stacked[:, -1]) / 2
        solve(cp.Problem(cp.Minimize(model + self.penalty / size)))
        return self.z.value

    def likelihood_minimiser(self) -> Floats:
        """By exponential cones, then Newton steps, which also finish the job if those stall."""
        z = self.start
        if self.rows.size <= MAX_ENTRIES:
            loss = self.loss.expression(self.loss.offset + self.z @ self.rows)
            with suppress(ConicError):
                solve(cp.Problem(cp.Minimize(loss + self.penalty)), refined=False)
                z = self.z.value
        for _ in range(_MAX_NEWTON_STEPS):
            step, limit = self.newton_step(z) - z, self.objective(z) * (1 + 1e-12)
            while not self.objective(z + step) <= limit and np.abs(step).max() > 1e-14:
                step = step / 2
            z = z + step
            if np.abs(step @ self.rows).max() < 1e-6:
                break
        return z

    def exact_zeros(self, z: Floats) -> Point:
        """Clear rounding noise, and larger terms too if that lowers the objective."""
        program, sizes = self.program, self.program.sizes
        magnitudes, best, tried = block_norms(z[:-1], sizes), np.inf, None
        for threshold in _ZERO_THRESHOLDS:
            kept = self._with_parents(magnitudes > threshold, magnitudes)
            if tried is None or (kept != tried).any():
                cleared = z * np.r_[kept.repeat(sizes), program.design.has_intercept]
                value = self.objective(cleared)
                if tried is None or value < best * (1 - 1e-15):
                    best, chosen, selected = value, cleared, kept
                tried = kept
        coef = self.coef(chosen)
        intercept = float(program.unit * chosen[-1] - coef @ program.means)
        return Point(program.terms[selected], sizes[selected], coef[selected.repeat(sizes)], intercept)

    def _with_parents(self, kept: Mask, magnitudes: Floats) -> Mask:
        """A parent may be tiny but not zero: keep those that the hierarchy calls for."""
        design, terms = self.program.design, self.program.terms
        hierarchy = getattr(self.program.penalty, "hierarchy", "none")
        if hierarchy == "none" or not isinstance(design, InteractionDesign):
            return kept
        layout = design.layout(terms)
        main = np.zeros(layout.n_variables)
        main[layout.first[layout.is_main]] = magnitudes[layout.is_main]
        first, second = layout.take(kept & ~layout.is_main)[1:]
        larger = np.where(main[first] > main[second], first, second)
        parents = np.r_[first, second] if hierarchy == "strong" else larger
        return kept | (np.isin(terms, parents) & (magnitudes > 1e-15))
