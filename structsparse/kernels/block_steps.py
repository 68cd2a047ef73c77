"""One group's step in block coordinate descent: minimise b' D b / 2 - target' b + p(||b||).

D is a diagonal matrix above the block's Hessian, so the step never goes uphill (majorisation-minimisation).
"""

import numpy as np

from ..arrays import Floats, Singles
from ..tuning import WIDEST_GERSHGORIN
from .jit import helper, kernel
from .linear import norm
from .projections import l2_shift
from .spline import spline_slope


@kernel
def compare_curvatures(new: Floats, old: Floats, weights: Floats) -> tuple[float, float, float, float]:
    """The largest new / weights and new / old, the ratio of the sums, and the l1 change of the shares."""
    cap, rise, new_total, old_total, change = 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(len(new)):
        cap, rise = max(cap, new[k] / weights[k]), max(rise, new[k] / old[k])
        new_total += new[k]
        old_total += old[k]
    for k in range(len(new)):
        change += abs(new[k] / new_total - old[k] / old_total)
    return cap, rise, new_total / old_total, change


@helper
def bound_block(
    columns: Singles, is_gram: bool, first: int, last: int, curvature: Singles, mean_squares: Floats,
    cap: float, bound: Floats,
) -> None:  # fmt: skip
    """Fill in the block's D: Gershgorin's bound, or cap * mean_squares if that is tighter."""
    capped, summed = 0.0, 0.0
    for a in range(first, last):
        capped += cap * mean_squares[a]
    if last - first <= WIDEST_GERSHGORIN:
        for a in range(first, last):
            for b in range(first, a + 1):
                entry = columns[a, b] * curvature[b] if is_gram else np.float32(0)
                for i in range(0 if is_gram else len(curvature)):
                    entry += columns[a, i] * curvature[i] * columns[b, i]
                ratio = np.sqrt(mean_squares[a] / mean_squares[b])
                bound[a] += abs(entry) * ratio
                if b < a:
                    bound[b] += abs(entry) / ratio
    least, most = np.inf, 0.0
    for a in range(first, last):
        summed += bound[a]
        least, most = min(least, bound[a]), max(most, bound[a])
    for a in range(first, last):
        if not 0 < summed < capped or least == 0:
            bound[a] = cap * mean_squares[a]
        elif most < 2 * least:  # equal entries give a closed-form step
            bound[a] = most


@helper
def shrink_block(
    target: Floats, bound: Floats, size: int, t: float, lam: float, knee: float, concavity: float
) -> float:
    """Replace target by the minimiser of b' diag(bound) b / 2 - target' b + penalty, and return its norm.

    t is the old norm, at which a concave penalty is replaced by its tangent unless it can be solved exactly.
    """
    least, most = np.inf, 0.0
    for i in range(size):
        least, most = min(least, bound[i]), max(most, bound[i])
    length = norm(target, 0, size)
    radius = spline_slope(t, lam, knee, concavity)
    if most == least:
        if most > 1.05 * concavity:  # the block's problem is convex, with a margin
            new = max(0.0, length - lam) / most
            if new > knee * lam and concavity > 0:
                new = min((length - lam - concavity * knee * lam) / (most - concavity), length / most)
        else:
            new = max(0.0, length - radius) / most
        factor = new / length if new > 0 else 0.0
        for i in range(size):
            target[i] *= factor
        return new
    for i in range(size):
        target[size + i] = 1 / bound[i]
        target[i] *= target[size + i] * (length > radius)
    if 0 < radius < length:
        shift = l2_shift(target, target[size:], size, radius, t / radius)
        for i in range(size):
            target[i] *= shift / (target[size + i] + shift)
    return norm(target, 0, size)
