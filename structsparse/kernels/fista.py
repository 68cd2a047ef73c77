"""Accelerated proximal gradient descent on the working set of an interaction model."""

import numpy as np

from ..arrays import Floats, Ints
from ..penalties.table import GroupTable
from .columns import Columns, combine, project
from .jit import kernel
from .linear import add_row, norm
from .overlapping import Ascent, reweight, shrink

_SWEEPS = 10
_PATIENCE = 6


@kernel
def fista(
    table: GroupTable,
    state: Ascent,
    start: Ints,
    metric: Floats,
    lipschitz: Floats,
    gram: Floats,
    columns: Columns,
    curvature: Floats,
    coef: Floats,
    gradient: Floats,
    alpha: float,
    knee: float,
    concavity: float,
    tolerance: float,
    max_steps: int,
) -> int:
    """Minimise the quadratic model around coef until a step is within the tolerance, in gradient units.

    The Hessian is `gram`, or if that is empty columns @ diag(curvature) @ columns.T, in single precision.
    `gradient` points downhill. lipschitz[0] scales the metric and is updated. A concave penalty is
    reweighted at every step. Returns the number of steps.
    """
    width, terms = len(coef), len(metric)
    ahead, ahead_gradient, current_gradient = np.zeros(width), np.zeros(width), np.zeros(width)
    new, move, bend = np.zeros(width), np.zeros(width), np.zeros(width)
    before, after, image = np.zeros(terms), np.zeros(terms), np.zeros(len(curvature), np.float32)
    for i in range(width):
        ahead[i], ahead_gradient[i], current_gradient[i] = coef[i], gradient[i], gradient[i]
    lipschitz[0] *= 0.8
    momentum, least, waited, allowance = 1.0, np.inf, 0, 0.2
    for iteration in range(1, max_steps + 1):
        for t in range(terms):
            state.step[t] = 1 / (lipschitz[0] * metric[t])
            for i in range(start[t], start[t + 1]):
                new[i] = ahead[i] + state.step[t] * ahead_gradient[i]
            before[t] = after[t] = norm(new, start[t], start[t + 1])
        inexact = shrink(table, state, after, allowance * (least if iteration > 1 else tolerance), _SWEEPS)
        length, against, residual = 0.0, 0.0, inexact * inexact
        for t in range(terms):
            factor, moved = after[t] / before[t] if after[t] > 0 else 0.0, 0.0
            for i in range(start[t], start[t + 1]):
                new[i] *= factor
                move[i], bend[i] = new[i] - ahead[i], 0.0
                moved += move[i] * move[i]
                against -= metric[t] * move[i] * (new[i] - coef[i])
            length += metric[t] * moved
            residual = max(residual, moved / state.step[t] ** 2)
        residual = np.sqrt(residual)
        # Momentum can feed on the errors of the prox, so these shrink whenever progress halts.
        waited = waited + 1 if residual > 0.9 * least else 0
        least = max(min(least, residual), tolerance)
        if waited % _PATIENCE == _PATIENCE - 1:
            allowance = max(0.3 * allowance, 1e-3)
        if len(gram):
            for i in range(width):
                if move[i] != 0:
                    add_row(gram, i, move[i], bend)
        else:
            unit = np.sqrt(length) + 1e-300  # keeps small steps in the range of single precision
            for k in range(len(image)):
                image[k] = 0.0
            combine(columns, move, unit, image)
            for k in range(len(image)):
                image[k] *= curvature[k]
            project(columns, image, unit, bend)
        curved = 0.0
        for i in range(width):
            curved += move[i] * bend[i]
        if curved > lipschitz[0] * length:  # the step was too long: shorten it and try again
            lipschitz[0] = 1.2 * curved / length
            continue
        if against > 0:
            momentum = 1.0
        following = 0.5 + np.sqrt(0.25 + momentum * momentum)
        carry, momentum = (momentum - 1) / following, following
        for i in range(width):
            new_gradient = ahead_gradient[i] - bend[i]
            ahead[i] = new[i] + carry * (new[i] - coef[i])
            ahead_gradient[i] = new_gradient + carry * (new_gradient - current_gradient[i])
            coef[i], current_gradient[i] = new[i], new_gradient
        if residual <= tolerance:
            return iteration
        if concavity > 0:
            reweight(table, state, after, alpha, knee, concavity)
    return max_steps
