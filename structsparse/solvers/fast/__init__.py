"""The hand-written solvers."""

from .groups import GroupSolver
from .interactions import InteractionSolver
from .large_groups import LARGE_DESIGN, LargeGroupSolver

__all__ = ["LARGE_DESIGN", "GroupSolver", "InteractionSolver", "LargeGroupSolver"]
