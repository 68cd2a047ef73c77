"""structsparse at its default tolerance, with validation and standardisation on the clock."""

import resource
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

from structsparse import GroupClassifier, GroupCox, GroupRegressor, InteractionRegressor, penalties

from . import Answer, Array, Clock, matrix, pack


def path(clock: Clock, X: Array, y: Array, groups: Any, alphas: Array, penalty: Any, family: str) -> Answer:
    estimator = GroupClassifier if family == "binomial" else partial(GroupRegressor, family=family)
    with clock:
        fit = estimator(penalty, groups=groups, alphas=alphas).path(X, y)
    return {"alphas": fit.alphas, "coefs": fit.coefs, "intercepts": fit.intercepts}


def sparse_group(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array, l1_ratio: float) -> Answer:
    return path(clock, X, y, groups, alphas, penalties.SparseGroupLasso(l1_ratio), "gaussian")


def latent(clock: Clock, X: Array, y: Array, members: Array, alphas: Array) -> Answer:
    penalty = penalties.OverlappingGroupLasso([row[row >= 0] for row in members], latent=True)
    return path(clock, X, y, None, alphas, penalty, "gaussian")


def cv(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array, folds: Array, n_jobs: int) -> Answer:
    splits = list(PredefinedSplit(folds).split())
    with clock:
        model = GroupRegressor("scad", groups=groups, alphas=alphas, cv=splits, n_jobs=n_jobs).fit(X, y)
    return _chosen(model)


def single(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array) -> Answer:
    with clock:
        model = GroupRegressor("lasso", groups=groups, alpha=alphas.item()).fit(X, y)
    return _chosen(model)


def interactions(clock: Clock, X: Array, y: Array, alphas: Array, penalty: str, **limits: int) -> Answer:
    chosen = penalties.CAP(q=np.inf, interaction_weight=2) if penalty == "cap" else penalties.HierNet()
    with clock:
        fit = InteractionRegressor(chosen, standardize=False, alphas=alphas, **limits).path(X, y)
    steps = [sparse.dok_array(T + sparse.diags_array(b)) for b, T in zip(fit.coefs, fit.interaction_coefs)]
    return {"alphas": fit.alphas, "terms": pack(steps), "intercepts": fit.intercepts}


def _chosen(model: Any) -> Answer:
    return {"alphas": [model.alpha_], "coefs": [model.coef_], "intercepts": [model.intercept_]}


def outcome(clock: Clock, family: str, groups: Array, alphas: Array, **data: Array) -> Answer:
    estimator = {"cox": partial(GroupCox, ties="breslow"), "multinomial": GroupClassifier}.get(
        family, GroupRegressor
    )
    X = matrix(data)
    with clock:
        model = estimator(
            "lasso", groups=groups, alphas=alphas, standardize="group" if family == "cox" else "column"
        )
        fit = model.path(X, data["y"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9
    return {"alphas": fit.alphas, "coefs": fit.coefs, "intercepts": fit.intercepts, "peak": peak}
