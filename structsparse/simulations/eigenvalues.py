"""Proposition 2.1 and Theorem 3.1 of Zhao & Leng (2016): eigenvalues of designs with products."""

from functools import partial

import numpy as np
import pandas as pd

from ..theory import gaussian_covariance, restricted_eigenvalue, restricted_eigenvalue_floor, with_products
from .generators import autoregressive, autoregressive_covariance
from .replication import Row, averages, grid, replicate


def covariance_spectrum(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """The extreme eigenvalues of cov(Z) for normal X, between the bounds that prove Proposition 2.1.

    The `sample` columns estimate them from 50,000 rows.
    """
    settings = grid(rho=[0, 0.5, 0.8], p=[5] if quick else [5, 10, 20, 40])
    return averages(replicate(_spectrum, settings, 1, jobs, seed), ["rho", "p"])


def restricted_eigenvalue_growth(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Bounds on M(7, 3) as n grows: 10 normal variables with correlation 0.3^|j-k|, 20 replications."""
    sizes = [10, 40, 1000] if quick else [30, 50, 60, 100, 200, 400, 1600, 6400]
    experiment = partial(_restricted, p=5 if quick else 10)
    return averages(replicate(experiment, grid(n=sizes), 2 if quick else 20, jobs, seed), ["n"], ["upper"])


def restricted_eigenvalue_when_wide(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Proved lower bounds on M(7, 1) and M(7, 3) with more columns than rows: the least of 3 replications.

    The variables are normal with correlation 0.3^|j-k|. A bound of 0 proves nothing.
    """
    settings = grid(p=[24] if quick else [30, 40, 50], rows_over_columns=[0.25, 0.5, 0.75])
    rows = replicate(_floors, settings, 1 if quick else 3, jobs, seed)
    return rows.drop(columns="replication").groupby(["p", "rows_over_columns"]).min()


def _floors(rng: np.random.Generator, p: int, rows_over_columns: float) -> list[Row]:
    columns = p * (p + 1) // 2
    n = int(rows_over_columns * columns)
    Z = with_products(autoregressive(n, p, 0.3, rng))
    floors = {f"s={s}": restricted_eigenvalue_floor(Z, s, k0=7) for s in (1, 3)}
    return [{"n": n, "columns": columns} | floors]


def _spectrum(rng: np.random.Generator, rho: float, p: int) -> list[Row]:
    covariance = autoregressive_covariance(p, rho)
    sample = np.cov(with_products(autoregressive(50_000, p, rho, rng)), rowvar=False)
    of_x, of_z, estimated = map(np.linalg.eigvalsh, (covariance, gaussian_covariance(covariance), sample))
    return [
        {
            "paper_lower": min(of_x[0], of_x[0] ** 2) / 4,
            "smallest": of_z[0],
            "sample_smallest": estimated[0],
            "largest": of_z[-1],
            "sample_largest": estimated[-1],
            "paper_upper": 2 * max(of_x[-1], of_x[-1] ** 2),
        }
    ]


def _restricted(rng: np.random.Generator, n: int, p: int) -> list[Row]:
    bounds = restricted_eigenvalue(with_products(autoregressive(n, p, 0.3, rng)), s=3, k0=7)
    return [{"lower": bounds.lower, "upper": bounds.upper, "proved_positive": bounds.lower > 0}]
