"""The hand-written solver: one outer loop, and a method for each kind of structure."""

from .solver import FastSolver, method_for

__all__ = ["FastSolver", "method_for"]
