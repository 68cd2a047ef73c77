"""What each shortcut of the fast solver gains: the time without it, over the time with it."""

from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, tuning
from structsparse.penalties import HierNet
from structsparse.solvers.fast import FastSolver
from structsparse.solvers.fast.block_descent import BlockDescent
from structsparse.solvers.fast.proximal_gradient import ProximalGradient

from . import problems, workloads
from .tables import TABLES


def group_path(name: str, penalty: str, family: str = "gaussian", method: str = "path") -> Callable:
    data = problems.grouped(name, 1, family)[0]
    kind = GroupClassifier if family == "binomial" else partial(GroupRegressor, family=family)
    model = kind(penalty, groups=data["groups"], alphas=data["alphas"])
    return partial(getattr(model, method), data["X"], data["y"])


def product_path(name: str, penalty: str) -> Callable:
    model = InteractionRegressor(penalty, alphas=50, alpha_min_ratio=0.1, max_terms=200)
    return partial(model.path, *workloads.INTERACTIONS[name](1))


def default_fit(kind: type, name: str) -> Callable:
    return partial(
        kind(on_missing="impute").fit, *next(each for each in TABLES if name in each.source).load()
    )


JOBS: dict[str, Callable[[], Callable]] = {
    **{f"SCAD, {name}": partial(group_path, name, "scad") for name in workloads.GROUPED},
    "lasso, correlated": partial(group_path, "correlated", "lasso"),
    "logistic, tall": partial(group_path, "tall", "lasso", "binomial"),
    "CV, tall": partial(group_path, "tall", "scad", method="fit"),
    "CAP, p2000": partial(product_path, "p2000", "cap"),
    "HierNet, p500": partial(product_path, "p500", "hiernet"),
    "CAP, CV, 500 x 300": lambda: partial(InteractionRegressor().fit, *workloads.interactions(1, 500, 300)),
    "concrete, products": partial(default_fit, InteractionRegressor, "concrete"),
}
# What to replace, and the job on which the shortcut matters most.
SHORTCUTS: dict[str, tuple[Any, str, Any, str]] = {
    "extrapolating the path": (
        FastSolver,
        "_extrapolated",
        lambda _, at, goal: (at, None),
        "lasso, correlated",
    ),
    "extrapolating the score too": (FastSolver, "_is_steady", lambda _: False, "logistic, tall"),
    "steering in single precision": (tuning, "LARGE_DESIGN", np.inf, "logistic, tall"),
    "the strong rule": (BlockDescent, "strong_rule", lambda *_: None, "SCAD, factors"),
    "a generous one with a Gram matrix": (tuning, "STRONG_RULE_WITH_GRAM", 1.0, "SCAD, correlated"),
    "a Gram matrix": (tuning, "GRAM_COLUMNS", 0, "SCAD, tall"),
    "least squares on fewer rows": (tuning, "COMPRESSED_ROWS_PER_COLUMN", np.inf, "SCAD, tall"),
    "an old Gram matrix for a likelihood": (tuning, "STALE_GRAM_ROWS_PER_COLUMN", np.inf, "logistic, tall"),
    "folds condensed from cross products": (tuning, "CONDENSED_ROWS", np.inf, "CV, tall"),
    "compiled Cholesky factors": (tuning, "WIDEST_CHOLESKY", 0, "SCAD, factors"),
    "looking ahead for products": (ProximalGradient, "strong_rule", lambda *_: None, "HierNet, p500"),
    "remembered screens": (tuning, "REMEMBERED_COLUMNS", (np.inf, 0), "CAP, p2000"),
    "HierNet's surcharge": (HierNet, "surcharge", lambda _, scores, alpha: 0 * scores, "HierNet, p500"),
    "shorter steps in small groups": (tuning, "STIFF_COLUMNS", np.inf, "CAP, CV, 500 x 300"),
    "products on fewer rows": (tuning, "COMPRESSED_COLUMNS", 0, "concrete, products"),
}


def seconds(call: Callable) -> float:
    start = process_time()
    call()
    return process_time() - start


def main() -> None:
    print("| Shortcut | Job | Time without, over with |\n|---|---|---|")
    for name, (owner, attribute, replacement, job) in SHORTCUTS.items():
        call, ratios, spent = JOBS[job](), [], 0.0
        call()
        while spent < 2 and len(ratios) < 25:
            usual = seconds(call)
            with patch.object(owner, attribute, replacement):
                ratios.append(seconds(call) / usual)
            spent += usual
        print(f"| {name} | {job} | {np.median(ratios):.2f} |", flush=True)


if __name__ == "__main__":
    main()
