"""skein-glm at its default tolerances, through its own wrapper that orthonormalises the groups."""

import numpy as np
from skein_glm import GroupSCADPathRegressor, SparseGroupLassoPathRegressor, fit_with_orthonormalization

from . import Answer, Array, Clock


def scad(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array) -> Answer:
    model = GroupSCADPathRegressor(groups, a=3.0, lambdas=alphas, weights=np.sqrt(np.bincount(groups)))
    with clock:
        coefs, intercepts, alphas, _ = fit_with_orthonormalization(model, X, y, groups)
    return {"alphas": alphas, "coefs": coefs, "intercepts": intercepts}


def sparse_group(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array, l1_ratio: float) -> Answer:
    model = SparseGroupLassoPathRegressor(
        groups, l1_ratio, lambdas=alphas, weights=np.sqrt(np.bincount(groups))
    )
    with clock:
        model.fit(X, y)
    return {"alphas": model.lambdas_, "coefs": model.coefs_, "intercepts": model.intercepts_}
