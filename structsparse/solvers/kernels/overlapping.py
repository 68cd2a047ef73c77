"""The proximal operator of a group table, by block ascent on one dual vector per group."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...penalties.table import MAIN_OR_SUM, GroupTable
from .folded import height, slope
from .jit import helper, kernel
from .projections import power, shrink_l2, shrink_main_or_sum, shrink_max, shrink_power, within_ball


class Ascent(NamedTuple):
    """The state of the ascent on one table. It persists, so that each prox starts from the last one."""

    group_level: Floats  # alpha, or the slope that LLA puts in its place
    term_level: Floats
    step: Floats  # each term's step size
    dual: Floats  # per slot
    roots: Floats  # per slot, for general exponents
    hint: Floats  # per group
    balance: Floats  # per term: its input less the pull of the duals; the prox is the positive part
    dead: Mask  # per term: proved to be zero
    alive: Ints  # the groups not proved to be zero
    scratch: Floats
    scratch_is_main: Mask

    @classmethod
    def on(cls, table: GroupTable, step: Floats) -> "Ascent":
        terms, slots, groups = len(step), len(table.member), len(table.start) - 1
        widest = int((table.start[1:] - table.start[:-1]).max(initial=0))
        return cls(
            *(np.zeros(groups), np.zeros(terms), step.copy(), np.zeros(slots), np.zeros(slots)),
            *(
                np.zeros(groups),
                np.zeros(terms),
                np.zeros(terms, dtype=bool),
                np.zeros(groups, dtype=np.int64),
            ),
            *(np.zeros((4, 2 * widest)), np.zeros(widest, dtype=bool)),
        )


@helper
def _peel(table: GroupTable, state: Ascent) -> int:
    """Retire groups that can absorb all their live members alone. Returns how many groups remain."""
    y, s = state.scratch[0], state.scratch[1]
    count, before = len(state.alive), -1
    for g in range(count):
        state.alive[g] = g
    while count != before:
        before, count = count, 0
        for position in range(before):
            g = state.alive[position]
            first, size = table.start[g], table.start[g + 1] - table.start[g]
            radius, main, most, total = table.weight * state.group_level[g], 0.0, 0.0, 0.0
            for i in range(size):
                t, scale = table.member[first + i], table.scale[first + i]
                y[i] = 0.0 if state.dead[t] else state.balance[t]
                s[i] = scale * state.step[t]
                wanted = y[i] / s[i]
                total += wanted
                if table.is_main[first + i]:
                    main = wanted
                else:
                    most = max(most, wanted)
                if max(main, most) > radius:
                    break
            if max(main, most) > radius:
                absorbed = False
            elif table.q == MAIN_OR_SUM:
                absorbed = main + most <= radius
            elif table.q == np.inf or radius == 0:
                absorbed = total <= radius
            else:
                absorbed = within_ball(y, s, size, radius, table.q / (table.q - 1))
            if absorbed:
                for i in range(size):
                    state.dead[table.member[first + i]] = True
            else:
                state.alive[count] = g
                count += 1
    return count


@kernel
def shrink(table: GroupTable, state: Ascent, magnitudes: Floats, tolerance: float, max_sweeps: int) -> float:
    """Replace the magnitudes by their prox. Returns the last sweep's largest change, in gradient units."""
    balance, dead, step, dual = state.balance, state.dead, state.step, state.dual
    member, scale, q = table.member, table.scale, table.q
    y, s, z, roots = state.scratch[0], state.scratch[1], state.scratch[2], state.scratch[3]
    for t in range(len(balance)):
        balance[t] = magnitudes[t] - step[t] * table.own[t] * state.term_level[t]
        dead[t] = balance[t] <= 0
    count = _peel(table, state)
    for position in range(count):
        g = state.alive[position]
        for slot in range(table.start[g], table.start[g + 1]):
            t = member[slot]
            if dead[t] or state.group_level[g] == 0:
                dual[slot] = 0.0
            balance[t] -= step[t] * scale[slot] * dual[slot]
    change = 0.0
    for _ in range(max_sweeps):
        change = 0.0
        for position in range(count):
            g = state.alive[position]
            radius, size = table.weight * state.group_level[g], 0
            if radius == 0:
                continue
            for slot in range(table.start[g], table.start[g + 1]):
                t = member[slot]
                if not dead[t]:
                    s[size] = scale[slot] * scale[slot] * step[t]
                    y[size] = max(0.0, scale[slot] * balance[t] + s[size] * dual[slot])
                    roots[size], state.scratch_is_main[size] = state.roots[slot], table.is_main[slot]
                    size += 1
            if q == 2:
                state.hint[g] = shrink_l2(y, s, size, radius, state.hint[g], z)
            elif q == np.inf:
                state.hint[g] = shrink_max(y, s, size, radius, state.hint[g], z)
            elif q == MAIN_OR_SUM:
                state.hint[g] = shrink_main_or_sum(
                    y, s, state.scratch_is_main, size, radius, state.hint[g], z
                )
            else:
                state.hint[g] = shrink_power(y, s, size, radius, q, state.hint[g], roots, z)
            i = 0
            for slot in range(table.start[g], table.start[g + 1]):
                t = member[slot]
                if not dead[t]:
                    new = (y[i] - z[i]) / s[i]
                    moved = scale[slot] * (new - dual[slot])
                    balance[t] = z[i] / scale[slot] if y[i] > 0 else balance[t] - step[t] * moved
                    dual[slot], state.roots[slot] = new, roots[i]
                    change = max(change, abs(moved))
                    i += 1
        if change <= tolerance:
            break
    for t in range(len(balance)):
        magnitudes[t] = 0.0 if dead[t] else max(0.0, balance[t])
    return change


@helper
def _group_norm(table: GroupTable, g: int, magnitudes: Floats) -> float:
    main, rest, most = 0.0, 0.0, 0.0
    for slot in range(table.start[g], table.start[g + 1]):
        entry = table.scale[slot] * magnitudes[table.member[slot]]
        most = max(most, entry)
        if table.is_main[slot]:
            main += entry
        else:
            rest += entry
    if table.q == MAIN_OR_SUM:
        return max(main, rest)
    if table.q == np.inf or most == 0:
        return most
    total = 0.0
    for slot in range(table.start[g], table.start[g + 1]):
        if magnitudes[table.member[slot]] > 0:
            total += power(table.scale[slot] * magnitudes[table.member[slot]] / most, table.q)
    return most * total ** (1 / table.q)


@kernel
def reweight(
    table: GroupTable, state: Ascent, magnitudes: Floats, alpha: float, knee: float, concavity: float
) -> float:
    """Set the levels to the penalty's slopes at these magnitudes. Returns the penalty's value there."""
    total = 0.0
    for g in range(len(state.group_level)):
        t = _group_norm(table, g, magnitudes)
        state.group_level[g] = slope(t, alpha, knee, concavity)
        total += table.weight * height(t, alpha, knee, concavity)
    for term in range(len(magnitudes)):
        state.term_level[term] = slope(magnitudes[term], alpha, knee, concavity)
        total += table.own[term] * height(magnitudes[term], alpha, knee, concavity)
    return total
