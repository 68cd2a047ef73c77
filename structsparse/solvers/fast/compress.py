"""Least squares on many rows, restated on few."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ...arrays import Floats
from ..losses import Gaussian, Loss
from .working_set import WORK_PER_CALL


def compress(rows: Floats, loss: Loss) -> tuple[Floats, Gaussian]:
    """A problem with at most len(rows) + 1 observations and the same loss at every coefficient."""
    size, n = rows.shape
    response, root = loss.y - loss.offset, np.sqrt(loss.weights)
    gram, uniform = np.zeros((size + 1, size + 1)), np.ptp(root) == 0
    width = max(256, int(8 * WORK_PER_CALL / size**2))
    for left in range(0, n, width):
        block = rows[:, left : left + width]
        if not uniform:
            block = block * root[left : left + width]
        gram[:size, :size] += block @ block.T
    if uniform:
        gram *= loss.weights[0]
    gram[size] = gram[:, size] = np.r_[rows @ (loss.weights * response), loss.weights @ response**2]
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    gram /= scale
    gram /= scale[:, None]
    factor, pivots, rank, _ = dpstrf(gram.T, overwrite_a=True, tol=1e-15)
    rank = max(rank, 1)
    short = np.empty((size + 1, rank))
    short[pivots - 1] = np.triu(factor[:rank]).T
    short *= scale[:, None] * np.sqrt(rank)
    return short[:size], Gaussian(short[size], np.full(rank, 1 / rank), np.zeros(rank))
