"""Theorem 2.1 and Proposition 2.3 of Zhao & Leng (2016): the l1 error against s sqrt(log p1 / n)."""

import numpy as np
import pandas as pd
from scipy.stats import linregress

from ..models.estimators import GroupRegressor, InteractionRegressor
from ..penalties import CAP, Contiguous, HierNet, Nested, Pairwise
from ..theory import orphans, with_products
from ..theory.products import stacked_coef
from .generators import hierarchical_truth
from .replication import Row, grid, replicate

_SIGMA = 0.25
_PENALTIES = {
    "CAP": CAP(),
    "HierNet": HierNet(),
    "Pairwise": Pairwise(),
    "Contiguous(2)": Contiguous(2),
    "Nested": Nested(),
}


def error_rate(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """The slope of log mean l1 error on log s sqrt(log p1 / n), and the share of fits that break hierarchy.

    alpha is `multiple` times sigma sqrt(2 log p1 / n), the usual size of ||Z'e/n||_inf. The proof needs a
    multiple of 2; at 0.5 noise enters, which puts hierarchy to the test. Each cell has 20 replications.
    """
    if quick:
        settings = grid(n=[200, 1600], p=[10], s=[3, 12])
    else:
        settings = grid(n=[200, 400, 800, 1600], p=[10, 20, 40], s=[3, 6, 12])
    rows = replicate(_fit_all, settings, 2 if quick else 20, jobs, seed)
    return rows.groupby(["multiple", "penalty"], sort=False).apply(_fit_line)


def _fit_all(rng: np.random.Generator, n: int, p: int, s: int) -> list[Row]:
    X, truth = rng.standard_normal((n, p)), np.sign(hierarchical_truth(p, s - s // 3, s // 3, "strong", rng))
    Z, rows = with_products(X), []
    y, width = Z @ truth + _SIGMA * rng.standard_normal(n), np.sqrt(np.log(len(truth)) / n)
    for multiple in (2, 0.5):
        options = {
            "alpha": multiple * _SIGMA * np.sqrt(2) * width,
            "standardize": False,
            "fit_intercept": False,
        }
        fits = {
            name: stacked_coef(InteractionRegressor(penalty, **options).fit(X, y))
            for name, penalty in _PENALTIES.items()
        }
        fits["lasso"] = GroupRegressor("lasso", **options).fit(Z, y).coef_
        rows += [
            {
                "multiple": multiple,
                "penalty": name,
                "rate": s * width,
                "error": np.abs(coef - truth).sum(),
                "breaks_strong": bool(orphans(coef, "strong")),
                "breaks_weak": bool(orphans(coef, "weak")),
            }
            for name, coef in fits.items()
        ]
    return rows


def _fit_line(rows: pd.DataFrame) -> pd.Series:
    cells = rows.groupby(["n", "p", "s"])[["rate", "error"]].mean()
    line = linregress(np.log(cells["rate"]), np.log(cells["error"]))
    return pd.Series(
        {
            "slope": line.slope,
            "slope_se": line.stderr,
            "r_squared": line.rvalue**2,
            "error_over_rate": (cells["error"] / cells["rate"]).median(),
            **rows[["breaks_strong", "breaks_weak"]].mean(),
        }
    )
