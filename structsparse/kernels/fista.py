"""Accelerated proximal gradient descent (FISTA; Beck & Teboulle 2009) with adaptive restarts (O'Donoghue &
Candes 2015) and backtracking, for a table of overlapping norms.

With d = b - coef, it minimises d' H d / 2 - score' d + penalty(b) over the working set.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..penalties.table import NormTable
from ..tuning import FISTA_PATIENCE, PROX_SWEEPS_PER_STEP
from .implicit import ImplicitColumns, combine, project
from .jit import kernel
from .linear import add_scaled, norm
from .overlapping import DualState, reweight, shrink


@kernel
def fista(
    table: NormTable,
    state: DualState,
    start: Ints,
    metric: Floats,
    lipschitz: float,
    gram: Floats,
    columns: ImplicitColumns,
    curvature: Floats,
    ridge: Floats,
    original: Ints,
    coef: Floats,
    score: Floats,
    alpha: float,
    knee: float,
    concavity: float,
    tolerance: float,
    max_steps: int,
) -> tuple[int, float]:
    """Update `coef` until a step is within the tolerance, in units of the score.

    H is `gram`, or if that is empty columns @ diag(curvature) @ columns.T, in single precision. If `ridge` is
    not empty, it is added on the sum of the latent copies that share an `original` column. These, `coef` and
    `score` are (width,). Term t takes steps of 1 / (lipschitz * metric[t]). A concave penalty is reweighted
    at every step. Returns the number of steps and the new `lipschitz`.
    """
    width, terms = len(coef), len(metric)
    ahead, ahead_score, current_score = np.zeros(width), np.zeros(width), np.zeros(width)
    new, move, product, summed = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(len(ridge))
    before, after, image = np.zeros(terms), np.zeros(terms), np.zeros(len(curvature), np.float32)
    for i in range(width):
        ahead[i], ahead_score[i], current_score[i] = coef[i], score[i], score[i]
    lipschitz *= 0.8  # so that steps can lengthen again
    momentum, least, waited, allowance = 1.0, np.inf, 0, 0.2
    for iteration in range(1, max_steps + 1):
        for t in range(terms):
            state.step[t] = 1 / (lipschitz * metric[t])
            for i in range(start[t], start[t + 1]):
                new[i] = ahead[i] + state.step[t] * ahead_score[i]
            before[t] = after[t] = norm(new, start[t], start[t + 1])
        for t in range(len(state.cap)):
            state.cap[t] = state.limits[1, t] if new[min(start[t], width - 1)] > 0 else -state.limits[0, t]
        inexact = shrink(
            table, state, after, allowance * (least if iteration > 1 else tolerance), PROX_SWEEPS_PER_STEP
        )
        length, against, residual = 0.0, 0.0, inexact * inexact
        for t in range(terms):
            factor, moved = after[t] / before[t] if after[t] > 0 else 0.0, 0.0
            for i in range(start[t], start[t + 1]):
                new[i] *= factor
                move[i], product[i] = new[i] - ahead[i], 0.0
                moved += move[i] * move[i]
                against -= metric[t] * move[i] * (new[i] - coef[i])
            length += metric[t] * moved
            residual = max(residual, moved / state.step[t] ** 2)
        residual = np.sqrt(residual)
        # Momentum can feed on the errors of the prox, so these shrink whenever progress halts.
        waited = waited + 1 if residual > 0.9 * least else 0
        least = max(min(least, residual), tolerance)
        if waited % FISTA_PATIENCE == FISTA_PATIENCE - 1:
            allowance = max(0.3 * allowance, 1e-3)
        if len(gram):
            for i in range(width):
                if move[i] != 0:
                    add_scaled(gram, i, move[i], product)
        else:
            unit = np.sqrt(length) + 1e-300  # keeps small steps in the range of single precision
            for k in range(len(image)):
                image[k] = 0.0
            combine(columns, move, unit, image)
            for k in range(len(image)):
                image[k] *= curvature[k]
            project(columns, image, unit, product)
        for i in range(len(ridge)):
            summed[i] = 0.0
        for i in range(len(ridge)):
            summed[original[i]] += move[i]
        for i in range(len(ridge)):
            product[i] += ridge[i] * summed[original[i]]
        curved = 0.0
        for i in range(width):
            curved += move[i] * product[i]
        if curved > lipschitz * length:  # the step was too long: shorten it and try again
            lipschitz = 1.2 * curved / length
            continue
        if against > 0:  # the momentum points uphill: restart
            momentum = 1.0
        following = 0.5 + np.sqrt(0.25 + momentum * momentum)
        carry, momentum = (momentum - 1) / following, following
        for i in range(width):
            new_score = ahead_score[i] - product[i]
            ahead[i] = new[i] + carry * (new[i] - coef[i])
            ahead_score[i] = new_score + carry * (new_score - current_score[i])
            coef[i], current_score[i] = new[i], new_score
        if residual <= tolerance:
            return iteration, lipschitz
        if concavity > 0:
            reweight(table, state, after, alpha, knee, concavity)
    return max_steps, lipschitz
