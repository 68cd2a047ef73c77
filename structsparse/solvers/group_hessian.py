"""The second derivative of a group objective, on the groups that are not zero."""

import numpy as np

from ..arrays import Floats, Ints, block_norms, spans, starts_of


def group_hessian(
    loss_hessian: Floats, coef: Floats, sizes: Ints, slopes: Floats, second_derivatives: Floats
) -> Floats:
    """Add that of sum p(||b_g||), where p' is `slopes` and p'' is `second_derivatives`."""
    norms, group = block_norms(coef, sizes), np.repeat(np.arange(len(sizes)), sizes)
    direction, across = coef / norms[group], (slopes / norms)[group]
    a, b = spans(starts_of(sizes)[group], sizes[group])
    hessian = loss_hessian.copy()
    hessian[a, b] += (second_derivatives[group] - across)[a] * direction[a] * direction[b] + across[a] * (
        a == b
    )
    return hessian
