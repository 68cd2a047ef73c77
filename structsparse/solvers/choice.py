"""Which solver gets a problem."""

from .conic import ConicSolver, GeneralSolver
from .fast import FastSolver, method_for
from .path import Settings
from .problem import Problem
from .protocol import Solver


def solver_name(problem: Problem, wanted: str | None) -> str:
    """The fast one wherever the problem has what one of its methods needs."""
    if wanted != "conic" and method_for(problem):
        return "fast"
    if wanted == "fast":
        raise ValueError(
            "This problem has no fast solver, which needs a smooth loss, a sum of norms, and at most bounds "
            "that allow zero on penalised terms. "
            "Use solver='conic'."
        )
    return "conic"


def make_solver(problem: Problem, settings: Settings, n_fits: int = 1) -> Solver:
    """`n_fits` is how many alphas will follow, which decides whether a Gram matrix pays."""
    tol, max_iter = settings.tol, settings.max_iter
    if solver_name(problem, settings.solver) == "fast":
        return FastSolver(problem, tol, max_iter, n_fits, settings.largest_gap)
    if ConicSolver.accepts(problem):
        return ConicSolver(problem, tol, max_iter)
    return GeneralSolver(problem, tol, max_iter, settings.exact_zeros)
