"""Local linear approximation: the same steps for every solver."""

from dataclasses import replace

import numpy as np

from .records import Point, Solution, Solver

ORIGIN = Point(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), np.empty(0), 0.0)


def lla(
    solver: Solver,
    alpha: float,
    steps: int | None,
    tol: float,
    max_iter: int,
    anchor: Point = ORIGIN,
    tight: bool = True,
) -> Solution:
    """Step 0 solves the convex penalty. Each further step solves the tangent penalty at the last solution.

    With a number of steps, the certificate is that of the last convex problem. With None the steps run to a
    fixed point, and it is that of the concave problem.
    """
    solution = solver.solve(alpha, anchor, tight)
    if solver.convex:
        return solution
    passes = solution.n_iter
    if steps is not None:
        for _ in range(steps):
            if solution.certificate.converged:  # else the later steps would build on a wrong one
                solution = solver.solve(alpha, solution.point, tight)
                passes += solution.n_iter
        return replace(solution, n_iter=passes)
    last = np.inf
    for step in range(max_iter + 1):
        if solution.unbounded:
            return solution
        checked = solver.assess(solution.point, alpha)
        kkt = checked.certificate.kkt
        # Past tol, go on while steps still gain: they converge slowly, so the point lags behind the residual.
        settled = kkt <= tol and (kkt >= last or kkt <= 0.003 * tol or not tight)
        # A slightly inexact step does no harm, as only the last point is certified.
        if settled or max(step, solution.n_iter) >= max_iter or not solution.certificate.kkt <= 1e3 * tol:
            break
        solution, last = solver.solve(alpha, checked.point, tight), kkt
        passes += solution.n_iter
    return replace(checked, n_iter=passes)
