"""A standardised problem, and the choice of its solver."""

from typing import NamedTuple

from ..penalties import GroupPenalty, HierarchicalSCAD
from ..penalties.base import NormSum, Penalty
from .conic import ConicProgram, ConicSolver, CustomSolver
from .designs import Design, InteractionDesign
from .fast import LARGE_DESIGN, GroupSolver, InteractionSolver, LargeGroupSolver
from .losses import Loss
from .records import Solver


class Problem(NamedTuple):
    design: Design
    loss: Loss
    penalty: Penalty


def has_fast_solver(penalty: Penalty) -> bool:
    return isinstance(penalty, GroupPenalty | NormSum | HierarchicalSCAD)


def make_solver(problem: Problem, conic: bool, tol: float, max_iter: int, n_fits: int = 1) -> Solver:
    design, loss, penalty = problem
    if not has_fast_solver(penalty):
        return CustomSolver(ConicProgram(*problem), tol)
    if conic:
        return ConicSolver(ConicProgram(*problem), make_solver(problem, False, tol, max_iter), tol, max_iter)
    if isinstance(penalty, GroupPenalty):
        kind = LargeGroupSolver if design.rows.size > LARGE_DESIGN else GroupSolver
        return kind(design, loss, penalty, tol, max_iter, n_fits)
    assert isinstance(design, InteractionDesign) and isinstance(penalty, NormSum | HierarchicalSCAD)
    return InteractionSolver(design, loss, penalty, tol, max_iter, n_fits)
