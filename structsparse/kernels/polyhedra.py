"""Bounds on a group's coefficients. In its rotated coordinates u they are lower <= normals @ u <= upper.

Zero is always feasible. Projections are exact, by block principal pivoting (Judice & Pires 1994).
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .jit import allocator, helper, kernel
from .linear import norm

_TOUCHING = 1e-11  # a point this near to a face, relative to its length, is on it
_BLOCK_PIVOTS = 5  # after these, one face changes at a time, which always ends
_BOX, _CONE = 0, 1


class Faces(NamedTuple):
    """Group g has the faces first[g] : first[g + 1]."""

    first: Ints  # (groups + 1,)
    normals: Floats  # (faces, widest group): of unit length, and independent within a group
    lower: Floats  # (faces,)
    upper: Floats
    sides: Ints  # (2, faces): where the last projection on the box, and on a cone, touched: -1, 0 or 1


@allocator
def _project(normals: Floats, lower: Floats, upper: Floats, sides: Ints, point: Floats) -> Floats:
    slack, nearest = 1e-14 * norm(point, 0, len(point)), point
    for j in range(len(sides)):
        sides[j] *= np.isfinite(upper[j] if sides[j] > 0 else lower[j])
    for pivot in range(100 * len(sides)):
        active = np.nonzero(sides)[0]
        nearest, multipliers = point, np.zeros(len(sides))
        if len(active):
            touched, limits = normals[active], np.where(sides[active] > 0, upper[active], lower[active])
            gram = touched @ touched.T + 1e-15 * np.eye(len(active))
            multipliers[active] = np.linalg.solve(gram, touched @ point - limits)
            nearest = point - multipliers @ normals
        values, changed = normals @ nearest, False
        for j in range(len(sides)):
            if sides[j] != 0:
                side = 0 if sides[j] * multipliers[j] < -slack else sides[j]
            else:
                side = 1 if values[j] > upper[j] + slack else -1 if values[j] < lower[j] - slack else 0
            if side != sides[j] and (pivot < _BLOCK_PIVOTS or not changed):
                sides[j], changed = side, True
        if not changed:
            break
    return nearest


@allocator
def _feasible_part(faces: Faces, g: int, at: Floats, direction: Floats) -> Floats:
    """The direction's projection on the cone of those that stay feasible from `at`."""
    top, end, size = faces.first[g], faces.first[g + 1], len(at)
    lower = np.full(end - top, -np.inf)
    upper = np.full(end - top, np.inf)
    near = _TOUCHING * norm(at, 0, size)
    for j in range(top, end):
        value = _value(faces, j, at)
        if value <= faces.lower[j] + near:
            lower[j - top] = 0
        if value >= faces.upper[j] - near:
            upper[j - top] = 0
    if size == 1 and end == top + 1:
        return np.full(1, faces.normals[top, 0] * min(max(_value(faces, top, direction), lower[0]), upper[0]))
    return _project(
        faces.normals[top:end, :size].copy(), lower, upper, faces.sides[_CONE, top:end], direction
    )


@helper
def _value(faces: Faces, j: int, point: Floats) -> float:
    total = 0.0
    for i in range(len(point)):
        total += faces.normals[j, i] * point[i]
    return total


@helper
def feasible_share(faces: Faces, g: int, point: Floats) -> float:
    """How much of the way from zero to the point is feasible."""
    share, near = 1.0, _TOUCHING * norm(point, 0, len(point))
    for j in range(faces.first[g], faces.first[g + 1]):
        value = _value(faces, j, point)
        if not faces.lower[j] - near <= value <= faces.upper[j] + near:
            share = min(share, (faces.upper[j] if value > 0 else faces.lower[j]) / value)
    return share


@allocator
def shrink_within(faces: Faces, g: int, target: Floats, curvature: float, t: float, slope: float) -> float:
    """Replace target by a feasible b that lowers curvature * ||b||^2 / 2 - target' b + slope * ||b||.

    It is the minimiser, unless a bound other than zero binds a group of several columns. Then it minimises
    the parabola above the norm at the old norm t. Returns the norm of b.
    """
    size, top, end = len(target), faces.first[g], faces.first[g + 1]
    new = _feasible_part(faces, g, np.zeros(size), target.copy())
    length = norm(new, 0, size)
    new *= max(0.0, length - slope) / (curvature * length) if length > 0 else 0.0
    share = feasible_share(faces, g, new)
    new *= share
    if share < 1 and size > 1:
        scale = curvature + slope / (t if t > 0 else max(norm(new, 0, size), 1e-300))
        normals = faces.normals[top:end, :size].copy()
        new = _project(
            normals, faces.lower[top:end], faces.upper[top:end], faces.sides[_BOX, top:end], target / scale
        )
    for i in range(size):
        target[i] = new[i]
    return norm(new, 0, size)


@kernel
def is_feasible(faces: Faces, start: Ints, working_set: Ints, coef: Floats) -> bool:
    feasible = True
    for g in working_set:
        feasible &= feasible_share(faces, g, coef[start[g] : start[g + 1]]) == 1
    return feasible


@allocator
def remove_blocked(faces: Faces, g: int, at: Floats, per_unit: float, score: Floats) -> float:
    """Take out of a group's score what the bounds' multipliers balance, and return its product with `at`.

    The penalty's gradient is per_unit * at. What is left is judged as without bounds.
    """
    blocked = 0.0
    if faces.first[g] < faces.first[g + 1]:
        left = _feasible_part(faces, g, at, score - per_unit * at)
        for i in range(len(at)):
            blocked += at[i] * (score[i] - left[i] - per_unit * at[i])
            score[i] = left[i] + per_unit * at[i]
    return blocked
