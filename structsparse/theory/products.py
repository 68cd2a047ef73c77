"""Vectors and designs in the order of Zhao & Leng (2016): terms 1, ..., p, then 12, 13, ..., 23, ..."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from sklearn.utils import check_array

from ..arrays import Floats, Ints, Mask
from ..models.options import check_choice

PARENTS_NEEDED = {"strong": 2, "weak": 1, "none": 0}


def with_products(X: ArrayLike) -> Floats:
    """The paper's Z: the columns of X, then their pairwise products."""
    matrix = check_array(X, dtype=float)
    first, second = np.triu_indices(matrix.shape[1], 1)
    return np.hstack([matrix, matrix[:, first] * matrix[:, second]])


def gaussian_covariance(covariance: ArrayLike) -> Floats:
    """cov(Z) for centred normal X of the given covariance, by Isserlis' theorem."""
    sigma = np.asarray(covariance, dtype=float)
    j, k = np.triu_indices(len(sigma), 1)
    return block_diag(sigma, sigma[j][:, j] * sigma[k][:, k] + sigma[j][:, k] * sigma[k][:, j])


def stacked_coef(model: Any) -> Floats:
    """A fitted interaction model's main effects and products as one vector."""
    return np.r_[model.coef_, model.interaction_coef_.toarray()[np.triu_indices(len(model.coef_), 1)]]


def orphans(coef: ArrayLike, hierarchy: str = "strong") -> list[tuple[int, int]]:
    """The non-zero products that lack a parent ("strong") or both parents ("weak")."""
    check_choice("hierarchy", hierarchy, tuple(PARENTS_NEEDED))
    selected = np.asarray(coef) != 0
    pairs = _selected_pairs(selected)
    return [(j, k) for j, k in pairs[selected[pairs].sum(axis=1) < PARENTS_NEEDED[hierarchy]].tolist()]


def with_parents(support: Mask) -> Mask:
    """The least support that holds this one and obeys strong hierarchy, the paper's (A1)."""
    closed = support.copy()
    closed[_selected_pairs(support)] = True
    return closed


def describe(coef: Floats) -> str:
    """The non-zero entries by name, such as "x0 = 1, x0:x2 = -0.5"."""
    p = _count_variables(len(coef))
    names = [f"x{j}" for j in range(p)] + [f"x{j}:x{k}" for j, k in zip(*np.triu_indices(p, 1))]
    return ", ".join(f"{name} = {value:.3g}" for name, value in zip(names, coef) if value) or "zero"


def _selected_pairs(support: Mask) -> Ints:
    p = _count_variables(len(support))
    return np.transpose(np.triu_indices(p, 1))[support[p:]]


def _count_variables(n_terms: int) -> int:
    p = isqrt(2 * n_terms)
    if p * (p + 1) // 2 != n_terms:
        raise ValueError(f"Expected p main effects and p(p-1)/2 products, not {n_terms} entries.")
    return p
