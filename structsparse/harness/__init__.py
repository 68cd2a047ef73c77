"""The agreement harness: one fit against the conic solver, and a seeded sweep of many."""

from .report import Report
from .verify import verify

__all__ = ["Report", "verify"]
