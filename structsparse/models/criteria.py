"""Rules that pick one alpha of a path."""

import numpy as np
from scipy.special import gammaln

from ..arrays import Floats
from ..solvers.path import End, Fit
from ..solvers.problem import Problem
from ..solvers.records import Solution
from .standardised import Standardised

CROSS_VALIDATED = ("cv", "cv-1se")
RULES = (*CROSS_VALIDATED, "bic", "ebic", "aic")
_EBIC_GAMMA = 1.0
_TIE = 1e-6  # errors within this share of each other count as equal
_SATURATED, _SATURATED_WITH_PRODUCTS = 1e-3, 0.2


def best_index(errors: Floats, standard_errors: Floats | None = None) -> int:
    """The largest alpha with the least error, or within one standard error of it. Near-ties count as ties."""
    best = int(np.argmin(errors))
    slack = _TIE * abs(errors[best]) if standard_errors is None else standard_errors[best]
    return int(np.argmax(errors <= errors[best] + slack))


def degrees_of_freedom(problem: Problem, solution: Solution) -> int:
    """The intercept plus the ranks of the selected terms."""
    return problem.design.has_intercept + len(solution.point.coef)


def information(rule: str, prepared: Standardised, solution: Solution, null: Solution) -> float:
    """-2 log likelihood + cost * df * n / (n - df - 1). The last factor bars a saturated fit."""
    design, loss = prepared.problem.design, prepared.problem.loss
    n, df = prepared.total_weight, degrees_of_freedom(prepared.problem, solution)
    if n < min(design.n_rows, max(3, design.n_rows / 10)):
        raise ValueError(
            f"{rule.upper()} reads sample_weight as counts of rows, but {design.n_rows} weights sum to "
            f"{n:.3g}. Scale them to sum to the number of observations, or use cross-validation."
        )
    if df >= n - 1:
        return np.inf
    value = loss.misfit(solution.loss, null.loss, n) + (2 if rule == "aic" else np.log(n)) * df * n / (
        n - df - 1
    )
    if rule == "ebic":
        terms = design.n_terms
        chosen = min(
            len(solution.point.terms), terms // 2
        )  # the count of subsets falls again past the middle
        value += 2 * _EBIC_GAMMA * (gammaln(terms + 1) - gammaln(chosen + 1) - gammaln(terms - chosen + 1))
    return float(value)


def is_crowded(problem: Problem, solution: Solution) -> bool:
    """Whether a fit has as many coefficients as rows."""
    return degrees_of_freedom(problem, solution) >= problem.design.n_rows


def is_all_but_separated(problem: Problem, solution: Solution, null: Solution) -> bool:
    """Whether so little deviance is left that smaller alphas only inflate the coefficients."""
    return solution.loss < problem.loss.saturation * null.loss


class Saturation:
    """The rule that ends a plain path once the deviance is a small share of that of its first crowded fit."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._share = (
            problem,
            _SATURATED_WITH_PRODUCTS if problem.design.has_products else _SATURATED,
        )
        self._first: float | None = None

    def __call__(self, fit: Fit) -> End | None:
        if not is_crowded(self._problem, fit.penalised):
            return None
        deviance = fit.penalised.loss - self._problem.loss.floor
        self._first = deviance if self._first is None else self._first
        return End.SATURATION if deviance <= self._share * self._first else None
