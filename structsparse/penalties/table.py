"""The form in which the fast solver reads an interaction penalty."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .layout import Layout

# In place of an exponent: the larger of the main effect and the l1 norm of the products.
MAIN_OR_SUM = 0.0


class GroupTable(NamedTuple):
    """weight * sum over groups of ||scale * a[member]||_q + own @ a, where a holds each term's magnitude.

    Group g fills the slots start[g] .. start[g + 1]. A term is in a group at most once.
    """

    start: Ints
    member: Ints
    scale: Floats
    is_main: Mask
    q: float
    weight: float
    own: Floats

    def value(self, magnitudes: Floats) -> float:
        return float(self.weight * self.norms(magnitudes).sum() + self.own @ magnitudes)

    def norms(self, magnitudes: Floats) -> Floats:
        entries, first = self.scale * magnitudes[self.member], self.start[:-1]
        if self.q == MAIN_OR_SUM:
            mains = entries * self.is_main
            return np.maximum(np.add.reduceat(mains, first), np.add.reduceat(entries - mains, first))
        largest = np.maximum.reduceat(entries, first)
        if self.q == np.inf:
            return largest
        relative = entries / np.repeat(np.where(largest > 0, largest, 1), np.diff(self.start))
        return largest * np.add.reduceat(relative**self.q, first) ** (1 / self.q)

    def without(self, free: Mask) -> "GroupTable":
        """The table in which the free terms are not penalised."""
        kept = ~free[self.member]
        start = np.unique(np.r_[0, np.cumsum(kept)][self.start])
        slots = self.member[kept], self.scale[kept], self.is_main[kept]
        return GroupTable(start, *slots, self.q, self.weight, self.own * ~free)


def tabulate(
    layout: Layout,
    group: Ints,
    member: Ints,
    q: float,
    own: Floats,
    scale: Floats | None = None,
    weight: float = 1.0,
) -> GroupTable:
    """Build a table from one (group, member, scale) per slot. Groups may have any integer names."""
    order = np.argsort(group, kind="stable")
    group, member = group[order], member[order]
    begins = np.ones(len(group) + 1, dtype=bool)
    begins[1:-1] = group[1:] != group[:-1]
    scale = np.ones(len(group)) if scale is None else scale[order]
    return GroupTable(np.flatnonzero(begins), member, scale, layout.is_main[member], float(q), weight, own)


def parent_slots(layout: Layout) -> tuple[Ints, Ints]:
    """(variable, term) for each term and each distinct variable in it."""
    two_parents = np.flatnonzero(~layout.is_main & (layout.first != layout.second))
    variable = np.concatenate([layout.first, layout.second[two_parents]])
    return variable, np.concatenate([np.arange(len(layout.first)), two_parents])
