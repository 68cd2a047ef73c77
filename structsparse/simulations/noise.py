"""Proposition 2.2 of Zhao & Leng (2016): the noise's largest score among variables and their products."""

import numpy as np
import pandas as pd

from ..theory import noise_bound, with_products
from .replication import Row, averages, grid, replicate

_ETA = 0.25  # small, so that failures are frequent enough to count


def noise_level(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """||Z'e/n||_inf over sqrt(log p1 / n) for standard normal X and noise, in 400 replications.

    `beyond` is the share of draws past `noise_bound` at eta = 1/4, which `allowed` limits. `beyond_unit` is
    the same for columns taken to have their expected length, as the proposition takes them for large n.
    """
    settings = grid(p=[30] if quick else [10, 30, 100], n=[25, 400] if quick else [25, 100, 400])
    return averages(replicate(_draw, settings, 100 if quick else 400, jobs, seed), ["p", "n"], ["ratio"])


def _draw(rng: np.random.Generator, p: int, n: int) -> list[Row]:
    Z = with_products(rng.standard_normal((n, p)))
    score = np.abs(rng.standard_normal(n) @ Z).max() / n
    longest = np.linalg.norm(Z, axis=0).max() / np.sqrt(n)
    bound, probability = noise_bound(Z, sigma=1, eta=_ETA)
    return [
        {
            "ratio": score / np.sqrt(np.log(Z.shape[1]) / n),
            "longest_column": longest,
            "allowed": 1 - probability,
            "beyond": score > bound,
            "beyond_unit": score > bound / longest,
        }
    ]
