"""Penalties: each has its formula, its value, its CVXPY expression and what the fast solvers read."""

from .base import InteractionPenalty
from .cap import CAP
from .contiguous import Contiguous
from .group import GroupLasso, GroupMCP, GroupPenalty, GroupSCAD
from .hierarchical_scad import HierarchicalSCAD
from .hiernet import HierNet
from .nested import Nested
from .pairwise import Pairwise

__all__ = [
    "CAP",
    "Contiguous",
    "GroupLasso",
    "GroupMCP",
    "GroupPenalty",
    "GroupSCAD",
    "HierNet",
    "HierarchicalSCAD",
    "InteractionPenalty",
    "Nested",
    "Pairwise",
]
