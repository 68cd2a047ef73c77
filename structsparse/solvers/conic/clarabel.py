"""One checked call of Clarabel."""

import warnings
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.utilities.debug_tools import node_count

from ...arrays import Floats
from ...errors import ConicError
from .refine import refine

# Shorter steps rescue the power and exponential cones.
ATTEMPTS: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.8},
    {"max_step_fraction": 0.6, "equilibrate_enable": False},
)
_MANY_NODES = 3_000

# That advice is for whoever wrote the problem, and here the user did not.
warnings.filterwarnings("ignore", ".*too many subexpressions", module=r"structsparse\.")


def tolerances(tol: float) -> dict[str, Any]:
    tol = max(tol, 1e-10)  # below that, Clarabel stalls
    return {"tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": tol, "max_threads": 1}


def compiled(problem: cp.Problem) -> tuple[dict, Any, Any]:
    # A general exponent needs one atom per group, and CVXPY's default memory grows with their square.
    backend = cp.SCIPY_CANON_BACKEND if node_count(problem.objective) > _MANY_NODES else None
    return problem.get_problem_data(cp.CLARABEL, canon_backend=backend, solver_opts={})


def unpack(problem: cp.Problem, result: Any, x: Floats, chain: Any, inverse: Any) -> None:
    """Set the variables from x. Callers certify it themselves, so no status needs a warning of its own."""
    fields = {name: getattr(result, name) for name in ("obj_val", "z", "solve_time", "iterations")}
    with np.errstate(all="ignore"):
        problem.unpack_results(SimpleNamespace(**fields, x=x, status="Solved"), chain, inverse)


def solve(problem: cp.Problem, refined: bool = True) -> float:
    """Set the variables to a minimiser and return the objective there, or raise ConicError."""
    if not problem.variables():
        return float(problem.objective.value)
    data, chain, inverse = compiled(problem)
    best, least = None, np.inf
    for attempt in ATTEMPTS:
        result = chain.solve_via_data(problem, data, solver_opts=tolerances(0) | attempt)
        error = max(result.r_prim, result.r_dual, abs(result.obj_val - result.obj_val_dual))
        if str(result.status) in ("Solved", "AlmostSolved") and error < least:
            best, least = result, error
            if str(result.status) == "Solved" or error < 1e-8:
                break
    if best is None:
        raise ConicError(f"Clarabel ended with status {result.status}.")
    x = refine(data, np.array(best.x), np.array(best.s), np.array(best.z))[0] if refined else np.array(best.x)
    unpack(problem, best, x, chain, inverse)
    return float(problem.objective.value)
