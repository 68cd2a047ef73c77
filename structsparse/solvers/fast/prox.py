"""A structure's table on a list of terms, with the warm state of its proximal operator.

Vectors have one entry for each term. Term 0 is the intercept, which is in no group.
"""

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Mask, block_norms
from ...kernels.fista import Steps
from ...kernels.holding import find_strengths
from ...kernels.norms import Norms
from ...kernels.overlapping import DualState, carry_over, prox
from ...kernels.prox_checks import prox_residuals
from ..problem import Problem
from .records import Check, Goal, Iterate


class Prox:
    """`metric`, the inverse of a term's step size, is its columns' curvature times the loss's typical one.

    The first terms are the working set, whose coefficients begin at `start`. A goal's tangent holds their
    magnitudes at the anchor.
    """

    def __init__(self, problem: Problem, keys: Ints, start: Ints, curvatures: Floats) -> None:
        layout = problem.design.layout(keys[1:])
        table = problem.structure.table(layout)
        if problem.design.has_free_terms:
            table = table.without(problem.design.is_free(layout))
        self.keys, self._start, self._shape = keys, start, problem.shape
        self.table = table = table._replace(member=table.member + 1, l1=np.concatenate([[0.0], table.l1]))
        self.metric, self._limits = curvatures, np.empty((2, 0))
        if problem.bounds and (intervals := problem.bounds.intervals) is not None:
            self._limits = np.full((2, len(keys)), [[-np.inf], [np.inf]])
            self._limits[:, 1:][:, layout.is_main] = intervals[:, layout.first[layout.is_main]]
        self._state = DualState.on(table, self._limits.size > 0)
        self._duals = np.zeros((1, len(table.member)))
        self._ones = np.ones(len(table.weight)), np.ones(len(keys))

    def inherit(self, other: "Prox", positions: Ints, rows: int) -> None:
        """Start from the other's duals. Our term t is its term positions[t], if it has it."""
        self._duals = np.zeros((min(rows, len(other._duals)), len(self.table.member)))
        carry_over(other.table.member, other._duals, positions, self.table.member, self._duals)
        self._state.dual[:] = self._duals[-1]

    def norms(self, goal: Goal) -> Norms:
        group_level, term_level = self._ones
        if goal.tangent is not None and (alpha := goal.alphas.item()):
            magnitudes, shape = np.zeros(len(self.keys)), self._shape.spline or self._shape
            magnitudes[: len(goal.tangent)] = goal.tangent
            group_level, term_level = (
                shape.derivative(sizes, np.full(len(sizes), alpha)) / alpha
                for sizes in (self.table.norms(magnitudes), magnitudes)
            )
        return Norms(
            self._start,
            self.table,
            group_level,
            term_level,
            *goal.spline,
            self._limits,
            np.empty(len(self.keys)),
        )

    def steps(self, rows: int, metric: Floats, lipschitz: Floats) -> Steps:
        if len(self._duals) < rows:
            self._duals = np.vstack([self._duals, self._duals[[-1] * (rows - len(self._duals))]])
        return Steps(self._state, self._duals, metric, lipschitz)

    def residuals(
        self, at: Iterate, goal: Goal, outside: Floats, targets: Floats, rounding: float, room: int = 0
    ) -> tuple[Floats, Check]:
        """Each term's residual at each alpha, given the scores of those `outside` the working set.

        The alphas end before one at which more than `room` of those would enter.
        """
        residuals, figures = np.empty((len(targets), len(self.keys))), np.empty((3, len(targets)))
        rows = prox_residuals(
            self.norms(goal), self.steps(len(targets), self.metric, targets), goal.alphas, at.coefs,
            at.scores, outside, targets, rounding, self._affordable_sweeps, room, residuals, figures,
        )  # fmt: skip
        return residuals[:rows], Check(*figures[:, :rows])

    def may_enter(self, at: Iterate, goal: Goal, outside: Floats) -> tuple[Mask, int]:
        """Which terms outside the working set the groups at zero cannot hold, over how many alphas.

        The alphas end before one at which those terms become far more.
        """
        table, norms, sizes, inside = self.table, self.norms(goal), np.diff(self._start), len(self._start) - 1
        strength, free = np.empty(len(table.weight)), np.zeros(len(self.keys), dtype=bool)
        for row, alpha in enumerate(goal.alphas[: len(outside)]):
            selected = np.zeros(len(self.keys), dtype=bool)
            selected[:inside] = block_norms(at.coefs[row], sizes) > 0
            at_zero = ~np.logical_or.reduceat(selected[table.member], table.start[:-1])
            scores = np.concatenate([block_norms(at.scores[row], sizes), outside[row]])
            excess = np.maximum(scores - alpha * table.l1 * norms.term_level, 0)
            find_strengths(table, alpha * table.weight * norms.group_level * at_zero, excess, strength)
            excess[table.member[(strength > 0).repeat(np.diff(table.start))]] = 0
            if row and np.count_nonzero(excess) > 2 * np.count_nonzero(free) + tuning.HELD_CANDIDATES:
                return free[inside:], row
            free |= excess > 0
        return free[inside:], len(outside)

    @property
    def _affordable_sweeps(self) -> int:
        work = tuning.PROX_WORK_PER_SLOT * (len(self.table.member) + 1)
        return max(tuning.PROX_SWEEPS[0], int(tuning.WORK_PER_CALL / work))

    def slopes(self, goal: Goal, magnitudes: Floats) -> tuple[Floats, Floats]:
        """The penalty's, at the goal's one alpha: for each slot, and for each term's own l1 norm."""
        norms, table, alpha = self.norms(goal), self.table, goal.alphas.item()
        groups = table.weight * goal.spline.derivative(table.norms(magnitudes), alpha * norms.group_level)
        return groups.repeat(np.diff(table.start)), table.l1 * goal.spline.derivative(
            magnitudes, alpha * norms.term_level
        )

    def stiffened(self, goal: Goal, magnitudes: Floats, shares: Floats) -> Floats:
        """A metric that is larger on the terms of small groups, where a smooth norm bends sharply.

        The penalty settles those terms whatever their step, and very many of them would shorten everyone's.
        `shares` holds each term's columns over the number of rows.
        """
        table, sizes = self.table, np.diff(self.table.start)
        norms = np.maximum(table.norms(magnitudes), 1e-100).repeat(sizes)
        # A norm does not bend along a term that makes up all of it.
        curvatures = self.slopes(goal, magnitudes)[0] / norms * (1 - magnitudes[table.member] / norms)
        stiffness = np.bincount(table.member, curvatures, len(self.keys))
        load = float(
            shares @ (self.metric / np.maximum(stiffness, self.metric))
        )  # columns per row, not stiff
        least, per_load = tuning.STIFF_FACTORS
        return np.clip(max(least, per_load * load) * stiffness, self.metric, 2 * shares.sum() * self.metric)

    def dual_norm(self, score: Floats, norms: Floats, alpha: float) -> float:
        """Dinkelbach's (1967) iteration from below: norms @ x / P(x), for x the prox, rises to the dual norm.

        `norms` are those of the score's terms.
        """
        table, state = self.table, self._state
        if self._limits.size:  # near zero, only the limits that are zero count
            rises = np.append(score, 0.0)[self._start[:-1]] > 0
            state.cap[:] = np.where(np.where(rises, self._limits[1], -self._limits[0]) > 0, np.inf, 0)
        norms = norms * (
            table.l1 + np.bincount(table.member, table.weight.repeat(np.diff(table.start)), len(norms)) > 0
        )
        state.step[:] = 1 / self.metric
        while True:
            # Just below the last value, so that the prox is not lost in its own error.
            state.group_level[:] = state.term_level[:] = alpha * (1 - 1e-7)
            direction = norms / self.metric
            prox(table, state, direction, 1e-13 * alpha, min(tuning.PROX_SWEEPS[-1], self._affordable_sweeps))
            ratio = float(norms @ direction / table.value(direction)) if direction.any() else 0.0
            if not ratio > alpha * (1 + 1e-14):
                return alpha
            alpha = ratio
