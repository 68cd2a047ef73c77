"""Least squares on many rows, restated on few."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ...arrays import Floats
from ...designs.columns import Columns, DenseColumns
from ...losses import Loss


def compress(products: Floats, loss: Loss, outputs: int) -> tuple[DenseColumns, Loss]:
    """Columns and a loss with these `cross_products`, on no more rows than there are columns and outputs."""
    short = square_root(products)
    rank = short.shape[1]
    short *= np.sqrt(rank)
    y = short[-outputs:].ravel()
    return DenseColumns(short[:-outputs]), loss.bind(y, np.full(len(y), 1 / rank), np.zeros(len(y)))


def cross_products(columns: Columns, responses: Floats, weights: Floats) -> Floats:
    """The weighted Gram matrix of the columns, followed by the responses, which are (outputs, n)."""
    size, weighted = columns.width, responses * weights
    products = np.empty((size + len(responses),) * 2)
    products[:size, :size] = columns.gram(weights, 0, single=False)
    products[size:, :size] = columns.project(weighted, np.array([0, size]), np.zeros(1, dtype=np.int64))
    products[:size, size:], products[size:, size:] = products[size:, :size].T, weighted @ responses.T
    return products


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
