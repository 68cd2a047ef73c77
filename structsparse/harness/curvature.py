"""Whether a stationary point of a concave penalty is a local minimum."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, block_norms
from ..penalties import GroupPenalty
from ..solvers.designs import centre
from ..solvers.hessian import group_hessian
from ..solvers.problem import Problem
from ..solvers.records import Point, Solver

_MARGIN = 1e-9
_PROBE = 1e-4


def local_shape(problem: Problem, solver: Solver, point: Point, alpha: float) -> int:
    """1 at a strict local minimum, -1 at a saddle, and 0 where second order cannot tell."""
    design, loss, penalty = problem
    mean = loss.mean(loss.offset + design.predictor(point))
    curvature, columns = loss.weights * loss.variance(mean), design.columns(point.terms)
    if design.has_intercept:
        centre(columns, curvature / curvature.sum())
    columns *= np.sqrt(curvature)
    if not isinstance(penalty, GroupPenalty):
        return _by_contraction(solver, point, alpha, columns)
    norms, levels = block_norms(point.coef, point.sizes), alpha * design.weights[point.terms]
    slopes = penalty.derivative(norms, levels)
    bends = -penalty.fold.concavity * ((slopes > 0) & (slopes < levels))
    hessian = group_hessian(columns @ columns.T, point.coef, point.sizes, slopes, bends)
    lengths = np.linalg.norm(columns, axis=1)
    least = np.linalg.eigvalsh(hessian / lengths / lengths[:, None]).min(initial=1)
    pulls = block_norms(design.rows[design.start[1] :] @ (loss.weights * (loss.y - mean)), design.sizes)
    tied = (pulls > (1 - _MARGIN) * alpha * design.weights) & (design.sizes > 0)
    tied[point.terms] = False
    return -1 if least < -_MARGIN else int(least > _MARGIN and not tied.any())


def _by_contraction(solver: Solver, point: Point, alpha: float, columns: Floats) -> int:
    """Overlapping norms have kinks on the support too. But LLA steps contract only at a minimum."""
    if len(point.coef) == 0:
        return 1
    direction, rate = np.random.default_rng(0).standard_normal(len(point.coef)) * point.coef, 0.0
    for _ in range(20):
        size = _PROBE * min(alpha, float(np.linalg.norm(point.coef))) or _PROBE
        probe = replace(point, coef=point.coef + size * direction / np.linalg.norm(direction))
        image = solver.solve(alpha, probe, tight=True).point
        if not np.array_equal(image.terms, point.terms):
            return 0
        direction = image.coef - point.coef
        rate = float(np.linalg.norm(direction) / size)
        if rate < 0.1:
            break
    if rate > 1.01:
        return -1
    return int(rate < 0.99 and np.linalg.matrix_rank(columns) == len(columns))
