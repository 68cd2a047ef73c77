"""skein-glm at its default tolerances, through its own wrapper that orthonormalises the groups."""

import numpy as np
from skein_glm import GroupSCADPathRegressor, fit_with_orthonormalization

from . import Answer, Array, Clock


def scad(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array) -> Answer:
    model = GroupSCADPathRegressor(groups, a=3.0, lambdas=alphas, weights=np.sqrt(np.bincount(groups)))
    with clock:
        coefs, intercepts, alphas, _ = fit_with_orthonormalization(model, X, y, groups)
    return {"alphas": alphas, "coefs": coefs, "intercepts": intercepts}
