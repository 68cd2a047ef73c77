"""Coefficients in the data's own units, and the one prediction from them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Mask


class Coefficients(NamedTuple):
    """intercept + D @ coef + sum over j <= k of interactions[j, k] D[:, j] D[:, k], with D = X - center"""

    intercept: float
    coef: Floats
    interactions: sparse.csr_array | None = None
    center: Floats | None = None

    def predictor(self, matrix: Floats) -> Floats:
        stack = CoefficientStack(
            np.array([self.intercept]), np.asarray(self.coef)[None], self.interactions, self.center
        )
        return stack.predictors(matrix)[0]

    def used_columns(self) -> Mask:
        """Those on which a prediction depends."""
        used = np.asarray(self.coef) != 0
        if self.interactions is not None:
            used[np.concatenate(self.interactions.nonzero())] = True
        return used

    def about(self, center: Floats) -> "Coefficients":
        """The same function of X, with its products taken about another centre."""
        if self.interactions is None or self.center is None:
            return self
        form, shift = self.interactions, center - self.center
        intercept = self.intercept + float(shift @ (self.coef + form @ shift))
        return Coefficients(intercept, self.coef + (form + form.T) @ shift, form, center)


class CoefficientStack(NamedTuple):
    """The `Coefficients` of several fits."""

    intercepts: Floats  # (fits,)
    coefs: Floats  # (fits, width)
    interactions: sparse.csr_array | None = None  # (fits * width, width): one fit's matrix below the other
    center: Floats | None = None

    def split(self) -> list[Coefficients]:
        width, products = self.coefs.shape[1], self.interactions
        return [
            Coefficients(
                intercept,
                self.coefs[i],
                None if products is None else products[i * width : (i + 1) * width],
                self.center,
            )
            for i, intercept in enumerate(self.intercepts.tolist())
        ]

    def predictors(self, matrix: Floats) -> Floats:
        """(fits, the matrix's rows)"""
        if self.interactions is None or self.center is None:
            return self.coefs @ matrix.T + self.intercepts[:, None]
        (count, width), products = self.coefs.shape, self.interactions.tocoo()
        fit, first = np.divmod(products.row, width)
        is_used = np.count_nonzero(self.coefs, axis=0) > 0
        is_used[first] = is_used[products.col] = True
        used, position = np.flatnonzero(is_used), np.cumsum(is_used) - 1
        pairs, pair = np.unique(position[first] * len(used) + position[products.col], return_inverse=True)
        (left, right), weights = np.divmod(pairs, len(used) or 1), np.zeros((count, len(pairs)))
        np.add.at(weights, (fit, pair), products.data)
        etas, step = (
            np.empty((count, len(matrix))),
            max(16, tuning.CACHED_ENTRIES // max(len(pairs), len(used), 1)),
        )
        for top in range(0, len(matrix), step):
            centred = np.subtract(matrix[top : top + step, used].T, self.center[used, None], order="C")
            formed = centred[left]
            formed *= centred[right]
            etas[:, top : top + step] = self.coefs[:, used] @ centred + weights @ formed
        return etas + self.intercepts[:, None]
