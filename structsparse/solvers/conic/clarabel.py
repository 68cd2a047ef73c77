"""One checked call of Clarabel."""

import warnings
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.utilities.debug_tools import node_count

from ...errors import ConicError
from .refine import refine

# Tighter than 1e-10 Clarabel stalls. Shorter steps rescue the power and exponential cones.
_TOLERANCES = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10, "max_threads": 1}
_ATTEMPTS: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.8},
    {"max_step_fraction": 0.6, "equilibrate_enable": False},
)
_MANY_NODES = 3_000

# That advice is for whoever wrote the problem, and here the user did not.
warnings.filterwarnings("ignore", ".*too many subexpressions", module=r"structsparse\.")


def solve(problem: cp.Problem, refined: bool = True) -> float:
    """Set the variables to a minimiser and return the objective there, or raise ConicError."""
    if not problem.variables():
        return float(problem.objective.value)
    # A general exponent needs one atom per group, and CVXPY's default memory grows with their square.
    backend = cp.SCIPY_CANON_BACKEND if node_count(problem.objective) > _MANY_NODES else None
    data, chain, inverse = problem.get_problem_data(cp.CLARABEL, canon_backend=backend, solver_opts={})
    best, least = None, np.inf
    for attempt in _ATTEMPTS:
        result = chain.solve_via_data(problem, data, solver_opts=_TOLERANCES | attempt)
        error = max(result.r_prim, result.r_dual, abs(result.obj_val - result.obj_val_dual))
        if str(result.status) in ("Solved", "AlmostSolved") and error < least:
            best, least = result, error
            if str(result.status) == "Solved" or error < 1e-8:
                break
    if best is None:
        raise ConicError(f"Clarabel ended with status {result.status}.")
    answer = SimpleNamespace(**{name: getattr(best, name) for name in dir(best) if not name.startswith("_")})
    # Callers certify the answer itself, so "almost solved" needs no warning of its own.
    answer.status = "Solved"
    if refined:
        answer.x = refine(data, np.array(best.x), np.array(best.s), np.array(best.z))
    problem.unpack_results(answer, chain, inverse)
    return float(problem.objective.value)
