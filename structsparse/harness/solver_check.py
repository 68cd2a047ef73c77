"""Putting another solver through seeded problems that are hard in the usual ways."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import is_classifier

from ..arrays import Floats, Ints
from ..losses import Cox, Gamma
from ..models.base import SparseModel
from .report import Report
from .verify import verify

_KINDS = (
    "plain", "correlated", "wide", "shifted columns", "unequal columns", "interleaved groups",
    "near alpha_max", "small alpha", "duplicated column", "constant column", "small y", "large y",
)  # fmt: skip


class Attempt(NamedTuple):
    """The arguments that the solver got, and what came of them."""

    X: Floats
    y: Floats
    alpha: float
    groups: Ints
    kind: str
    report: Report | None  # None if the solver raised, or gave something that is no answer
    reason: str


@dataclass(frozen=True, eq=False)
class SolverCheck:
    passed: bool
    table: pd.DataFrame  # one row for each problem
    smallest_failure: Attempt | None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        word, right = "PASSED" if self.passed else "FAILED", self.table["passed"]
        head = f"{word}: {right.sum()} of {len(right)} problems solved."
        if (worst := self.smallest_failure) is None:
            return head
        kinds = ", ".join(self.table.loc[~right, "kind"].unique())
        detail = worst.reason if worst.report is None else worst.report
        shape = f"{worst.X.shape[0]} x {worst.X.shape[1]}"
        return f"{head} It fails on: {kinds}.\nThe smallest is {worst.kind}, {shape}:\n{detail}"


def check_solver(
    solve: Callable, model: SparseModel, problems: int = 50, seed: int = 0, tolerance: float | None = None
) -> SolverCheck:
    """Call `solve(X, y, alpha, groups)` on seeded problems, and `verify` each `(coef, intercept)` that it
    returns.

    `model` states the objective; its alpha is set for each problem. If it has `groups`, every problem has
    them, and so that many columns. For an interaction model, `coef` has the products after the main effects.
    """
    if not (isinstance(problems, int) and problems >= 1):
        raise ValueError(f"problems must be a whole number of at least 1, not {problems!r}.")
    tried = [
        _attempt(solve, model, np.random.default_rng([seed, number]), _KINDS[number % len(_KINDS)], tolerance)
        for number in range(problems)
    ]
    rows = [
        {
            "kind": each.kind,
            "rows": len(each.y),
            "columns": len(each.groups),
            "alpha": each.alpha,
            "passed": bool(each.report),
            "reason": each.reason,
        }
        | {name: getattr(each.report, name, None) for name in ("kkt", "objective_gap", "optimal_for")}
        for each in tried
    ]
    failures = [each for each in tried if not each.report]
    return SolverCheck(
        not failures, pd.DataFrame(rows), min(failures, key=lambda each: each.X.size, default=None)
    )


def _attempt(
    solve: Callable, model: SparseModel, rng: np.random.Generator, kind: str, tolerance: float | None
) -> Attempt:
    X, y, groups = _draw(model, rng, kind)
    stated: Any = type(model)(**model.get_params(deep=False) | {"groups": groups, "alphas": 1})
    share = {"near alpha_max": 0.98, "small alpha": 0.003}.get(kind, rng.uniform(0.1, 0.6))
    stated.alpha = share * float(stated.path(X, y).alphas[0])
    with warnings.catch_warnings(action="ignore"):
        while stated.fit(X, y).fitted_.separating:  # separated data have no answer
            stated.alpha *= 1.5
    problem = X, y, stated.alpha, groups, kind
    try:
        coef, intercept = solve(X.copy(), y.copy(), stated.alpha, groups.copy())
        report = verify(
            stated, X, y, coef=np.asarray(coef, dtype=float), intercept=intercept, tolerance=tolerance
        )
    except Exception as error:
        return Attempt(*problem, None, f"{type(error).__name__}: {error}")
    return Attempt(*problem, report, report.reason)


def _draw(model: SparseModel, rng: np.random.Generator, kind: str) -> tuple[Floats, Floats, Ints]:
    if model.groups is not None:
        groups = np.asarray(model.groups)
    else:
        grouped = "bounds" in model.get_params(deep=False)
        count = rng.integers(3, 7) * (1 + (kind == "wide") * (1 + 2 * grouped))
        groups = np.arange(count).repeat(rng.integers(1, 4, count) if grouped else 1)
        groups = rng.permutation(groups) if kind == "interleaved groups" and grouped else groups
    width, rho = len(groups), 0.95 if kind == "correlated" else 0.3
    n = max(8, int(0.6 * width)) if kind == "wide" else int(rng.integers(3, 6)) * max(width, 10)
    X = np.sqrt(1 - rho) * rng.standard_normal((n, width)) + np.sqrt(rho) * rng.standard_normal((n, 1))
    signal = X[:, :3] @ rng.uniform(0.5, 1.5, min(width, 3)) + 0.5 * X[:, 0] * X[:, -1]
    signal /= signal.std()
    if is_classifier(model):
        y = np.r_[0, 1, rng.binomial(1, expit(1.5 * signal[2:]))]
    elif isinstance(loss := model.spec().loss, Cox):
        y = np.c_[np.ceil(10 * rng.exponential(np.exp(-signal))), np.r_[True, rng.random(n - 1) < 0.7]]
    elif isinstance(loss, Gamma):
        y = rng.gamma(2, np.exp(np.tanh(signal)))
    elif loss.can_separate:
        y = np.r_[1, rng.poisson(np.exp(np.tanh(signal[1:])))]
    else:
        y = (2 + signal + 0.5 * rng.standard_normal(n)) * {"small y": 1e-4, "large y": 1e4}.get(kind, 1)
    if kind == "shifted columns":
        X += rng.uniform(3, 10, width)
    elif kind == "unequal columns":
        X *= 10 ** rng.uniform(-1, 1, width)
    elif kind in ("duplicated column", "constant column"):
        X[:, -1] = X[:, 0] if kind == "duplicated column" else 1.0
    return X, y.astype(float), groups
