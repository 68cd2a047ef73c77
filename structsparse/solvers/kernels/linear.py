"""Products with a design that is stored as one row per column."""

import numpy as np

from ...arrays import Floats, Ints
from .jit import helper, kernel


@helper
def dot(rows: Floats, row: int, vector: Floats) -> np.floating:
    total = rows.dtype.type(0)
    for i in range(len(vector)):
        total += rows[row, i] * vector[i]
    return total


@helper
def add_row(rows: Floats, row: int, factor: float, out: Floats) -> None:
    cast = rows.dtype.type(factor)
    for i in range(len(out)):
        out[i] += cast * rows[row, i]


@helper
def norm(values: Floats, first: int, last: int) -> float:
    total = 0.0
    for i in range(first, last):
        total += values[i] * values[i]
    return np.sqrt(total)


@kernel
def accumulate(rows: Floats, coef: Floats, out: Floats) -> None:
    """out += coef @ rows, reading only the rows whose coefficient is not zero."""
    for row in range(len(coef)):
        if coef[row] != 0:
            add_row(rows, row, coef[row], out)


@kernel
def correlate(rows: Floats, start: Ints, terms: Ints, residual: Floats, out: Floats) -> None:
    """out = rows @ residual, on the rows of the given terms."""
    for term in terms:
        for row in range(start[term], start[term + 1]):
            out[row] = dot(rows, row, residual)


@kernel
def term_norms(coef: Floats, start: Ints, out: Floats) -> None:
    for term in range(len(out)):
        out[term] = norm(coef, start[term], start[term + 1])


@kernel
def extrapolate(alphas: tuple[float, ...], older: Floats, old: Floats, last: Floats, out: Floats) -> None:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values."""
    a2, a1, a0, alpha = alphas
    bent = (alpha - a1) / (a0 - a2) if a2 > a1 else 0.0
    for i in range(len(out)):
        rate = (last[i] - old[i]) / (a0 - a1)
        if older[i] != 0 and bent:
            rate += (rate - (old[i] - older[i]) / (a1 - a2)) * bent
        out[i] = last[i] + (alpha - a0) * rate if last[i] != 0 else 0.0
