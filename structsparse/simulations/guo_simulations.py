"""Section 3.1 of Guo et al. (2015)."""

from functools import partial

import numpy as np
import pandas as pd

from ..arrays import Floats
from .generators import EXPERIMENTS, GroupedData
from .group_methods import GRPREG_PATH_END, count_factors, group_methods
from .replication import Row, averages, grid, replicate

_CELL = ["experiment", "p", "sigma", "method"]
_PAPER_REPLICATIONS, _TEST_ROWS = 50, 1000
# Table 1, with the standard deviation over replications after the error and after the factors.
PUBLISHED_TABLE_1 = pd.DataFrame(
    [
        (1, 210, 1, "group SCAD", 0.084, 0.058, 18.98, 7.700, 383.04, 0.00),
        (1, 210, 1, "group lasso", 0.169, 0.069, 22.18, 13.251, 375.64, 0.00),
        (1, 210, 1, "SCAD", 0.137, 0.109, 24.24, 8.348, 391.86, 0.52),
        (1, 210, 3, "group SCAD", 0.932, 0.406, 9.28, 9.091, 398.72, 2.72),
        (1, 210, 3, "group lasso", 1.008, 0.432, 9.62, 11.402, 398.16, 2.60),
        (1, 210, 3, "SCAD", 1.101, 0.367, 8.02, 7.839, 407.08, 4.04),
        (1, 500, 1, "group SCAD", 0.109, 0.070, 20.00, 12.996, 959.96, 0.04),
        (1, 500, 1, "group lasso", 0.157, 0.060, 18.18, 13.258, 963.64, 0.00),
        (1, 500, 1, "SCAD", 0.177, 0.099, 30.64, 11.923, 965.56, 0.80),
        (1, 500, 3, "group SCAD", 0.990, 0.355, 16.32, 13.948, 964.52, 2.84),
        (1, 500, 3, "group lasso", 1.152, 0.524, 19.46, 22.471, 958.44, 2.64),
        (1, 500, 3, "SCAD", 1.275, 0.857, 17.24, 14.590, 977.80, 3.98),
        (2, 210, 1, "group SCAD", 0.040, 0.026, 2.04, 0.198, 623.88, 0.00),
        (2, 210, 1, "group lasso", 0.187, 0.084, 6.00, 3.071, 612.00, 0.00),
        (2, 210, 1, "SCAD", 0.336, 0.219, 3.24, 1.944, 622.76, 1.10),
        (2, 210, 3, "group SCAD", 0.378, 0.225, 4.24, 3.952, 617.28, 0.00),
        (2, 210, 3, "group lasso", 1.523, 0.745, 13.32, 7.210, 590.04, 0.00),
        (2, 210, 3, "SCAD", 1.363, 1.486, 12.50, 5.786, 613.32, 1.88),
        (2, 500, 1, "group SCAD", 0.036, 0.023, 2.04, 0.198, 1493.88, 0.00),
        (2, 500, 1, "group lasso", 0.189, 0.077, 6.78, 3.382, 1479.66, 0.00),
        (2, 500, 1, "SCAD", 0.322, 0.373, 4.04, 2.531, 1491.90, 1.04),
        (2, 500, 3, "group SCAD", 0.650, 0.667, 6.52, 7.998, 1480.44, 0.00),
        (2, 500, 3, "group lasso", 1.835, 0.748, 16.12, 8.233, 1451.64, 0.00),
        (2, 500, 3, "SCAD", 1.866, 1.053, 17.96, 8.293, 1477.64, 2.02),
    ],
    columns=[*_CELL, "error", "error_sd", "factors", "factors_sd", "correct_zeros", "wrong_zeros"],
).set_index(_CELL)


def fixed_dimension(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Experiments 1 and 2 with 15 and 16 groups: BIC, 200 replications."""
    cells = grid(sigma=[1], n=[200]) if quick else grid(sigma=[1, 3], n=[100, 200, 300])
    settings = [{"experiment": number, "p": p} | cell for number, p in ((1, 15), (2, 16)) for cell in cells]
    rows = replicate(_choose_by_bic, settings, 4 if quick else 200, jobs, seed)
    return averages(rows.drop(columns="p"), ["experiment", "sigma", "n", "method"], ["error", "factors"])


def table1(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Table 1 (n = 200, 10-fold CV, 50 replications) beside the published figures.

    Each z is ours minus theirs, over the standard error of that difference. The `short` columns choose from
    the same path cut at 0.05 alpha_max, as grpreg's is. `below_cut` is the share of our choices beyond it.
    """
    settings = grid(experiment=[1, 2], p=[210] if quick else [210, 500], sigma=[1] if quick else [1, 3])
    rows = replicate(partial(_choose_by_cv, n=200), settings, 2 if quick else _PAPER_REPLICATIONS, jobs, seed)
    tested = ["error", "factors", "short_error", "short_factors"]
    table = averages(rows, _CELL, tested)
    paper = PUBLISHED_TABLE_1.loc[table.index]
    for name in tested:
        theirs = name.removeprefix("short_")
        spread = np.hypot(table[f"{name}_se"], paper[f"{theirs}_sd"] / np.sqrt(_PAPER_REPLICATIONS))
        table.insert(list(table).index(name) + 2, f"{name}_z", (table[name] - paper[theirs]) / spread)
    for name in ("error", "factors", "correct_zeros", "wrong_zeros"):
        table.insert(list(table).index(name), f"{name}_paper", paper[name])
    return table


def _choose_by_bic(rng: np.random.Generator, **setting: int) -> list[Row]:
    data, test = _draw(rng, **setting)
    models = {
        name: model.fit(data.X, data.y) for name, model in group_methods(data.groups, alpha="bic").items()
    }
    return [{"method": name} | _scores(fit.coef_, fit.intercept_, test) for name, fit in models.items()]


def _choose_by_cv(rng: np.random.Generator, **setting: int) -> list[Row]:
    (data, test), rows = _draw(rng, **setting), []
    for name, model in group_methods(data.groups, cv=10).items():
        path = model.fit(data.X, data.y).path_
        cut = 0.999 * GRPREG_PATH_END * path.alphas[0]  # the alpha at the cut stays, however it was rounded
        best = np.argmin(np.where(path.alphas > cut, np.asarray(path.errors), np.inf))
        short = _scores(path.coefs[best], path.intercepts[best], test)
        rows.append(
            {"method": name}
            | _scores(model.coef_, model.intercept_, test)
            | {
                "below_cut": model.alpha_ < cut,
                "short_error": short["error"],
                "short_factors": short["factors"],
            }
        )
    return rows


def _draw(rng: np.random.Generator, experiment: int, n: int, p: int, sigma: float) -> list[GroupedData]:
    return [EXPERIMENTS[experiment](rows, p, sigma, rng) for rows in (n, _TEST_ROWS)]


def _scores(coef: Floats, intercept: float, test: GroupedData) -> Row:
    return {
        "error": np.mean((intercept + test.X @ (coef - test.coef)) ** 2),
        "factors": count_factors(coef, test.groups),
        "correct_zeros": np.sum((coef == 0) & (test.coef == 0)),
        "wrong_zeros": np.sum((coef == 0) & (test.coef != 0)),
    }
