"""An active-set Newton step on the terms that are not zero, for any table of norms.

It never frees a term or a tie. The first-order step that follows it does.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..penalties.table import NormTable
from .active_set import walk
from .hessian import Hessian, multiply, restrict
from .jit import allocator, helper
from .lapack import cholesky
from .linear import assign, block_lengths, clear, norm
from .manifold import VANISHING, Manifold, manifold_at
from .norms import Norms, penalty_value
from .turns import find_turns
from .unknowns import Unknowns, along, unknowns_at

# Relative to the diagonal. Along a direction of no curvature the step then runs into a wall, but does not
# magnify the score's rounding much. That is larger without a Gram matrix.
_DAMPING = (1e-12, 1e-12, 1e-7, 1e-4)
_LEAST_WITHOUT_GRAM = 1e-8
# The steps, from the boldest down. A walk fills two: its end, and its first stop.
_TURNED, _TURNED_STOP, _PLAIN, _STOP, _SHORT, _SHORTER = range(6)


@allocator
def _add_penalty(
    table: NormTable,
    m: Manifold,
    magnitudes: Floats,
    place: Ints,
    direction: Floats,
    concave: float,
    out: Floats,
) -> None:
    """Its Hessian in the unknowns, to the lower triangle."""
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
    m: Manifold, start: Ints, coef: Floats, magnitudes: Floats, u: Unknowns, touched: Mask, step: Floats,
    turns: Floats, turned: bool, new: Floats,
) -> None:  # fmt: skip
    """The coefficients after the step and, if `turned`, the turns, exactly on the walls that it touches."""
    for t in range(len(magnitudes)):
        size = magnitudes[t]
        for a in range(u.place[t], u.place[t + 1]):
            size += u.direction[a] * step[a]
            for i in range(u.first[a], u.last[a]):
                new[i] = coef[i] + (turned * turns[i] if u.is_stiff[t] else step[a])
        # Turning would lengthen it.
        if u.is_stiff[t] or (m.is_tied[t] and u.place[t + 1] - u.place[t] > 1 and size > 0):
            size /= norm(new, start[t], start[t + 1])
            for i in range(start[t], start[t + 1]):
                new[i] *= size
    for wall in range(len(touched)):
        if touched[wall] and m.wall_kind[wall] == VANISHING:
            for t in m.wall_term[m.wall_start[wall] : m.wall_start[wall + 1]]:
                clear(new[start[t] : start[t + 1]])


@helper
def _pulls(u: Unknowns, downhill: Floats, out: Floats) -> None:
    for a in range(len(out)):
        out[a] = along(u, a, downhill)


@allocator
def newton_step(
    h: Hessian, ridge: Floats, original: Ints, norms: Norms, alpha: float, dual: Floats, stiffness: float,
    coef: Floats, score: Floats, new: Floats, product: Floats,
) -> bool:  # fmt: skip
    """Write to `new` a point that lowers the model, given its `score` at `coef`, or return False.

    `product` receives the Hessian times the way there.
    """
    start, width, magnitudes = norms.start, len(coef), np.empty(len(norms.start) - 1)
    block_lengths(coef, start, magnitudes)
    m = manifold_at(norms, alpha, magnitudes, dual)
    u = unknowns_at(start, coef, magnitudes, m, stiffness)
    size, downhill, turns, any_stiff = len(u.first), np.zeros(width), np.zeros(width), False
    if size == 0:
        return False
    for t in range(len(magnitudes)):
        any_stiff |= u.is_stiff[t]
        for i in range(start[t], start[t + 1] if magnitudes[t] > 0 else 0):
            downhill[i] = score[i] - m.slope[t] * coef[i] / magnitudes[t]
    smooth, factor = np.empty((size, size)), np.empty((size, size))
    restrict(h, ridge, original, u, smooth)
    # Where the true Hessian is not positive definite, that of the tangent penalty is, if need be with
    # damping.
    for attempt in range(norms.concavity == 0, 4):
        for a in range(size):
            assign(factor[a][: a + 1], smooth[a])
        _add_penalty(norms.table, m, magnitudes, u.place, u.direction, 1.0 * (attempt == 0), factor)
        for a in range(size):
            factor[a, a] += max(_DAMPING[attempt], 0.0 if len(h.gram) else _LEAST_WITHOUT_GRAM) * smooth[a, a]
        if cholesky(factor):
            break
        if attempt == 3:
            return False
    steps, touched, pulls = np.zeros((6, size)), np.zeros((6, m.walls[0]), np.bool_), np.empty(size)
    _pulls(u, downhill, pulls)
    normals = walk(factor, pulls, m, magnitudes, u.place, u.direction, steps[_PLAIN:], touched[_PLAIN:])
    if any_stiff:
        find_turns(
            h, ridge, original, norms, m, 1.0 * (attempt == 0), coef, magnitudes, u, smooth, factor, normals,
            steps[_PLAIN], downhill, turns,
        )  # fmt: skip
        _pulls(u, downhill, pulls)
        walk(factor, pulls, m, magnitudes, u.place, u.direction, steps[_TURNED:], touched[_TURNED:])
    for a in range(size):
        steps[_SHORT, a], steps[_SHORTER, a] = 0.4 * steps[_STOP, a], 0.1 * steps[_STOP, a]
    before, move = penalty_value(norms, alpha, coef), np.empty(width)
    assign(new, coef)
    for trial in (_TURNED, _PLAIN, _STOP, _SHORT, _SHORTER):
        if trial == _TURNED and not any_stiff:
            continue
        _land(m, start, coef, magnitudes, u, touched[trial], steps[trial], turns, trial == _TURNED, new)
        change = 0.0
        for i in range(width):
            move[i] = new[i] - coef[i]
        multiply(h, ridge, original, move, np.bool_(True), product)
        for i in range(width):
            change += move[i] * (product[i] / 2 - score[i])
        if change + penalty_value(norms, alpha, new) <= before * (1 + 1e-15):
            return True
    return False
