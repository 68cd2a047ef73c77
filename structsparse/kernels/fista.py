"""Accelerated proximal gradient descent (FISTA; Beck & Teboulle 2009) with adaptive restarts (O'Donoghue &
Candes 2015) and backtracking, for a table of overlapping norms.

With d = b - origin, it minimises d' H d / 2 - score' d + penalty(b) over the working set.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import FISTA_PATIENCE, PROX_SWEEPS_PER_STEP
from .hessian import Hessian, multiply
from .jit import helper, routine
from .linear import block_lengths, clear, norm
from .norms import Norms, penalty_value
from .overlapping import DualState, reweight, set_caps, shrink
from .pace import Aim, is_slow, tolerance_of
from .room import Room


class Steps(NamedTuple):
    """Term t takes steps of 1 / (lipschitz * metric[t])."""

    state: DualState
    duals: Floats  # (alphas, slots): where the state's dual was left at each
    metric: Floats
    lipschitz: Floats  # a single entry


@helper
def _clear_remnants(norms: Norms, state: DualState, magnitudes: Floats, least: float, coef: Floats) -> None:
    """Groups that can only vanish together approach zero, but never get there. `least` is a score.

    Within an l2 norm, a score that is only rounding leaves a term of that size.
    """
    table = norms.table
    for g in range(len(table.weight)):
        members, largest = table.member[table.start[g] : table.start[g + 1]], 0.0
        small = table.weight[g] * state.group_level[g] > 0
        rounding = 1e-14 * (small and table.q == 2)
        for t in members:
            small &= magnitudes[t] < least * state.step[t]
            largest = max(largest, magnitudes[t])
        for t in members:
            if small or magnitudes[t] < rounding * largest:
                clear(coef[norms.start[t] : norms.start[t + 1]])


@routine
def fista(
    h: Hessian, ridge: Floats, original: Ints, norms: Norms, steps: Steps, room: Room, alpha: float,
    origin: Floats, score: Floats, aim: Aim, max_steps: int, coef: Floats,
) -> tuple[int, float, bool]:  # fmt: skip
    """Update `coef` until a step is within the aim, in units of the score.

    It starts as a guess, which gives way to the `origin` if that is better. A concave penalty is reweighted
    at every step. Returns the number of steps, the largest residual, and whether the aim was reached.
    """
    start, state, metric = norms.start, steps.state, steps.metric
    width, terms, tolerance = len(coef), len(metric), aim[0]
    ahead, ahead_score, current_score = room.vectors[0], room.vectors[1], room.vectors[2]
    new, move, product = room.vectors[3], room.vectors[4], room.vectors[5]
    before, after = room.magnitudes[0], room.magnitudes[1]
    sweeps = np.int64(PROX_SWEEPS_PER_STEP)  # a literal would have the prox compiled twice
    change, guessed = 0.0, False
    for i in range(width):
        move[i], product[i] = coef[i] - origin[i], 0.0
        guessed |= move[i] != 0
    if guessed:
        change = penalty_value(norms, alpha, coef) - penalty_value(norms, alpha, origin)
        multiply(h, ridge, original, move, np.bool_(False), product)
    for i in range(width):
        change += move[i] * (product[i] / 2 - score[i])
    for i in range(width):
        coef[i] = ahead[i] = coef[i] if change < 0 else origin[i]
        current_score[i] = ahead_score[i] = score[i] - product[i] if change < 0 else score[i]
    block_lengths(coef, start, after)
    reweight(norms, state, after, alpha)
    lipschitz = 0.9 * steps.lipschitz[0]  # so that steps can lengthen again
    momentum, first, least, waited, allowance, iteration, done = 1.0, 0.0, np.inf, 0, 0.2, 0, False
    while iteration < max_steps:
        iteration += 1
        for t in range(terms):
            state.step[t] = 1 / (lipschitz * metric[t])
            for i in range(start[t], start[t + 1]):
                new[i] = ahead[i] + state.step[t] * ahead_score[i]
            before[t] = after[t] = norm(new, start[t], start[t + 1])
        set_caps(norms, state, new)
        inexact = shrink(
            norms.table, state, after, allowance * (least if iteration > 1 else tolerance), sweeps
        )
        length, against, residual = 0.0, 0.0, inexact * inexact
        for t in range(terms):
            factor, moved = after[t] / before[t] if after[t] > 0 else 0.0, 0.0
            for i in range(start[t], start[t + 1]):
                new[i] *= factor
                move[i] = new[i] - ahead[i]
                moved += move[i] * move[i]
                against -= metric[t] * move[i] * (new[i] - coef[i])
            length += metric[t] * moved
            residual = max(residual, moved / state.step[t] ** 2)
        residual = np.sqrt(residual)
        # Momentum can feed on the errors of the prox, so these shrink whenever progress halts.
        waited = waited + 1 if residual > 0.9 * least else 0
        first = max(first, residual)
        tolerance = tolerance_of(aim, first)
        least = max(min(least, residual), tolerance)
        if waited % FISTA_PATIENCE == FISTA_PATIENCE - 1:
            allowance = max(0.3 * allowance, 1e-3)
        multiply(h, ridge, original, move, np.bool_(False), product)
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
        done = residual <= tolerance
        if done or is_slow(aim, iteration, first, least):
            break
        if norms.concavity > 0:
            reweight(norms, state, after, alpha)
    block_lengths(coef, start, after)
    _clear_remnants(norms, state, after, min(3 * tolerance, 1e-4 * alpha), coef)
    steps.lipschitz[0] = lipschitz
    return iteration, first, done
