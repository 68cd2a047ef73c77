"""Coefficients in the data's own units, and the one prediction from them."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Mask


class Coefficients(NamedTuple):
    """intercept + D @ coef + sum over j <= k of interactions[j, k] D[:, j] D[:, k], with D = X - center

    With K outputs, the intercept is (K,), coef is (K, width), and interactions is a list of K matrices.
    """

    intercept: Any
    coef: Floats
    interactions: Any = None
    center: Floats | None = None

    def by_output(self) -> list["Coefficients"]:
        if np.ndim(self.coef) == 1:
            return [self]
        products = self.interactions or [None] * len(self.coef)
        intercepts = np.broadcast_to(self.intercept, len(self.coef)).tolist()
        return [Coefficients(*own, self.center) for own in zip(intercepts, self.coef, products)]

    @staticmethod
    def joined(outputs: list["Coefficients"]) -> "Coefficients":
        """The inverse of `by_output`."""
        if len(outputs) == 1:
            return outputs[0]
        intercepts, coefs, products, centers = zip(*outputs)
        return Coefficients(
            np.array(intercepts), np.array(coefs), None if products[0] is None else list(products), centers[0]
        )

    def predictor(self, matrix: Floats) -> Floats:
        """(n,), or (n, K)."""
        if np.ndim(self.coef) == 2:
            return np.column_stack([own.predictor(matrix) for own in self.by_output()])
        stack = CoefficientStack(
            np.array([self.intercept]), np.asarray(self.coef)[None], self.interactions, self.center
        )
        return stack.predictors(matrix)[0]

    def used_columns(self) -> Mask:
        """Those on which a prediction depends."""
        if np.ndim(self.coef) == 2:
            return np.logical_or.reduce([own.used_columns() for own in self.by_output()])
        used = np.asarray(self.coef) != 0
        if self.interactions is not None:
            used[np.concatenate(self.interactions.nonzero())] = True
        return used

    def about(self, center: Floats) -> "Coefficients":
        """The same function of X for one output, with its products taken about another centre."""
        if self.interactions is None or self.center is None:
            return self
        form, shift = self.interactions, center - self.center
        intercept = self.intercept + float(shift @ (self.coef + form @ shift))
        return Coefficients(intercept, self.coef + (form + form.T) @ shift, form, center)


class CoefficientStack(NamedTuple):
    """The `Coefficients` of several fits."""

    intercepts: Floats  # (fits,), or (fits, K)
    coefs: Floats  # (fits, width), or (fits, K, width)
    interactions: sparse.csr_array | None = None  # (fits * K * width, width): each matrix below the last
    center: Floats | None = None

    def _each_output_a_fit(self) -> "CoefficientStack":
        return self._replace(
            intercepts=self.intercepts.ravel(), coefs=self.coefs.reshape(self.intercepts.size, -1)
        )

    def split(self) -> list[Coefficients]:
        if self.coefs.ndim == 3:
            singles, outputs = self._each_output_a_fit().split(), self.coefs.shape[1]
            return [Coefficients.joined(singles[at : at + outputs]) for at in range(0, len(singles), outputs)]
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
        """(fits, K * the matrix's rows), as a loss takes them."""
        if self.coefs.ndim == 3:
            return self._each_output_a_fit().predictors(matrix).reshape(len(self.coefs), -1)
        if self.interactions is None or self.center is None:
            return self.coefs @ matrix.T + self.intercepts[:, None]
        if sparse.issparse(matrix):
            raise TypeError("Sparse X is for the group estimators. For products, pass X.toarray().")
        (count, width), products = self.coefs.shape, self.interactions.tocoo()
        fit, first = np.divmod(products.row, width)
        is_used = np.count_nonzero(self.coefs, axis=0) > 0
        is_used[first] = is_used[products.col] = True
        used, position = np.flatnonzero(is_used), np.cumsum(is_used) - 1
        pairs, pair = np.unique(position[first] * len(used) + position[products.col], return_inverse=True)
        (left, right), weights = np.divmod(pairs, len(used) or 1), np.zeros((count, len(pairs)))
        np.add.at(weights, (fit, pair), products.data)
        etas = np.empty((count, len(matrix)))
        step = max(16, tuning.CACHED_ENTRIES // max(len(pairs), len(used), 1))
        for top in range(0, len(matrix), step):
            centred = np.subtract(matrix[top : top + step, used].T, self.center[used, None], order="C")
            formed = centred[left]
            formed *= centred[right]
            etas[:, top : top + step] = self.coefs[:, used] @ centred + weights @ formed
        return etas + self.intercepts[:, None]
