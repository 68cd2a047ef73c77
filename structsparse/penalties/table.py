"""The form in which the fast solver reads a sum of overlapping norms."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .layout import Layout

# In place of an exponent: the larger of the main effect and the l1 norm of the products.
MAIN_OR_SUM = 0.0


class NormTable(NamedTuple):
    """sum over groups of weight * ||scale * a[member]||_q + l1 @ a, where a holds each term's magnitude.

    Group g fills the slots start[g] .. start[g + 1]. A term is in a group at most once.
    """

    start: Ints  # (groups + 1,)
    member: Ints  # (slots,): the term in each slot
    scale: Floats  # (slots,)
    is_main: Mask  # (slots,)
    q: float
    weight: Floats  # (groups,)
    l1: Floats  # (terms,)

    def value(self, magnitudes: Floats) -> float:
        return float(self.weight @ self.norms(magnitudes) + self.l1 @ magnitudes)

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

    def dual_norms(self, magnitudes: Floats) -> Floats:
        """Of each group's norm."""
        if self.q == MAIN_OR_SUM:
            entries, first = magnitudes[self.member] / self.scale, self.start[:-1]
            mains = entries * self.is_main
            return np.add.reduceat(mains, first) + np.maximum.reduceat(entries - mains, first)
        return self._replace(scale=1 / self.scale, q=1 / (1 - 1 / self.q)).norms(magnitudes)

    def without(self, free: Mask) -> "NormTable":
        """The table in which the free terms are not penalised."""
        kept = ~free[self.member]
        start = np.r_[0, np.cumsum(kept)][self.start]
        weight = self.weight[np.diff(start) > 0]
        slots = self.member[kept], self.scale[kept], self.is_main[kept]
        return NormTable(np.unique(start), *slots, self.q, weight, self.l1 * ~free)


def tabulate(
    layout: Layout,
    group: Ints,
    member: Ints,
    q: float,
    l1: Floats,
    scale: Floats | None = None,
    weight: float | Floats = 1.0,
) -> NormTable:
    """Build a table from one (group, member, scale, weight) per slot. Groups may have any integer names."""
    order = np.argsort(group, kind="stable")
    group, member = group[order], member[order]
    begins = np.ones(len(group) + 1, dtype=bool)
    begins[1:-1] = group[1:] != group[:-1]
    scale = np.ones(len(group)) if scale is None else scale[order]
    start = begins.nonzero()[0]
    weights = weight[order[start[:-1]]] if isinstance(weight, np.ndarray) else np.full(len(start) - 1, weight)
    return NormTable(start, member, scale, layout.is_main[member], float(q), weights, l1)


def parent_slots(layout: Layout) -> tuple[Ints, Ints]:
    """(variable, term) for each term and each distinct variable in it."""
    two_parents = np.flatnonzero(~layout.is_main & (layout.first != layout.second))
    variable = np.concatenate([layout.first, layout.second[two_parents]])
    return variable, np.concatenate([np.arange(len(layout.first)), two_parents])
