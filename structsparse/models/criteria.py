"""Rules that pick one alpha of a path."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from ..arrays import Floats, Mask
from ..solvers.path import End, Fits
from ..solvers.problem import Problem
from ..solvers.records import Solution
from ..solvers.stretches import Solutions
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


def degrees_of_freedom(problem: Problem, widths: Any) -> Any:
    """Of each output, given the coefficients' number: the intercept plus the selected terms' ranks."""
    return problem.design.has_intercept + widths // problem.design.outputs


def information(rule: str, prepared: Standardised, solutions: Solutions, null: Solution) -> Floats:
    """-2 log likelihood + cost * df * n / (n - df - 1), for each fit. The last factor bars a saturated one.

    Where y may vary more than the likelihood says, the deviance over one dispersion takes the first place.
    """
    design, loss, total = prepared.problem.design, prepared.problem.loss, prepared.total_weight
    if total < min(design.n_rows, max(3, design.n_rows / 10)):
        raise ValueError(
            f"{rule.upper()} reads sample_weight as counts of rows, but {design.n_rows} weights sum to "
            f"{total:.3g}. Scale them to sum to the number of observations, or use cross-validation."
        )
    costs = _costs(rule, prepared, solutions)
    misfits = np.array([loss.misfit(value, null.loss, total) for value in solutions.losses.tolist()])
    if (least := loss.least_dispersion) is None:
        return misfits + costs
    # The dispersion is that of a pilot: the best fit if each has its own, which is its mean deviance
    # (the extended quasi-likelihood of Nelder & Pregibon 1987).
    count, perfect = total * design.outputs, loss.misfit(loss.floor, null.loss, total)
    deviances = misfits - perfect
    own = np.maximum(deviances / count, least)
    pilot = solutions[int(np.argmin(deviances / own + count * np.log(own) + costs))]
    return perfect + deviances / np.fmax(dispersion(prepared, pilot) or 0, least) + costs


def _costs(rule: str, prepared: Standardised, solutions: Solutions) -> Floats:
    design, loss, full = (
        prepared.problem.design,
        prepared.problem.loss,
        leaves_no_freedom(prepared, solutions),
    )
    n, df = _observations(prepared), degrees_of_freedom(prepared.problem, solutions.points.widths)
    free_outputs = design.outputs - loss.couples_outputs
    costs = (2 if rule == "aic" else np.log(n)) * free_outputs * df * n / np.where(full, 1, n - df - 1)
    if rule == "ebic":
        terms, counts = design.n_terms, solutions.points.selected.sum(axis=1)
        chosen = np.minimum(counts, terms // 2)  # the count of subsets falls past the middle
        costs += 2 * _EBIC_GAMMA * (gammaln(terms + 1) - gammaln(chosen + 1) - gammaln(terms - chosen + 1))
    return np.where(full, np.inf, costs)


def _observations(prepared: Standardised) -> float:
    """Rows or events, by weight. Rounded, so that a whole number of them is one."""
    return round(prepared.total_weight * prepared.problem.loss.informative_share, 9)


def leaves_no_freedom(prepared: Standardised, solutions: Solutions) -> Mask:
    """Whether a fit is too large to have an information criterion."""
    return degrees_of_freedom(prepared.problem, solutions.points.widths) >= _observations(prepared) - 1


def dispersion(prepared: Standardised, solution: Solution) -> float | None:
    """Pearson's statistic over the residual degrees of freedom, for a loss with a `variance`."""
    problem, n = prepared.problem, prepared.total_weight
    if (pearson := problem.loss.pearson(problem.predictor(solution.point))) is None:
        return None
    left = n - degrees_of_freedom(problem, len(solution.point.coef))
    return pearson * n / left if left > 0 else np.nan


def is_crowded(problem: Problem, solutions: Solutions) -> Mask:
    """Whether a fit has as many coefficients as rows, or events."""
    rows = round(problem.design.n_rows * problem.loss.informative_share)
    return degrees_of_freedom(problem, solutions.points.widths) >= rows


def is_all_but_separated(problem: Problem, solutions: Solutions, null: Solution) -> Mask:
    """Whether so little deviance is left that smaller alphas only inflate the coefficients."""
    share, floor = problem.loss.saturation, problem.loss.floor
    return (share > 0) & (solutions.losses - floor < share * (null.loss - floor))


class Saturation:
    """The rule that ends a plain path once the deviance is a small share of that of its first crowded fit."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._share = _SATURATED_WITH_PRODUCTS if problem.design.has_products else _SATURATED
        self._first: float | None = None

    def __call__(self, fits: Fits) -> dict[End, Mask]:
        if not (crowded := is_crowded(self._problem, fits.penalised)).any():
            return {}
        deviances = fits.penalised.losses - self._problem.loss.floor
        self._first = deviances[crowded][0] if self._first is None else self._first
        return {End.SATURATION: crowded & (deviances <= self._share * self._first)}
