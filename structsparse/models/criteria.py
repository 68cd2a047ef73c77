"""Rules that pick one alpha of a path."""

from collections.abc import Sequence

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
    """Of each output: the intercept plus the ranks of the selected terms."""
    return problem.design.has_intercept + len(solution.point.coef) // problem.design.outputs


def information(rule: str, prepared: Standardised, solutions: Sequence[Solution], null: Solution) -> Floats:
    """-2 log likelihood + cost * df * n / (n - df - 1), for each fit. The last factor bars a saturated one.

    Where y may vary more than the likelihood says, the deviance over one dispersion takes the first place.
    """
    design, loss, total = prepared.problem.design, prepared.problem.loss, prepared.total_weight
    if total < min(design.n_rows, max(3, design.n_rows / 10)):
        raise ValueError(
            f"{rule.upper()} reads sample_weight as counts of rows, but {design.n_rows} weights sum to "
            f"{total:.3g}. Scale them to sum to the number of observations, or use cross-validation."
        )
    costs = np.array([_cost(rule, prepared, solution) for solution in solutions])
    misfits = np.array([loss.misfit(solution.loss, null.loss, total) for solution in solutions])
    if (least := loss.least_dispersion) is None:
        return misfits + costs
    # The dispersion is that of a pilot: the best fit if each has its own, which is its mean deviance
    # (the extended quasi-likelihood of Nelder & Pregibon 1987).
    count, perfect = total * design.outputs, loss.misfit(loss.floor, null.loss, total)
    deviances = misfits - perfect
    own = np.maximum(deviances / count, least)
    pilot = solutions[int(np.argmin(deviances / own + count * np.log(own) + costs))]
    return perfect + deviances / np.fmax(dispersion(prepared, pilot) or 0, least) + costs


def _cost(rule: str, prepared: Standardised, solution: Solution) -> float:
    if leaves_no_freedom(prepared, solution):
        return np.inf
    design, loss = prepared.problem.design, prepared.problem.loss
    n, df = _observations(prepared), degrees_of_freedom(prepared.problem, solution)
    free_outputs = design.outputs - loss.couples_outputs
    cost = (2 if rule == "aic" else np.log(n)) * free_outputs * df * n / (n - df - 1)
    if rule == "ebic":
        terms = design.n_terms
        chosen = min(len(solution.point.terms), terms // 2)  # the count of subsets falls past the middle
        cost += 2 * _EBIC_GAMMA * (gammaln(terms + 1) - gammaln(chosen + 1) - gammaln(terms - chosen + 1))
    return float(cost)


def _observations(prepared: Standardised) -> float:
    """Rows or events, by weight. Rounded, so that a whole number of them is one."""
    return round(prepared.total_weight * prepared.problem.loss.informative_share, 9)


def leaves_no_freedom(prepared: Standardised, solution: Solution) -> bool:
    """Whether a fit is too large to have an information criterion."""
    return degrees_of_freedom(prepared.problem, solution) >= _observations(prepared) - 1


def dispersion(prepared: Standardised, solution: Solution) -> float | None:
    """Pearson's statistic over the residual degrees of freedom, for a loss with a `variance`."""
    problem, n = prepared.problem, prepared.total_weight
    if (pearson := problem.loss.pearson(problem.predictor(solution.point))) is None:
        return None
    left = n - degrees_of_freedom(problem, solution)
    return pearson * n / left if left > 0 else np.nan


def is_crowded(problem: Problem, solution: Solution) -> bool:
    """Whether a fit has as many coefficients as rows, or events."""
    return degrees_of_freedom(problem, solution) >= round(
        problem.design.n_rows * problem.loss.informative_share
    )


def is_all_but_separated(problem: Problem, solution: Solution, null: Solution) -> bool:
    """Whether so little deviance is left that smaller alphas only inflate the coefficients."""
    loss = problem.loss
    return loss.saturation > 0 and solution.loss - loss.floor < loss.saturation * (null.loss - loss.floor)


class Saturation:
    """The rule that ends a plain path once the deviance is a small share of that of its first crowded fit."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._share = _SATURATED_WITH_PRODUCTS if problem.design.has_products else _SATURATED
        self._first: float | None = None

    def __call__(self, fit: Fit) -> End | None:
        if not is_crowded(self._problem, fit.penalised):
            return None
        deviance = fit.penalised.loss - self._problem.loss.floor
        self._first = deviance if self._first is None else self._first
        return End.SATURATION if deviance <= self._share * self._first else None
