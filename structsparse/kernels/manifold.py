"""A penalty near a point: smooth in the terms that are not zero, up to walls where it has a kink.

Everything here is in the terms' magnitudes m. A wall is a linear form c with c @ m >= 0.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..penalties.table import MAIN_OR_SUM, NormTable
from .jit import allocator, helper
from .norms import Norms, group_norm
from .projections import power
from .spline import spline_bend, spline_slope

VANISHING, TIE, HELD_TIE = range(3)


class Manifold(NamedTuple):
    """The penalty's gradient is `slope`. Its Hessian is diag(curvature) plus, for each group, its `coupling`
    times the outer product of its `partial`. The second row of both is what a concave shape adds.
    """

    slope: Floats  # (terms,)
    curvature: Floats  # (2, terms)
    partial: Floats  # (slots,): the derivative of a group's norm
    coupling: Floats  # (2, groups)
    is_tied: Mask  # (terms,): whether it is in a norm that is a maximum
    wall_start: Ints
    wall_term: Ints
    wall_factor: Floats
    wall_kind: Ints  # at a VANISHING wall its terms are zero. A HELD_TIE is one that the point is on
    walls: Ints  # their number


@helper
def _extend(m: Manifold, term: int, factor: float) -> None:
    """Add a term to the wall that is being built."""
    end = m.wall_start[m.walls[0] + 1]
    m.wall_term[end], m.wall_factor[end], m.wall_start[m.walls[0] + 1] = term, factor, end + 1


@helper
def _close(m: Manifold, kind: int) -> None:
    m.wall_kind[m.walls[0]] = kind
    m.walls[0] += 1
    m.wall_start[m.walls[0] + 1] = m.wall_start[m.walls[0]]


@helper
def _largest(table: NormTable, g: int, magnitudes: Floats, dual: Floats, m: Manifold) -> None:
    """The largest member's derivative is shared with those that the duals show to be level with it."""
    leader, most, total = 0, 0.0, 0.0
    for slot in range(table.start[g], table.start[g + 1]):
        entry = table.scale[slot] * magnitudes[table.member[slot]]
        leader, most = (slot, entry) if entry > most else (leader, most)
    for slot in range(table.start[g], table.start[g + 1]):
        entry = table.scale[slot] * magnitudes[table.member[slot]]
        m.partial[slot] = max(dual[slot], 0.0) * (entry > 0.99 * most) + 1e-300 * (slot == leader)
        total += m.partial[slot]
    for slot in range(table.start[g], table.start[g + 1]):
        share = m.partial[slot] / total if m.partial[slot] > 1e-9 * total else 0.0
        m.partial[slot] = share * table.scale[slot]
        if slot != leader and magnitudes[table.member[slot]] > 0:
            _extend(m, table.member[leader], table.scale[leader])
            _extend(m, table.member[slot], -table.scale[slot])
            _close(m, HELD_TIE if share > 0 else TIE)


@helper
def _main_or_sum(
    table: NormTable, g: int, magnitudes: Floats, dual: Floats, level: float, m: Manifold
) -> None:
    main, rest, share = 0.0, 0.0, 0.0
    for slot in range(table.start[g], table.start[g + 1]):
        entry = table.scale[slot] * magnitudes[table.member[slot]]
        main, rest = (main + entry, rest) if table.is_main[slot] else (main, rest + entry)
        share = dual[slot] / level if table.is_main[slot] else share
    held = 1e-9 < share < 1 - 1e-9 and min(main, rest) > 0.9 * max(main, rest)
    if not held:
        # On a tie that is coming apart, the dual knows which side will lead.
        share = (
            (1.0 if share > 0.5 else 0.0) if abs(main - rest) < 1e-9 * main else 1.0 if main > rest else 0.0
        )
    for slot in range(table.start[g], table.start[g + 1]):
        m.partial[slot] = table.scale[slot] * (share if table.is_main[slot] else 1 - share)
        if main > 0 and rest > 0 and magnitudes[table.member[slot]] > 0:
            _extend(
                m, table.member[slot], table.scale[slot] * (1 if table.is_main[slot] == (share > 0.5) else -1)
            )
    if main > 0 and rest > 0:
        _close(m, HELD_TIE if held else TIE)


@allocator
def manifold_at(norms: Norms, alpha: float, magnitudes: Floats, dual: Floats) -> Manifold:
    """`dual` is that of the prox that gave the point. Only a norm that is a maximum needs it."""
    table, q, knee, concavity = norms.table, norms.table.q, norms.knee, norms.concavity
    terms, slots, groups = len(magnitudes), len(table.member), len(table.weight)
    m = Manifold(
        np.zeros(terms), np.zeros((2, terms)), np.zeros(slots), np.zeros((2, groups)),
        np.zeros(terms, np.bool_), np.zeros(terms + slots + 2, np.int64),
        np.empty(terms + 2 * slots, np.int64), np.empty(terms + 2 * slots), np.empty(terms + slots, np.int64),
        np.zeros(1, np.int64),
    )  # fmt: skip
    for g in range(groups):
        length, lam = group_norm(table, g, magnitudes), alpha * norms.group_level[g]
        level = table.weight[g] * spline_slope(length, lam, knee, concavity)
        if length == 0 or level == 0:
            continue
        m.coupling[1, g] = table.weight[g] * spline_bend(length, lam, knee, concavity)
        if q == MAIN_OR_SUM:
            _main_or_sum(table, g, magnitudes, dual, level, m)
        elif q == np.inf:
            _largest(table, g, magnitudes, dual, m)
        else:
            m.coupling[0, g] = -level * (q - 1) / length
            for slot in range(table.start[g], table.start[g + 1]):
                t, scale = table.member[slot], table.scale[slot]
                if magnitudes[t] > 0:
                    m.partial[slot] = scale * power(scale * magnitudes[t] / length, q - 1)
                    m.curvature[0, t] += level * (q - 1) * m.partial[slot] / magnitudes[t]
                    _extend(m, t, m.partial[slot])
            _close(m, VANISHING)
        for slot in range(table.start[g], table.start[g + 1]):
            m.slope[table.member[slot]] += level * m.partial[slot]
            m.is_tied[table.member[slot]] |= not 1 < q < np.inf
    for t in range(terms):
        if magnitudes[t] > 0:
            own = table.l1[t] * spline_slope(magnitudes[t], alpha * norms.term_level[t], knee, concavity)
            m.slope[t] += own
            m.curvature[1, t] = table.l1[t] * spline_bend(
                magnitudes[t], alpha * norms.term_level[t], knee, concavity
            )
            if own > 0 or (m.slope[t] > 0 and (m.is_tied[t] or q < 1.5)):  # so low a power is all but a kink
                _extend(m, t, 1.0)
                _close(m, VANISHING)
    return m
