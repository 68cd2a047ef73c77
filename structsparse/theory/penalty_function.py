"""A penalty as a function of one vector, read from its CVXPY expression alone."""

from typing import Any

import cvxpy as cp

from ..arrays import Floats
from ..solvers.conic.clarabel import solve


class PenaltyFunction:
    def __init__(self, penalty: Any, p: int) -> None:
        if not hasattr(penalty, "expression"):
            raise ValueError(f"{penalty!r} has no expression(main, interactions): give a convex penalty.")
        if p < 2:
            raise ValueError(f"p must be at least 2, not {p}.")
        self.size = p * (p + 1) // 2
        self._theta, self._given = cp.Variable(self.size), cp.Parameter(self.size)
        self._expression = cost = penalty.expression(self._theta[:p], self._theta[p:])
        if not (isinstance(cost, cp.Expression) and cost.is_scalar() and cost.is_convex()):
            raise ValueError(f"{type(penalty).__name__}.expression must return a convex scalar expression.")
        self._has_latent_variables = len(cost.variables()) > 1
        self._cheapest = cp.Problem(cp.Minimize(cost), [self._theta == self._given])
        self._nearest = cp.Problem(cp.Minimize(cp.sum_squares(self._theta - self._given) / 2 + cost))

    def __call__(self, theta: Floats) -> float:
        if self._has_latent_variables:
            self._given.value = theta
            return solve(self._cheapest, refined=False)
        self._theta.value = theta
        return float(self._expression.value)

    def prox(self, target: Floats) -> Floats:
        """The minimiser of ||theta - target||^2 / 2 + P(theta)."""
        self._given.value = target
        solve(self._nearest, refined=False)
        return self._theta.value.copy()


def declared(penalty: Any, name: str) -> Any:
    if not hasattr(penalty, name):
        raise ValueError(f"{type(penalty).__name__} declares no {name}. Pass the claim to test as {name}=.")
    return getattr(penalty, name)
