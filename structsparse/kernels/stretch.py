"""The loop over the alphas of a stretch."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import (
    CHAINED_FORCING,
    LEAST_MODEL_ERROR,
    LIKELIHOOD_WORK,
    MOST_MOVES,
    PASSES_PER_MOVE,
    STALE_GRAM_CHANGE,
    STALE_GRAM_ROUNDS,
)
from .blocks import Blocks, has_entrant, list_active, renew_bounds
from .fista import Steps
from .hessian import Hessian, add_ridge, loss_product, on_blocks, select
from .jit import helper, inlined, lean_kernel
from .likelihood import Likelihood, begin_at, largest_curvature, move_towards
from .linear import assign
from .minimise import minimise
from .norms import Norms
from .polyhedra import Faces
from .room import Room

FINISHED, EXHAUSTED, STALE = range(3)


class Starts(NamedTuple):
    """Points, and the loss's score at each. The kernel moves both.

    Either each alpha has its own, or the alphas are *chained*: one serves them in turn, and each starts from
    the `trail` of the last three solutions, which are at the alphas `nodes`. Otherwise those are empty.
    """

    coefs: Floats
    scores: Floats
    trail: Floats
    nodes: Floats
    wasted: Floats  # one entry: the work that a stale Gram matrix has cost, less that of a new one


@helper
def _extrapolate(nodes: Floats, trail: Floats, alpha: float, out: Floats) -> None:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values."""
    a2, a1, a0, older, old, last = nodes[0], nodes[1], nodes[2], trail[0], trail[1], trail[2]
    linear = (alpha - a0) / (a0 - a1) if a1 > a0 > alpha else 0.0
    quadratic = (alpha - a0) * (alpha - a1) / (a0 - a2) if a2 > a1 > a0 > alpha else 0.0
    near, far = (quadratic / (a0 - a1), quadratic / (a1 - a2)) if quadratic else (0.0, 0.0)
    for i in range(len(last)):
        bend = (near * (last[i] - old[i]) - far * (old[i] - older[i])) * (older[i] != 0)
        out[i] = (last[i] + linear * (last[i] - old[i]) + bend) * (last[i] != 0)


@helper
def _remember(nodes: Floats, trail: Floats, alpha: float, coef: Floats) -> None:
    assign(trail[0], trail[1])
    assign(trail[1], trail[2])
    assign(trail[2], coef)
    nodes[0], nodes[1], nodes[2] = nodes[1], nodes[2], alpha


@inlined
def _move_on_model(
    h: Hessian, new: Floats, step: Floats, product: Floats, coef: Floats, score: Floats
) -> None:
    for i in range(len(coef)):
        step[i] = new[i] - coef[i]
    loss_product(h, step, np.bool_(True), product)
    for i in range(len(coef)):
        coef[i], score[i] = new[i], score[i] - product[i]


@lean_kernel
def descend(
    h: Hessian, loss: Likelihood, ridges: Floats, original: Ints, norms: Norms, blocks: Blocks | None,
    faces: Faces | None, steps: Steps | None, room: Room, points: Starts, alphas: Floats, tolerances: Floats,
    first_row: int, most_passes: int, most_work: float, coefs: Floats, passes: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Solve each alpha from `first_row` on to within its tolerance. One of 0 leaves its point as it is.

    The objective is the `loss` itself if it has predictors, and else its quadratic model. The ridge is
    ridges[0] + alpha * ridges[1]. Returns the last row that was begun, and why it was the last: a STALE Gram
    matrix is to be renewed, after which that row can be taken up again.
    """
    chained, follows = len(points.nodes) > 0, len(loss.etas) > 0
    coef, score, product = room.coefs[0], room.coefs[1], room.coefs[2]
    ridge = room.coefs[3][: ridges.shape[1]]
    dual, error, begun = product[:0], 0.0, False
    for row in range(first_row, len(alphas)):
        alpha, tolerance, own, new = alphas[row], tolerances[row], 0 if chained else row, coefs[row]
        origin, origin_score = points.coefs[own], points.scores[own]
        assign(new, origin)
        if tolerance == 0:
            continue
        for i in range(len(ridge)):
            ridge[i] = ridges[0, i] + alpha * ridges[1, i]
        select(h, row)
        if steps is not None:
            dual = steps.state.dual
            if not chained:
                assign(dual, steps.duals[row])
        aim = tolerance
        if chained:
            _extrapolate(points.nodes, points.trail, alpha, new)
            aim = max(tolerance, CHAINED_FORCING * (points.nodes[2] - alpha) * follows)
        if follows and not (chained and begun):
            error, begun = begin_at(h, loss, room, loss.etas[own]), True
        moves = 0
        while True:
            if follows and (points.wasted[0] > 0 or error > STALE_GRAM_CHANGE[1]):
                return row, STALE
            assign(coef, origin)
            assign(score, origin_score)
            add_ridge(h, ridge, original, coef, -1.0, score)
            active, budget = h, most_passes - passes[row]
            if blocks is not None:
                if renew_bounds(h, blocks) and follows and not len(h.gram):
                    h.cap[0] = largest_curvature(loss, room)
                active = on_blocks(
                    h, room.listed[: list_active(h, blocks, alpha, coef, new, score, room.listed)]
                )
            # The share of its residual that a move is expected to leave.
            left = max(LEAST_MODEL_ERROR, error) * follows
            spent, work, first = minimise(
                active, ridge, original, norms, blocks, faces, steps, room, alpha, dual, coef, score, aim,
                left / 2, min(budget, PASSES_PER_MOVE) if follows else budget, most_work, product, new,
            )  # fmt: skip
            passes[row], most_work, moves, aim = passes[row] + spent, most_work - work, moves + 1, tolerance
            exhausted = spent >= budget or most_work <= 0 or (follows and moves > MOST_MOVES)
            if exhausted:
                break
            if follows:
                # A chain trusts its last move. What it misses comes back unchained, and is then made sure of.
                if (moves > 1 and left * first <= tolerance) if chained else first <= tolerance:
                    break
                error = move_towards(h, loss, room, new, coef, product, origin, loss.etas[own], origin_score)
                moving = 2 * h.work + LIKELIHOOD_WORK * len(loss.weights)
                wasted = 1.0 if moves > STALE_GRAM_ROUNDS else min(1.0, error / STALE_GRAM_CHANGE[0])
                points.wasted[0] += (work + moving) * wasted * (len(h.gram) > 0)
                most_work -= moving
                continue
            if not chained or row == len(alphas) - 1:
                break
            _move_on_model(h, new, coef, product, origin, origin_score)
            if blocks is None or not has_entrant(h, blocks, faces, alpha, origin, origin_score, tolerance):
                break
        if steps is not None:
            assign(steps.duals[row], dual)
        if exhausted:
            return row, EXHAUSTED
        if chained:
            _remember(points.nodes, points.trail, alpha, new)
    return len(alphas) - 1, FINISHED
