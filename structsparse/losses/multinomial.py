"""The multinomial likelihood, with a predictor for every class."""

import cvxpy as cp
import numpy as np
from scipy.special import rel_entr

from ..arrays import Floats
from .base import Loss


class Multinomial(Loss):
    """The mean of log(sum_k exp(eta_k)) - eta_y. Each output's y is 1 in the rows of its class, and else 0.

    The classifiers take it by themselves where there are more than two classes.
    """

    couples_outputs = True
    can_separate = True
    saturation = 1e-3

    def check_response(self, y: Floats) -> None:
        if y.ndim != 2 or not np.isin(y, (0, 1)).all() or (y.sum(axis=1) != 1).any():
            raise ValueError(
                "The multinomial loss needs one class in each row. A classifier takes any labels."
            )

    def mean(self, eta: Floats) -> Floats:
        chances = self._from_largest(eta)
        np.exp(chances, out=chances)
        chances /= chances.sum(axis=-2, keepdims=True)
        return chances.reshape(eta.shape)

    def pointwise(self, eta: Floats) -> Floats:
        """A row's loss stands at its own class."""
        below = self._from_largest(eta)
        return self.y * (np.log(np.exp(below).sum(axis=-2, keepdims=True)) - below).reshape(eta.shape)

    def values(self, etas: Floats) -> Floats:
        below = self._from_largest(etas)
        own = below.reshape(etas.shape) @ (self.weights * self.y)
        return np.log(np.exp(below, out=below).sum(axis=-2)) @ self.weights[: below.shape[-1]] - own

    def derivative(self, eta: Floats) -> Floats:
        return self.mean(eta) - self.y

    def curvature(self, eta: Floats) -> Floats:
        """A row's Hessian is diag(p) - p p', and this is p."""
        return np.maximum(self.mean(eta), 1e-300)

    def least_squares(self, eta: Floats, columns: Floats, least_curvature: float) -> tuple[Floats, Floats]:
        by_class = self._by_class(columns)
        expected = np.einsum("jki,ki->ji", by_class, self._by_class(self.mean(eta)))
        return super().least_squares(
            eta, (by_class - expected[:, None]).reshape(columns.shape), least_curvature
        )

    def identified(self, eta: Floats) -> Floats:
        by_class = self._by_class(eta)
        return (by_class - by_class.mean(axis=-2, keepdims=True)).reshape(eta.shape)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        chances = self.curvature(eta)
        return rel_entr(shrinkage * chances + (1 - shrinkage) * self.y, chances)

    def expression(self, eta: cp.Expression) -> cp.Expression:
        n = len(self.y) // self.outputs
        # Along axis 1, CVXPY 1.8 cannot take the gradient.
        totals = cp.log_sum_exp(cp.reshape(eta, (self.outputs, n), order="C"), axis=0)
        return self.weights[:n] @ totals - (self.weights * self.y) @ eta

    def rough_intercepts(self) -> Floats:
        if not (shares := self._by_class(self.weights * self.y).sum(axis=1)).all() or self.outputs == 1:
            return np.full(self.outputs, np.inf)
        levels = np.log(shares) - self._by_class(self.weights * self.offset).sum(axis=1)
        return levels - levels.mean()

    def null_curvature(self) -> float:
        """The mean of the Hessian's eigenvalues, but for the one that is zero."""
        shares = self._by_class(self.weights * self.y).sum(axis=1)
        return float(shares @ (1 - shares)) / max(self.outputs - 1, 1) or 1.0

    def _by_class(self, flat: Floats) -> Floats:
        return flat.reshape(*flat.shape[:-1], self.outputs, flat.shape[-1] // self.outputs)

    def _from_largest(self, eta: Floats) -> Floats:
        by_class = self._by_class(eta)
        return by_class - by_class.max(axis=-2, keepdims=True)
