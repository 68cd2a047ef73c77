"""Whether a stationary point of a concave penalty is a local minimum."""

from enum import Enum

import numpy as np

from ..arrays import Floats, block_norms
from ..solvers.conic.checker import Examination
from ..solvers.group_hessian import group_hessian
from ..solvers.lla import STABLE, UNSTABLE, disturb
from ..solvers.problem import Problem
from ..solvers.records import Point
from .reference import ReferenceSolver

_MARGIN = 1e-9


class Nature(Enum):
    STRICT_MINIMUM = 1
    UNKNOWN = 0  # second order cannot tell
    SADDLE = -1


def nature(solver: ReferenceSolver, point: Point, alpha: float, examination: Examination) -> Nature:
    problem, weights = solver.problem, solver.problem.structure.separable_weights
    if not problem.loss.is_smooth:
        return Nature.UNKNOWN
    hessian = _smooth_hessian(problem, point, alpha, examination.eta)
    if weights is None or problem.bounds:
        return _by_contraction(solver, point, alpha, hessian)
    norms = block_norms(point.coef, point.sizes)
    levels = alpha * weights[point.terms]
    lengths = np.sqrt(hessian.diagonal())
    below, slopes, above = (_slopes(problem, norms * (1 + step), levels) for step in (-1e-5, 0, 1e-5))
    hessian = group_hessian(hessian, point.coef, point.sizes, slopes, (above - below) / (2e-5 * norms))
    lengths[lengths == 0] = 1
    least = np.linalg.eigvalsh(hessian / lengths / lengths[:, None]).min(initial=1)
    if least < -1e3 * _MARGIN:  # the second derivatives are differences, and less exact
        return Nature.SADDLE
    idle = ~np.isin(examination.terms, point.terms)
    thresholds = _slopes(problem, np.zeros(idle.sum()), alpha * weights[examination.terms[idle]])
    tied = (examination.score_norms[idle] > (1 - _MARGIN) * thresholds).any()
    return Nature.STRICT_MINIMUM if least > _MARGIN and not tied else Nature.UNKNOWN


def _slopes(problem: Problem, norms: Floats, levels: Floats) -> Floats:
    slopes = np.zeros(len(norms))
    slopes[levels > 0] = problem.shape.derivative(norms[levels > 0], levels[levels > 0])
    return slopes


def _smooth_hessian(problem: Problem, point: Point, alpha: float, eta: Floats) -> Floats:
    """Of the loss and the ridge in the selected terms, with the intercept at its best."""
    design, first = problem.design, problem.design.has_intercept * problem.design.outputs
    columns = np.vstack([np.ones((int(design.has_intercept), design.n_rows)), design.take(point.terms)])
    root = problem.loss.least_squares(eta, design.for_each_output(columns), 1e-300)[0]
    levels, root = root[:first], root[first:]
    if first and len(root):
        root = root - np.linalg.lstsq(levels.T, root.T, rcond=1e-10)[0].T @ levels
    fixed, growing = problem.ridge_weights(point.terms)
    hessian = root @ root.T + np.diag(fixed + alpha * growing)
    if (
        problem.loss.couples_outputs
    ):  # each column's coefficients are held to a sum of zero, as if by curvature
        own = hessian.diagonal().reshape(-1, design.outputs).mean(axis=1)
        hessian += np.kron(np.diag(own), np.full((design.outputs,) * 2, 1 / design.outputs))
    return hessian


def _by_contraction(solver: ReferenceSolver, point: Point, alpha: float, hessian: Floats) -> Nature:
    """Overlapping norms have kinks on the support too. But LLA steps contract only at a minimum."""
    if len(point.coef) == 0:
        return Nature.STRICT_MINIMUM
    rate, _, same_terms = disturb(solver, point, alpha)
    if same_terms and rate > UNSTABLE:
        return Nature.SADDLE
    isolated = same_terms and rate < STABLE and np.linalg.matrix_rank(hessian, hermitian=True) == len(hessian)
    return Nature.STRICT_MINIMUM if isolated else Nature.UNKNOWN
