"""Penalties on disjoint groups: sum over g of p(||b_g||_2; alpha * w_g)."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from .atoms import group_norms
from .base import Penalty, check_share, is_restated
from .inputs import Inputs
from .shape import Linear, Shape, Spline, Stated, check_shape
from .structure import Separable, Structure
from .weights import weights_by_label


class GroupPenalty(Penalty):
    """A concave function p(t; lam) of each group's norm t. Define `value` and `derivative`.

    Both solvers then fit it by LLA steps. Its slope at zero must be finite and in proportion to lam.

    With `ridge_ratio=r`, a group adds p(t; alpha * (1 - r) * w) + alpha * r * w * t^2 / 2.
    """

    ridge_ratio: float = 0

    def check(self) -> None:
        check_share("ridge_ratio", self.ridge_ratio)

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        """p(t; alpha) at each norm t."""
        raise NotImplementedError(f"{type(self).__name__} must define value(norms, alpha).")

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        """p'(t; alpha) at each norm t: the group's weight in the next LLA step."""
        raise NotImplementedError(f"{type(self).__name__} must define derivative(norms, alpha).")

    @property
    def spline(self) -> Spline | None:
        return None

    @property
    def shape(self) -> Shape:
        if self.spline and not is_restated(self, "spline", "value", "derivative"):
            return self
        check_shape(Stated(self))
        return Stated(self)

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        sizes = np.maximum(ranks, 1) if inputs.standardize == "group" else np.bincount(inputs.term)
        weights, ratio = inputs.weights(np.sqrt(sizes)), self.ridge_ratio
        return Separable((1 - ratio) * weights, ratio * weights if ratio else None)


class GroupLasso(Linear, GroupPenalty):
    """p(t) = lam * t"""

    def __init__(self, ridge_ratio: float = 0) -> None:
        self.ridge_ratio = ridge_ratio
        super().check()

    def check(self) -> None:
        super().check()
        if type(self).expression is not GroupLasso.expression:
            raise ValueError(
                f"{type(self).__name__} overrides expression, which the group estimators do not read. "
                "Define value and derivative, or use group_weights."
            )

    def expression(
        self, coef: cp.Expression, groups: Iterable[Hashable], weights: float | Mapping | None = None
    ) -> cp.Expression:
        """sum of w_g * ||coef_g||_2 in CVXPY, given one label per entry. w_g defaults to sqrt(size)."""
        members: dict[Hashable, list[int]] = {}
        for entry, label in enumerate(groups):
            members.setdefault(label, []).append(entry)
        sizes = np.array([len(entries) for entries in members.values()])
        if coef.shape != (sizes.sum(),):
            raise ValueError(f"groups has {sizes.sum()} labels for coefficients of shape {coef.shape}.")
        norms, ratio = group_norms(coef, list(members.values()), 2), self.ridge_ratio
        each = (1 - ratio) * norms + ratio / 2 * cp.square(norms) if ratio else norms
        return weights_by_label(weights, list(members), np.sqrt(sizes)) @ each


class GroupSCAD(GroupPenalty):
    """p'(t) = lam for t <= lam, then max(a * lam - t, 0) / (a - 1). Guo et al. (2015) take a = 3."""

    def __init__(self, a: float = 3, ridge_ratio: float = 0) -> None:
        self.a = a
        self.ridge_ratio = ridge_ratio
        self.check()

    def check(self) -> None:
        super().check()
        check_a(self.a, 2)

    @property
    def spline(self) -> Spline:
        return Spline(1.0, 1 / (self.a - 1))

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        t = np.minimum(norms, self.a * lam)
        return np.where(t <= lam, lam * t, (2 * self.a * lam * t - t**2 - lam**2) / (2 * (self.a - 1)))

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        t, lam = np.asarray(norms), np.asarray(alpha, dtype=float)
        return np.where(t <= lam, lam, np.maximum(self.a * lam - t, 0) / (self.a - 1))


class GroupMCP(GroupPenalty):
    """p'(t) = max(lam - t / a, 0)"""

    def __init__(self, a: float = 3, ridge_ratio: float = 0) -> None:
        self.a = a
        self.ridge_ratio = ridge_ratio
        self.check()

    def check(self) -> None:
        super().check()
        check_a(self.a, 1)

    @property
    def spline(self) -> Spline:
        return Spline(0.0, 1 / self.a)

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        t = np.minimum(norms, self.a * lam)
        return lam * t - t**2 / (2 * self.a)

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.maximum(np.asarray(alpha) - np.asarray(norms) / self.a, 0.0)


def check_a(a: float, least: int) -> None:
    if not (isinstance(a, Real) and least < a < np.inf):
        raise ValueError(f"a must be a finite number above {least}, not {a!r}.")
