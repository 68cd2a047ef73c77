"""The proximal operator of a `NormTable`, by block ascent on one dual vector per group.

For the magnitudes a of the terms, it finds the x >= 0 that minimises sum (x - a)^2 / (2 step) + penalty(x).
The dual is that of Jenatton, Mairal, Obozinski & Bach (2011). Arrays have an entry per term, per group, or
per slot, which is one term's place in one group.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..penalties.table import MAIN_OR_SUM, NormTable
from ..tuning import SWEEPS_BEFORE_NEWTON
from .jit import allocator, helper, kernel, routine
from .multipliers import solve_norms
from .norms import Norms, group_norm
from .projections import shrink_l2, shrink_main_or_sum, shrink_max, shrink_power, within_ball
from .spline import spline_slope

_LARGEST_NEWTON_Q = 8  # beyond it, powers of tiny norms overflow


class DualState(NamedTuple):
    """The state of the ascent on one table. It persists, so that each prox starts from the last one."""

    group_level: Floats  # alpha, or the slope that LLA puts in its place
    term_level: Floats
    step: Floats  # each term's step size
    dual: Floats  # per slot
    last_dual: Floats  # per slot, one sweep ago
    roots: Floats  # per slot, for general exponents
    hint: Floats  # per group: the last solution of its step's scalar equation
    balance: Floats  # per term: its input less the duals' steps; the prox is the positive part
    is_zero: Mask  # per term: proved to be zero
    live: Ints  # the groups not proved to be zero
    cap: Floats  # per term, or empty: the bound on its magnitude, given its sign
    cap_dual: Floats
    scratch: Floats
    scratch_is_main: Mask

    @classmethod
    def on(cls, table: NormTable, is_bounded: bool) -> "DualState":
        terms, slots, groups = len(table.l1), len(table.member), len(table.start) - 1
        widest, capped = int((table.start[1:] - table.start[:-1]).max(initial=0)), terms * is_bounded
        return cls(
            np.zeros(groups), np.zeros(terms), np.zeros(terms), np.zeros(slots), np.zeros(slots),
            np.zeros(slots), np.zeros(groups), np.zeros(terms), np.zeros(terms, dtype=bool),
            np.zeros(groups, dtype=np.int64), np.zeros(capped) + np.inf, np.zeros(capped),
            np.zeros((4, 2 * widest)), np.zeros(widest, dtype=bool),
        )  # fmt: skip


@helper
def _retire_zero_groups(table: NormTable, state: DualState) -> int:
    """Retire groups whose dual can by itself hold all their members at zero. Counts those that remain."""
    y, s = state.scratch[0], state.scratch[1]
    count, before = len(state.live), -1
    for g in range(count):
        state.live[g] = g
    while count != before:
        before, count = count, 0
        for position in range(before):
            g = state.live[position]
            first, size = table.start[g], table.start[g + 1] - table.start[g]
            radius, main, most, total = table.weight[g] * state.group_level[g], 0.0, 0.0, 0.0
            for i in range(size):
                t, scale = table.member[first + i], table.scale[first + i]
                y[i] = 0.0 if state.is_zero[t] else state.balance[t]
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
                    state.is_zero[table.member[first + i]] = True
            else:
                state.live[count] = g
                count += 1
    return count


@allocator
def _newton_duals(table: NormTable, state: DualState, count: int, tolerance: float) -> bool:
    """Replace the duals by those of `solve_norms`, if it succeeds."""
    slots, terms = len(table.member), len(state.step)
    start, source, term = np.zeros(count + 1, np.int64), np.zeros(slots, np.int64), np.zeros(slots, np.int64)
    place = np.zeros(terms, np.int64)  # of each live term, counted from 1
    weight, flow, radius = np.zeros(slots), np.zeros(slots), np.zeros(count)
    a, x, step = np.zeros(terms), np.zeros(terms), np.zeros(terms)
    groups, slots, terms = 0, 0, 0
    for position in range(count):
        g = state.live[position]
        radius[groups] = table.weight[g] * state.group_level[g]
        for slot in range(table.start[g], table.start[g + 1]):
            t = table.member[slot]
            if radius[groups] > 0 and not state.is_zero[t]:
                if place[t] == 0:
                    a[terms] = state.balance[t]
                    x[terms] = max(0.0, state.balance[t])
                    step[terms] = state.step[t]
                    terms += 1
                    place[t] = terms
                source[slots], term[slots] = slot, place[t] - 1
                weight[slots] = 1.0 if table.scale[slot] == 1 else table.scale[slot] ** table.q
                a[term[slots]] += state.step[t] * table.scale[slot] * state.dual[slot]
                slots += 1
        if slots > start[groups]:
            groups += 1
            start[groups] = slots
    for t in range(terms):
        a[t] = max(a[t], 1e-100)
    if not solve_norms(start, term, weight, radius[:groups], table.q, a[:terms], step, x, tolerance, flow):
        return False
    for i in range(slots):
        slot = source[i]
        t, new = table.member[slot], flow[i] / (x[term[i]] * table.scale[slot])
        state.balance[t] -= state.step[t] * table.scale[slot] * (new - state.dual[slot])
        state.dual[slot] = state.last_dual[slot] = new
    return True


@routine
def shrink(
    table: NormTable, state: DualState, magnitudes: Floats, tolerance: float, max_sweeps: int
) -> float:
    """Replace the magnitudes by their prox. Returns the last sweep's largest change, in the score's units."""
    balance, is_zero, step, dual = state.balance, state.is_zero, state.step, state.dual
    member, scale, q, last_dual = table.member, table.scale, table.q, state.last_dual
    y, s, z, roots = state.scratch[0], state.scratch[1], state.scratch[2], state.scratch[3]
    for t in range(len(balance)):
        balance[t] = magnitudes[t] - step[t] * table.l1[t] * state.term_level[t]
        is_zero[t] = balance[t] <= 0
    for t in range(len(state.cap)):
        is_zero[t] |= state.cap[t] == 0
    count = _retire_zero_groups(table, state)
    for t in range(len(state.cap)):  # a cap is one more constraint, with a dual of its own
        state.cap_dual[t] = 0.0 if is_zero[t] or state.cap[t] == np.inf else state.cap_dual[t]
        balance[t] -= step[t] * state.cap_dual[t]
    for position in range(count):
        g = state.live[position]
        for slot in range(table.start[g], table.start[g + 1]):
            t = member[slot]
            if is_zero[t] or state.group_level[g] == 0:
                dual[slot] = 0.0
            balance[t] -= step[t] * scale[slot] * dual[slot]
            last_dual[slot] = dual[slot]
    change, least, streak, next_newton = 0.0, np.inf, 0, SWEEPS_BEFORE_NEWTON
    for sweep in range(max_sweeps):
        change, progress = 0.0, 0.0
        for position in range(count):
            g = state.live[position]
            radius, size = table.weight[g] * state.group_level[g], 0
            if radius == 0:
                continue
            for slot in range(table.start[g], table.start[g + 1]):
                t = member[slot]
                if not is_zero[t]:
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
                if not is_zero[t]:
                    new = (y[i] - z[i]) / s[i]
                    moved = scale[slot] * (new - dual[slot])
                    balance[t] = z[i] / scale[slot] if y[i] > 0 else balance[t] - step[t] * moved
                    progress += s[i] * (new - dual[slot]) * (new - last_dual[slot])
                    dual[slot], state.roots[slot] = new, roots[i]
                    change = max(change, abs(moved))
                    i += 1
        for t in range(len(state.cap)):
            if state.cap[t] < np.inf and not is_zero[t]:
                moved = max(-state.cap_dual[t], (balance[t] - state.cap[t]) / step[t])
                state.cap_dual[t] += moved
                balance[t] = state.cap[t] if state.cap_dual[t] > 0 else balance[t] - step[t] * moved
                change = max(change, abs(moved))
        if change <= tolerance or sweep == max_sweeps - 1:
            break
        if sweep == next_newton and 1 < q <= _LARGEST_NEWTON_Q:
            next_newton *= 8
            if _newton_duals(table, state, count, tolerance):
                streak = 0
                continue
        # Where groups are nearly zero, the duals creep by that little per sweep. Momentum carries them along.
        streak = streak + 1 if progress > 0 and change < 3 * least else 0
        least = min(least, change) if streak else change
        carry = max(0, streak - 2) / (streak + 1)
        for position in range(count):
            g = state.live[position]
            for slot in range(table.start[g], table.start[g + 1]):
                ahead, last_dual[slot] = carry * (dual[slot] - last_dual[slot]), dual[slot]
                dual[slot] += ahead
                balance[member[slot]] -= step[member[slot]] * scale[slot] * ahead
    for t in range(len(balance)):
        magnitudes[t] = 0.0 if is_zero[t] else max(0.0, balance[t])
    return change


@kernel
def prox(table: NormTable, state: DualState, magnitudes: Floats, tolerance: float, max_sweeps: int) -> None:
    shrink(table, state, magnitudes, tolerance, max_sweeps)


@kernel
def carry_over(old_member: Ints, old_duals: Floats, position: Ints, member: Ints, duals: Floats) -> None:
    """Copy rows of duals to another table, whose term t was term position[t], or is new if that is -1.

    A term's groups come in the same order in both tables.
    """
    size = 0
    for t in old_member:
        size = max(size, t + 1)
    latest, following = np.zeros(size, np.int64), np.zeros(len(old_member), np.int64)
    for slot in range(len(old_member) - 1, -1, -1):  # a list of slots per term, counted from 1
        following[slot], latest[old_member[slot]] = latest[old_member[slot]], slot + 1
    for slot in range(len(member)):
        t = position[member[slot]]
        if 0 <= t < size and latest[t]:
            for row in range(len(duals)):
                duals[row, slot] = old_duals[row, latest[t] - 1]
            latest[t] = following[latest[t] - 1]


@helper
def reweight(norms: Norms, state: DualState, magnitudes: Floats, alpha: float) -> None:
    """Set the levels to the penalty's slopes at these magnitudes."""
    knee, concavity = norms.knee, norms.concavity
    for g in range(len(state.group_level)):
        t = group_norm(norms.table, g, magnitudes) if concavity else 0.0
        state.group_level[g] = spline_slope(t, alpha * norms.group_level[g], knee, concavity)
    for term in range(len(magnitudes)):
        state.term_level[term] = spline_slope(
            magnitudes[term], alpha * norms.term_level[term], knee, concavity
        )


@helper
def set_caps(norms: Norms, state: DualState, values: Floats) -> None:
    """Which of its limits each term of the working set is heading for. The others have none."""
    for t in range(min(len(state.cap), len(norms.start) - 1)):
        rises = values[min(norms.start[t], len(values) - 1)] > 0
        state.cap[t] = norms.limits[1, t] if rises else -norms.limits[0, t]
