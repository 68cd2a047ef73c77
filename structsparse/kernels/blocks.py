"""Block coordinate descent on disjoint groups (Tseng 2001), with Anderson extrapolation of the sweeps.

`descend` minimises, over the working set and with d = b - origin,

    d' (H + diag(ridge)) d / 2 - score' d + sum over g of p(||b_g||; level[g]) + l1 @ |b|.

The score is exact and H is applied in single precision, so rounding scales with the step d and not with b.
"""

import numpy as np

from ..arrays import Floats, Ints, Singles
from ..tuning import ANDERSON_MEMORY, SWEEPS_PER_FULL_SWEEP
from .anderson import mixing_weights
from .block_steps import bound_block, shrink_block
from .jit import helper, kernel
from .linear import add_scaled, dot, norm
from .polyhedra import Faces, feasible_share, shrink_within
from .spline import spline_slope, spline_value

_MOST_MAGNIFIED = 1e4  # the factor by which single precision's rounding may grow


@helper
def _subtract_dots(columns: Singles, first: int, size: int, vector: Singles, out: Floats) -> None:
    """out -= columns[first : first + size] @ vector. Two columns at a time share the loads."""
    for i in range(0, size, 2):
        j = min(i + 1, size - 1)
        upper, lower, a, b = np.uint64(first + i), np.uint64(first + j), np.float32(0), np.float32(0)
        for k in range(np.uint64(len(vector))):
            a += columns[upper, k] * vector[k]
            b += columns[lower, k] * vector[k]
        out[i] -= a
        out[j] -= b * (j - i)


@helper
def _add_columns(
    columns: Singles, first: int, size: int, factors: Floats, weights: Singles, out: Singles
) -> None:
    """out += weights * (factors @ columns[first : first + size]). Two columns at a time halve the stores."""
    for i in range(0, size, 2):
        j = min(i + 1, size - 1)
        upper, lower = np.uint64(first + i), np.uint64(first + j)
        a, b = np.float32(factors[i]), np.float32(factors[j] * (j - i))
        for k in range(np.uint64(len(out))):
            out[k] += weights[k] * (a * columns[upper, k] + b * columns[lower, k])


