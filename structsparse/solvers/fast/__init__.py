"""The hand-written solvers."""

from .groups import GroupSolver
from .interactions import InteractionSolver

__all__ = ["GroupSolver", "InteractionSolver"]
