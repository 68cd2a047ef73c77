"""What the solvers return, and what the drivers ask of them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..arrays import Floats, Ints


class Certificate(NamedTuple):
    """How near to optimal a fit is, computed from the fit itself."""

    converged: bool  # kkt <= tol, at a finite minimiser
    kkt: float  # the largest stationarity residual over all terms, divided by alpha_max
    gap: float  # the relative duality gap; NaN where the problem is not convex


@dataclass(frozen=True, eq=False)
class Point:
    """Coefficients on the standardised scale: one block for each term that is not zero."""

    terms: Ints  # increasing keys: a group's position, or `Layout.keys`
    sizes: Ints
    coef: Floats
    intercept: float


@dataclass(frozen=True, eq=False)
class Solution:
    point: Point
    alpha: float
    certificate: Certificate
    loss: float
    n_iter: int
    unbounded: bool = False  # the loss falls for ever along a direction that costs no penalty


class Solver(Protocol):
    null: Solution  # the fit of the unpenalised terms alone

    @property
    def alpha_max(self) -> float: ...

    @property
    def convex(self) -> bool: ...

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        """Minimise with the penalty replaced by its tangent at the anchor. `tight` aims far below tol."""

    def follow(self, previous: Solution, alpha: float, tight: bool = False) -> Solution:
        """Go downhill from the previous solution to a stationary point at this alpha."""

    def assess(self, point: Point, alpha: float, anchor: Point | None = None) -> Solution:
        """Certify a point as it is, for the penalty itself or for its tangent at the anchor."""


class TooLargeError(ValueError):
    """The problem is past a stated limit."""
