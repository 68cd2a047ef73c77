"""The optimality and the working set of disjoint groups, under the penalty that `blocks` states.

`level`, `is_working` and `score_norms` have an entry for each group. The last holds the norm of its score,
less what any l1 levels and bounds balance. `working_set` lists the groups that may be non-zero.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..tuning import FIRST_GROUPS
from .jit import kernel
from .linear import assign, norm
from .polyhedra import Faces, remove_blocked
from .prox_checks import BLOCKED, INFEASIBILITY, WORST
from .spline import spline_slope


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
        assign(score, scores[row])
        for g in working_set:
            first, last, lam = start[g], start[g + 1], alpha * level[g]
            t = norm(coef, first, last)
            per_unit = spline_slope(t, lam, knee, concavity) / t if t > 0 else 0.0
            for i in range(first, last if len(l1) else 0):
                held = alpha * l1[i]
                score[i] -= (
                    min(max(score[i], -held), held) if coef[i] == 0 else held if coef[i] > 0 else -held
                )
            if faces is not None:
                blocked += remove_blocked(faces, g, coef[first:last], per_unit, score[first:last])
            score_norms[g], distance = norm(score, first, last), 0.0
            for i in range(np.uint64(first), np.uint64(last if t != 0 else first)):
                distance += (score[i] - per_unit * coef[i]) ** 2
            distance = np.sqrt(distance) if t != 0 else score_norms[g] - lam
            if not distance <= worst:
                worst = distance if distance == distance else np.inf
            if lam > 0 and score_norms[g] - rounding > infeasibility * lam:
                infeasibility = (score_norms[g] - rounding) / lam
        figures[WORST, row] = worst
        figures[INFEASIBILITY, row] = infeasibility
        figures[BLOCKED, row] = blocked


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
