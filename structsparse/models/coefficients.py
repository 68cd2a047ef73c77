"""A fitted model in the data's own units."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats

_CHUNK_ENTRIES = 200_000


class Coefficients(NamedTuple):
    """intercept + D @ coef + sum over j <= k of interactions[j, k] D[:, j] D[:, k], with D = X - center"""

    intercept: float
    coef: Floats
    interactions: sparse.csr_array | None = None
    center: Floats | None = None

    def predictor(self, matrix: Floats) -> Floats:
        if self.interactions is None or self.center is None:
            return matrix @ self.coef + self.intercept
        products = self.interactions.tocoo()
        used, where = np.unique(
            np.r_[products.row, products.col, np.flatnonzero(self.coef)], return_inverse=True
        )
        first, second = where[: products.nnz], where[products.nnz : 2 * products.nnz]
        form = sparse.coo_array((products.data, (first, second)), shape=(len(used), len(used)))
        form = form.toarray() if len(used) ** 2 <= 30 * products.nnz + 1000 else form.tocsr()
        eta, step = np.empty(len(matrix)), max(64, _CHUNK_ENTRIES // max(len(used), 1))
        for top in range(0, len(matrix), step):
            centred = matrix[top : top + step, used] - self.center[used]
            eta[top : top + step] = np.einsum("ij,ij->i", centred @ form + self.coef[used], centred)
        return eta + self.intercept
