"""Which solver gets a problem."""

from .conic import ConicSolver, GeneralSolver
from .fast import FastSolver, method_for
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


def make_solver(
    problem: Problem, wanted: str | None, tol: float, max_iter: int, n_fits: int = 1, exact_zeros: bool = True
) -> Solver:
    """`n_fits` is how many alphas will follow, which decides whether a Gram matrix pays.

    Without `exact_zeros`, a solver may save the work of telling zeros from tiny terms.
    """
    if solver_name(problem, wanted) == "fast":
        return FastSolver(problem, tol, max_iter, n_fits)
    return (
        ConicSolver(problem, tol, max_iter)
        if ConicSolver.accepts(problem)
        else GeneralSolver(problem, tol, max_iter, exact_zeros)
    )
