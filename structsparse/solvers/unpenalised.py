"""Newton's method on a few columns: the null fit, refits, and the test for separation."""

import numpy as np
from scipy.linalg import lstsq, null_space
from scipy.linalg.lapack import dposv

from ..arrays import Floats, Ints, block_norms
from ..errors import TooLargeError
from ..losses import Loss
from .problem import Problem
from .records import ORIGIN, Point, Solution

_MOST_WRITTEN = 2**26  # entries
_MAX_STEPS = 60
_LEAST_CURVATURE = 1e-15
_FLAT = 1e-10  # of its curvature at eta = 0, what a direction keeps once it has all but run away


def newton_step(
    columns: Floats, loss: Loss, eta: Floats, ridge: Floats | None = None, coef: Floats | None = None
) -> Floats:
    """The least-norm Newton step for the loss, plus ridge @ coef^2 / 2 if given."""
    weighted, response = loss.least_squares(eta, columns, _LEAST_CURVATURE)
    if ridge is not None and ridge.any():
        weighted = np.hstack([weighted, np.diag(np.sqrt(ridge))])
        response = np.r_[response, -np.sqrt(ridge) * coef]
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
    return loss.has_perfect_rows(eta)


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
        move = loss.identified(step @ columns)
        if np.abs(move).max() < 0.5:
            if not (step := _hidden_escape(loss, columns, eta)).any():
                return None
            break
        eta = eta + move / max(1, np.abs(move).max() / 2)
    first = problem.design.has_intercept * problem.design.outputs
    speeds = (problem.balanced(step) * np.sqrt(columns**2 @ loss.weights))[first:]
    speeds = block_norms(speeds, problem.design.term_sizes(terms))
    return terms[np.argsort(-speeds)[: np.count_nonzero(speeds >= 0.05 * speeds.max())]]


def _hidden_escape(loss: Loss, columns: Floats, eta: Floats) -> Floats:
    """Each coefficient's part in the directions that are already too flat for Newton's steps to show."""
    if loss.has_level and not loss.couples_outputs:
        # Each entry of eta has its own curvature. Can those below the floor on it move on their own?
        shown = loss.curvature(eta) >= 10 * _LEAST_CURVATURE
        if shown.all() or _rank(columns[:, shown]) == _rank(columns):
            return np.zeros(len(columns))
        return np.linalg.norm(null_space(columns[:, shown] @ columns[:, shown].T), axis=1)
    scale = np.linalg.norm(columns, axis=1, keepdims=True)
    scale[scale == 0] = 1
    at_zero, here = (loss.least_squares(at, columns / scale, 1e-300)[0] for at in (np.zeros_like(eta), eta))
    curvatures, axes = np.linalg.eigh(at_zero @ at_zero.T)
    seen = curvatures > _FLAT * curvatures[-1]
    axes = axes[:, seen] / np.sqrt(curvatures[seen])
    shares, directions = np.linalg.eigh(axes.T @ (here @ here.T) @ axes)
    return np.linalg.norm(axes @ directions[:, shares < _FLAT] / scale, axis=1)


def _rank(columns: Floats) -> int:
    return int(np.linalg.matrix_rank(columns)) if columns.size else 0


def _with_intercept(problem: Problem, terms: Ints) -> Floats:
    design = problem.design
    if design.is_sparse and (width := design.term_widths(terms).sum()) * design.n_rows > _MOST_WRITTEN:
        raise TooLargeError(
            f"{width:,} sparse columns are unpenalised, refitted or left unshrunk: too many to "
            f"write out on {design.n_rows:,} rows. Use a larger alpha or a convex penalty, without refit."
        )
    ones = np.ones((int(design.has_intercept), design.n_rows))
    return design.for_each_output(np.vstack([ones, design.take(terms)]))


def null_fit(problem: Problem) -> tuple[Point, Ints | None]:
    """The fit of the intercept and the unpenalised terms, and those of them that separate the data."""
    design = problem.design
    free = np.flatnonzero(design.free & (design.sizes > 0))
    levels = problem.loss.rough_intercepts() if design.has_intercept else np.zeros(design.outputs)
    sizes = design.term_sizes(free)
    point = Point(free, sizes, np.zeros(sizes.sum()), design.as_intercept(levels))
    if len(free) == 0 and (
        problem.loss.quadratic or not design.has_intercept or _is_level(problem.loss, levels)
    ):
        return point, None
    point, eta, _ = _minimise(problem, point, 1e-9)
    selected = block_norms(point.coef, point.sizes) > 0
    point = Point(
        free[selected], point.sizes[selected], point.coef[selected.repeat(point.sizes)], point.intercept
    )
    return point, separating_terms(problem, free, eta) if has_perfect_rows(problem.loss, eta) else None


def _is_level(loss: Loss, intercepts: Floats) -> bool:
    """Whether these are the best, to rounding."""
    slopes = loss.gradient(loss.empty_predictor(intercepts)).reshape(loss.outputs, -1)
    return bool(np.abs(slopes.sum(axis=1)).max() < 1e-14 * np.abs(slopes).sum())


def best_intercepts(problem: Problem, eta: Floats) -> float | Floats:
    """Those that are best added to this predictor."""
    loss = problem.loss.bind(problem.loss.y, problem.loss.weights, eta)
    start = ORIGIN._replace(intercept=loss.rough_intercepts())
    return _minimise(problem._replace(loss=loss), start, 1e-9)[0].intercept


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
    design, loss, columns = problem.design, problem.loss, _with_intercept(problem, point.terms)
    first = design.has_intercept * design.outputs
    coef, ridge = np.r_[np.resize(point.intercept, first), point.coef], np.zeros(len(columns))
    if problem.ridge:
        ridge[first:] = problem.ridge_weights(point.terms)[0]

    def objective(coef: Floats, eta: Floats) -> float:
        return loss.value(eta) + float(ridge @ coef**2) / 2

    eta, unit = loss.offset + coef @ columns, problem.unit
    for _ in range(_MAX_STEPS):
        step = problem.balanced(newton_step(columns, loss, eta, ridge, coef))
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
    intercept = design.as_intercept(coef[:first] if first else np.zeros(design.outputs))
    return point._replace(coef=coef[first:], intercept=intercept), eta, settled
