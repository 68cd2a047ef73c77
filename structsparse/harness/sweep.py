"""Both solvers on seeded problems: penalty x shape x correlation x scale x alpha."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from ..arrays import Floats
from ..errors import ConicError
from ..models.base import SparseModel
from ..models.estimators import GroupClassifier, GroupRegressor, InteractionClassifier, InteractionRegressor
from ..penalties import (
    CAP,
    Contiguous,
    GroupLasso,
    GroupMCP,
    GroupPenalty,
    GroupSCAD,
    HierarchicalSCAD,
    HierNet,
    Nested,
    Pairwise,
)
from .verify import verify

_WITH_Q: list[Callable[..., Any]] = [CAP, Pairwise, partial(Contiguous, 2), Nested]
_FIVE = [HierNet(), *(make(q=q) for make in _WITH_Q for q in (1.5, 2, 3, np.inf))]
_GROUPED = [GroupLasso(), GroupSCAD(), GroupMCP()]
_FOLDED = [
    HierarchicalSCAD(base) for base in (CAP(), HierNet(), Pairwise(), Contiguous(2), Nested(), CAP(np.inf))
]
# The suite "options" adds the other losses, row weights, blocks, free terms, squares, pairs and refitting.
SUITES = {
    "groups": _GROUPED,
    "interactions": _FIVE,
    "extensions": [HierNet(strong=False), *_FOLDED],
    "options": [
        *_GROUPED,
        CAP(),
        CAP(3),
        HierNet(),
        HierNet(strong=False),
        Pairwise(),
        Contiguous(3),
        Nested(np.inf),
        *_FOLDED[:2],
    ],
}


def sweep(suites: list[str], problems: int, seed: int = 0, n_jobs: int | None = None) -> pd.DataFrame:
    """One row per problem, `problems` of each suite: its settings, and the report of `verify`."""
    jobs = [delayed(_row)(suite, seed, number) for suite in suites for number in range(problems)]
    rows = Parallel(n_jobs, return_as="generator")(jobs)
    return pd.DataFrame(tqdm(rows, total=len(jobs), unit="problem", leave=False, disable=None))


def tally(results: pd.DataFrame) -> pd.DataFrame:
    """The worst figures for each penalty."""
    results = results.assign(
        objective_gap=results["objective_gap"].abs(), not_unique=results["same_support"].isna()
    )
    return results.groupby(["suite", "penalty"], sort=False).agg(
        problems=("agreed", "size"),
        agreed=("agreed", "sum"),
        not_unique=("not_unique", "sum"),
        objective=("objective_gap", "max"),
        fitted=("fitted_gap", "max"),
        kkt=("kkt", "max"),
    )


def draw(
    suite: str, seed: int, number: int
) -> tuple[SparseModel, Floats, Floats, dict[str, Any], dict[str, Any]]:
    """A model with its alpha, X, y, the further arguments of `fit`, and a description."""
    rng, varied = np.random.default_rng([seed, list(SUITES).index(suite), number]), suite == "options"

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    penalty = SUITES[suite][number % len(SUITES[suite])]
    grouped = isinstance(penalty, GroupPenalty)
    family = pick("gaussian", "logistic", "poisson") if varied else "gaussian"
    n, p = pick((100, 6), (60, 15), (40, 40)) if grouped else pick((200, 4), (60, 7), (30, 10))
    n *= 1 if family == "gaussian" else 4
    sizes = rng.integers(1, 5 if grouped else 3 if varied else 2, p)
    groups, rho = rng.permutation(np.repeat(np.arange(p), sizes)), pick(0.0, 0.5, 0.9)
    X = np.sqrt(1 - rho) * rng.standard_normal((n, len(groups))) + np.sqrt(rho) * rng.standard_normal((n, 1))
    signal = X[:, groups < 3] @ rng.normal(0, 1, sizes[:3].sum())
    if not grouped:
        signal += X[:, groups == 0][:, 0] * (X[:, groups == 1][:, 0] - X[:, groups == 3][:, 0])
    signal /= signal.std()
    scale = pick(1e-6, 1.0, 1e6) if family == "gaussian" else 1.0
    y = scale * (1 + signal + 0.5 * rng.standard_normal(n))
    if family != "gaussian":
        y = rng.binomial(1, expit(signal)) if family == "logistic" else rng.poisson(np.exp(np.tanh(signal)))
    X = X * rng.uniform(0.5, 2, len(groups)) + rng.uniform(-0.5, 0.5, len(groups))
    options: dict[str, Any] = {
        "standardize": pick("group", "column", False) if grouped else pick(True, True, False)
    }
    if isinstance(penalty, GroupSCAD | GroupMCP | HierarchicalSCAD):
        options["lla_steps"] = pick(None, None, 2)
    extras: dict[str, Any] = {}
    if varied:
        options |= {
            "group_weights": pick(None, {0: 0, 2: 0.5}),
            "refit": pick(False, False, True),
            "fit_intercept": pick(True, True, False),
        }
        extras = {
            "sample_weight": pick(None, rng.integers(0, 4, n)),
            "offset": pick(None, scale * rng.normal(0, 0.3, n)),
        }
        if not grouped:
            options |= {
                "pairs": pick(None, None, [0, (1, 3)]),
                "squares": penalty.hierarchy != "none" and pick(False, True),
            }
    if family == "logistic":
        model: SparseModel = (GroupClassifier if grouped else InteractionClassifier)(
            penalty, groups=groups, **options
        )
    else:
        model = (GroupRegressor if grouped else InteractionRegressor)(
            penalty, groups=groups, family=family, **options
        )
    share = pick(0.9, 0.5, 0.2, 0.1)
    model.set_params(alphas=1).set_params(alpha=share * model.path(X, y, **extras).alphas[0])
    shown = {name: value for name, value in options.items() if value is not None} | {
        name: True for name, value in extras.items() if value is not None
    }
    about = {"penalty": repr(penalty), "family": family, "n": n, "p": p, "correlation": rho, "scale": scale}
    return model, X, y, extras, about | {"alpha_share": share, "options": str(shown)}


def _row(suite: str, seed: int, number: int) -> dict[str, Any]:
    model, X, y, extras, about = draw(suite, seed, number)
    row = {"suite": suite, "seed": seed, "number": number, **about}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        while model.fit(X, y, **extras).fitted_.separating:  # separated data have no answer to agree on
            model.alpha *= 1.5
            row["alpha_share"] *= 1.5
    try:
        report = verify(model, X, y, **extras)
    except ConicError as error:
        return row | {"agreed": False, "verdict": "undecided", "reason": str(error)}
    agreed = report.passed and report.same_support is not False and model.certificate_.converged
    return row | {"selected": len(model.selected_), "agreed": agreed, **asdict(report)}
