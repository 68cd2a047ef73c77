"""A structure's table on a list of terms, with the warm state of its proximal operator.

Vectors have one entry for each term. Term 0 is the intercept, which is in no group.
"""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Mask
from ...kernels.overlapping import DualState, carry_over, reweight, shrink
from ...penalties.shape import Linear, Shape
from ..problem import Problem
from .method import padded


class Tangent(NamedTuple):
    """The convex penalty that has the shape's slopes at these magnitudes of the first terms."""

    alpha: float
    shape: Shape
    magnitudes: Floats


class Prox:
    """`metric`, the inverse of a term's step size, is its columns' mean square times a typical curvature."""

    def __init__(self, problem: Problem, keys: Ints, mean_squares: Floats, curvature: float) -> None:
        layout = problem.design.layout(keys[1:])
        table = problem.structure.table(layout)
        if problem.design.has_free_terms:
            table = table.without(problem.design.is_free(layout))
        self.keys = keys
        self.table = table._replace(member=table.member + 1, l1=np.concatenate([[0.0], table.l1]))
        # Rounded to powers of 8: within a group, equal step sizes give the projections a closed form.
        self.metric = curvature * 8.0 ** np.rint(np.log2(np.where(mean_squares > 0, mean_squares, 1)) / 3)
        self.limits: Floats | None = None
        if problem.bounds and (intervals := problem.bounds.intervals) is not None:
            self.limits = np.full((2, len(keys)), [[-np.inf], [np.inf]])
            self.limits[:, 1:][:, layout.is_main] = intervals[:, layout.first[layout.is_main]]
        self._state = DualState.on(self.table, 1 / self.metric, self.limits)

    def inherit(self, other: "Prox", positions: Ints) -> None:
        """Start from the other's duals. Our term t is its term positions[t], if it has it."""
        carry_over(other.table.member, other._state.dual, positions, self.table.member, self._state.dual)

    def state(self, tangent: Tangent) -> DualState:
        """The kernels' state, with the tangent's slopes as its levels."""
        (alpha, shape, magnitudes), state, spline = tangent, self._state, tangent.shape.spline
        if spline is None:
            magnitudes = padded(magnitudes, len(self.keys))
            for levels, norms in (
                (state.group_level, self.table.norms(magnitudes)),
                (state.term_level, magnitudes),
            ):
                levels[:] = shape.derivative(norms, np.full(len(norms), alpha))
        elif spline.concavity:
            reweight(self.table, state, padded(magnitudes, len(self.keys)), alpha, *spline)
        else:
            state.group_level[:] = state.term_level[:] = alpha
        return state

    def set_signs(self, values: Floats) -> None:
        """Which of its limits each of the first terms is heading for. The others have none."""
        if self.limits is not None:
            lower, upper = self.limits[:, : len(values)]
            self._state.cap[: len(values)] = np.where(values > 0, upper, -lower)

    def blocked(self, magnitudes: Floats) -> float:
        """The magnitudes of the first terms times their limits' multipliers in the last prox."""
        return float(self._state.cap_dual[: len(magnitudes)] @ magnitudes)

    def value(self, magnitudes: Floats, alpha: float, knee: float, concavity: float) -> float:
        return reweight(self.table, self._state, magnitudes, alpha, knee, concavity)

    def tangent_value(self, tangent: Tangent, magnitudes: Floats) -> float:
        table, state = self.table, self.state(tangent)
        return float(
            (table.weight * state.group_level) @ table.norms(magnitudes)
            + (table.l1 * state.term_level) @ magnitudes
        )

    def apply(
        self, tangent: Tangent, magnitudes: Floats, accuracy: float, sweeps: int
    ) -> tuple[Floats, float]:
        """The prox, and a measure of its error in units of the score."""
        state, result = self.state(tangent), magnitudes.copy()
        np.divide(1, self.metric, out=state.step)
        affordable = int(tuning.WORK_PER_CALL / tuning.PROX_WORK_PER_SLOT / (len(self.table.member) + 1))
        return result, shrink(
            self.table, state, result, accuracy, min(sweeps, max(tuning.PROX_SWEEPS[0], affordable))
        )

    def stiffened(self, tangent: Tangent, magnitudes: Floats, shares: Floats) -> Floats:
        """A metric that is larger on the terms of small groups, where a smooth norm bends sharply.

        The penalty settles those terms whatever their step, and very many of them would shorten everyone's.
        `shares` holds each term's columns over the number of rows.
        """
        table, sizes = self.table, np.diff(self.table.start)
        norms = np.maximum(table.norms(magnitudes), 1e-100).repeat(sizes)
        # A norm does not bend along a term that makes up all of it.
        curvatures = self._slot_levels(tangent) / norms * (1 - magnitudes[table.member] / norms)
        stiffness = np.bincount(table.member, curvatures, len(self.keys))
        load = float(
            shares @ (self.metric / np.maximum(stiffness, self.metric))
        )  # the columns per row that are not stiff
        least, per_load = tuning.STIFF_FACTORS
        return np.clip(max(least, per_load * load) * stiffness, self.metric, 2 * shares.sum() * self.metric)

    def unit_costs(self, tangent: Tangent) -> tuple[Floats, Floats]:
        """What a unit of each term costs if it is alone: in its own l1 term, and in its groups."""
        groups = np.bincount(self.table.member, self._slot_levels(tangent) * self.table.scale, len(self.keys))
        return self.table.l1 * self._state.term_level, groups

    def dual_norm_bound(self, tangent: Tangent, magnitudes: Floats) -> float:
        """Any split of each term between its norms gives a bound: all to its l1 term, unless that is weak."""
        l1, groups = self.unit_costs(tangent)
        by_l1 = l1 >= 0.1 * groups
        shares = magnitudes / np.where(by_l1, np.where(l1 > 0, l1, np.inf), groups)
        by_groups = np.add.reduceat((shares * ~by_l1)[self.table.member], self.table.start[:-1])
        return float(max((shares * by_l1).max(), by_groups.max(initial=0)))

    def dual_norm(self, scores: Floats, alpha: float) -> float:
        """Dinkelbach's (1967) iteration from below: scores @ x / P(x), for x the prox, rises to the norm."""
        self._state.cap[self._state.cap > 0] = np.inf  # near zero, only the limits that are zero count
        scores = scores * (np.add(*self.unit_costs(Tangent(1.0, Linear(), scores))) > 0)
        while True:
            # Just below the last value, so that the prox is not lost in its own error.
            tangent = Tangent(alpha * (1 - 1e-7), Linear(), scores)
            direction = self.apply(tangent, scores / self.metric, 1e-13 * alpha, tuning.PROX_SWEEPS[-1])[0]
            ratio = float(scores @ direction / self.table.value(direction)) if direction.any() else 0.0
            if not ratio > alpha * (1 + 1e-14):
                return alpha
            alpha = ratio

    def numerically_zero(self, tangent: Tangent, sizes: Floats, accuracy: float) -> Mask:
        """The members of penalised groups whose sizes are all below the accuracy, in units of the score.

        Groups that can only vanish together approach zero, but never get there.
        """
        table, zero = self.table, np.zeros(len(self.keys), dtype=bool)
        small = np.maximum.reduceat(sizes[table.member], table.start[:-1]) < accuracy
        if small.any():
            zero[
                table.member[
                    small.repeat(table.start[1:] - table.start[:-1]) & (self._slot_levels(tangent) > 0)
                ]
            ] = True
        return zero

    def _slot_levels(self, tangent: Tangent) -> Floats:
        table = self.table
        return (table.weight * self.state(tangent).group_level).repeat(table.start[1:] - table.start[:-1])