@kernel
def descend(
    columns: Singles,
    is_gram: bool,
    weights: Floats,
    mean_squares: Floats,
    cap: float,
    bound: Floats,
    start: Ints,
    working_set: Ints,
    coef: Floats,
    score: Floats,
    origin: Floats,
    ridge: Floats,
    faces: Faces | None,
    l1: Floats | None,
    level: Floats,
    knee: float,
    concavity: float,
    tolerance: float,
    max_sweeps: int,
) -> int:
    """Sweep until no block moves by more than the tolerance, in units of the score. Counts the sweeps.

    The first six arguments are a `Hessian`. `coef` starts as a copy of `origin`, and is updated. Both,
    `score`, `ridge` and `l1` are (width,). Numba compiles no code for `faces` or `l1` if it is None.
    """
    n, width, widest, norms = columns.shape[1], 0, 0, np.zeros(len(level))
    for g in working_set:
        width += start[g + 1] - start[g]
        widest = max(widest, start[g + 1] - start[g])
        norms[g] = norm(coef, start[g], start[g + 1])
    # `image` is curvature * (change of the predictor), or with a Gram matrix H d itself.
    curvature, image, move = np.zeros(n, np.float32), np.zeros(n, np.float32), np.zeros(n, np.float32)
    for k in range(len(weights)):
        curvature[k] = weights[k]
    target, proposal, jump = np.zeros(2 * widest), np.zeros(width), np.zeros(len(coef))
    diagonal = np.zeros(widest)
    points, steps = np.zeros((ANDERSON_MEMORY, width)), np.zeros((ANDERSON_MEMORY, width))
    gram, work, mix = (
        np.zeros((ANDERSON_MEMORY, ANDERSON_MEMORY)),
        np.zeros((ANDERSON_MEMORY, ANDERSON_MEMORY)),
        np.zeros(ANDERSON_MEMORY),
    )
    stored, full, magnified, images = 0, True, 1.0, np.empty((ANDERSON_MEMORY, n), np.float32)
    for sweep in range(1, max_sweeps + 1):
        worst, at, slot, support_changed = 0.0, 0, stored % ANDERSON_MEMORY, False
        for i in range(width):
            steps[slot, i] = points[slot, i] = 0.0
        for g in working_set:
            first, size, t = start[g], start[g + 1] - start[g], norms[g]
            at += size
            if t == 0 and not full:
                continue
            for i in range(size):
                target[i] = score[first + i] - ridge[first + i] * (coef[first + i] - origin[first + i])
                target[i] -= image[first + i] if is_gram else 0
            if not is_gram:
                _subtract_dots(columns, first, size, image, target)
            if t == 0 and norm(target, 0, size) <= level[g]:
                continue
            if bound[first] == 0:
                bound_block(columns, is_gram, first, first + size, curvature, mean_squares, cap, bound)
            most, bounded = 0.0, False
            for i in range(size):
                diagonal[i] = bound[first + i] + ridge[first + i]
                most = max(most, diagonal[i])
            if faces is not None:
                bounded = faces.first[g] < faces.first[g + 1]
            for i in range(size):
                diagonal[i] = most if bounded else diagonal[i]
                target[i] += diagonal[i] * coef[first + i]
            if l1 is not None:
                for i in range(size):
                    target[i] -= min(max(target[i], -l1[first + i]), l1[first + i])
            if not bounded:
                norms[g] = shrink_block(target, diagonal, size, t, level[g], knee, concavity)
            elif faces is not None:
                norms[g] = shrink_within(
                    faces, g, target[:size], most, t, spline_slope(t, level[g], knee, concavity)
                )
            support_changed |= (t == 0) != (norms[g] == 0)
            moved = 0.0
            for i in range(size):
                step = target[i] - coef[first + i]
                coef[first + i] = points[slot, at - size + i] = target[i]
                target[i] = steps[slot, at - size + i] = step
                moved += (step * diagonal[i]) ** 2
            _add_columns(columns, first, size, target, curvature, image)
            worst = max(worst, moved)
        if worst <= tolerance * tolerance:
            return sweep
        # Groups at zero seldom leave it, so most sweeps skip them.
        full = sweep % SWEEPS_PER_FULL_SWEEP == 0
        # Extrapolation draws on the sweeps since the support last changed.
        stored, magnified = (0, 1.0) if support_changed else (stored + 1, magnified)
        count = min(stored, ANDERSON_MEMORY)
        for k in range(n):
            images[slot, k] = image[k]
        for i in range(count):
            gram[i, slot] = gram[slot, i] = dot(steps, i, steps[slot])
        if (
            support_changed
            or stored % (2 if magnified <= _MOST_MAGNIFIED else 4)
            or not mixing_weights(gram, count, work, mix)
        ):
            continue
        # Take the extrapolated point only if it lowers the objective.
        for i in range(width):
            proposal[i] = 0.0
        for i in range(count):
            add_scaled(points, i, mix[i], proposal)
        for k in range(n):
            move[k] = 0
        # Mixing the stored images saves a pass over the columns, but each time magnifies their rounding.
        magnified *= np.sqrt(count) * norm(mix, 0, count)
        afresh = magnified > _MOST_MAGNIFIED
        for i in range(0 if afresh else count):
            share = np.float32(mix[i])
            for k in range(n):
                move[k] += share * (images[i, k] - image[k])
        change, at = 0.0, 0
        for g in working_set:
            first, size = start[g], start[g + 1] - start[g]
            for i in range(size):
                jump[first + i] = 0.0
            if norms[g] > 0:
                aligned = 0.0
                for i in range(size):
                    aligned += proposal[at + i] * coef[first + i]
                stops, corrected = aligned < 0 and level[g] > 0, afresh  # at the kink at zero
                for i in range(size):
                    overshoot = proposal[at + i] * stops
                    if l1 is not None:
                        if l1[first + i] > 0 and proposal[at + i] * coef[first + i] <= 0:
                            overshoot = proposal[at + i]
                        change += l1[first + i] * (abs(proposal[at + i] - overshoot) - abs(coef[first + i]))
                    corrected |= overshoot != 0
                    proposal[at + i] -= overshoot
                    jump[first + i] = proposal[at + i] - coef[first + i]
                    target[i] = jump[first + i] if afresh else -overshoot
                    middle = coef[first + i] - origin[first + i] + jump[first + i] / 2
                    change += (ridge[first + i] * middle - score[first + i]) * jump[first + i]
                if corrected:
                    _add_columns(columns, first, size, target, curvature, move)
                change += spline_value(norm(proposal, at, at + size), level[g], knee, concavity)
                change -= spline_value(norms[g], level[g], knee, concavity)
                if faces is not None:
                    change += 1e300 * (feasible_share(faces, g, proposal[at : at + size]) < 1)
            at += size
        for k in range(len(weights)):
            change += (jump[k] if is_gram else move[k] / weights[k]) * (image[k] + 0.5 * move[k])
        if change < 0:
            for k in range(n):
                image[k] += move[k]
            at = 0
            for g in working_set:
                for i in range(start[g], start[g + 1]):
                    coef[i] = proposal[at]
                    at += 1
                norms[g] = norm(coef, start[g], start[g + 1])
    return max_sweeps
