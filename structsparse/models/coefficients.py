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
        coef = np.asarray(self.coef)
        if self.interactions is None or self.center is None:
            return matrix @ coef + self.intercept
        if sparse.issparse(matrix):
            raise TypeError("Sparse X is for the group estimators. For products, pass X.toarray().")
        used, eta = np.flatnonzero(self.used_columns()), np.empty(len(matrix))
        form, step = (
            sparse.csr_array(self.interactions)[used][:, used],
            16 + tuning.CACHED_ENTRIES // (len(used) or 1),
        )
        for top in range(0, len(matrix), step):
            centred = np.subtract(matrix[top : top + step, used].T, self.center[used, None], order="C")
            eta[top : top + step] = np.einsum("ji,ji->i", centred, form @ centred + coef[used, None])
        return eta + self.intercept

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

    def split(self) -> list[Coefficients]:
        width, products = self.coefs.shape[-1], self.interactions
        singles = [
            Coefficients(
                intercept, coef, None if products is None else _matrix(products, at * width), self.center
            )
            for at, (intercept, coef) in enumerate(
                zip(self.intercepts.ravel().tolist(), self.coefs.reshape(-1, width))
            )
        ]
        outputs = len(singles) // len(self.coefs)
        return [Coefficients.joined(singles[at : at + outputs]) for at in range(0, len(singles), outputs)]


def _matrix(stacked: sparse.csr_array, top: int) -> sparse.csr_array:
    """The square one from this row on. SciPy's own slicing is slower."""
    width = stacked.shape[1]
    ends = stacked.indptr[top : top + width + 1]
    entries = slice(ends[0], ends[-1])
    return sparse.csr_array((stacked.data[entries], stacked.indices[entries], ends - ends[0]), (width, width))
