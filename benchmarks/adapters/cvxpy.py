"""hierScale's objective as a user would state it in CVXPY, vectorised, with Clarabel's defaults."""

import cvxpy as cp
import numpy as np

from . import Answer, Array, Clock, pack


def single(clock: Clock, X: Array, y: Array, alphas: Array) -> Answer:
    n, p = X.shape
    with clock:
        j, k = np.triu_indices(p)
        position = np.empty((p, p), dtype=int)
        position[j, k] = position[k, j] = np.arange(len(j))
        Z = np.where(j == k, X[:, j], X[:, j] * X[:, k])
        beta, intercept = cp.Variable(len(j)), cp.Variable()
        rows = cp.reshape(beta[position.ravel()], (p, p), order="C")
        penalty = cp.sum(cp.norm(rows, "inf", axis=1)) + 2 * cp.norm1(beta[j != k])
        loss = cp.sum_squares(y - intercept - Z @ beta) / (2 * n)
        cp.Problem(cp.Minimize(loss + alphas.item() * penalty)).solve(cp.CLARABEL, max_threads=1)
    return {
        "alphas": alphas,
        "terms": pack([dict(zip(zip(j, k), beta.value))]),
        "intercepts": [intercept.value],
    }
