"""Products with stored columns, and arithmetic on blocks of coefficients."""

import numpy as np

from ..arrays import Floats, Ints
from .jit import helper, kernel


@helper
def dot(columns: Floats, j: int, vector: Floats) -> np.floating:
    total = columns.dtype.type(0)
    for i in range(len(vector)):
        total += columns[j, i] * vector[i]
    return total


@helper
def add_scaled(columns: Floats, j: int, factor: float, out: Floats) -> None:
    cast = columns.dtype.type(factor)
    for i in range(len(out)):
        out[i] += cast * columns[j, i]


@helper
def norm(values: Floats, first: int, last: int) -> float:
    total = 0.0
    for i in range(first, last):
        total += values[i] * values[i]
    return np.sqrt(total)


@helper
def listed_dots(columns: Floats, listed: Ints, count: int, vector: Floats, out: Floats) -> None:
    """out[j] = columns[j] @ vector, for the first `count` listed j. Four at a time read memory faster."""
    for at in range(0, count, 4):
        a, b, c, d = _four(listed, at, count)
        p = q = r = s = vector.dtype.type(0)
        for i in range(np.uint64(len(vector))):
            p += columns[a, i] * vector[i]
            q += columns[b, i] * vector[i]
            r += columns[c, i] * vector[i]
            s += columns[d, i] * vector[i]
        out[a], out[b], out[c], out[d] = p, q, r, s


@helper
def _four(listed: Ints, at: int, count: int) -> tuple[np.uint64, ...]:
    """The last entry fills a short batch."""
    last = count - 1
    b, c, d = listed[min(at + 1, last)], listed[min(at + 2, last)], listed[min(at + 3, last)]
    return np.uint64(listed[at]), np.uint64(b), np.uint64(c), np.uint64(d)


@kernel
def accumulate(columns: Floats, coef: Floats, out: Floats) -> None:
    """out += coef @ columns, reading only the columns whose coefficient is not zero."""
    listed, count = np.empty(len(coef), np.int64), 0
    for j in range(len(coef) - 1, -1, -1):  # `correlate` comes next, and finds the first columns in cache
        listed[count] = j
        count += coef[j] != 0
    for at in range(0, count, 4):
        a, b, c, d = _four(listed, at, count)
        p, q, r, s = coef[a], coef[b] * (b != a), coef[c] * (c != b), coef[d] * (d != c)
        for i in range(np.uint64(len(out))):
            out[i] += p * columns[a, i] + q * columns[b, i] + r * columns[c, i] + s * columns[d, i]


@kernel
def correlate(columns: Floats, start: Ints, blocks: Ints, residual: Floats, out: Floats) -> None:
    """out = columns @ residual, on the columns of the given blocks."""
    listed, count = np.empty(len(out), np.int64), 0
    for block in blocks:
        for j in range(start[block], start[block + 1]):
            listed[count] = j
            count += 1
    listed_dots(columns, listed, count, residual, out)


@kernel
def norms_by_block(coef: Floats, start: Ints, out: Floats) -> None:
    for block in range(len(out)):
        out[block] = norm(coef, start[block], start[block + 1])


@kernel
def extrapolate(alphas: tuple[float, ...], older: Floats, old: Floats, last: Floats, out: Floats) -> float:
    """Continue each coefficient that is not zero along the parabola, or line, through its last values.

    Returns the largest move, relative to its coefficient.
    """
    a2, a1, a0, alpha = alphas  # of older, old, last and out
    quadratic = (alpha - a1) / (a0 - a2) if a2 > a1 else 0.0
    most = 0.0
    for i in range(len(out)):
        out[i] = last[i]
        if last[i] != 0:
            rate = (last[i] - old[i]) / (a0 - a1)
            if older[i] != 0 and quadratic:
                rate += (rate - (old[i] - older[i]) / (a1 - a2)) * quadratic
            out[i] += (alpha - a0) * rate
            most = max(most, abs((alpha - a0) * rate / last[i]))
    return most
