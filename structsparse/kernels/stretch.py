"""The loop over alphas: minimise a quadratic model plus the penalty at each alpha of a stretch.

First-order passes find the terms that are not zero, and Newton steps take over where those crawl.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import PASSES_PER_SCORE
from .blocks import Blocks, has_entrant, renew_bounds, sweep
from .costs import costs
from .fista import Steps, fista
from .hessian import Hessian, multiply, select
from .jit import helper, kernel, routine
from .linear import assign
from .newton import newton_step
from .norms import Norms
from .polyhedra import Faces, is_feasible


@helper
def _extrapolate(nodes: Floats, trail: Floats, alpha: float, last: Floats, out: Floats) -> None:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values.

    Then add the last to the trail.
    """
    a2, a1, a0, older, old = nodes[0], nodes[1], nodes[2], trail[0], trail[1]
    linear = (alpha - a0) / (a0 - a1) if a1 > a0 > alpha else 0.0
    quadratic = (alpha - a0) * (alpha - a1) / (a0 - a2) if a2 > a1 > a0 > alpha else 0.0
    near, far = (quadratic / (a0 - a1), quadratic / (a1 - a2)) if quadratic else (0.0, 0.0)
    for i in range(len(last)):
        bend = near * (last[i] - old[i]) - far * (old[i] - older[i]) if older[i] != 0 else 0.0
        out[i] = last[i] + linear * (last[i] - old[i]) + bend if last[i] != 0 else 0.0
        older[i], old[i] = old[i], last[i]
    nodes[0], nodes[1], nodes[2] = a1, a0, alpha


@routine
def _go(h: Hessian, ridge: Floats, original: Ints, new: Floats, coef: Floats, score: Floats) -> None:
    """Move `coef` to `new`, and the model's score with it."""
    move, product = np.empty(len(coef)), np.empty(len(coef))
    for i in range(len(coef)):
        move[i], coef[i] = new[i] - coef[i], new[i]
    multiply(h, ridge, original, move, np.bool_(True), product)
    for i in range(len(coef)):
        score[i] -= product[i]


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
    coef, score, new = np.empty(width), np.empty(width), np.empty(width)
    ridge, product = np.empty(ridges.shape[1]), np.empty(width)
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
        select(h, row)
        if blocks is not None:
            renew_bounds(h, blocks)
        if steps is not None:
            dual = steps.state.dual
            if not chained:
                assign(dual, steps.duals[row])
        assign(new, coef)
        if chained:
            _extrapolate(nodes, trail, alpha, coef, new)
        carries_on, patience, done = chained and row < len(alphas) - 1, 1.0, False
        while not done:
            pass_work, newton_cost, _ = costs(h, norms, alpha, dual, coef, np.bool_(steps is not None))
            allowed = min(most_passes - passes[row], max(10, int(most_work / pass_work)), PASSES_PER_SCORE)
            spent = 0
            worth = patience * newton_cost
            if blocks is not None:
                spent, done = sweep(
                    h, ridge, norms, blocks, faces, alpha, coef, score, tolerance, allowed, worth, new
                )
            if steps is not None:
                spent, done = fista(
                    h, ridge, original, norms, steps, alpha, coef, score, tolerance, allowed, worth, new
                )
            passes[row] += spent
            most_work -= spent * pass_work
            exhausted = passes[row] >= most_passes or most_work <= 0
            if exhausted or (done and not carries_on):
                assign(coef, new)
                break
            _go(h, ridge, original, new, coef, score)
            if done:
                if blocks is not None:
                    done = not has_entrant(h, blocks, faces, alpha, coef, score, tolerance)
                continue
            expected = newton_cost * pass_work
            pass_work, newton_cost, stiffness = costs(
                h, norms, alpha, dual, coef, np.bool_(steps is not None)
            )
            if newton_cost * pass_work < 4 * expected < np.inf:  # not if the passes let in very many terms
                helped = newton_step(
                    h, ridge, original, norms, alpha, dual, stiffness, coef, score, new, product
                )
                if faces is not None:
                    helped = helped and is_feasible(faces, h.start, h.members, new)
                for i in range(width * helped):
                    coef[i], score[i] = new[i], score[i] - product[i]
                assign(new, coef)
                most_work, patience = most_work - newton_cost * pass_work, patience * (1.3 if helped else 4)
        assign(coefs[row], coef)
        if steps is not None:
            assign(steps.duals[row], dual)
        if exhausted:
            return row + 1
    return len(alphas)
