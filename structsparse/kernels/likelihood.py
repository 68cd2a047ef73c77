"""Following a `Rational` loss itself, in place of one quadratic model of it.

A move updates the predictors and the score by their changes, so the columns may be in single precision.
It renews the Hessian's weights, or corrects its Gram matrix, which is dearer, as in BFGS.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .hessian import Hessian, loss_product
from .jit import helper, routine
from .linear import assign, clear
from .room import Room
from .storage import combine, project

_LARGEST_EXPONENT, _MOST_HALVINGS = 300.0, 60
_NOISE = 1e-16  # a mean square change in the predictors that is too small to measure a curvature by
_FLAT = 1e-7  # a curvature that a Gram matrix cannot tell from its rounding
_PRESENT, _TRIAL = range(2)  # the rows of `Room.slopes`
_MOVE, _CHANGE, _CURVATURE = range(3)  # and of `Room.rows`: in eta, in the slopes, and at the trial


class Likelihood(NamedTuple):
    """`rising` and `falling` include the rows' `weights`. With no `etas`, there is no loss to follow."""

    weights: Floats
    rising: Floats
    falling: Floats
    base: float
    growth: float
    etas: Floats  # (points, n)
    gram_weights: Floats  # the weights times the curvature, as the Gram matrix was made with them
    least_curvature: float


@helper
def _exp(x: float) -> float:
    """By a series and squaring, which unlike the library's runs on the vector units."""
    r = min(max(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT) / 512
    e = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r / 40320))
    e = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * e))))
    for _ in range(9):
        e *= e
    return e


@routine
def _try(loss: Likelihood, room: Room, eta: Floats, length: float) -> None:
    """The weighted derivative and curvature, this far along the move."""
    slopes, move, curvatures = room.slopes[_TRIAL], room.rows[_MOVE], room.rows[_CURVATURE]
    for i in range(len(eta)):
        e = _exp(eta[i] + length * move[i])
        share = 1 / (loss.base + loss.growth * e)
        slopes[i] = (loss.rising[i] * e - loss.falling[i]) * share
        bend = (loss.rising[i] * loss.base + loss.falling[i] * loss.growth) * (e * share) * share
        curvatures[i] = bend + loss.least_curvature * loss.weights[i]


@routine
def _adopt(h: Hessian, loss: Likelihood, room: Room) -> float:
    """Make the trial the present point. Returns the relative error of the Hessian's weights there."""
    curvatures, n = room.rows[_CURVATURE], len(loss.weights)
    assign(room.slopes[_PRESENT], room.slopes[_TRIAL])
    if not len(h.gram):
        assign(h.weights[:n], curvatures)
        return 0.0
    change, total = 0.0, 0.0
    for i in range(n):
        change, total = change + abs(curvatures[i] - loss.gram_weights[i]), total + loss.gram_weights[i]
    return change / total


@helper
def begin_at(h: Hessian, loss: Likelihood, room: Room, eta: Floats) -> float:
    _try(loss, room, eta, 0.0)
    return _adopt(h, loss, room)


@helper
def largest_curvature(loss: Likelihood, room: Room) -> float:
    most = 0.0
    for i in range(len(loss.weights)):
        most = max(most, room.rows[_CURVATURE, i] / loss.weights[i])
    return most


@routine
def move_towards(
    h: Hessian, loss: Likelihood, room: Room, new: Floats, step: Floats, product: Floats, coef: Floats,
    eta: Floats, score: Floats,
) -> float:  # fmt: skip
    """Move `coef`, with its `eta` and `score`, to `new`. Returns as `_adopt` does.

    The move is halved while it changes the loss's slope by more than twice what the model expects of all of
    it, as the objective may then rise. `step` and `product` are room to work in.
    """
    move, slopes, n, length = room.rows[_MOVE], room.slopes, len(eta), 1e-300
    for i in range(len(coef)):
        length += abs(new[i] - coef[i])
    for i in range(len(coef)):  # of unit length, to stay in the range of single precision
        step[i] = (new[i] - coef[i]) / length
    clear(move)
    combine(h.columns, h.column_start, h.members, step, move)
    modelled, bent, square, is_whole = 0.0, 0.0, 0.0, True
    for i in range(n):
        square += loss.weights[i] * move[i] * move[i]
    if len(h.gram):
        loss_product(h, step, np.bool_(True), product)
        for i in range(len(coef)):
            modelled += step[i] * product[i]
    for i in range(0 if len(h.gram) else n):
        modelled += np.float64(h.weights[i]) * move[i] * move[i]
    allowed = 2 * modelled * length
    for _ in range(_MOST_HALVINGS):
        _try(loss, room, eta, length)
        bent = 0.0
        for i in range(n):
            bent += (slopes[_TRIAL, i] - slopes[_PRESENT, i]) * move[i]
        if bent <= allowed or square * length**2 < _NOISE:
            break
        length, is_whole = length / 2, False
    for i in range(n):
        room.rows[_CHANGE, i] = (slopes[_TRIAL, i] - slopes[_PRESENT, i]) / length
        eta[i] += length * move[i]
    secant = h.scratch.by_output[0]
    clear(secant)
    project(h.columns, h.column_start, h.members, room.rows[_CHANGE : _CHANGE + 1], h.scratch.by_output)
    for i in range(len(coef)):
        coef[i] = new[i] if is_whole else coef[i] + length * step[i]
        score[i] -= length * secant[i]
    is_measured = square * length**2 > _NOISE and modelled > _FLAT * square and bent > 0
    for a in range(len(h.gram) * is_measured):
        gained, lost = secant[a] * length / bent, product[a] / modelled
        for b in range(len(coef)):
            h.gram[a, b] += gained * secant[b] - lost * product[b]
            h.gram_singles[a, b] = h.gram[a, b]
    return _adopt(h, loss, room)
