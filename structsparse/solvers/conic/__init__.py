"""The reference solver: CVXPY, Clarabel and plain NumPy. It runs no compiled kernel of the fast solver."""

from .general import GeneralSolver
from .solver import ConicSolver

__all__ = ["ConicSolver", "GeneralSolver"]
