"""Block coordinate descent on disjoint groups.

`descend` minimises a quadratic model around the current point. Its gradient there is exact, and its
curvature is applied in single precision, so rounding scales with the step and not with the solution.
"""

import numpy as np

from ...arrays import Floats, Ints, Singles
from .anderson import mixing_weights
from .folded import height, slope
from .jit import helper, kernel
from .linear import add_row, dot, norm
from .projections import l2_shift

_MEMORY = 8
_SWEEPS_PER_FULL_SWEEP = 5
_LARGEST_BOUNDED_BLOCK = 32


@helper
def _bound_block(
    rows: Singles, first: int, last: int, curvature: Singles, spread: Floats, cap: float, bound: Floats
) -> None:
    """A diagonal matrix above the block's curvature: Gershgorin's, or cap * spread if that is tighter."""
    capped, summed = 0.0, 0.0
    for a in range(first, last):
        capped += cap * spread[a]
    if last - first <= _LARGEST_BOUNDED_BLOCK:
        for a in range(first, last):
            for b in range(first, a + 1):
                entry = np.float32(0)
                for i in range(len(curvature)):
                    entry += rows[a, i] * curvature[i] * rows[b, i]
                ratio = np.sqrt(spread[a] / spread[b])
                bound[a] += abs(entry) * ratio
                if b < a:
                    bound[b] += abs(entry) / ratio
    least, most = np.inf, 0.0
    for a in range(first, last):
        summed += bound[a]
        least, most = min(least, bound[a]), max(most, bound[a])
    for a in range(first, last):
        if not 0 < summed < capped or least == 0:
            bound[a] = cap * spread[a]
        elif most < 1.3 * least:  # a round block has a closed-form step
            bound[a] = most


@helper
def _shrink_block(
    target: Floats, bound: Floats, first: int, size: int, t: float, lam: float, knee: float, concavity: float
) -> None:
    """Replace target by the minimiser of b' diag(bound) b / 2 - target' b + penalty. t is the old ||b||."""
    least, most = np.inf, 0.0
    for i in range(size):
        least, most = min(least, bound[first + i]), max(most, bound[first + i])
    length = norm(target, 0, size)
    radius = slope(t, lam, knee, concavity)
    if most == least:
        new = max(0.0, length - radius) / most
        if most > 1.05 * concavity:  # the block problem is convex: solve it, rather than its tangent
            new = max(0.0, length - lam) / most
            if new > knee * lam:
                new = min((length - lam - concavity * knee * lam) / (most - concavity), length / most)
        for i in range(size):
            target[i] *= new / length if new > 0 else 0.0
    elif length <= radius:
        for i in range(size):
            target[i] = 0.0
    else:
        for i in range(size):
            target[i] /= bound[first + i]
        if radius > 0:
            inverse = target[size:]
            for i in range(size):
                inverse[i] = 1 / bound[first + i]
            shift = l2_shift(target, inverse, size, radius, 0.0)
            for i in range(size):
                target[i] *= shift / (inverse[i] + shift)


