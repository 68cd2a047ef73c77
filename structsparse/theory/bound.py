"""The bound lambda * D(s) on the l1 error: Theorem 2.1 and Proposition 2.3 of Zhao & Leng (2016)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..models.estimators import InteractionRegressor
from .eigenvalues import compatibility_constant
from .penalty_function import PenaltyFunction, declared
from .products import stacked_coef, with_parents, with_products


class BoundCheck(NamedTuple):
    """What `check_error_bound` returns."""

    error: float  # the l1 distance from the fit to the truth
    bound: float  # alpha D(s)
    alpha: float  # of the fit
    applies: bool  # whether alpha >= 2 ||Z'e/n||_inf, in which case error <= bound is a theorem
    penalty_of_error: float  # P(fit - truth)
    penalty_bound: float  # L2 times `bound`: 3 alpha D(s) for CAP and HierNet


def cone_width(l1_bounds: tuple[float, float]) -> float:
    """The k0 at which the restricted eigenvalue is needed: 7 for CAP and HierNet."""
    lower, upper = l1_bounds
    if not lower > 0.5:
        raise ValueError(f"Proposition 2.3 gives no bound unless L1 > 1/2, and L1 is {lower}.")
    return (2 * upper + 1) / (2 * lower - 1)


def error_bound(alpha: float, s: int, eigenvalue: float, l1_bounds: tuple[float, float] = (1, 3)) -> float:
    """alpha * D(s), where D(s) = (L1 + L2)^2 s / ((2 L1 - 1) M^2).

    `eigenvalue` is M(k0, s), a lower bound on it, or the compatibility constant of the true support.
    """
    # 1 + k0 = 2 (L1 + L2) / (2 L1 - 1)
    factor = sum(l1_bounds) * (1 + cone_width(l1_bounds)) / 2
    return alpha * factor * s / eigenvalue**2 if eigenvalue > 0 else np.inf


def check_error_bound(
    penalty: Any,
    X: ArrayLike,
    coef: ArrayLike,
    noise: ArrayLike,
    alpha: float | None = None,
    l1_bounds: tuple[float, float] | None = None,
) -> BoundCheck:
    """Fit y = with_products(X) @ coef + noise as the paper does, and set the error beside its bounds.

    `alpha` defaults to the least that the proof allows. The support counts the parents of each product.
    """
    Z, truth, errors = with_products(X), np.asarray(coef, dtype=float), np.asarray(noise, dtype=float)
    if (errors.shape, truth.shape) != (Z.shape[:1], Z.shape[1:]):
        raise ValueError(
            f"Expected {len(Z)} entries in noise and {Z.shape[1]} in coef: mains, then products."
        )
    l1_bounds = l1_bounds or declared(penalty, "l1_bounds")(np.shape(X)[1])
    least = float(2 * np.abs(errors @ Z).max() / len(Z))
    alpha, support = least if alpha is None else alpha, with_parents(truth != 0)
    constant = compatibility_constant(Z, support, cone_width(l1_bounds))
    model = InteractionRegressor(penalty, alpha=alpha, standardize=False, fit_intercept=False)
    error = stacked_coef(model.fit(X, Z @ truth + errors)) - truth
    bound = error_bound(alpha, int(support.sum()), constant, l1_bounds)
    cost = PenaltyFunction(penalty, np.shape(X)[1])(error)
    return BoundCheck(float(np.abs(error).sum()), bound, alpha, alpha >= least, cost, l1_bounds[1] * bound)
