"""Checks of what users write in CVXPY."""

from typing import Any

import cvxpy as cp
from cvxpy.reductions.eval_params import replace_params_with_consts
from cvxpy.transforms import indicator


def convex_scalar(value: Any, subject: str) -> cp.Expression:
    """What a user's function returned: an expression, perhaps beside constraints on variables of its own."""
    if isinstance(value, tuple) and len(value) == 2:
        return convex_scalar(value[0], subject) + indicator(convex_constraints(value[1], subject))
    value = cp.Constant(value) if isinstance(value, int | float) else value
    if not (isinstance(value, cp.Expression) and value.is_scalar()):
        got = f"one of shape {value.shape}" if isinstance(value, cp.Expression) else type(value).__name__
        raise ValueError(f"{subject} must return a convex scalar CVXPY expression, not {got}.")
    value = replace_params_with_consts(value)  # alpha must be the only parameter
    if not value.is_convex():
        raise ValueError(
            f"{subject} is not convex by CVXPY's rules, which find it {value.curvature.lower()}. "
            "For a concave function of norms, subclass GroupPenalty."
        )
    return _continuous(value, subject)


def convex_constraints(constraints: Any, subject: str) -> list:
    constraints = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    for constraint in constraints:
        if not isinstance(constraint, cp.Constraint):
            raise ValueError(
                f"{subject} must give a list of CVXPY constraints, but has a {type(constraint).__name__}."
            )
        if not _continuous(constraint, subject).is_dcp():
            raise ValueError(
                f"{subject} has a constraint that is not convex by CVXPY's rules: {str(constraint)[:80]}."
            )
    return constraints


def _continuous(node: Any, subject: str) -> Any:
    if any(variable.attributes["boolean"] or variable.attributes["integer"] for variable in node.variables()):
        raise ValueError(f"{subject} has an integer variable, so the problem is not convex.")
    return node
