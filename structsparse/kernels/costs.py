"""What a first-order pass and a Newton step cost, and which kind of Newton step is cheaper."""

import numpy as np

from ..arrays import Floats
from ..tuning import NEWTON_WORK, PASS_WORK, PASSES_PER_TURN, STIFFNESS, WIDEST_NEWTON_STEP
from .hessian import Hessian, mean_curvature
from .jit import allocator, helper, routine
from .linear import block_lengths
from .manifold import manifold_at
from .norms import Norms
from .unknowns import unknowns_at


@helper
def _newton_work(h: Hessian, size: int) -> float:
    """Of forming and solving the system in so many unknowns."""
    if size > WIDEST_NEWTON_STEP or not (len(h.gram) or (h.outputs == 1 and size * h.length < 5e7)):
        return np.inf
    return NEWTON_WORK[0] + size**2 * (NEWTON_WORK[1] + NEWTON_WORK[2] * size + h.length)


@allocator
def _unknowns(
    norms: Norms, alpha: float, dual: Floats, coef: Floats, magnitudes: Floats, stiffness: float
) -> int:
    m = manifold_at(norms, alpha, magnitudes, dual)
    return len(unknowns_at(norms.start, coef, magnitudes, m, stiffness).first)


@routine
def costs(
    h: Hessian, norms: Norms, alpha: float, dual: Floats, coef: Floats, proximal: bool
) -> tuple[float, float, float]:
    """The multiply-adds of a pass, how many passes a Newton step is worth, and that step's `stiffness`."""
    magnitudes, size, terms = norms.scratch[: len(norms.start) - 1], 0, 0
    block_lengths(coef, norms.start, magnitudes)
    for t in range(len(magnitudes)):
        size += (magnitudes[t] > 0) * (norms.start[t + 1] - norms.start[t])
        terms += magnitudes[t] > 0
    product = (
        size * len(coef) if len(h.gram) else (size + (len(coef) if proximal else size)) * h.work / len(coef)
    )
    work = product + PASS_WORK[0]
    work += PASS_WORK[2] * (len(norms.table.member) + len(coef)) if proximal else PASS_WORK[1] * size
    direct, turning = _newton_work(h, size), PASSES_PER_TURN * (product + NEWTON_WORK[1] * len(coef))
    if turning + _newton_work(h, terms) < direct:
        stiffness = STIFFNESS * mean_curvature(h)
        turning += _newton_work(h, _unknowns(norms, alpha, dual, coef, magnitudes, stiffness))
        if turning < direct:
            return work, turning / work, stiffness
    return work, direct / work, np.inf
