"""Penalties on disjoint groups: sum over g of p(||b_g||_2; alpha * w_g)."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import NamedTuple

import cvxpy as cp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from .atoms import group_norms
from .base import Penalty


class Fold(NamedTuple):
    """What the fast solvers read: p'(t) = max(0, lam - concavity * max(0, t - knee * lam))."""

    knee: float
    concavity: float


CONVEX = Fold(0.0, 0.0)


class GroupPenalty(Penalty):
    """A function p(t; lam) of a group's norm t. The conic solver reads `value` and `derivative`."""

    @property
    def fold(self) -> Fold:
        raise NotImplementedError

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        """p(t; alpha) at each norm t."""
        raise NotImplementedError

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        """p'(t; alpha) at each norm t: the group's weight in the next LLA step."""
        raise NotImplementedError


class GroupLasso(GroupPenalty):
    """p(t) = lam * t"""

    fold = CONVEX

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.multiply(alpha, norms, dtype=float)

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return self.value(np.ones(np.shape(norms)), alpha)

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
        return weights_by_label(weights, list(members), np.sqrt(sizes)) @ group_norms(
            coef, list(members.values()), 2
        )


class GroupSCAD(GroupPenalty):
    """p'(t) = lam for t <= lam, then max(a * lam - t, 0) / (a - 1). Guo et al. (2015) take a = 3."""

    def __init__(self, a: float = 3) -> None:
        self.a = a
        self.check()

    def check(self) -> None:
        _check_a(self.a, 2)

    @property
    def fold(self) -> Fold:
        return Fold(1.0, 1 / (self.a - 1))

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        t = np.minimum(norms, self.a * lam)
        return np.where(t <= lam, lam * t, (2 * self.a * lam * t - t**2 - lam**2) / (2 * (self.a - 1)))

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        t, lam = np.asarray(norms), np.asarray(alpha, dtype=float)
        return np.where(t <= lam, lam, np.maximum(self.a * lam - t, 0) / (self.a - 1))


class GroupMCP(GroupPenalty):
    """p'(t) = max(lam - t / a, 0)"""

    def __init__(self, a: float = 3) -> None:
        self.a = a
        self.check()

    def check(self) -> None:
        _check_a(self.a, 1)

    @property
    def fold(self) -> Fold:
        return Fold(0.0, 1 / self.a)

    def value(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        lam = np.asarray(alpha, dtype=float)
        t = np.minimum(norms, self.a * lam)
        return lam * t - t**2 / (2 * self.a)

    def derivative(self, norms: ArrayLike, alpha: ArrayLike) -> Floats:
        return np.maximum(np.asarray(alpha) - np.asarray(norms) / self.a, 0.0)


def _check_a(a: float, least: int) -> None:
    if not (isinstance(a, Real) and least < a < np.inf):
        raise ValueError(f"a must be a finite number above {least}, not {a!r}.")


def weights_by_label(given: float | Mapping | None, labels: list, default: Floats) -> Floats:
    """One weight per label, from a number or a mapping. Labels that a mapping omits keep their default."""
    weights = np.array(default, dtype=float)
    if isinstance(given, Real):
        weights[:] = given
    elif given is not None:
        if not isinstance(given, Mapping | pd.Series):
            raise ValueError(f"group_weights must be a number or a mapping by label, not {given!r}.")
        position = {label: index for index, label in enumerate(labels)}
        for label, weight in given.items():
            if label not in position:
                raise ValueError(f"group_weights names {label!r}, which is not among {labels[:10]}.")
            weights[position[label]] = weight
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"group_weights must be finite and not negative: {given!r}.")
    return weights
