"""Rules that pick one alpha of a path."""

import numpy as np
from scipy.special import gammaln

from ..arrays import Floats
from ..solvers.losses import Logistic
from ..solvers.records import Solution
from .bases import Basis

CROSS_VALIDATED = ("cv", "cv-1se")
RULES = (*CROSS_VALIDATED, "bic", "ebic", "aic")
_EBIC_GAMMA = 1.0


def best_index(errors: Floats, standard_errors: Floats | None = None) -> int:
    """The largest alpha with the least error, or within one standard error of it. Near-ties count as ties."""
    best = int(np.argmin(errors))
    slack = 1e-6 * abs(errors[best]) if standard_errors is None else standard_errors[best]
    return int(np.argmax(errors <= errors[best] + slack))


def reason_to_end(alphas: Floats, fold_errors: Floats, crowded: bool) -> str | None:
    if _has_turned_up(alphas, fold_errors):
        return "validation error rose"
    errors = fold_errors.mean(axis=0)
    gain = errors[:-4].min(initial=np.inf) - errors.min()
    return "saturation" if crowded and gain <= 1e-3 * abs(errors.min()) else None


def _has_turned_up(alphas: Floats, fold_errors: Floats) -> bool:
    """Whether alpha is well below its best value, and the last few errors are all clearly above the best."""
    best = best_index(fold_errors.mean(axis=0))
    if alphas[-1] > 0.6 * alphas[best] or len(alphas) - best <= 3 or len(fold_errors) < 2:
        return False
    # Differences within a fold: most of the spread between folds is common to all alphas.
    rises = fold_errors[:, -3:] - fold_errors[:, [best]]
    clear = 2 * rises.std(axis=0, ddof=1) / np.sqrt(len(rises)) + 0.02 * abs(fold_errors[:, best].mean())
    return bool((rises.mean(axis=0) > clear).all() and rises[:, -1].mean() > rises[:, 0].mean())


def degrees_of_freedom(basis: Basis, solution: Solution) -> int:
    """The intercept plus the ranks of the selected terms."""
    return basis.problem.design.has_intercept + len(solution.point.coef)


def information(rule: str, basis: Basis, solution: Solution, null: Solution) -> float:
    """-2 log likelihood + cost * df * n / (n - df - 1). The last factor bars a saturated fit."""
    n, df = basis.total_weight, degrees_of_freedom(basis, solution)
    if n < min(len(basis.loss.y), max(3, len(basis.loss.y) / 10)):
        raise ValueError(
            f"{rule.upper()} reads sample_weight as counts of rows, but {len(basis.loss.y)} weights sum to "
            f"{n:.3g}. Scale them to sum to the number of observations, or use cross-validation."
        )
    if df >= n - 1:
        return np.inf
    misfit = 2 * n * solution.loss
    if basis.loss.quadratic:  # the variance is estimated; an exact fit leaves only rounding
        misfit = n * np.log(max(2 * solution.loss, 1e-14 * null.loss, 1e-300))
    value = misfit + (2 if rule == "aic" else np.log(n)) * df * n / (n - df - 1)
    if rule == "ebic":
        terms, chosen = basis.problem.design.n_terms, len(solution.point.terms)
        chosen = min(chosen, terms // 2)  # the count of subsets falls again past the middle
        value += 2 * _EBIC_GAMMA * (gammaln(terms + 1) - gammaln(chosen + 1) - gammaln(terms - chosen + 1))
    return float(value)


def is_crowded(basis: Basis, solution: Solution) -> bool:
    """Whether a fit has as many coefficients as rows."""
    return degrees_of_freedom(basis, solution) >= len(basis.loss.y)


def is_all_but_separated(basis: Basis, solution: Solution, null: Solution) -> bool:
    """Whether a classifier has so little deviance left that smaller alphas only inflate its coefficients."""
    return isinstance(basis.loss, Logistic) and solution.loss <= 1e-3 * null.loss
