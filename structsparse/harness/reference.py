"""The conic solver's answer to the same problem, and the distance to it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints, block_norms
from ..solvers.conic import ConicProgram
from ..solvers.designs import InteractionDesign
from ..solvers.fast.working_set import WorkingSetSolver
from ..solvers.lla import ORIGIN
from ..solvers.problem import Problem
from ..solvers.records import Point, Solver, TooLargeError

# Past this many columns a full conic solve takes longer than anyone waits for a check.
FULL_COLUMNS = 1_000
_RIVALS = 50


class Distance(NamedTuple):
    objective: float = np.nan
    fitted: float = np.nan
    coef: float = np.nan
    same_support: bool | None = None

    def within(self, tolerance: float) -> bool:
        return abs(self.objective) <= tolerance / 100 and self.fitted <= tolerance


def conic_program(
    problem: Problem, checker: Solver, point: Point, alpha: float, steps: int | None
) -> ConicProgram:
    """On all terms if there are few, and else on those that the answer could need."""
    if not isinstance(checker, WorkingSetSolver):
        return ConicProgram(*problem)
    if problem.design.n_columns <= FULL_COLUMNS:
        try:
            return ConicProgram(*problem)
        except TooLargeError:
            pass
    supports, anchor = [point.terms], point if steps is None and not checker.convex else ORIGIN
    for _ in range(1 + (steps or 0)):
        anchor = checker.solve(alpha, anchor).point
        supports.append(anchor.terms)
    terms = np.unique(np.concatenate([*supports, checker.rivals(_RIVALS)]))
    if isinstance(problem.design, InteractionDesign):
        layout = problem.design.layout(terms)
        terms = np.unique(np.r_[terms, layout.first, layout.second[~layout.is_main]])
    return ConicProgram(*problem, terms)


def distance(
    program: ConicProgram, point: Point, reference: Point, alpha: float, anchor: Point | None
) -> Distance:
    ours, theirs = (program.objective(each, alpha, anchor) for each in (point, reference))
    fitted = np.abs(program.design.predictor(point) - program.design.predictor(reference)).max()
    apart = block_norms((program.vector(point) - program.vector(reference)) * program.lengths, program.sizes)
    return Distance(
        (ours - theirs) / max(abs(theirs), 1e-8 * program.unit**2),
        float(fitted / program.unit),
        float(apart.max(initial=0) / program.unit),
        np.array_equal(point.terms, reference.terms),
    )


def orphans(problem: Problem, terms: Ints) -> int:
    """How many selected products lack the parents that the penalty declares."""
    hierarchy = getattr(problem.penalty, "hierarchy", "none")
    if hierarchy == "none" or not isinstance(problem.design, InteractionDesign):
        return 0
    layout = problem.design.layout(terms)
    parents = np.isin(np.array(layout.take(~layout.is_main)[1:]), terms).sum(axis=0)
    return int((parents < (2 if hierarchy == "strong" else 1)).sum())
