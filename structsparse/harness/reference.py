"""The conic solver for a problem that is to be checked, and the distance to its answers."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, block_norms
from ..errors import TooLargeError
from ..solvers.certificate import objective_size
from ..solvers.conic import ConicSolver, GeneralSolver
from ..solvers.conic.program import ConicProgram
from ..solvers.lla import iterates, off_the_saddle, relative_distance
from ..solvers.problem import Problem
from ..solvers.records import ORIGIN, Certificate, Point

TOL, MAX_ITER = 1e-7, 100_000  # the reference's own, whatever the model was given
FULL_COLUMNS = 1_000  # past so many, a full conic solve takes longer than anyone waits for a check
# Of the size of the response. Overlapping norms select cascades of ever smaller terms, and at a residual near
# 1e-10 neither solver can tell those below this from zero.
RESOLUTION = 1e-8
_ARRIVED, _SETTLED = 1e-3, 1e-6  # relative distances between LLA steps
_LEAST_SHARE = 1e-5  # of the null loss
_MOST_STEPS = 1000

ReferenceSolver = ConicSolver | GeneralSolver


class Distance(NamedTuple):
    objective: float = np.nan
    fitted: float = np.nan
    coef: float = np.nan
    same_support: bool | None = None
    unresolved: int = 0  # terms that only one answer selects, and that are below the resolution

    def within(self, tolerance: float) -> bool:
        return abs(self.objective) <= tolerance / 100 and self.fitted <= tolerance


def reference_solver(problem: Problem) -> ReferenceSolver:
    """On all terms if there are few, and else on those that the answers turn out to need."""
    if not ConicSolver.accepts(problem):  # nothing bounds the terms that would be left out
        return GeneralSolver(problem, TOL, MAX_ITER)
    if problem.design.n_columns <= FULL_COLUMNS:
        with suppress(TooLargeError):
            return ConicSolver(problem, TOL, MAX_ITER)
    return ConicSolver(problem, TOL, MAX_ITER, restricted=True)


def distance(program: ConicProgram, point: Point, reference: Point, alpha: float, anchor: Point) -> Distance:
    ours, theirs = (program.objective(each, alpha, anchor) for each in (point, reference))
    difference = (program.penalty.vector(point) - program.penalty.vector(reference)) * program.lengths
    apart = block_norms(difference, program.penalty.sizes) / program.unit
    unshared = apart[np.isin(program.terms, np.setxor1d(point.terms, reference.terms))]
    loss, size = program.problem.loss, objective_size(abs(theirs), program.unit)
    if not loss.is_smooth:  # at a kink, an exact fit's rounding reaches the objective unsquared
        size = max(abs(theirs), _LEAST_SHARE * loss.null_curvature() * program.unit**2)
    return Distance(
        (ours - theirs) / size,
        fitted_distance(program.problem, point, reference),
        float(apart.max(initial=0)),
        bool((unshared < RESOLUTION).all()),
        int((unshared < RESOLUTION).sum()),
    )


def fitted_distance(problem: Problem, point: Point, other: Point) -> float:
    difference = problem.loss.identified(problem.predictor(point) - problem.predictor(other))
    return float(np.abs(difference).max() / problem.unit)


def end_of_lla(solver: ReferenceSolver, point: Point, alpha: float, lowest: float) -> Point:
    """Where the steps from the convex fit lead: to `point`, a strict local minimum, if they come near it.

    They are not followed below the objective `lowest`, as they never rise again.
    """
    for count, (step, moved) in enumerate(iterates(solver, alpha, ORIGIN, tight=False)):
        if np.array_equal(step.point.terms, point.terms) and relative_distance(step.point, point) < _ARRIVED:
            return point
        if solver.objective(step.point, alpha) < lowest:
            return step.point
        if moved < _SETTLED or count == _MOST_STEPS:
            break
    return off_the_saddle(solver, step._replace(certificate=Certificate(True, np.nan, np.nan))).point


def orphans(problem: Problem, terms: Ints) -> int:
    """How many selected products lack the parents that the penalty declares."""
    layout = problem.design.layout(terms)
    needed = {"strong": 2, "weak": 1}.get(problem.structure.hierarchy, 0)
    _, *parents = layout.take(~layout.is_main)
    return int((np.isin(parents, terms).sum(axis=0) < needed).sum())
