"""The agreement harness: one answer against the conic solver, a solver on many problems, and our sweep."""

from .report import PathReport, Report
from .solver_check import SolverCheck, check_solver
from .verify import verify

__all__ = ["PathReport", "Report", "SolverCheck", "check_solver", "verify"]
