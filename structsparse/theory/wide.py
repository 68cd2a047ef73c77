"""A lower bound on the restricted eigenvalue that holds with more columns than rows."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

_STEPS = 30
_AIM = 0.75  # the share of a column's own slope that the other columns may take back


def restricted_eigenvalue_floor(Z: ArrayLike, s: int, k0: float) -> float:
    """A proved lower bound on M(k0, s), or 0. It takes matrix products only, so thousands of columns will do.

    In a cone, the largest entry a_j is at least 1 / sqrt(s) of ||a_J||_2 and 1 / ((1 + k0) s) of ||a||_1.
    So any unit vector w proves ||Z a|| >= |a_j| (w'Z_j - ((1 + k0) s - 1) max over k != j of |w'Z_k|).
    Alternating projections seek a good w for every j at once, and the bound holds however well they do.
    """
    matrix = check_array(Z, dtype=float)
    check_cone(matrix.shape[1], s, k0)
    budget = (1 + k0) * s - 1
    _, lengths, rows = np.linalg.svd(matrix / np.sqrt(len(matrix)), full_matrices=False)
    kept = lengths > 1e-10 * lengths[0]
    lengths, rows = lengths[kept, None], rows[kept]
    # Column j of `trial` is the w for Z_j, on the left singular vectors and times the singular values.
    trial = previous = rows
    best = np.zeros(matrix.shape[1])
    limit = _AIM / budget if budget else np.inf
    for step in range(_STEPS):
        slopes = rows.T @ trial
        own = slopes.diagonal().copy()
        np.fill_diagonal(slopes, 0)
        sizes = np.linalg.norm(trial / lengths, axis=0)
        best = np.maximum(best, (own - budget * np.abs(slopes).max(axis=0)) / np.where(sizes, sizes, np.inf))
        slopes.clip(-limit, limit, out=slopes)
        np.fill_diagonal(slopes, 1)
        projected = rows @ slopes
        trial = projected + step / (step + 3) * (projected - previous)
        previous = projected
    return float(best.min() / np.sqrt(s))


def check_cone(width: int, s: int, k0: float) -> None:
    if not 0 <= k0 < np.inf:
        raise ValueError(f"k0 must be a finite number of at least 0, not {k0!r}.")
    if not (isinstance(s, Integral) and 1 <= s <= width):
        raise ValueError(f"s must be a whole number from 1 to {width}, not {s!r}.")
