"""The value, the optimality and the working set of sum over g of p(||b_g||; level[g]).

`coef` and `score` are (width,). `level`, `is_working` and `score_norms` have an entry for each group, and the
last holds an upper bound on the norm of its score. `working_set` lists the groups that may be non-zero.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask, Singles
from ..tuning import FIRST_GROUPS
from .jit import kernel
from .linear import listed_dots, norm
from .spline import spline_slope, spline_value


@kernel
def penalty_value(
    start: Ints, working_set: Ints, coef: Floats, level: Floats, knee: float, concavity: float
) -> float:
    total = 0.0
    for g in working_set:
        total += spline_value(norm(coef, start[g], start[g + 1]), level[g], knee, concavity)
    return total


@kernel
def stationarity(
    start: Ints,
    working_set: Ints,
    coef: Floats,
    score: Floats,
    level: Floats,
    knee: float,
    concavity: float,
    score_norms: Floats,
) -> float:
    """The largest distance from a working group's score to its subdifferential. Updates `score_norms`."""
    worst = 0.0
    for g in working_set:
        t = norm(coef, start[g], start[g + 1])
        score_norms[g] = norm(score, start[g], start[g + 1])
        distance = score_norms[g] - level[g]
        if t > 0:
            per_unit, distance = spline_slope(t, level[g], knee, concavity) / t, 0.0
            for i in range(start[g], start[g + 1]):
                distance += (score[i] - per_unit * coef[i]) ** 2
            distance = np.sqrt(distance)
        if not distance <= worst:
            worst = distance if distance == distance else np.inf
    return worst


@kernel
def screen(
    columns: Singles,
    start: Ints,
    is_working: Mask,
    residual: Floats,
    last_residual: Floats,
    weights: Floats,
    spectral_norms: Floats,
    level: Floats,
    exact_above: float,
    score_norms: Floats,
    l1: Floats | None,
    l1_ratio: float,
) -> float:
    """Update `score_norms` outside the working set, and return their largest excess over the level.

    The residual is a multiple of the last one plus a drift. A norm can have risen past that multiple only by
    the group's spectral norm times the drift, so it is computed only if that could take it past `exact_above`
    times its level. What is computed, in single precision, counts with its worst rounding error.

    With `l1` levels, which are `l1_ratio` times the last ones, the norms are of the soft-thresholded scores.
    """
    single, length, overlap, before = np.zeros(columns.shape[1], np.float32), 0.0, 0.0, 0.0
    for k in range(len(residual)):
        single[k] = residual[k]
        length += residual[k] ** 2 / weights[k]
        overlap += residual[k] * last_residual[k] / weights[k]
        before += last_residual[k] ** 2 / weights[k]
    multiple, drift = max(0.0, overlap / before) if before else 0.0, 0.0
    if l1 is not None:
        multiple = min(multiple, l1_ratio)
    for k in range(len(residual)):
        drift += (residual[k] - multiple * last_residual[k]) ** 2 / weights[k]
    drift, rounding = np.sqrt(drift), (len(residual) + 2) * 2.0**-24 * np.sqrt(length)
    listed, score, count = np.empty(len(columns), np.int64), np.empty(len(columns)), 0
    for g in range(len(score_norms)):
        if not is_working[g]:
            score_norms[g] = multiple * score_norms[g] + drift * spectral_norms[g]
            if score_norms[g] > exact_above * level[g]:
                score_norms[g] = -1.0
                for j in range(start[g], start[g + 1]):
                    listed[count] = j
                    count += 1
    listed_dots(columns, listed, count, single, score)
    if l1 is not None:
        for j in listed[:count]:
            score[j] = max(0.0, abs(score[j]) - l1[j])
    worst = 0.0
    for g in range(len(score_norms)):
        if not is_working[g]:
            if score_norms[g] < 0:
                margin = rounding * spectral_norms[g] * np.sqrt(start[g + 1] - start[g])
                score_norms[g] = norm(score, start[g], start[g + 1]) + margin
            worst = max(worst, score_norms[g] - level[g])
    return worst


@kernel
def retire(start: Ints, working_set: Ints, coef: Floats, is_free: Mask, is_working: Mask) -> None:
    """Take the penalised groups that are zero out of the working set."""
    for g in working_set:
        is_working[g] = is_free[g] or norm(coef, start[g], start[g + 1]) > 0


@kernel
def admit(
    start: Ints, score_norms: Floats, level: Floats, share: float, is_working: Mask, working_set: Ints
) -> tuple[int, int]:
    """Add the groups whose score is farthest above this share of their level, at most doubling the set.

    Lists the working set, and counts its groups and their columns.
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
    count, width = 0, 0
    for g in range(len(score_norms)):
        is_working[g] |= score_norms[g] - share * level[g] > least
        if is_working[g]:
            working_set[count] = g
            count += 1
            width += start[g + 1] - start[g]
    return count, width


@kernel
def infeasibility(score_norms: Floats, level: Floats, rounding: float) -> float:
    """The dual norm of the score, less its rounding error. At most 1 is feasible."""
    worst = 0.0
    for g in range(len(score_norms)):
        if level[g] > 0:
            worst = max(worst, (score_norms[g] - rounding) / level[g])
    return worst


@kernel
def pack(start: Ints, working_set: Ints, coef: Floats, terms: Ints, packed: Floats) -> tuple[int, int]:
    """List the groups that are not zero, without the intercept, and their coefficients. Counts both.

    `terms` has a j for their positions and one for their sizes.
    """
    count, width = 0, 0
    for g in working_set:
        if g > 0 and norm(coef, start[g], start[g + 1]) > 0:
            terms[0, count], terms[1, count] = g - 1, start[g + 1] - start[g]
            count += 1
            for j in range(start[g], start[g + 1]):
                packed[width] = coef[j]
                width += 1
    return count, width
