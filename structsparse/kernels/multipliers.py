"""Newton's method on the groups' norms, for the prox of overlapping smooth norms.

Block ascent crawls where an entry or a whole group is tiny. Given each group's norm N, the prox x of a
term a solves x + step * K * x^(q-1) = a, with K the sum of radius * scale^q / N^(q-1) over its groups.
Solving N = ||scale * x||_q in log N treats all magnitudes alike. Arrays have an entry per term, group or
slot, as in `overlapping`.
"""

import numpy as np

from ..arrays import Floats, Ints
from .jit import allocator
from .projections import power, power_root

_MAX_STEPS = 60
_MAX_CG_STEPS = 60


@allocator
def _newton_step(
    start: Ints, term: Ints, flow: Floats, coupling: Floats, diagonal: Floats, residual: Floats, step: Floats
) -> None:
    """Conjugate gradients on (diag(diagonal) - flow diag(coupling) flow') step = residual.

    Groups with a zero diagonal stay fixed.
    """
    groups = len(step)
    inverse = np.zeros(groups)
    direction = np.zeros(groups)
    image = np.zeros(groups)
    through = np.zeros(len(coupling))
    size, first = 0.0, 0.0
    for g in range(groups):
        step[g], own = 0.0, diagonal[g]
        if own > 0:
            for slot in range(start[g], start[g + 1]):
                own -= flow[slot] * coupling[term[slot]] * flow[slot]
            inverse[g] = 1 / max(own, 1e-14 * diagonal[g])
            first = max(first, abs(residual[g]) / diagonal[g])
        direction[g] = inverse[g] * residual[g]
        size += direction[g] * residual[g]
    for _ in range(_MAX_CG_STEPS):
        for t in range(len(through)):
            through[t] = 0.0
        for g in range(groups):
            for slot in range(start[g], start[g + 1]):
                through[term[slot]] += flow[slot] * direction[g]
        curved = 0.0
        for g in range(groups):
            image[g] = diagonal[g] * direction[g]
            for slot in range(start[g], start[g + 1]):
                image[g] -= flow[slot] * coupling[term[slot]] * through[term[slot]]
            curved += image[g] * direction[g]
        if not curved > 0:
            return
        length, before, size, worst = size / curved, size, 0.0, 0.0
        for g in range(groups):
            step[g] += length * direction[g]
            residual[g] -= length * image[g]
            size += inverse[g] * residual[g] ** 2
            if diagonal[g] > 0:
                worst = max(worst, abs(residual[g]) / diagonal[g])
        if worst <= 0.01 * first:
            return
        for g in range(groups):
            direction[g] = inverse[g] * residual[g] + size / before * direction[g]


@allocator
def solve_norms(
    start: Ints, term: Ints, weight: Floats, radius: Floats, q: float, a: Floats, step: Floats, x: Floats,
    tolerance: float, flow: Floats,
) -> bool:  # fmt: skip
    """Improve the prox x. `weight` is scale^q per slot, and `flow` receives scale * dual * x.

    Returns whether the groups' duals are optimal to the tolerance.
    """
    groups, terms = len(radius), len(a)
    norms, floor, multiplier = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    diagonal, residual, change = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    stiffness, coupling, roots = np.zeros(terms), np.zeros(terms), np.zeros(terms)
    for g in range(groups):
        for slot in range(start[g], start[g + 1]):
            norms[g] += weight[slot] * power(x[term[slot]], q)
        # A group at its floor stands for one at zero.
        floor[g] = 0.01 * max(tolerance, 1e-14 * radius[g]) * step[term[start[g]]]
        norms[g] = max(norms[g] ** (1 / q), floor[g])
    exponent, longest = max(q - 1, 1 / (q - 1)), 3 / max(1.0, q - 1)
    for _ in range(_MAX_STEPS):
        for t in range(terms):
            stiffness[t] = 0.0
        for g in range(groups):
            multiplier[g] = radius[g] / power(norms[g], q - 1)
            for slot in range(start[g], start[g + 1]):
                stiffness[term[slot]] += multiplier[g] * weight[slot]
        for t in range(terms):
            if stiffness[t] > 0:
                linear, curved = (1.0, step[t] * stiffness[t]) if q > 2 else (step[t] * stiffness[t], 1.0)
                roots[t], lower = power_root(linear, curved, a[t], exponent, roots[t])
                x[t] = max(1e-100, roots[t] if q > 2 else roots[t] * lower)
                shrunk = curved * roots[t] * lower if q > 2 else linear * roots[t]
                coupling[t] = (q - 1) * step[t] / (x[t] * (x[t] + (q - 1) * shrunk))
                stiffness[t] = x[t] * shrunk / (step[t] * stiffness[t])  # now x^q
        worst = 0.0
        for g in range(groups):
            total = 0.0
            for slot in range(start[g], start[g + 1]):
                flow[slot] = multiplier[g] * weight[slot] * stiffness[term[slot]]
                total += flow[slot]
            miss = np.log(total / (radius[g] * norms[g])) / q
            resting = miss < 0 and norms[g] <= floor[g]
            # The damping keeps every step below `longest`, and fades as the miss does.
            diagonal[g] = 0.0 if resting else total * (1 + abs(miss) / longest + 1e-13)
            residual[g] = 0.0 if resting else total * miss
            error = radius[g] * miss if miss > 0 else min(-radius[g] * miss, norms[g] / step[term[start[g]]])
            worst = max(worst, error) if error == error else np.inf
        if not 0.3 * tolerance < worst < np.inf:
            return worst < np.inf
        _newton_step(start, term, flow, coupling, diagonal, residual, change)
        for g in range(groups):
            norms[g] = max(floor[g], norms[g] * np.exp(min(max(change[g], -longest), longest)))
    return False
