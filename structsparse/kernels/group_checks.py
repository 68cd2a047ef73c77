"""The value, the optimality and the working set of a fit with disjoint groups."""

import numpy as np

from ..arrays import Floats, Ints, Mask, Singles
from .folded import height, slope
from .jit import kernel
from .linear import listed_dots, norm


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
    is_member: Mask,
    residual: Floats,
    last_residual: Floats,
    weights: Floats,
    reach: Floats,
    level: Floats,
    watched: float,
    score: Floats,
) -> float:
    """Keep `score` above each outsider's gradient norm, and return its largest excess over the level.

    The residual is a multiple of the last one plus a drift. A norm can have risen past that multiple only by
    the group's reach times the drift, so it is computed only if that could take it past `watched` times its
    level.
    """
    single, length, overlap, before = np.zeros(rows.shape[1], np.float32), 0.0, 0.0, 0.0
    for k in range(len(residual)):
        single[k] = residual[k]
        length += residual[k] ** 2 / weights[k]
        overlap += residual[k] * last_residual[k] / weights[k]
        before += last_residual[k] ** 2 / weights[k]
    multiple, drift = max(0.0, overlap / before) if before else 0.0, 0.0
    for k in range(len(residual)):
        drift += (residual[k] - multiple * last_residual[k]) ** 2 / weights[k]
    drift, rounding = np.sqrt(drift), (len(residual) + 2) * 2.0**-24 * np.sqrt(length)
    listed, gradient, count = np.empty(len(rows), np.int64), np.empty(len(rows)), 0
    for g in range(len(score)):
        if not is_member[g]:
            score[g] = multiple * score[g] + drift * reach[g]
            if score[g] > watched * level[g]:
                score[g] = -1.0
                for row in range(start[g], start[g + 1]):
                    listed[count] = row
                    count += 1
    listed_dots(rows, listed, count, single, gradient)
    worst = 0.0
    for g in range(len(score)):
        if not is_member[g]:
            if score[g] < 0:
                margin = rounding * reach[g] * np.sqrt(start[g + 1] - start[g])
                score[g] = norm(gradient, start[g], start[g + 1]) + margin
            worst = max(worst, score[g] - level[g])
    return worst


@kernel
def admit(
    start: Ints, score: Floats, level: Floats, share: float, is_member: Mask, members: Ints
) -> tuple[int, int]:
    """Add the groups whose score is farthest above this share of their level, at most doubling the set.

    Lists the members, and counts them and their rows.
    """
    size, crowd, highest = 0, 0, 0.0
    for g in range(len(score)):
        size += is_member[g]
        if not is_member[g] and score[g] > share * level[g]:
            crowd += 1
            highest = max(highest, score[g] - share * level[g])
    room, least = max(20, size), 0.0
    for _ in range(30 if crowd > room else 0):  # bisect for the least excess to admit
        middle, crowd = 0.5 * (least + highest), 0
        for g in range(len(score)):
            crowd += not is_member[g] and score[g] - share * level[g] > middle
        least, highest = (middle, highest) if crowd >= room else (least, middle)
    count, width = 0, 0
    for g in range(len(score)):
        is_member[g] |= score[g] - share * level[g] > least
        if is_member[g]:
            members[count] = g
            count += 1
            width += start[g + 1] - start[g]
    return count, width


@kernel
def infeasibility(score: Floats, level: Floats) -> float:
    worst = 0.0
    for g in range(len(score)):
        if level[g] > 0:
            worst = max(worst, score[g] / level[g])
    return worst


@kernel
def pack(start: Ints, members: Ints, coef: Floats, terms: Ints, packed: Floats) -> tuple[int, int]:
    """List the groups that are not zero, without the intercept, and their coefficients. Counts both.

    `terms` has a row for their positions and one for their sizes.
    """
    count, width = 0, 0
    for g in members:
        if g > 0 and norm(coef, start[g], start[g + 1]) > 0:
            terms[0, count], terms[1, count] = g - 1, start[g + 1] - start[g]
            count += 1
            for row in range(start[g], start[g + 1]):
                packed[width] = coef[row]
                width += 1
    return count, width
