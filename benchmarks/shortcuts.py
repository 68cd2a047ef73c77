"""What each shortcut of the fast solver gains: the time without it, over the time with it."""

from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, tuning
from structsparse.models import selection
from structsparse.models.folds import CrossValidation
from structsparse.penalties import HierNet
from structsparse.solvers.fast import solver
from structsparse.solvers.fast.block_descent import BlockDescent
from structsparse.solvers.fast.descent import Descent, evaluate
from structsparse.solvers.fast.proximal_gradient import ProximalGradient

from . import problems, workloads
from .tables import TABLES


def group_path(name: str, penalty: str, family: str = "gaussian", method: str = "path") -> Callable:
    data = problems.grouped(name, 1, family)[0]
    kind = GroupClassifier if family == "binomial" else partial(GroupRegressor, family=family)
    model = kind(penalty, groups=data["groups"], alphas=data["alphas"])
    return partial(getattr(model, method), data["X"], data["y"])


def product_path(p: int, penalty: str) -> Callable:
    model = InteractionRegressor(penalty, alphas=50, alpha_min_ratio=0.1, max_terms=200)
    return partial(model.path, *workloads.interactions(1, 1000, p))


def default_fit(kind: Callable, name: str) -> Callable:
    return partial(
        kind(on_missing="impute").fit, *next(each for each in TABLES if name in each.source).load()
    )


JOBS: dict[str, Callable[[], Callable]] = {
    **{f"SCAD, {name}": partial(group_path, name, "scad") for name in workloads.GROUPED},
    "lasso, wide": partial(group_path, "wide", "lasso"),
    **{name: partial(default_fit, GroupClassifier, name) for name in ("credit_data", "biopsy")},
    "credit_data, lasso": partial(default_fit, partial(GroupClassifier, "lasso"), "credit_data"),
    "College": partial(default_fit, GroupRegressor, "College"),
    "CV, tall": partial(group_path, "tall", "scad", method="fit"),
    **{f"CAP, p{p}": partial(product_path, p, "cap") for p in (2000, 5000, 10_000)},
    "HierNet, p500": partial(product_path, 500, "hiernet"),
    "CAP, CV, 500 x 300": lambda: partial(InteractionRegressor().fit, *workloads.interactions(1, 500, 300)),
    **{
        f"{name}, products": partial(default_fit, InteractionRegressor, name)
        for name in ("College", "Sacramento")
    },
}
# What to replace, and the job on which the shortcut matters most.
SHORTCUTS: dict[str, tuple[Any, str, Any, str]] = {
    "stretches of alphas": (tuning, "STRETCH_ENTRIES", 0, "College"),
    "evaluating only the alphas that moved": (
        Descent,
        "_moved",
        lambda self, coefs, _: evaluate(self.method, coefs, self.goal),
        "SCAD, cubics",
    ),
    "a rough gap for folds": (solver, "rough_gap", lambda excess, *_: excess + np.inf, "credit_data, lasso"),
    "remembered scores": (tuning, "MOST_SUSPECTS", -1, "lasso, wide"),
    "looser folds": (CrossValidation, "relax", lambda _: None, "credit_data"),
    "the end at a risen error": (selection, "reason_to_end", lambda *_: None, "College, products"),
    "the strong rule": (BlockDescent, "strong_rule", lambda *_: False, "lasso, wide"),
    "a Gram matrix": (tuning, "GRAM_COLUMNS", (0, 0), "SCAD, correlated"),
    "least squares on fewer rows": (tuning, "COMPRESSED_ROWS_PER_COLUMN", np.inf, "CV, tall"),
    "folds condensed from cross products": (tuning, "CONDENSED_ROWS", np.inf, "CV, tall"),
    "likelihoods followed in the kernel": (tuning, "FOLLOWED_ROUNDS", 0, "biopsy"),
    "compiled Cholesky factors": (tuning, "WIDEST_CHOLESKY", 0, "SCAD, factors"),
    "a look for products at a rough fit": (ProximalGradient, "peeks", False, "CAP, p2000"),
    "shared and remembered screens": (tuning, "DEAR_SCREEN", np.inf, "CAP, p2000"),
    "a look at the working set's own products": (tuning, "WATCHED_VARIABLES", 0, "CAP, p10000"),
    "dropping products that groups hold at zero": (tuning, "HELD_CANDIDATES", np.inf, "CAP, p5000"),
    "HierNet's surcharge": (HierNet, "surcharge", lambda _, scores, alpha: 0 * scores, "HierNet, p500"),
    "shorter steps in small groups": (tuning, "STIFF_COLUMNS", np.inf, "CAP, CV, 500 x 300"),
    "all of few products from the start": (tuning, "all_terms_pay", lambda *_: False, "College, products"),
    "products of factors by cell": (tuning, "TABLED_COLUMNS", np.inf, "Sacramento, products"),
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
