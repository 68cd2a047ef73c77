"""A cone program whose objective is loss + alpha * penalty, compiled once and then solved at any alpha and
scale.

    minimise x' P x / 2 + c' x  subject to  A x + s = b,  s in the cones

Only P and c depend on alpha. Cones do not change with scale, so x and the objective can each be brought to
unit size, where Clarabel's tolerances mean what they say, whatever the user's expressions are.
"""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...arrays import Floats
from ...errors import ConicError
from .clarabel import ATTEMPTS, compiled, tolerances, unpack
from .refine import refine

_WELL_SCALED = 100  # the factor by which x, or the objective, may differ from 1
_MOST_RESCALINGS = 4
_RESOLVED = 1e-10  # an objective below this share of its last unit is only Clarabel's error


class UnboundedError(ValueError):
    """The objective falls for ever."""


class Answer(NamedTuple):
    residual: float  # the largest of the primal and dual ones, each relative to the terms that it sums
    gap: float  # relative to the objective
    loss: float  # these two, up to constants
    penalty: float


class ParametricProgram:
    """`size` is a guess at that of the variables, and `value` at that of the objective."""

    def __init__(
        self, loss: cp.Expression, penalty: cp.Expression, constraints: list, size: float, value: float
    ) -> None:
        alpha = cp.Parameter(nonneg=True, value=0.0)
        self._problem = cp.Problem(cp.Minimize(loss + alpha * penalty), constraints)
        self._data, self._chain, self._inverse = compiled(self._problem)
        self._loss = _objective(self._data)
        alpha.value = 1.0
        self._data = compiled(self._problem)[0]
        self._penalty = tuple(whole - part for whole, part in zip(_objective(self._data), self._loss))
        self._size, self._value, self._least_value = size, value, 1e-8 * value

    def solve(self, alpha: float, tol: float, refined: bool) -> Answer:
        """Set the variables to a minimiser. `refined` goes on from Clarabel's answer to rounding error."""
        best: tuple[Answer, Any, Floats] | None = None
        for attempt in ATTEMPTS:
            data, result = self._at_unit_scale(alpha, tolerances(1e-10 if refined else 0.1 * tol) | attempt)
            x, s, z = (np.array(each) for each in (result.x, result.s, result.z))
            if not np.isfinite(np.r_[x, s, z]).all():
                continue
            x, s, z = refine(data, x, s, z) if refined else (x, s, z)
            answer = Answer(
                *self._errors(data, x, s, z),
                *(_at(part, self._size * x) for part in (self._loss, self._penalty)),
            )
            if best is None or max(answer[:2]) < max(best[0][:2]):
                best = answer, result, self._size * x
            if answer.residual <= tol and answer.gap <= 10 * tol:
                break
        if best is None:
            raise ConicError(f"Clarabel ended with status {result.status}.")
        unpack(self._problem, best[1], best[2], self._chain, self._inverse)
        return best[0]

    def _at_unit_scale(self, alpha: float, options: dict) -> tuple[dict, Any]:
        """The scaled data and Clarabel's result, solved again if that shows the scales to be far off."""
        P, c = (own + alpha * other for own, other in zip(self._loss, self._penalty))
        for remaining in reversed(range(_MOST_RESCALINGS)):
            size, value = self._size, self._value
            data = self._data | {
                "P": sparse.csc_array(P * (size**2 / value)),
                "c": c * (size / value),
                "b": self._data["b"] / size,
            }
            result = self._chain.solve_via_data(self._problem, data, solver_opts=options)
            if "PrimalInfeasible" in str(result.status):
                raise ValueError("The problem is infeasible: no coefficients meet all of its constraints.")
            if "DualInfeasible" in str(result.status):
                raise UnboundedError(
                    f"The problem is unbounded: at alpha={alpha:.4g} the objective falls for ever."
                )
            x = np.abs(result.x)
            # Not the sum, in which terms can cancel; and a zero is not a scale.
            found = np.array([x.max(), np.abs(data["c"]) @ x + result.x @ (data["P"] @ result.x) / 2])
            found = np.where(found > _RESOLVED, found, [1, _RESOLVED])
            found[1] = max(found[1], self._least_value / value)
            if (
                not (remaining and np.isfinite(found).all())
                or (np.abs(np.log(found)) < np.log(_WELL_SCALED)).all()
            ):
                break
            self._size, self._value = found * [size, value]
        return data, result

    def _errors(self, data: dict, x: Floats, s: Floats, z: Floats) -> tuple[float, float]:
        P, A, b, c = data["P"], data["A"], data["b"], data["c"]
        primal = np.abs(A @ x + s - b) / (1 + abs(A) @ np.abs(x) + np.abs(b))
        dual = np.abs(P @ x + c + A.T @ z) / (1 + abs(P) @ np.abs(x) + np.abs(c) + abs(A).T @ np.abs(z))
        size = max(np.abs(c) @ np.abs(x) + x @ (P @ x) / 2, self._least_value / self._value)
        return float(max(primal.max(initial=0), dual.max())), float(abs(x @ (P @ x) + c @ x + b @ z) / size)


def _objective(data: dict) -> tuple[sparse.csc_array, Floats]:
    width = len(data["c"])
    return sparse.csc_array(data.get("P", (width, width)), copy=True), data["c"].copy()


def _at(objective: tuple, x: Floats) -> float:
    return float(x @ (objective[0] @ x) / 2 + objective[1] @ x)
