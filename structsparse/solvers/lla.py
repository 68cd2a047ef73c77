"""Local linear approximation (Zou & Li 2008): a concave penalty as a series of convex ones, for any solver.

Step 0 solves the tangent penalty at zero. Each further step solves the tangent at the last solution, which
lies above the penalty, so the objective never rises.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import block_norms
from .protocol import Solver
from .records import ORIGIN, Point, Solution

_STEPS_PER_LOOK = 5  # the certificate is computed at least this often
_PROBE = 1e-4  # the relative size of the disturbance that tests a fixed point
_MOST_PROBES = 20
_MOST_ESCAPES = 10
UNSTABLE, STABLE = 1.01, 0.99  # rates of `disturb` beyond which a verdict is safe from rounding


def fixed_steps(solver: Solver, alpha: float, steps: int, tight: bool) -> Solution:
    """Step 0 and this many more. The certificate is that of the last convex problem."""
    solution = solver.solve(alpha, ORIGIN, tight)
    passes = solution.n_iter
    for _ in range(steps):
        if solution.certificate.converged:  # else the later steps would build on a wrong one
            solution = solver.solve(alpha, solution.point, tight)
            passes += solution.n_iter
    return solution._replace(n_iter=passes)


def iterates(solver: Solver, alpha: float, anchor: Point, tight: bool) -> Iterator[tuple[Solution, float]]:
    """Each step's solution, and how far it moved relative to its largest term."""
    while True:
        solution = solver.step(alpha, anchor, tight)
        yield solution, relative_distance(solution.point, anchor)
        anchor = solution.point


def fixed_point(solver: Solver, alpha: float, anchor: Point = ORIGIN, tight: bool = True) -> Solution:
    """The steps until they settle. The certificate is that of the concave problem."""
    tol, passes, last = solver.tol, 0, np.inf
    if tight:  # only the last few steps need all their digits
        rough = fixed_point(solver, alpha, anchor, tight=False)
        if not rough.certificate.converged:
            return rough
        anchor, passes = rough.point, rough.n_iter
    for count, (step, moved) in enumerate(iterates(solver, alpha, anchor, tight), 1):
        passes += step.n_iter
        if step.unbounded:
            return step
        # A slightly inexact step does no harm, as only the last point is certified.
        failed = step.certificate.kkt > (tol if step.n_iter >= solver.max_iter else 1e3 * tol)
        exhausted = failed or count >= solver.max_iter
        if moved > 10 * tol and count % _STEPS_PER_LOOK and not exhausted:
            continue
        checked = solver.assess(step.point, alpha)
        kkt = checked.certificate.kkt
        # Past tol, go on while steps still gain: they converge slowly, so the point lags behind the residual.
        settled = kkt <= tol and (kkt >= last or kkt <= 0.003 * tol or not tight)
        if settled or exhausted or checked.unbounded or (moved <= 1e-3 * tol and kkt >= last):
            break
        last = kkt
    return checked._replace(n_iter=passes)


def relative_distance(point: Point, other: Point) -> float:
    """The largest difference in a term's magnitude, which is all that a tangent depends on."""
    if np.array_equal(point.terms, other.terms):
        ours, theirs = (block_norms(each.coef, each.sizes) for each in (point, other))
    else:
        ours, theirs = (
            each.magnitudes(np.concatenate([point.terms, other.terms])) for each in (point, other)
        )
    return float(
        np.abs(ours - theirs).max(initial=0) / (max(ours.max(initial=0), theirs.max(initial=0)) or 1)
    )


class Disturbance(NamedTuple):
    rate: float  # by which a step multiplies the most persistent disturbance
    image: Point  # the last step's solution
    same_terms: bool


def disturb(solver: Solver, point: Point, alpha: float) -> Disturbance:
    """Power iteration on the steps around a fixed point. They contract at a minimum, but not at a saddle."""
    direction = np.random.default_rng(0).standard_normal(len(point.terms)).repeat(point.sizes) * point.coef
    size, left = _PROBE * min(alpha or np.inf, float(np.linalg.norm(point.coef))), 1.0
    for _ in range(_MOST_PROBES):
        probe = point._replace(coef=point.coef + size * direction / np.linalg.norm(direction))
        image = solver.step(alpha, probe, tight=True).point
        if not np.array_equal(image.terms, point.terms):
            return Disturbance(
                relative_distance(image, point) / relative_distance(probe, point), image, False
            )
        direction = image.coef - point.coef
        rate = float(np.linalg.norm(direction) / size)
        left *= rate
        if not 1e-3 < left < 1e3:
            break
    return Disturbance(rate, image, True)


def off_the_saddle(solver: Solver, solution: Solution) -> Solution:
    """The solution itself, or if it is a saddle, the local minimum below it.

    Only a symmetry leads to a saddle, as when one column is given twice in different units.
    """
    for _ in range(_MOST_ESCAPES if solver.keeps_symmetry else 0):
        point, alpha = solution.point, solution.alpha
        if len(point.terms) < 2 or not solution.certificate.converged:
            break
        rate, image, same_terms = disturb(solver, point, alpha)
        if rate <= UNSTABLE:
            break
        if same_terms:  # go well along the unstable direction, as steps leave a saddle slowly at first
            direction = image.coef - point.coef
            reach = (block_norms(direction, point.sizes) / block_norms(point.coef, point.sizes)).max()
            image = point._replace(coef=point.coef + max(1, 0.1 / reach) * direction)
        lower = solver.follow(solution._replace(point=image), np.array([alpha]), tight=True).last
        if not lower.certificate.converged:
            break
        solution = lower._replace(n_iter=solution.n_iter + lower.n_iter)
        if relative_distance(lower.point, point) < _PROBE:  # it came back
            break
    return solution
