"""skglm's group lasso at its defaults. Like adelie, it is handed orthonormal groups, off the clock."""

import numpy as np
from skglm import GroupLasso

from ..grouped import Design
from . import Answer, Array, Clock


def single(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array) -> Answer:
    design = Design(X, groups)
    Q, weights = design.orthonormal(), np.sqrt(np.bincount(groups))
    with clock:
        model = GroupLasso(design.size, alpha=alphas.item(), weights=weights).fit(Q, y)
    return {"alphas": alphas, **design.restore(model.coef_[None], np.ravel(model.intercept_))}
