"""Simulated data that carry their truth."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import toeplitz
from scipy.stats import norm

from ..arrays import Floats, Ints
from ..models.options import check_choice
from ..theory.products import PARENTS_NEEDED

Seed = int | np.random.Generator


class GroupedData(NamedTuple):
    """y = X @ coef + noise, with one group label per column."""

    X: Floats
    y: Floats
    groups: Ints
    coef: Floats

    @property
    def active(self) -> Ints:
        """The labels of the groups that are not zero."""
        return np.unique(self.groups[self.coef != 0])


def autoregressive(n: int, p: int, rho: float, seed: Seed = 0) -> Floats:
    """Standard normal columns with correlation rho ** |j - k|."""
    columns = np.random.default_rng(seed).standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    return columns.T


def autoregressive_covariance(p: int, rho: float) -> Floats:
    return toeplitz(float(rho) ** np.arange(p))


def hierarchical_truth(
    p: int, mains: int, products: int, hierarchy: str = "strong", seed: Seed = 0
) -> Floats:
    """Random coefficients for `with_products(X)`, of size 0.5 to 1.5 and either sign.

    Of each product's parents, both have a main effect ("strong"), exactly one ("weak") or neither ("none").
    """
    check_choice("hierarchy", hierarchy, tuple(PARENTS_NEEDED))
    rng = np.random.default_rng(seed)
    present = rng.permutation(p) < mains
    candidates = np.flatnonzero(
        present[np.array(np.triu_indices(p, 1))].sum(axis=0) == PARENTS_NEEDED[hierarchy]
    )
    if mains > p or products > len(candidates):
        raise ValueError(f"{p} variables cannot hold {mains} main effects and {products} such products.")
    terms = np.r_[np.flatnonzero(present), p + rng.choice(candidates, products, replace=False)]
    coef = np.zeros(p * (p + 1) // 2)
    coef[terms] = rng.choice([-1, 1], len(terms)) * rng.uniform(0.5, 1.5, len(terms))
    return coef


def experiment_1(n: int = 200, p: int = 15, sigma: float = 1, seed: Seed = 0) -> GroupedData:
    """Guo et al. (2015): p three-level factors, with dummies for the top and the bottom third."""
    rng, cut = np.random.default_rng(seed), norm.ppf(2 / 3)
    latent = autoregressive(n, p, 0.5, rng)
    return _respond([latent > cut, latent < -cut], {0: [1.8, -1.2], 2: [1, 0.5], 4: [1, 1]}, sigma, rng)


def experiment_2(n: int = 200, p: int = 16, sigma: float = 1, seed: Seed = 0) -> GroupedData:
    """Guo et al. (2015): x, x^2 and x^3 for each of p variables with correlation 1/2."""
    rng = np.random.default_rng(seed)
    x = (rng.standard_normal((n, p)) + rng.standard_normal((n, 1))) / np.sqrt(2)
    return _respond([x, x * x, x * x * x], {2: [1, 1, 1], 5: [2 / 3, -1, 1 / 3]}, sigma, rng)


EXPERIMENTS = {1: experiment_1, 2: experiment_2}


def _respond(
    features: list[np.ndarray], effects: dict[int, list[float]], sigma: float, rng: np.random.Generator
) -> GroupedData:
    n, p = features[0].shape
    if p <= max(effects):
        raise ValueError(f"This experiment needs p >= {max(effects) + 1}, not {p}.")
    X, coef = np.stack(features, axis=2).reshape(n, -1).astype(float), np.zeros((p, len(features)))
    coef[list(effects)] = list(effects.values())
    y = X @ coef.ravel() + sigma * rng.standard_normal(n)
    return GroupedData(X, y, np.repeat(np.arange(p), len(features)), coef.ravel())
