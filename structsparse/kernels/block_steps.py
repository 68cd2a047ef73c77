"""One group's step in block coordinate descent: minimise b' D b / 2 - target' b + p(||b||).

D is a diagonal matrix above the block's Hessian, so the step never goes uphill (majorisation-minimisation).
"""

import numpy as np

from ..arrays import Floats, Singles
from ..tuning import WIDEST_GERSHGORIN
from .hessian import Hessian, pull, push
from .jit import helper, routine
from .linear import assign, clear, norm
from .projections import l2_shift
from .spline import spline_slope


@routine
def bound_block(
    h: Hessian, g: int, mean_squares: Floats, image: Singles, column: Floats, bound: Floats
) -> None:
    """Fill in the block's D: Gershgorin's bound, or h.cap * mean_squares if that is tighter.

    `image`, which is zero and stays so, and `column` are room to work in.
    """
    first, size, cap, capped, summed = h.start[g], h.start[g + 1] - h.start[g], h.cap[0], 0.0, 0.0
    for a in range(size if len(h.gram) or size <= WIDEST_GERSHGORIN else 0):
        clear(column[:size])
        if len(h.gram):
            assign(column[:size], h.gram[first + a][first:])
        else:
            column[a] = 1.0
            push(h, g, column, image)
            column[a] = 0.0
            pull(h, g, image, column)
        for b in range(size):
            bound[first + a] += abs(column[b]) * np.sqrt(mean_squares[first + a] / mean_squares[first + b])
        if not len(h.gram):  # cheaper than clearing the image, if the column is sparse
            clear(column[:size])
            column[a] = -1.0
            push(h, g, column, image)
    least, most = np.inf, 0.0
    for a in range(first, first + size):
        capped, summed = capped + cap * mean_squares[a], summed + bound[a]
        least, most = min(least, bound[a]), max(most, bound[a])
    for a in range(first, first + size):
        if not 0 < summed < capped:
            bound[a] = cap * mean_squares[a]
        elif most < 2 * least or least == 0:  # equal entries give a closed-form step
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
        ease, bent_ease, per_length = 1 / most, 1 / (most - concavity), 1 / length  # none waits for another
        if most > 1.05 * concavity:  # the block's problem is convex, with a margin
            new = max(0.0, length - lam) * ease
            if new > knee * lam and concavity > 0:
                new = min((length - lam - concavity * knee * lam) * bent_ease, length * ease)
        else:
            new = max(0.0, length - radius) * ease
        factor = new * per_length if new > 0 else 0.0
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
