"""The loop over alphas: minimise a quadratic model plus the penalty at each alpha of a stretch.

First-order passes find the terms that are not zero, and Newton steps take over where those crawl.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import NEWTON_WORK, PASS_WORK, WIDEST_NEWTON_STEP
from .blocks import Blocks, has_entrant, sweep
from .fista import Steps, fista
from .hessian import Hessian, blend, multiply
from .jit import helper, kernel, routine
from .linear import assign, clear
from .newton import newton_step
from .norms import Norms, penalty_value
from .polyhedra import Faces, is_feasible


@helper
def _extrapolate(nodes: Floats, trail: Floats, alpha: float, start: Ints, last: Floats, out: Floats) -> bool:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values."""
    a2, a1, a0, older, old, moves = nodes[0], nodes[1], nodes[2], trail[0], trail[1], False
    if not a1 > a0 > alpha:
        return False
    quadratic = (alpha - a1) / (a0 - a2) if a2 > a1 else 0.0
    for t in range(len(start) - 1):
        aligned = 0.0
        for i in range(start[t], start[t + 1]):
            out[i] = last[i]
            if last[i] != 0:
                rate = (last[i] - old[i]) / (a0 - a1)
                if older[i] != 0 and quadratic:
                    rate += (rate - (old[i] - older[i]) / (a1 - a2)) * quadratic
                out[i] += (alpha - a0) * rate
                moves |= abs(out[i] - last[i]) > 1e-9 * abs(last[i])
                aligned += out[i] * last[i]
        if aligned < 0:
            clear(out[start[t] : start[t + 1]])
    return moves


@helper
def _costs(h: Hessian, norms: Norms, coef: Floats, proximal: bool) -> tuple[float, float]:
    """The multiply-adds of a first-order pass, and how many passes a Newton step is worth."""
    size = 0.0
    for i in range(len(coef)):
        size += coef[i] != 0
    work = size * len(coef) if len(h.gram) else (size + (len(coef) if proximal else size)) * len(h.weights) / h.outputs
    work += PASS_WORK[0] + PASS_WORK[1 + proximal] * (len(norms.table.member) + len(coef) if proximal else size)
    newton = NEWTON_WORK[0] + size**2 * (NEWTON_WORK[1] + NEWTON_WORK[2] * size + (0 if len(h.gram) else h.length))
    possible = size <= WIDEST_NEWTON_STEP and (len(h.gram) or (h.outputs == 1 and size * h.length < 5e7))
    return work, newton / work if possible else np.inf


@routine
def _move(h: Hessian, ridge: Floats, original: Ints, coef: Floats, new: Floats, work: Floats) -> None:
    """work[0] = new - coef, and work[1] = H @ that."""
    for i in range(len(coef)):
        work[0, i] = new[i] - coef[i]
    multiply(h, ridge, original, work[0], np.bool_(True), work[1])


@helper
def _go(new: Floats, product: Floats, coef: Floats, score: Floats) -> None:
    for i in range(len(coef)):
        coef[i], score[i] = new[i], score[i] - product[i]


@kernel
def descend(
    h: Hessian, ridges: Floats, original: Ints, norms: Norms, blocks: Blocks | None, faces: Faces | None,
    steps: Steps | None, alphas: Floats, coefs: Floats, scores: Floats, tolerances: Floats, nodes: Floats,
    trail: Floats, most_passes: int, most_work: float, passes: Ints,
) -> int:  # fmt: skip
    """Update each row of `coefs` to within its tolerance, unless that is 0, and count the rows reached.

    The first-order method is block descent if there are `blocks`, and else FISTA. Each row has a model of its
    own, given by its score. But if `nodes` is not empty, the first row is a solution, with the only score,
    and each alpha starts from the one before. `nodes` then holds that solution's alpha after those of the
    two solutions of the `trail`. The ridge is ridges[0] + alpha * ridges[1].
    """
    width, chained, dual = coefs.shape[1], len(nodes) > 0, np.zeros(len(norms.table.member))
    coef, score, new, work = np.empty(width), np.empty(width), np.empty(width), np.empty((2, width))
    ridge = np.empty(ridges.shape[1])
    for row in range(len(alphas)):
        alpha, tolerance = alphas[row], tolerances[row]
        if tolerance == 0:
            continue
        if row == 0 or not chained:
            assign(coef, coefs[row])
            assign(score, scores[row])
        for i in range(len(ridge)):
            ridge[i] = ridges[0, i] + alpha * ridges[1, i]
            score[i] -= (alpha - nodes[2]) * ridges[1, i] * coef[i] if chained else 0.0
        if len(h.ends):
            blend(h, row)
            if blocks is not None:
                clear(blocks.bound)
        if steps is not None:
            dual = steps.state.dual
            if not chained:
                assign(dual, steps.duals[row])
        if chained:
            moves = _extrapolate(nodes, trail, alpha, norms.start, coef, new)
            assign(trail[0], trail[1])
            assign(trail[1], coef)
            nodes[0], nodes[1], nodes[2] = nodes[1], nodes[2], alpha
            if faces is not None:
                moves = moves and is_feasible(faces, h.start, h.members, new)
            if moves:
                _move(h, ridge, original, coef, new, work)
                change = penalty_value(norms, alpha, new) - penalty_value(norms, alpha, coef)
                for i in range(width):
                    change += work[0, i] * (work[1, i] / 2 - score[i])
                if change < 0:
                    _go(new, work[1], coef, score)
        carries_on, patience, done = chained and row < len(alphas) - 1, 1.0, False
        while not done:
            pass_work, newton_cost = _costs(h, norms, coef, steps is not None)
            allowed, spent = min(most_passes - passes[row], max(10, int(most_work / pass_work))), 0
            assign(new, coef)
            if blocks is not None:
                spent, done = sweep(
                    h, ridge, norms, blocks, faces, alpha, coef, score, tolerance, allowed, patience * newton_cost, new
                )
            if steps is not None:
                spent, done = fista(
                    h, ridge, original, norms, steps, alpha, coef, score, tolerance, allowed, patience * newton_cost, new
                )
            passes[row] += spent
            most_work -= spent * pass_work
            exhausted = passes[row] >= most_passes or most_work <= 0
            if exhausted or (done and not carries_on):
                assign(coef, new)
                break
            _move(h, ridge, original, coef, new, work)
            _go(new, work[1], coef, score)
            if done:
                if blocks is not None:
                    done = not has_entrant(h, blocks, faces, alpha, coef, score, tolerance)
            elif newton_cost < np.inf:
                helped = newton_step(h, ridge, original, norms, alpha, dual, coef, score, new)
                if faces is not None:
                    helped = helped and is_feasible(faces, h.start, h.members, new)
                if helped:
                    _move(h, ridge, original, coef, new, work)
                    _go(new, work[1], coef, score)
                most_work, patience = most_work - newton_cost * pass_work, patience * (1.3 if helped else 4)
        assign(coefs[row], coef)
        if steps is not None:
            assign(steps.duals[row], dual)
        if exhausted:
            return row + 1
    return len(alphas)
