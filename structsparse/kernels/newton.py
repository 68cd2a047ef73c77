"""An active-set Newton step on the terms that are not zero, for any table of norms.

It never frees a term or a tie. The first-order step that follows it does.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..penalties.table import NormTable
from .active_set import walk
from .hessian import Hessian, restrict
from .jit import helper, routine
from .lapack import cholesky
from .linear import assign, block_lengths, clear, dot, norm
from .manifold import VANISHING, Manifold, manifold_at
from .norms import Norms, penalty_value

# Relative to the diagonal. Along a direction of no curvature the step then runs into a wall, but does not
# magnify the score's rounding much. That is larger without a Gram matrix.
_DAMPING = (1e-12, 1e-12, 1e-7, 1e-4)
_LEAST_WITHOUT_GRAM = 1e-8


@routine
def _add_penalty(
    table: NormTable,
    m: Manifold,
    magnitudes: Floats,
    place: Ints,
    direction: Floats,
    concave: float,
    out: Floats,
) -> None:
    """Its Hessian in the coefficients, to the lower triangle."""
    for t in range(len(magnitudes)):
        if place[t] < place[t + 1]:
            across = m.slope[t] / magnitudes[t] * (place[t + 1] - place[t] > 1)
            along = m.curvature[0, t] + concave * m.curvature[1, t] - across
            for a in range(place[t], place[t + 1]):
                out[a, a] += across
                for b in range(place[t], a + 1):
                    out[a, b] += along * direction[a] * direction[b]
    listed, gradient = np.empty(len(out), np.int64), np.empty(len(out))
    for g in range(len(table.weight)):
        coupling, count = m.coupling[0, g] + concave * m.coupling[1, g], 0
        for slot in range(table.start[g], table.start[g + 1] if coupling != 0 else 0):
            for a in range(place[table.member[slot]], place[table.member[slot] + 1]):
                listed[count], gradient[count] = a, m.partial[slot] * direction[a]
                count += 1
        for a in range(count):
            for b in range(a + 1):
                out[max(listed[a], listed[b]), min(listed[a], listed[b])] += (
                    coupling * gradient[a] * gradient[b]
                )


@helper
def _land(
    m: Manifold, magnitudes: Floats, place: Ints, direction: Floats, touched: Floats, step: Floats
) -> None:
    """Turn the step into the new coefficients, exactly on the walls that it touches."""
    for t in range(len(magnitudes)):
        size = magnitudes[t]
        for i in range(place[t], place[t + 1]):
            size += direction[i] * step[i]
            step[i] += direction[i] * magnitudes[t]
        if m.is_tied[t] and place[t + 1] - place[t] > 1 and size > 0:  # turning would lengthen it
            size /= norm(step, place[t], place[t + 1])
            for i in range(place[t], place[t + 1]):
                step[i] *= size
    for wall in range(len(touched)):
        if touched[wall] and m.wall_kind[wall] == VANISHING:
            for t in m.wall_term[m.wall_start[wall] : m.wall_start[wall + 1]]:
                clear(step[place[t] : place[t + 1]])


@routine
def newton_step(
    h: Hessian, ridge: Floats, original: Ints, norms: Norms, alpha: float, dual: Floats, coef: Floats,
    score: Floats, new: Floats,
) -> bool:  # fmt: skip
    """Write to `new` a point that lowers the model, given its `score` at `coef`, or return False."""
    terms, size = len(norms.start) - 1, 0
    magnitudes, place, entries = np.empty(terms), np.zeros(terms + 1, np.int64), np.empty(len(coef), np.int64)
    block_lengths(coef, norms.start, magnitudes)
    m, direction, downhill = (
        manifold_at(norms, alpha, magnitudes, dual),
        np.empty(len(coef)),
        np.empty(len(coef)),
    )
    for t in range(terms):
        for i in range(norms.start[t], norms.start[t + 1] if magnitudes[t] > 0 else 0):
            entries[size], direction[size] = i, coef[i] / magnitudes[t]
            downhill[size] = score[i] - m.slope[t] * direction[size]
            size += 1
        place[t + 1] = size
    if size == 0:
        return False
    smooth, factor = np.empty((size, size)), np.empty((size, size))
    restrict(h, ridge, original, entries[:size], len(coef), smooth)
    # Where the true Hessian is not positive definite, that of the tangent penalty is, if need be with
    # damping.
    for attempt in range(norms.concavity == 0, 4):
        for a in range(size):
            assign(factor[a][: a + 1], smooth[a])
        _add_penalty(norms.table, m, magnitudes, place, direction, 1.0 * (attempt == 0), factor)
        for a in range(size):
            factor[a, a] += max(_DAMPING[attempt], 0.0 if len(h.gram) else _LEAST_WITHOUT_GRAM) * smooth[a, a]
        if cholesky(factor):
            break
        if attempt == 3:
            return False
    steps, touched = np.zeros((4, size)), np.zeros((4, m.walls[0]), np.bool_)
    walk(factor, downhill[:size], m, magnitudes, place, direction, steps, touched)
    for i in range(size):
        steps[2, i], steps[3, i] = 0.4 * steps[1, i], 0.1 * steps[1, i]
    before = penalty_value(norms, alpha, coef)
    assign(new, coef)
    for trial in range(4):
        step, change = steps[trial], 0.0
        _land(m, magnitudes, place, direction, touched[trial], step)
        for a in range(size):
            new[entries[a]] = step[a]
            step[a] -= coef[entries[a]]
            change += step[a] * (dot(smooth, a, step, a) + smooth[a, a] * step[a] / 2 - score[entries[a]])
        if change + penalty_value(norms, alpha, new) <= before * (1 + 1e-15):
            return True
    return False
