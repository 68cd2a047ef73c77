"""Which solver gets a problem."""

from .conic import ConicSolver
from .fast import FastSolver, method_for
from .problem import Problem
from .protocol import Solver


def solver_name(problem: Problem, wanted: str | None) -> str:
    """The fast one wherever the problem has what one of its methods needs."""
    if wanted != "conic" and method_for(problem):
        return "fast"
    if wanted == "fast":
        raise ValueError(
            "This penalty has no fast solver, which needs a sum over disjoint groups or a table of norms. "
            "Use solver='conic'."
        )
    return "conic"


def make_solver(problem: Problem, wanted: str | None, tol: float, max_iter: int, n_fits: int = 1) -> Solver:
    """`n_fits` is how many alphas will follow, which decides whether a Gram matrix pays."""
    if solver_name(problem, wanted) == "fast":
        return FastSolver(problem, tol, max_iter, n_fits)
    return ConicSolver(problem, tol, max_iter)
