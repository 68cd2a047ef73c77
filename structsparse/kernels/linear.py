"""Products with a design that is stored as one row per column."""

import numpy as np

from ..arrays import Floats, Ints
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


@helper
def listed_dots(rows: Floats, listed: Ints, count: int, vector: Floats, out: Floats) -> None:
    """out[row] = rows[row] @ vector, for the first listed rows. Four streams draw more from memory."""
    for at in range(0, count, 4):
        a, b, c, d = _four(listed, at, count)
        p = q = r = s = vector.dtype.type(0)
        for i in range(np.uint64(len(vector))):
            p += rows[a, i] * vector[i]
            q += rows[b, i] * vector[i]
            r += rows[c, i] * vector[i]
            s += rows[d, i] * vector[i]
        out[a], out[b], out[c], out[d] = p, q, r, s


@helper
def _four(listed: Ints, at: int, count: int) -> tuple[np.uint64, ...]:
    """The last entry fills a short batch."""
    last = count - 1
    b, c, d = listed[min(at + 1, last)], listed[min(at + 2, last)], listed[min(at + 3, last)]
    return np.uint64(listed[at]), np.uint64(b), np.uint64(c), np.uint64(d)


@kernel
def accumulate(rows: Floats, coef: Floats, out: Floats) -> None:
    """out += coef @ rows, reading only the rows whose coefficient is not zero."""
    listed, count = np.empty(len(coef), np.int64), 0
    for row in range(len(coef) - 1, -1, -1):  # `correlate` comes next, and finds the first rows in cache
        listed[count] = row
        count += coef[row] != 0
    for at in range(0, count, 4):
        a, b, c, d = _four(listed, at, count)
        p, q, r, s = coef[a], coef[b] * (b != a), coef[c] * (c != b), coef[d] * (d != c)
        for i in range(np.uint64(len(out))):
            out[i] += p * rows[a, i] + q * rows[b, i] + r * rows[c, i] + s * rows[d, i]


@kernel
def correlate(rows: Floats, start: Ints, terms: Ints, residual: Floats, out: Floats) -> None:
    """out = rows @ residual, on the rows of the given terms."""
    listed, count = np.empty(len(out), np.int64), 0
    for term in terms:
        for row in range(start[term], start[term + 1]):
            listed[count] = row
            count += 1
    listed_dots(rows, listed, count, residual, out)


@kernel
def term_norms(coef: Floats, start: Ints, out: Floats) -> None:
    for term in range(len(out)):
        out[term] = norm(coef, start[term], start[term + 1])


@kernel
def extrapolate(alphas: tuple[float, ...], older: Floats, old: Floats, last: Floats, out: Floats) -> float:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values.

    Returns the largest move, relative to its coefficient.
    """
    a2, a1, a0, alpha = alphas
    bent = (alpha - a1) / (a0 - a2) if a2 > a1 else 0.0
    most = 0.0
    for i in range(len(out)):
        out[i] = last[i]
        if last[i] != 0:
            rate = (last[i] - old[i]) / (a0 - a1)
            if older[i] != 0 and bent:
                rate += (rate - (old[i] - older[i]) / (a1 - a2)) * bent
            out[i] += (alpha - a0) * rate
            most = max(most, abs((alpha - a0) * rate / last[i]))
    return most
