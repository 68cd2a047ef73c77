"""A walk towards the minimum of a quadratic, which follows every wall that it meets."""

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..tuning import WALLS_PER_STEP
from .jit import allocator, helper
from .linear import add_scaled, assign, clear, dot, norm
from .manifold import HELD_TIE, Manifold


@helper
def forwards(factor: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(factor, i, vector, i)) / factor[i, i]


@helper
def backwards(factor: Floats, vector: Floats) -> None:
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        add_scaled(factor, i, -vector[i], vector, i)


@helper
def _height(
    m: Manifold, wall: int, magnitudes: Floats, place: Ints, direction: Floats, step: Floats
) -> float:
    """Above the wall, after the step, to first order."""
    total = 0.0
    for at in range(m.wall_start[wall], m.wall_start[wall + 1]):
        t = m.wall_term[at]
        size = magnitudes[t]
        for i in range(place[t], place[t + 1]):
            size += direction[i] * step[i]
        total += m.wall_factor[at] * size
    return total


@helper
def _first_wall(
    m: Manifold,
    magnitudes: Floats,
    place: Ints,
    direction: Floats,
    step: Floats,
    target: Floats,
    touched: Mask,
) -> tuple[int, float]:
    """Between the step and the target, or -1, and the share of the way that leads to it."""
    nearest, share = -1, 1.0
    for wall in range(len(touched)):
        end = 0.0 if touched[wall] else _height(m, wall, magnitudes, place, direction, target)
        if end < 0:
            now = max(0.0, _height(m, wall, magnitudes, place, direction, step))
            if now / (now - end) < share:
                nearest, share = wall, now / (now - end)
    return nearest, share


@allocator
def walk(
    factor: Floats, score: Floats, m: Manifold, magnitudes: Floats, place: Ints, direction: Floats,
    steps: Floats, touched: Mask,
) -> Floats:  # fmt: skip
    """Lower d' L L' d / 2 - score' d from d = 0, for the Cholesky `factor` L.

    Term t has the entries place[t] .. place[t + 1], and `direction` is of unit length in each term. `steps`
    receives the walk's end and its first stop, and `touched` the walls that each is on. In the coordinates
    L' d, holding a wall only projects the target, so the one factorisation serves for all of them.
    Returns an orthonormal basis, in those coordinates, of the normals of the walls at the end.
    """
    size, walls, held = len(score), m.walls[0], 0
    for wall in range(walls):
        held += m.wall_kind[wall] == HELD_TIE
    most = held + WALLS_PER_STEP[0] + size // WALLS_PER_STEP[1]
    normals, whitened, target, step = np.empty((most, size)), np.empty(size), np.empty(size), steps[0]
    assign(whitened, score)
    forwards(factor, whitened)
    count, pending, stops = 0, 0, 0
    while count < most:
        while pending < walls and m.wall_kind[pending] != HELD_TIE:
            pending += 1
        nearest, pending = pending, pending + 1
        if nearest >= walls:
            assign(target, whitened)
            backwards(factor, target)
            nearest, share = _first_wall(m, magnitudes, place, direction, step, target, touched[0])
            for i in range(size):
                step[i] += share * (target[i] - step[i])
            if stops == 0:
                assign(steps[1], step)
            if nearest < 0:
                break
            touched[1, nearest], stops = stops == 0, stops + 1
        touched[0, nearest], normal, room = True, normals[count], 0.0
        clear(normal)
        for at in range(m.wall_start[nearest], m.wall_start[nearest + 1]):
            t = m.wall_term[at]
            room += m.wall_factor[at] * magnitudes[t]
            for i in range(place[t], place[t + 1]):
                normal[i] = m.wall_factor[at] * direction[i]
        forwards(factor, normal)
        miss, whole = room + dot(normals, count, whitened, size), norm(normal, 0, size)
        for other in range(2 * count):  # twice, against rounding
            add_scaled(normals, other % count, -dot(normals, other % count, normal, size), normal, size)
        length = norm(normal, 0, size)
        if length > 1e-9 * whole:  # else the other walls imply it
            for i in range(size):
                normal[i] /= length
            add_scaled(normals, count, -miss / length, whitened, size)
            count += 1
    return normals[:count]
