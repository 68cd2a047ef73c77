"""Minimise a quadratic model plus the penalty, at one alpha.

First-order passes find the terms that are not zero, and Newton steps take over where those crawl.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import PASSES_PER_SCORE
from .blocks import Blocks, sweep
from .costs import costs
from .fista import Steps, fista
from .hessian import Hessian, multiply
from .jit import inlined
from .linear import assign
from .newton import newton_step
from .norms import Norms
from .polyhedra import Faces, is_feasible
from .room import Room


@inlined
def minimise(
    h: Hessian, ridge: Floats, original: Ints, norms: Norms, blocks: Blocks | None, faces: Faces | None,
    steps: Steps | None, room: Room, alpha: float, dual: Floats, coef: Floats, score: Floats,
    tolerance: float, forcing: float, most_passes: int, most_work: float, product: Floats, new: Floats,
) -> tuple[int, float, float]:  # fmt: skip
    """Improve the guess `new` until its residual is within the tolerance, or `forcing` times the first one.

    The passes are block descent if there are `blocks`, and else FISTA. The model has this `score` at `coef`,
    and both are used up. Returns the passes, their work, and the first residual.
    """
    passes, work, first, patience, proximal = 0, 0.0, 0.0, 1.0, np.bool_(steps is not None)
    pass_work, newton_cost, stiffness = costs(h, norms, alpha, dual, coef, proximal)
    while True:
        allowed = min(most_passes - passes, max(10, int((most_work - work) / pass_work)), PASSES_PER_SCORE)
        aim = tolerance, 0.0 if passes else forcing, patience * newton_cost
        spent, largest, done = 0, 0.0, True
        if blocks is not None:
            spent, largest, done = sweep(
                h, ridge, norms, blocks, faces, room, alpha, coef, score, aim, allowed, new
            )
        if steps is not None:
            spent, largest, done = fista(
                h, ridge, original, norms, steps, room, alpha, coef, score, aim, allowed, new
            )
        first = first if passes else largest
        passes, work, tolerance = passes + spent, work + spent * pass_work, max(tolerance, forcing * first)
        if done or passes >= most_passes or work >= most_work:
            return passes, work, first
        for i in range(len(coef)):
            coef[i] = new[i] - coef[i]
        multiply(h, ridge, original, coef, np.bool_(True), product)
        for i in range(len(coef)):
            coef[i], score[i] = new[i], score[i] - product[i]
        expected = newton_cost * pass_work
        pass_work, newton_cost, stiffness = costs(h, norms, alpha, dual, coef, proximal)
        if newton_cost * pass_work < 4 * expected < np.inf:  # not if the passes let in very many terms
            helped = newton_step(h, ridge, original, norms, alpha, dual, stiffness, coef, score, new, product)
            if faces is not None:
                helped = helped and is_feasible(faces, h.start, h.members, new)
            for i in range(len(coef) * helped):
                coef[i], score[i] = new[i], score[i] - product[i]
            assign(new, coef)
            work, patience = work + newton_cost * pass_work, patience * (1.3 if helped else 4)
