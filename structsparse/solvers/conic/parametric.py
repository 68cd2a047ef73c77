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
from .units import natural_units

_WELL_SCALED = 100  # the factor by which x, or the objective, may differ from 1
_MOST_RESCALINGS = 4
_ROUNDING = 1e-13
_TIGHTEST = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), _ROUNDING)
_RESOLVED = 1e-10  # what is below this share of its last unit is only Clarabel's error


class UnboundedError(ValueError):
    """The objective falls for ever."""


class Answer(NamedTuple):
    residual: float  # the largest of the primal and dual ones, each relative to the terms that it sums
    gap: float  # relative to the objective
    loss: float  # these two, up to constants
    penalty: float


class ParametricProgram:
    """`size` is a guess at that of the `unknowns` or else all variables, and `value` at the objective's."""

    def __init__(
        self,
        loss: cp.Expression,
        penalty: cp.Expression,
        constraints: list,
        unknowns: cp.Variable | None,
        size: float,
        value: float,
    ) -> None:
        self._alpha = cp.Parameter(nonneg=True)
        self._problem = cp.Problem(cp.Minimize(loss + self._alpha * penalty), constraints)
        self._guesses = unknowns, size, value
        self.read()

    def read(self) -> None:
        """Take up the present values of any parameters in the loss. CVXPY keeps what it has compiled."""
        (unknowns, size, value), alpha = self._guesses, self._alpha
        alpha.value = 0.0
        self._data, self._chain, self._inverse = compiled(self._problem)
        self._unknowns = slice(None)
        if unknowns is not None:
            first = self._data["param_prob"].var_id_to_col[unknowns.id]
            self._unknowns = slice(first, first + unknowns.size)
        rows, self._units = natural_units(self._data, self._unknowns, size)
        self._loss = _objective(self._data, self._units)
        alpha.value = 1.0
        data = compiled(self._problem)[0]
        self._penalty = tuple(whole - part for whole, part in zip(_objective(data, self._units), self._loss))
        A = sparse.diags_array(1 / rows) @ data["A"] @ sparse.diags_array(self._units)
        self._data = data | {"A": sparse.csc_array(A), "b": data["b"] / rows}
        self._size, self._value, self._first_value, self._least_value = 1.0, value, value, 1e-8 * value

    @np.errstate(over="ignore", invalid="ignore")  # a failed attempt shows in its errors
    def solve(self, alpha: float, tol: float, refined: bool) -> Answer:
        """Set the variables to a minimiser. `refined` goes on from Clarabel's answer to rounding error."""
        best: tuple[Answer, Any, Floats] | None = None
        # Where refinement fails, as at the edge of an exponential cone, Clarabel goes on until it stalls.
        attempts = [ATTEMPTS[0], *[_TIGHTEST] * refined, *ATTEMPTS[1:]]
        for attempt in attempts:
            data, result = self._at_unit_scale(alpha, tolerances(1e-10 if refined else 0.1 * tol) | attempt)
            x, s, z = (np.array(each) for each in (result.x, result.s, result.z))
            if not np.isfinite(np.r_[x, s, z]).all():
                continue
            x, s, z = refine(data, x, s, z) if refined or best else (x, s, z)
            answer = Answer(
                *self._errors(data, x, s, z),
                *(_at(part, self._size * x) for part in (self._loss, self._penalty)),
            )
            if best is None or max(answer[:2]) < max(best[0][:2]):
                best = answer, result, self._size * self._units * x
            limit = _ROUNDING if refined and attempt is attempts[0] else tol
            if best[0].residual <= limit and best[0].gap <= 10 * limit:
                break
        if best is None:
            raise ConicError(f"Clarabel ended with status {result.status}.")
        unpack(self._problem, best[1], best[2], self._chain, self._inverse)
        return best[0]

    def _at_unit_scale(self, alpha: float, options: dict) -> tuple[dict, Any]:
        """The scaled data and Clarabel's result, solved again if that shows the scales to be far off."""
        P, c = (own + alpha * other for own, other in zip(self._loss, self._penalty))
        # Only at this scale, where no entry is large, is Clarabel believed that there is no solution.
        safe = 1.0, max(self._first_value, np.abs(c).max(), np.abs(P.data).max(initial=0))
        for remaining in reversed(range(_MOST_RESCALINGS)):
            size, value = self._size, self._value
            data, result = self._scaled_solve(P, c, options)
            if "Infeasible" in str(result.status) and (size, value) != safe:
                size, value = self._size, self._value = safe
                data, result = self._scaled_solve(P, c, options)
                remaining = 0
            if "PrimalInfeasible" in str(result.status):
                raise ValueError("The problem is infeasible: no coefficients meet all of its constraints.")
            if "DualInfeasible" in str(result.status):
                raise UnboundedError(
                    f"The problem is unbounded: at alpha={alpha:.4g} the objective falls for ever."
                )
            found = np.maximum(self._sizes(data, np.array(result.x)), _RESOLVED)
            if (
                not (remaining and np.isfinite(found).all())
                or (np.abs(np.log(found)) < np.log(_WELL_SCALED)).all()
            ):
                break
            self._size, self._value = found * [size, value]
        return data, result

    def _scaled_solve(self, P: sparse.csc_array, c: Floats, options: dict) -> tuple[dict, Any]:
        size, value = self._size, self._value
        data = self._data | {
            "P": sparse.csc_array(P * (size**2 / value)),
            "c": c * (size / value),
            "b": self._data["b"] / size,
        }
        return data, self._chain.solve_via_data(self._problem, data, solver_opts=options)

    def _sizes(self, data: dict, x: Floats) -> Floats:
        """Of the unknowns and the objective, at the present scale. Zero is no scale, so each has a floor."""
        terms = np.abs(data["c"]) @ np.abs(x) + x @ (data["P"] @ x) / 2  # in their sum, they can cancel
        return np.maximum(
            [np.abs(x[self._unknowns]).max(), terms], [1 / self._size, self._least_value / self._value]
        )

    def _errors(self, data: dict, x: Floats, s: Floats, z: Floats) -> tuple[float, float]:
        P, A, b, c = data["P"], data["A"], data["b"], data["c"]
        size, value = self._sizes(data, x)
        primal = np.abs(A @ x + s - b) / (size + abs(A) @ np.abs(x) + np.abs(b))
        dual = np.abs(P @ x + c + A.T @ z) / (
            max(value, min(1, self._first_value / self._value)) / size
            + abs(P) @ np.abs(x)
            + np.abs(c)
            + abs(A).T @ np.abs(z)
        )
        return float(max(primal.max(initial=0), dual.max())), float(abs(x @ (P @ x) + c @ x + b @ z) / value)


def _objective(data: dict, units: Floats) -> tuple[sparse.csc_array, Floats]:
    scale = sparse.diags_array(units)
    return sparse.csc_array(scale @ data["P"] @ scale if "P" in data else scale.shape), data["c"] * units


def _at(objective: tuple, x: Floats) -> float:
    return float(x @ (objective[0] @ x) / 2 + objective[1] @ x)
