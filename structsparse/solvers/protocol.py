"""What the drivers ask of a solver."""

from typing import Protocol

from ..arrays import Floats
from .problem import Problem
from .records import Point, Solution
from .stretches import Solutions


class Solver(Protocol):
    """It holds its warm state, so each call is quickest near the last. `tight` aims far below tol.

    The tangent of a concave penalty at an `anchor` is the convex penalty that has its slopes there.
    """

    problem: Problem
    tol: float
    max_iter: int
    null: Solution  # the fit of the unpenalised terms alone. Its alpha is the top of the path, or infinite
    cross_products: Floats | None  # of the design's columns and the response, if it has formed them
    keeps_symmetry: bool  # whether interchangeable terms stay equal, so that a fit can end on a saddle

    @property
    def alpha_max(self) -> float:
        """The top of the path."""

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        """Minimise with the penalty replaced by its tangent."""

    def step(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        """The same, for a result that is only the next anchor. Its certificate may be NaN."""

    def follow(self, previous: Solution, alphas: Floats, tight: bool = False) -> Solutions:
        """Go downhill to a stationary point at each alpha in turn, or at the first few."""

    def assess(self, point: Point, alpha: float) -> Solution:
        """Certify a point as it is, for the penalty itself."""
