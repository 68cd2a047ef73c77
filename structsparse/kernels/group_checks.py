"""The optimality and the working set of disjoint groups, under the penalty that `blocks` states.

`level`, `is_working` and `score_norms` have an entry for each group. The last holds an upper bound on the
norm of its score, less what any l1 levels and bounds balance. `working_set` lists the groups that may be
non-zero.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..tuning import FIRST_GROUPS
from .jit import kernel
from .linear import assign, norm
from .polyhedra import Faces, remove_blocked
from .prox_checks import BLOCKED, INFEASIBILITY, WORST
from .spline import spline_slope
from .storage import project


@kernel
def stationarity(
    start: Ints, working_set: Ints, level: Floats, l1: Floats, faces: Faces | None, knee: float,
    concavity: float, alphas: Floats, coefs: Floats, scores: Floats, rounding: float, score_norms: Floats,
    figures: Floats,
) -> None:  # fmt: skip
    """The `figures` of a `Check` at each alpha. A residual is a score's distance from the subdifferential."""
    score = np.empty(coefs.shape[1])
    for row in range(len(alphas)):
        coef, alpha, worst, infeasibility, blocked = coefs[row], alphas[row], 0.0, 0.0, 0.0
        for g in working_set:
            first, last, lam = start[g], start[g + 1], alpha * level[g]
            t = norm(coef, first, last)
            per_unit = spline_slope(t, lam, knee, concavity) / t if t > 0 else 0.0
            assign(score[first:last], scores[row][first:])
            for i in range(first, last if len(l1) else 0):
                held = alpha * l1[i]
                score[i] -= (
                    min(max(score[i], -held), held) if coef[i] == 0 else held if coef[i] > 0 else -held
                )
            if faces is not None:
                blocked += remove_blocked(faces, g, coef[first:last], per_unit, score[first:last])
            score_norms[g], distance = norm(score, first, last), 0.0
            for i in range(first, last):
                distance += (score[i] - per_unit * coef[i]) ** 2
            distance = np.sqrt(distance) - lam * (t == 0)
            if not distance <= worst:
                worst = distance if distance == distance else np.inf
            if lam > 0:
                infeasibility = max(infeasibility, (score_norms[g] - rounding) / lam)
        figures[WORST, row], figures[INFEASIBILITY, row], figures[BLOCKED, row] = (
            worst,
            infeasibility,
            blocked,
        )


@kernel
def screen(
    columns: Any, shift: Floats, error: float, start: Ints, is_working: Mask, residual: Floats,
    last_residual: Floats, weights: Floats, spectral_norms: Floats, level: Floats, l1: Floats, alpha: float,
    last_alpha: float, exact_above: float, rounding: float, singles: Floats, score_norms: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Update `score_norms` outside the working set. Returns their largest excess, and their infeasibility.

    The residual is a multiple of the last one plus a drift. A norm can have risen past that multiple only by
    the group's spectral norm times the drift, so it is computed only if that could take it past `exact_above`
    times its level. What is computed counts with the relative `error` of single precision. `start` counts
    columns here, `shift` is what centres them, if anything, and `singles` has a row for each output's
    residual.
    """
    outputs, length, overlap, before = len(singles), 0.0, 0.0, 0.0
    n, sums = len(residual) // outputs, np.zeros(outputs)
    for i in range(len(residual)):
        length += residual[i] ** 2 / weights[i]
        overlap += residual[i] * last_residual[i] / weights[i]
        before += last_residual[i] ** 2 / weights[i]
    multiple, drift = max(0.0, overlap / before) if before else 0.0, 0.0
    if len(l1):
        multiple = min(multiple, alpha / last_alpha)
    for i in range(len(residual)):
        drift += (residual[i] - multiple * last_residual[i]) ** 2 / weights[i]
    for k in range(outputs):
        for i in range(n):
            singles[k, i] = residual[k * n + i]
            sums[k] += residual[k * n + i]
    drift, error = np.sqrt(drift), error * np.sqrt(length)
    listed, score, count = np.empty(len(level), np.int64), np.empty((outputs, start[-1])), 0
    for g in range(len(level)):
        if not is_working[g]:
            score_norms[g] = multiple * score_norms[g] + drift * spectral_norms[g]
            listed[count] = g
            count += score_norms[g] > exact_above * alpha * level[g]
    project(columns, start, listed[:count], singles, score)
    for g in listed[:count]:
        total = 0.0
        for j in range(start[g], start[g + 1]):
            for k in range(outputs):
                entry = score[k, j] - shift[j] * sums[k] if len(shift) else score[k, j]
                total += (max(0.0, abs(entry) - alpha * l1[j]) if len(l1) else entry) ** 2
        score_norms[g] = np.sqrt(total) + error * spectral_norms[g] * np.sqrt(start[g + 1] - start[g])
    worst, infeasibility = 0.0, 0.0
    for g in range(len(level)):
        if not is_working[g]:
            worst = max(worst, score_norms[g] - alpha * level[g])
            if alpha * level[g] > 0:
                infeasibility = max(infeasibility, (score_norms[g] - rounding) / (alpha * level[g]))
    return worst, infeasibility


@kernel
def retire(start: Ints, working_set: Ints, coef: Floats, is_free: Mask, is_working: Mask) -> None:
    """Take the penalised groups that are zero out of the working set."""
    for g in working_set:
        is_working[g] = is_free[g] or norm(coef, start[g], start[g + 1]) > 0


@kernel
def admit(score_norms: Floats, level: Floats, share: float, is_working: Mask, working_set: Ints) -> int:
    """Add the groups whose score is farthest above this share of their level, at most doubling the set.

    Lists the working set, and counts it.
    """
    size, wanting, highest = 0, 0, 0.0
    for g in range(len(score_norms)):
        size += is_working[g]
        if not is_working[g] and score_norms[g] > share * level[g]:
            wanting += 1
            highest = max(highest, score_norms[g] - share * level[g])
    room, least = max(FIRST_GROUPS, size), 0.0
    for _ in range(30 if wanting > room else 0):  # bisect for the least excess to admit
        middle, wanting = 0.5 * (least + highest), 0
        for g in range(len(score_norms)):
            wanting += not is_working[g] and score_norms[g] - share * level[g] > middle
        least, highest = (middle, highest) if wanting >= room else (least, middle)
    count = 0
    for g in range(len(score_norms)):
        is_working[g] |= score_norms[g] - share * level[g] > least
        if is_working[g]:
            working_set[count] = g
            count += 1
    return count
