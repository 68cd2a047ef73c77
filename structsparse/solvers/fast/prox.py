"""An interaction penalty on a list of terms, with the state of its proximal operator."""

import numpy as np

from ...arrays import Floats, Ints
from ...kernels.overlapping import Ascent, carry_over, reweight, shrink
from ...penalties.base import NormSum
from ...penalties.group import CONVEX, Fold
from ..designs import InteractionDesign
from .working_set import WORK_PER_CALL


class Prox:
    """keys[0] is the intercept, which is in no group.

    `metric`, the inverse of a term's step size, is its columns' spread times the loss's typical variance.
    """

    def __init__(
        self, design: InteractionDesign, penalty: NormSum, keys: Ints, spread: Floats, variance: float
    ) -> None:
        layout = design.layout(keys[1:])
        table = penalty.table(layout)
        if design.has_free_terms:
            table = table.without(design.is_free(layout))
        self.keys = keys
        self.table = table._replace(member=table.member + 1, own=np.concatenate([[0.0], table.own]))
        # Rounded to powers of 8: within a group, equal step sizes give the projections a closed form.
        self.metric = variance * 8.0 ** np.rint(np.log2(np.where(spread > 0, spread, 1)) / 3)
        self.ascent = Ascent.on(self.table, 1 / self.metric)

    def inherit(self, other: "Prox", positions: Ints) -> None:
        """Start from the other's duals. Our term t is its term positions[t], if it has it."""
        carry_over(other.table.member, other.ascent.dual, positions, self.table.member, self.ascent.dual)

    def weigh(self, magnitudes: Floats, alpha: float, fold: Fold) -> None:
        """Take the penalty's tangent at these magnitudes of the first terms, the others being zero."""
        if fold.concavity == 0:
            self.ascent.group_level[:] = self.ascent.term_level[:] = alpha
        else:
            self.value(np.concatenate([magnitudes, np.zeros(len(self.keys) - len(magnitudes))]), alpha, fold)

    def value(self, magnitudes: Floats, alpha: float, fold: Fold) -> float:
        """The penalty itself. This also takes the tangent there."""
        return reweight(self.table, self.ascent, magnitudes, alpha, *fold)

    def tangent_value(self, magnitudes: Floats) -> float:
        table, ascent = self.table, self.ascent
        groups = table.weight * ascent.group_level @ table.norms(magnitudes)
        return float(groups + (table.own * ascent.term_level) @ magnitudes)

    def apply(self, magnitudes: Floats, accuracy: float, sweeps: int) -> tuple[Floats, float]:
        """The prox of the tangent penalty, and a measure of its error in units of the gradient."""
        np.divide(1, self.metric, out=self.ascent.step)
        result, affordable = magnitudes.copy(), int(WORK_PER_CALL / 50 / (len(self.table.member) + 1))
        return result, shrink(self.table, self.ascent, result, accuracy, min(sweeps, max(8, affordable)))

    def stiffened(self, magnitudes: Floats, shares: Floats) -> Floats:
        """A metric that is larger on the terms of small groups, where a smooth norm bends sharply.

        The penalty settles those terms whatever their step, and a crowd of them would shorten everyone's.
        `shares` holds each term's columns over the number of rows.
        """
        table = self.table
        sizes = np.diff(table.start)
        norms = np.maximum(table.norms(magnitudes), 1e-100).repeat(sizes)
        # A norm does not bend along a term that makes up all of it.
        bends = self.ascent.group_level.repeat(sizes) / norms * (1 - magnitudes[table.member] / norms)
        stiffness = table.weight * np.bincount(table.member, bends, len(self.keys))
        load = shares @ (self.metric / np.maximum(stiffness, self.metric))
        return np.clip(max(0.4, 1.5 * load) * stiffness, self.metric, 2 * shares.sum() * self.metric)

    def prices(self) -> tuple[Floats, Floats]:
        """What a unit of each term costs if it is alone: in its own l1 term, and in its groups."""
        table = self.table
        levels = self.ascent.group_level.repeat(table.start[1:] - table.start[:-1])
        groups = table.weight * np.bincount(table.member, levels * table.scale, len(self.keys))
        return table.own * self.ascent.term_level, groups

    def dual_norm_bound(self, magnitudes: Floats) -> float:
        """Charge each term to its own l1 weight if it has a fair one, and else to its groups."""
        own, groups = self.prices()
        by_own = own >= 0.1 * groups
        shares = magnitudes / np.where(by_own, np.where(own > 0, own, np.inf), groups)
        by_groups = np.add.reduceat((shares * ~by_own)[self.table.member], self.table.start[:-1])
        return float(max((shares * by_own).max(), by_groups.max(initial=0)))

    def dual_norm(self, gradients: Floats, alpha: float) -> float:
        """Dinkelbach's iteration from below: gradients @ x / P(x), for x the prox, rises to the norm."""
        self.weigh(gradients, 1.0, CONVEX)
        gradients = gradients * (np.add(*self.prices()) > 0)
        while True:
            # Just below the last value, so that the prox is not lost in its own error.
            self.weigh(gradients, alpha * (1 - 1e-7), CONVEX)
            direction = self.apply(gradients / self.metric, 1e-13 * alpha, 3000)[0]
            ratio = float(gradients @ direction / self.table.value(direction)) if direction.any() else 0.0
            if not ratio > alpha * (1 + 1e-14):
                return alpha
            alpha = ratio

    def dust(self, pulls: Floats, accuracy: float) -> Ints:
        """The members of groups that are all but zero. Groups that vanish only jointly never get there.

        `pulls` are the magnitudes in units of the gradient.
        """
        table = self.table
        small = np.maximum.reduceat(pulls[table.member], table.start[:-1]) < accuracy
        return table.member[
            (small & (self.ascent.group_level > 0)).repeat(table.start[1:] - table.start[:-1])
        ]
