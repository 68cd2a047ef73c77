"""The conic solver for the built-in penalties."""

from dataclasses import replace

from ..lla import ORIGIN, lla
from ..records import Point, Solution, Solver
from .minimise import minimise
from .program import ConicProgram


class ConicSolver:
    """Every answer comes from the program. The checker certifies it, from the penalty's other statement."""

    def __init__(self, program: ConicProgram, checker: Solver, tol: float, max_iter: int) -> None:
        self._program, self._tol, self._max_iter = program, tol, max_iter
        self.null, self.alpha_max, self.convex = checker.null, checker.alpha_max, checker.convex
        self.assess = checker.assess

    def solve(self, alpha: float, anchor: Point, tight: bool = False) -> Solution:
        # At alpha_max the optimum is degenerate, which is where an interior-point method is least exact.
        at_top = abs(alpha - self.alpha_max) <= 1e-12 * self.alpha_max
        point = self.null.point if at_top else minimise(self._program, alpha, anchor)
        return replace(self.assess(point, alpha, anchor), n_iter=1)

    def follow(self, previous: Solution, alpha: float, tight: bool = False) -> Solution:
        anchor = ORIGIN if self.convex else previous.point
        return lla(self, alpha, None, self._tol, self._max_iter, anchor, tight)
