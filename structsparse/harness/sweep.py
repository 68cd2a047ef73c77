"""Both solvers on seeded problems."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from ..arrays import Floats
from ..errors import ConicError
from ..penalties import GroupMCP, GroupSCAD
from .problems import draw
from .verify import verify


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
    figures = {
        name: value
        for name, value in vars(report).items()
        if name not in ("reference", "terms", "optimal_for")
    }
    agreed = report.passed and report.same_support is not False and model.certificate_.converged
    if agreed and isinstance(model.alpha, str) and (fault := _fault_of_path(model, X, y, extras)):
        agreed, figures = False, figures | {"verdict": "not optimal", "reason": fault}
    return row | {"selected": len(model.selected_), "agreed": agreed, **figures}


def _fault_of_path(model: Any, X: Floats, y: Floats, extras: dict[str, Any]) -> str | None:
    """Every fit must pass. The folds of a convex problem must give the conic solver's validation errors."""
    for report in verify(model, X, y, path=model.path_, **extras):
        if not report.passed:
            return f"At alpha={report.alpha:.4g}: {report.reason}"
    if isinstance(model.penalty, GroupSCAD | GroupMCP):
        return None
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        errors = clone(model).set_params(solver="conic").fit(X, y, **extras).path_.errors
    apart = np.abs(model.path_.errors / errors - 1).max()
    return None if apart <= 1e-4 else f"The validation errors are off by {apart:.1e}."
