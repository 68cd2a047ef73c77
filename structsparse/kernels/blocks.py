"""Block coordinate descent on disjoint groups.

`descend` minimises a quadratic model around the current point. Its gradient there is exact, and its
curvature is applied in single precision, so rounding scales with the step and not with the solution.
"""

import numpy as np

from ..arrays import Floats, Ints, Singles
from .anderson import mixing_weights
from .block_steps import bound_block, shrink_block
from .folded import height
from .jit import helper, kernel
from .linear import add_row, dot, norm

_MEMORY = 8
_MOST_MAGNIFIED = 1e4
_SWEEPS_PER_FULL_SWEEP = 3


@helper
def _subtract_dots(rows: Singles, first: int, size: int, vector: Singles, out: Floats) -> None:
    """out -= rows[first : first + size] @ vector. Two rows at a time share the loads."""
    for i in range(0, size, 2):
        j = min(i + 1, size - 1)
        upper, lower, a, b = np.uint64(first + i), np.uint64(first + j), np.float32(0), np.float32(0)
        for k in range(np.uint64(len(vector))):
            a += rows[upper, k] * vector[k]
            b += rows[lower, k] * vector[k]
        out[i] -= a
        out[j] -= b * (j - i)


@helper
def _add_rows(rows: Singles, first: int, size: int, factors: Floats, weights: Singles, out: Singles) -> None:
    """out += weights * (factors @ rows[first : first + size]). Two rows at a time halve the stores."""
    for i in range(0, size, 2):
        j = min(i + 1, size - 1)
        upper, lower = np.uint64(first + i), np.uint64(first + j)
        a, b = np.float32(factors[i]), np.float32(factors[j] * (j - i))
        for k in range(np.uint64(len(out))):
            out[k] += weights[k] * (a * rows[upper, k] + b * rows[lower, k])


@kernel
def descend(
    rows: Singles,
    is_gram: bool,
    weights: Floats,
    spread: Floats,
    cap: float,
    bound: Floats,
    start: Ints,
    members: Ints,
    coef: Floats,
    gradient: Floats,
    level: Floats,
    knee: float,
    concavity: float,
    tolerance: float,
    max_sweeps: int,
) -> int:
    """Sweep the members until no block moves by more than the tolerance, in units of the gradient.

    `gradient` points downhill, and `weights` is the loss's curvature at each observation. A zero in `bound`
    is filled in on first use. With `is_gram`, the rows are those of the Hessian and the weights scale it.
    Returns the number of sweeps.
    """
    n, width, widest, norms = rows.shape[1], 0, 0, np.zeros(len(level))
    for g in members:
        width += start[g + 1] - start[g]
        widest = max(widest, start[g + 1] - start[g])
        norms[g] = norm(coef, start[g], start[g + 1])
    # `pull` is curvature * (change of the predictor), or with a Gram matrix the change of the gradient.
    curvature, pull, move = np.zeros(n, np.float32), np.zeros(n, np.float32), np.zeros(n, np.float32)
    for k in range(len(weights)):
        curvature[k] = weights[k]
    target, proposal, leap = np.zeros(2 * widest), np.zeros(width), np.zeros(len(coef))
    points, steps = np.zeros((_MEMORY, width)), np.zeros((_MEMORY, width))
    gram, work, mix = np.zeros((_MEMORY, _MEMORY)), np.zeros((_MEMORY, _MEMORY)), np.zeros(_MEMORY)
    stored, full, magnified, pulls = 0, True, 1.0, np.empty((_MEMORY, n), np.float32)
    for sweep in range(1, max_sweeps + 1):
        worst, at, slot, regrouped = 0.0, 0, stored % _MEMORY, False
        for i in range(width):
            steps[slot, i] = points[slot, i] = 0.0
        for g in members:
            first, size, t = start[g], start[g + 1] - start[g], norms[g]
            at += size
            if t == 0 and not full:
                continue
            for i in range(size):
                target[i] = gradient[first + i] - (pull[first + i] if is_gram else 0)
            if not is_gram:
                _subtract_dots(rows, first, size, pull, target)
            if t == 0 and norm(target, 0, size) <= level[g]:
                continue
            if bound[first] == 0:
                bound_block(rows, is_gram, first, first + size, curvature, spread, cap, bound)
            for i in range(size):
                target[i] += bound[first + i] * coef[first + i]
            norms[g] = shrink_block(target, bound, first, size, t, level[g], knee, concavity)
            regrouped |= (t == 0) != (norms[g] == 0)
            moved = 0.0
            for i in range(size):
                step = target[i] - coef[first + i]
                coef[first + i] = points[slot, at - size + i] = target[i]
                target[i] = steps[slot, at - size + i] = step
                moved += (step * bound[first + i]) ** 2
            _add_rows(rows, first, size, target, curvature, pull)
            worst = max(worst, moved)
        if worst <= tolerance * tolerance:
            return sweep
        full = sweep % _SWEEPS_PER_FULL_SWEEP == 0
        stored, magnified = (0, 1.0) if regrouped else (stored + 1, magnified)
        count = min(stored, _MEMORY)
        for k in range(n):
            pulls[slot, k] = pull[k]
        for i in range(count):
            gram[i, slot] = gram[slot, i] = dot(steps, i, steps[slot])
        if (
            regrouped
            or stored % (2 if magnified <= _MOST_MAGNIFIED else 4)
            or not mixing_weights(gram, count, work, mix)
        ):
            continue
        # Take the extrapolated point only if it lowers the objective.
        for i in range(width):
            proposal[i] = 0.0
        for i in range(count):
            add_row(points, i, mix[i], proposal)
        for k in range(n):
            move[k] = 0
        # Mixing the stored pulls saves a pass over the rows, but each time magnifies their rounding.
        magnified *= np.sqrt(count) * norm(mix, 0, count)
        afresh = magnified > _MOST_MAGNIFIED
        for i in range(0 if afresh else count):
            share = np.float32(mix[i])
            for k in range(n):
                move[k] += share * (pulls[i, k] - pull[k])
        change, at = 0.0, 0
        for g in members:
            first, size = start[g], start[g + 1] - start[g]
            for i in range(size):
                leap[first + i] = 0.0
            if norms[g] > 0:
                aligned = 0.0
                for i in range(size):
                    aligned += proposal[at + i] * coef[first + i]
                stops = aligned < 0 and level[g] > 0  # at the kink at zero
                for i in range(size):
                    overshoot = proposal[at + i] * stops
                    proposal[at + i] -= overshoot
                    leap[first + i] = proposal[at + i] - coef[first + i]
                    target[i] = leap[first + i] if afresh else -overshoot
                    change -= gradient[first + i] * leap[first + i]
                if afresh or stops:
                    _add_rows(rows, first, size, target, curvature, move)
                change += height(norm(proposal, at, at + size), level[g], knee, concavity)
                change -= height(norms[g], level[g], knee, concavity)
            at += size
        for k in range(len(weights)):
            change += (leap[k] if is_gram else move[k] / weights[k]) * (pull[k] + 0.5 * move[k])
        if change < 0:
            for k in range(n):
                pull[k] += move[k]
            at = 0
            for g in members:
                for i in range(start[g], start[g + 1]):
                    coef[i] = proposal[at]
                    at += 1
                norms[g] = norm(coef, start[g], start[g + 1])
    return max_sweeps
