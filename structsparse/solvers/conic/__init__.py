"""The reference solver: CVXPY and Clarabel."""

from .clarabel import ConicError
from .custom import CustomSolver
from .minimise import minimise
from .program import ConicProgram
from .solver import ConicSolver

__all__ = ["ConicError", "ConicProgram", "ConicSolver", "CustomSolver", "minimise"]