@kernel
def descend(
    rows: Singles,
    start: Ints,
    members: Ints,
    coef: Floats,
    gradient: Floats,
    curvature: Singles,
    spread: Floats,
    cap: float,
    bound: Floats,
    level: Floats,
    knee: float,
    concavity: float,
    tolerance: float,
    max_sweeps: int,
) -> int:
    """Sweep the members until no block moves by more than the tolerance, in units of the gradient.

    `gradient` points downhill. A zero in `bound` is filled in on first use. Returns the number of sweeps.
    """
    n, width, widest = len(curvature), 0, 0
    for g in members:
        width += start[g + 1] - start[g]
        widest = max(widest, start[g + 1] - start[g])
    # `pull` is curvature * (change of the linear predictor).
    pull, move = np.zeros(n, np.float32), np.zeros(n, np.float32)
    target, proposal = np.zeros(2 * widest), np.zeros(width)
    points, steps = np.zeros((_MEMORY, width)), np.zeros((_MEMORY, width))
    gram, work, mix = np.zeros((_MEMORY, _MEMORY)), np.zeros((_MEMORY, _MEMORY)), np.zeros(_MEMORY)
    stored, full = 0, True
    for sweep in range(1, max_sweeps + 1):
        worst, at, slot, regrouped = 0.0, 0, stored % _MEMORY, False
        for g in members:
            first, size = start[g], start[g + 1] - start[g]
            t = norm(coef, first, first + size)
            at += size
            for i in range(size):
                steps[slot, at - size + i] = points[slot, at - size + i] = 0.0
            if t == 0 and not full:
                continue
            for i in range(size):
                target[i] = gradient[first + i] - dot(rows, first + i, pull)
            if t == 0 and norm(target, 0, size) <= level[g]:
                continue
            if bound[first] == 0:
                _bound_block(rows, first, first + size, curvature, spread, cap, bound)
            for i in range(size):
                target[i] += bound[first + i] * coef[first + i]
            _shrink_block(target, bound, first, size, t, level[g], knee, concavity)
            regrouped |= (t == 0) != (norm(target, 0, size) == 0)
            moved = 0.0
            for i in range(size):
                step = target[i] - coef[first + i]
                coef[first + i] = points[slot, at - size + i] = target[i]
                steps[slot, at - size + i] = step * np.sqrt(bound[first + i])
                moved += (step * bound[first + i]) ** 2
                target[i] = step
            for i in range(first, first + size, 2):  # two rows at a time halve the stores
                j = min(i + 1, first + size - 1)
                a, b = np.float32(target[i - first]), np.float32(target[j - first] * (j - i))
                for k in range(n):
                    pull[k] += curvature[k] * (a * rows[i, k] + b * rows[j, k])
            worst = max(worst, moved)
        settled = worst <= tolerance * tolerance
        if settled and full:
            return sweep
        full = settled or sweep % _SWEEPS_PER_FULL_SWEEP == 0
        stored = 0 if regrouped else stored + 1
        if settled or regrouped or not mixing_weights(steps, min(stored, _MEMORY), slot, gram, work, mix):
            continue
        if stored % PERIOD:
            continue
        # Take the extrapolated point only if it lowers the objective.
        for i in range(width):
            proposal[i] = 0.0
        for i in range(min(stored, _MEMORY)):
            add_row(points, i, mix[i], proposal)
        for k in range(n):
            move[k] = 0
        change, at = 0.0, 0
        for g in members:
            first, size = start[g], start[g + 1] - start[g]
            t = norm(coef, first, first + size)
            if t > 0:
                aligned = 0.0
                for i in range(size):
                    aligned += proposal[at + i] * coef[first + i]
                for i in range(size):
                    if aligned < 0 and level[g] > 0:  # it would pass the kink at zero: stop there
                        proposal[at + i] = 0.0
                    step = proposal[at + i] - coef[first + i]
                    change -= gradient[first + i] * step
                    add_row(rows, first + i, step, move)
                change += height(norm(proposal, at, at + size), level[g], knee, concavity)
                change -= height(t, level[g], knee, concavity)
            at += size
        for k in range(n):
            change += np.float64(move[k]) * (pull[k] + 0.5 * curvature[k] * move[k])
        if change < 0:
            for k in range(n):
                pull[k] += curvature[k] * move[k]
            at = 0
            for g in members:
                for i in range(start[g], start[g + 1]):
                    coef[i] = proposal[at]
                    at += 1
    return max_sweeps


@kernel
def penalty_value(
    start: Ints, members: Ints, coef: Floats, level: Floats, knee: float, concavity: float
) -> float:
    total = 0.0
    for g in members:
        total += height(norm(coef, start[g], start[g + 1]), level[g], knee, concavity)
    return total


@kernel
def stationarity(
    start: Ints,
    members: Ints,
    coef: Floats,
    gradient: Floats,
    level: Floats,
    knee: float,
    concavity: float,
    score: Floats,
) -> float:
    """The largest distance from a member's gradient to its subdifferential. Records the gradient norms."""
    worst = 0.0
    for g in members:
        t = norm(coef, start[g], start[g + 1])
        score[g] = norm(gradient, start[g], start[g + 1])
        distance = score[g] - level[g]
        if t > 0:
            per_unit, distance = slope(t, level[g], knee, concavity) / t, 0.0
            for i in range(start[g], start[g + 1]):
                distance += (gradient[i] - per_unit * coef[i]) ** 2
            distance = np.sqrt(distance)
        if not distance <= worst:
            worst = distance if distance == distance else np.inf
    return worst


@kernel
def screen(
    rows: Singles,
    start: Ints,
    outsiders: Ints,
    residual: Singles,
    reach: Floats,
    drift: float,
    rounding: float,
    watched: Floats,
    score: Floats,
) -> None:
    """Keep `score` above each outsider's gradient norm, computing only those that may exceed `watched`."""
    for g in outsiders:
        score[g] += drift * reach[g]
        if score[g] > watched[g]:
            total = 0.0
            for row in range(start[g], start[g + 1]):
                total += np.float64(dot(rows, row, residual)) ** 2
            score[g] = np.sqrt(total) + rounding * reach[g] * np.sqrt(start[g + 1] - start[g])


import os

PERIOD = int(os.environ.get("PERIOD", 1))
