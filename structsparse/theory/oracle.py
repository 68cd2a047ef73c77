"""The oracle estimator of Guo et al. (2015), and when it is a local minimum of their equation (2)."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_X_y

from ..arrays import Floats, Mask


class OracleConditions(NamedTuple):
    """The oracle meets (3) and (4) exactly for largest_gradient < alpha < smallest_norm / a."""

    smallest_norm: float  # of the coefficients of an active group
    largest_gradient: float  # of the loss, over the other groups
    condition_3: bool
    condition_4: bool

    def __bool__(self) -> bool:
        return self.condition_3 and self.condition_4


def oracle_estimator(
    X: ArrayLike,
    y: ArrayLike,
    groups: Iterable[Hashable],
    active: Iterable[Hashable],
    fit_intercept: bool = True,
) -> Floats:
    """The least squares coefficients on the groups labelled `active`, with zeros elsewhere."""
    matrix, response = _centred(X, y, fit_intercept)
    labels, chosen = list(groups), set(active)
    if len(labels) != matrix.shape[1]:
        raise ValueError(f"groups has {len(labels)} labels, but X has {matrix.shape[1]} columns.")
    if unknown := chosen - set(labels):
        raise ValueError(f"active names {unknown.pop()!r}, which is not among the groups.")
    known: Mask = np.array([label in chosen for label in labels])
    coef = np.zeros(len(labels))
    coef[known] = np.linalg.lstsq(matrix[:, known], response)[0]
    return coef


def oracle_conditions(
    X: ArrayLike,
    y: ArrayLike,
    groups: Iterable[Hashable],
    active: Iterable[Hashable],
    alpha: float,
    a: float = 3,
    fit_intercept: bool = True,
) -> OracleConditions:
    """Conditions (3) and (4) at the oracle. The result is true if both hold.

    They concern equation (2) as printed: `GroupRegressor(standardize=False, group_weights=1)`.
    """
    labels, chosen = list(groups), set(active)
    coef = oracle_estimator(X, y, labels, chosen, fit_intercept)
    matrix, response = _centred(X, y, fit_intercept)
    gradient = (response - matrix @ coef) @ matrix / len(matrix)
    members: dict[Hashable, list[int]] = {}
    for column, label in enumerate(labels):
        members.setdefault(label, []).append(column)
    smallest = min((np.linalg.norm(coef[members[label]]) for label in chosen), default=np.inf)
    largest = max((np.linalg.norm(gradient[members[label]]) for label in members.keys() - chosen), default=0)
    return OracleConditions(
        float(smallest), float(largest), bool(smallest > a * alpha), bool(largest < alpha)
    )


def _centred(X: ArrayLike, y: ArrayLike, fit_intercept: bool) -> tuple[Floats, Floats]:
    matrix, response = check_X_y(X, y, dtype=float, y_numeric=True)
    return (matrix - matrix.mean(axis=0), response - response.mean()) if fit_intercept else (matrix, response)
