"""Least squares on many rows, restated on few."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ...arrays import Floats
from ..losses import Gaussian, Loss
from .working_set import WORK_PER_CALL


def compress(rows: Floats, loss: Loss) -> tuple[Floats, Gaussian]:
    """A problem with at most len(rows) + 1 observations and the same loss at every coefficient."""
    short = square_root(cross_products(rows, loss.y - loss.offset, loss.weights))
    rank = short.shape[1]
    short *= np.sqrt(rank)
    return short[:-1], Gaussian(short[-1], np.full(rank, 1 / rank), np.zeros(rank))


def cross_products(rows: Floats, response: Floats, weights: Floats) -> Floats:
    """The weighted Gram matrix of the rows, followed by the response."""
    size, n = rows.shape
    gram, uniform = np.zeros((size + 1, size + 1)), np.ptp(weights) == 0
    width = max(256, int(8 * WORK_PER_CALL / size**2))
    for left in range(0, n, width):
        block = rows[:, left : left + width]
        if not uniform:
            block = block * np.sqrt(weights[left : left + width])
        gram[:size, :size] += block @ block.T
    if uniform:
        gram *= weights[0]
    gram[size] = gram[:, size] = np.r_[rows @ (weights * response), weights @ response**2]
    return gram


def square_root(gram: Floats) -> Floats:
    """A matrix R of few columns with R @ R.T = gram, which is overwritten."""
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    gram /= scale
    gram /= scale[:, None]
    factor, pivots, rank, _ = dpstrf(gram.T, overwrite_a=True, tol=1e-15)
    root = np.empty((len(gram), max(rank, 1)))
    root[pivots - 1] = np.triu(factor[: root.shape[1]]).T
    root *= scale[:, None]
    return root
