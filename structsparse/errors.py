"""The errors that callers tell apart."""


class TooLargeError(ValueError):
    """The problem is past a stated limit."""


class ConicError(RuntimeError):
    """Clarabel found no solution."""
