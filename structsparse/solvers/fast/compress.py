"""Least squares on many rows, restated on few."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ... import tuning
from ...arrays import Floats
from ...losses import Gaussian


def compress(products: Floats) -> tuple[Floats, Gaussian]:
    """Columns and a loss with these `cross_products`, on no more rows than there are columns."""
    short = square_root(products)
    rank = short.shape[1]
    short *= np.sqrt(rank)
    return short[:-1], Gaussian().bind(short[-1], np.full(rank, 1 / rank), np.zeros(rank))


def cross_products(columns: Floats, response: Floats, weights: Floats) -> Floats:
    """The weighted Gram matrix of the columns, followed by the response."""
    size = len(columns)
    products = np.empty((size + 1, size + 1))
    products[:size, :size] = weighted_gram(columns, weights)
    products[size] = products[:, size] = np.r_[columns @ (weights * response), weights @ response**2]
    return products


def weighted_gram(columns: Floats, weights: Floats) -> Floats:
    """columns @ diag(weights) @ columns.T, in the columns' precision and a stretch of rows at a time."""
    size, n = columns.shape
    gram, uniform = np.zeros((size, size), dtype=columns.dtype), np.ptp(weights) == 0
    step = max(tuning.CACHED_ROWS, tuning.LARGE_DESIGN // size)
    for top in range(0, n, step):
        block = columns[:, top : top + step]
        if not uniform:
            block = block * np.sqrt(weights[top : top + step]).astype(columns.dtype)
        gram += block @ block.T
    if uniform:
        gram *= weights[0]
    return gram


def square_root(gram: Floats) -> Floats:
    """A matrix R of few columns with R @ R.T = gram."""
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    gram = gram / scale
    gram /= scale[:, None]
    factor, pivots, rank, _ = dpstrf(gram.T, overwrite_a=True, tol=1e-15)
    root = np.empty((len(gram), max(rank, 1)))
    root[pivots - 1] = np.triu(factor[: root.shape[1]]).T
    root *= scale[:, None]
    return root
