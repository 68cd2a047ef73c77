"""Newton's step on groups that are not zero."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from ...arrays import Floats, Ints, Mask, block_norms
from ..group_hessian import group_hessian


def newton_trials(
    loss_hessian: Floats,
    score: Floats,
    coef: Floats,
    sizes: Ints,
    slopes: Floats,
    second_derivatives: Floats,
    kinked: Mask,
) -> Iterator[Floats]:
    """Points along the step, the farthest first.

    `loss_hessian` is overwritten. `slopes` and `second_derivatives` are the penalty's at each norm, and
    `kinked` says which groups have a kink at zero.
    """
    norms, group = block_norms(coef, sizes), np.arange(len(sizes)).repeat(sizes)
    direction = coef / norms[group]
    loss_hessian.flat[:: len(coef) + 1] *= 1 + 1e-13
    # Where the true Hessian is not positive definite, that of the tangent penalty is.
    for share in (1.0, 0.0) if second_derivatives.any() else (0.0,):
        hessian = group_hessian(loss_hessian, coef, sizes, slopes, share * second_derivatives)
        _, step, failed = dposv(hessian.T, score - slopes[group] * direction, overwrite_a=True)
        if not failed:
            break
    else:
        return
    # A group that would pass the kink at zero stops there. Failing that, stop at the first kink.
    inward = np.where(kinked, -np.bincount(group, step * direction) / norms, 0)
    first_kink = 1 / max(1, inward.max())
    for length in np.unique([1, 0.25, first_kink, first_kink / 8])[::-1]:
        yield (coef + length * step) * (length * inward < 1 - 1e-12)[group]
