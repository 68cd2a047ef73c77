"""Penalties written in CVXPY, against the loop over a `cp.Parameter` that one would write by hand.

Exits with 1 if an objective of ours is above the loop's, or cross-validation chooses another alpha.
"""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.model_selection import KFold

from structsparse import ConvexRegressor

from .workloads import Array, blocks


def group_norms(b: Any) -> Any:
    return cp.sum(cp.norm(cp.reshape(b, (-1, 5), order="C"), axis=1))


RECOGNISED: dict[str, Callable] = {
    "lasso": cp.norm1,
    "elastic net": lambda b: cp.norm1(b) + cp.sum_squares(b) / 2,
    "groups, a norm for each": lambda b: sum(cp.norm(b[at : at + 5]) for at in range(0, b.size, 5)),
    "sparse groups": lambda b: group_norms(b) + cp.norm1(b),
    "overlapping windows": lambda b: sum(cp.norm(b[at : at + 10]) for at in range(0, b.size, 5)),
}
UNRECOGNISED: dict[str, Callable] = {
    "fused lasso": lambda b: cp.norm1(b) + cp.norm1(cp.diff(b)),
    "groups of differences": lambda b: group_norms(b) + cp.norm(cp.diff(b)),
    "smoothness": lambda b: cp.sum_squares(cp.diff(b)),
}


def loop(penalty: Callable, X: Array, y: Array, alphas: Array) -> Array:
    """The intercept and coefficients at each alpha, by Clarabel at its defaults."""
    b, intercept, alpha, rows = cp.Variable(X.shape[1]), cp.Variable(), cp.Parameter(nonneg=True), []
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(y - intercept - X @ b) / (2 * len(y)) + alpha * penalty(b))
    )
    for alpha.value in alphas:
        problem.solve(cp.CLARABEL)
        rows.append(np.r_[intercept.value, b.value])
    return np.array(rows)


def squared_errors(rows: Array, X: Array, y: Array) -> Array:
    return ((y - rows[:, :1] - rows[:, 1:] @ X.T) ** 2).mean(axis=1)


def loop_cv(penalty: Callable, X: Array, y: Array, alphas: Array) -> int:
    errors = [squared_errors(loop(penalty, X[a], y[a], alphas), X[b], y[b]) for a, b in KFold(5).split(X)]
    loop(penalty, X, y, alphas[[best := int(np.mean(errors, axis=0).argmin())]])
    return best


def timed(call: Callable, *arguments: Any) -> tuple[Any, float]:
    start = perf_counter()
    return call(*arguments), perf_counter() - start


def show(name: str, job: str, theirs: float, ours: float) -> None:
    print(f"| {name} | {job} | {theirs:.3g} | {ours:.2g} | {theirs / ours:,.1f} |", flush=True)


def main() -> int:
    agreed = True
    print("| Penalty | Job | Loop (s) | Ours (s) | Loop over ours |\n|---|---|---|---|---|")
    X, y, _ = blocks(1, 200, 200, 5, 0.5, active=5)
    for name, penalty in RECOGNISED.items():
        model = ConvexRegressor(penalty, alphas=50, alpha_min_ratio=0.05)
        path, ours = min((timed(model.path, X, y) for _ in range(3)), key=lambda each: each[1])
        rows, theirs = timed(loop, penalty, X, y, path.alphas)
        values = [
            squared_errors(each, X, y) / 2 + path.alphas * [penalty(row[1:]).value for row in each]
            for each in (np.c_[path.intercepts, path.coefs], rows)
        ]
        agreed &= bool((values[0] <= values[1] * (1 + 1e-7)).all())
        show(name, f"{len(rows)} alphas, 200 x 1,000", theirs, ours)
    for n, p in (100, 10), (200, 20):
        X, y, _ = blocks(1, n, p, 5, 0.5, active=3)
        for name, penalty in UNRECOGNISED.items():
            model, ours = timed(ConvexRegressor(penalty, cv=KFold(5)).fit, X, y)
            best, theirs = timed(loop_cv, penalty, X, y, alphas := model.path_.alphas)
            agreed &= bool(alphas[best] == model.alpha_)
            show(name, f"CV, {len(alphas)} alphas, {n} x {5 * p}", theirs, ours)
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
