"""Penalties: each is a scalar shape applied to a structure of norms, and knows nothing of X or the loss."""

from .cap import CAP
from .contiguous import Contiguous
from .group import GroupLasso, GroupMCP, GroupPenalty, GroupSCAD
from .hierarchical import Hierarchical, HierarchicalSCAD
from .hiernet import HierNet
from .interaction import InteractionPenalty
from .log import GroupLog
from .nested import Nested
from .overlapping import OverlappingGroupLasso
from .pairwise import Pairwise
from .sparse_group import SparseGroupLasso
from .stabilised import Stabilised

__all__ = [
    "CAP",
    "Contiguous",
    "GroupLasso",
    "GroupLog",
    "GroupMCP",
    "GroupPenalty",
    "GroupSCAD",
    "HierNet",
    "Hierarchical",
    "HierarchicalSCAD",
    "InteractionPenalty",
    "Nested",
    "OverlappingGroupLasso",
    "Pairwise",
    "SparseGroupLasso",
    "Stabilised",
]
