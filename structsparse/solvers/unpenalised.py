"""Newton's method on a few columns: the null fit, refits, and the test for separation."""

import numpy as np
from scipy.linalg import lstsq, null_space
from scipy.linalg.lapack import dposv

from ..arrays import Floats, Ints, block_norms
from ..losses import Loss
from .problem import Problem
from .records import Point, Solution

_MAX_STEPS = 60
_LEAST_CURVATURE = 1e-15
_NEARLY_PERFECT = 0.01  # the curvature of a row that may be on its way to infinity


def newton_step(
    columns: Floats, loss: Loss, eta: Floats, ridge: Floats | None = None, coef: Floats | None = None
) -> Floats:
    """The least-norm Newton step for the loss, plus ridge @ coef^2 / 2 if given."""
    root = np.sqrt(loss.weights * np.maximum(loss.curvature(eta), _LEAST_CURVATURE))
    weighted, response = columns * root, -loss.gradient(eta) / root
    if ridge is not None and ridge.any():
        weighted, response = (
            np.hstack([weighted, np.diag(np.sqrt(ridge))]),
            np.r_[response, -np.sqrt(ridge) * coef],
        )
    scale = np.linalg.norm(weighted, axis=1)
    scale[scale == 0] = 1
    weighted /= scale[:, None]
    if 0 < len(columns) < len(response):  # the normal equations are far quicker, where they lose few digits
        factor, step, failed = dposv(weighted @ weighted.T, weighted @ response)
        if not failed and factor.diagonal().min() > 1e-2:
            return step / scale
    return lstsq(weighted.T, response, cond=1e-11, lapack_driver="gelsy", check_finite=False)[0] / scale


def has_perfect_rows(loss: Loss, eta: Floats) -> bool:
    """Without one, nothing diverges."""
    return loss.can_separate and bool(loss.curvature(eta).min() <= _NEARLY_PERFECT)


def separating_terms(problem: Problem, terms: Ints, eta: Floats) -> Ints | None:
    """Of these terms, unshrunk in a nearly stationary fit, those that go to infinity, the fastest first.

    If the Newton step moves every predictor by less than 1, it turns the residual into an interior dual
    point, which proves that a minimiser exists. Separated rows move by about 1 at every step, for ever.
    """
    if len(terms) == 0:
        return None
    loss, columns = problem.loss, _with_intercept(problem, terms)
    for _ in range(3):
        step = newton_step(columns, loss, eta)
        move = step @ columns
        if np.abs(move).max() < 0.5:
            # Below the floor on the curvature, a row's steps do not show. Can such rows move on their own?
            shown = loss.curvature(eta) >= 10 * _LEAST_CURVATURE
            if shown.all() or _rank(columns[:, shown]) == _rank(columns):
                return None
            step = np.linalg.norm(null_space(columns[:, shown] @ columns[:, shown].T), axis=1)
            break
        eta = eta + move / max(1, np.abs(move).max() / 2)
    speeds = (step * np.sqrt(columns**2 @ loss.weights))[problem.design.has_intercept :]
    speeds = block_norms(speeds, problem.design.term_sizes(terms))
    return terms[np.argsort(-speeds)[: np.count_nonzero(speeds >= 0.05 * speeds.max())]]


def _rank(columns: Floats) -> int:
    return int(np.linalg.matrix_rank(columns)) if columns.size else 0


def _with_intercept(problem: Problem, terms: Ints) -> Floats:
    design = problem.design
    return np.vstack([np.ones((int(design.has_intercept), design.n_rows)), design.take(terms)])


def null_fit(problem: Problem) -> tuple[Point, Ints | None]:
    """The fit of the intercept and the unpenalised terms, and those of them that separate the data."""
    design = problem.design
    free = np.flatnonzero(design.free & (design.sizes > 0))
    intercept = problem.loss.rough_intercept() if design.has_intercept else 0.0
    point = Point(free, design.sizes[free], np.zeros(design.sizes[free].sum()), intercept)
    if len(free) == 0 and (problem.loss.quadratic or not design.has_intercept):
        return point, None
    point, eta, _ = _minimise(problem, point, 1e-9)
    selected = block_norms(point.coef, point.sizes) > 0
    point = Point(
        free[selected], point.sizes[selected], point.coef[selected.repeat(point.sizes)], point.intercept
    )
    return point, separating_terms(problem, free, eta) if has_perfect_rows(problem.loss, eta) else None


def refit(problem: Problem, solution: Solution, tol: float) -> Solution:
    """Drop all of the penalty but its ridge on the selected terms. Both fits must converge."""
    if len(solution.point.terms) == 0:
        return solution
    point, eta, settled = _minimise(problem, solution.point, min(tol, 1e-7))
    separating = separating_terms(problem, point.terms, eta) if problem.may_diverge(0.0) else None
    converged = solution.certificate.converged and settled and separating is None
    certificate = solution.certificate._replace(converged=converged)
    return solution._replace(
        point=point, certificate=certificate, loss=problem.loss.value(eta), separating=separating
    )


def _minimise(problem: Problem, point: Point, tol: float) -> tuple[Point, Floats, bool]:
    """The loss and ridge over the point's terms: the minimiser, its eta, and whether the steps settled."""
    loss, columns, first = (
        problem.loss,
        _with_intercept(problem, point.terms),
        int(problem.design.has_intercept),
    )
    coef, ridge = np.concatenate([[point.intercept] * first, point.coef]), np.zeros(len(columns))
    if problem.ridge:
        ridge[first:] = problem.ridge_weights(point.terms)[0]

    def objective(coef: Floats, eta: Floats) -> float:
        return loss.value(eta) + float(ridge @ coef**2) / 2

    eta, unit = loss.offset + coef @ columns, problem.unit
    for _ in range(_MAX_STEPS):
        step = newton_step(columns, loss, eta, ridge, coef)
        move = step @ columns
        settled = loss.quadratic or bool(np.abs(move).max() <= tol * unit)
        limit = np.inf if settled else objective(coef, eta) * (1 + 1e-13)
        while (
            not settled and objective(coef + step, eta + move) > limit and np.abs(move).max() > 1e-12 * unit
        ):
            step, move = step / 2, move / 2
        coef, eta = coef + step, eta + move
        if settled:
            break
    return point._replace(coef=coef[first:], intercept=float(coef[:first].sum())), eta, settled
