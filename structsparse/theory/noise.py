"""How large the noise's score ||Z'e/n||_inf can be: Proposition 2.2 of Zhao & Leng (2016)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array


class NoiseBound(NamedTuple):
    """What `noise_bound` returns."""

    bound: float  # on ||Z'e/n||_inf; Theorem 2.1 needs alpha to be twice this
    probability: float  # the bound holds with at least this chance


def noise_bound(Z: ArrayLike, sigma: float, eta: float = 1) -> NoiseBound:
    """h sigma sqrt(2 (1 + eta) log(p1) / n), for Z of shape (n, p1) whose longest column is h sqrt(n) long.

    For normal noise of standard deviation `sigma`, independent of Z, it holds with probability at least
    1 - p1^(-eta). The paper leaves its constant unnamed; this is the union bound of its proof, given Z.
    """
    if not (0 <= sigma < np.inf and 0 < eta < np.inf):
        raise ValueError(f"sigma must be a number >= 0 and eta one > 0, not {sigma!r} and {eta!r}.")
    matrix = check_array(Z, dtype=float)
    n, width = matrix.shape
    longest = np.linalg.norm(matrix, axis=0).max()
    bound = sigma * longest / n * np.sqrt(2 * (1 + eta) * np.log(width))
    return NoiseBound(float(bound), 1 - float(width) ** -eta)
