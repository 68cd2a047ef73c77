"""Products with columns that are formed on the fly from stored `factors`, of shape (variables' width, n).

The factors stay in cache where their stored products would not. Four columns go at a time, and share the
loads of the vector.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import CACHED_ROWS
from .jit import helper, kernel


class ImplicitColumns(NamedTuple):
    """Column c is scale[c] * (factors[left[c]] * factors[right[c]] - shift[c])."""

    factors: Floats
    left: Ints
    right: Ints
    shift: Floats
    scale: Floats
    order: Ints  # in which to visit them, so that their factors stay in cache


@helper
def _recipe(columns: ImplicitColumns, c: int) -> tuple[int, int, np.floating]:
    return columns.left[c], columns.right[c], columns.factors.dtype.type(columns.shift[c])


@helper
def _entry(factors: Floats, recipe: tuple[int, int, np.floating], i: int) -> np.floating:
    return factors[recipe[0], i] * factors[recipe[1], i] - recipe[2]


@helper
def _stretch(top: int, n: int) -> tuple[np.uint64, np.uint64]:
    """Unsigned, since the test for a negative index would keep the loop from being vectorised."""
    return np.uint64(top), np.uint64(min(top + CACHED_ROWS, n))


@kernel
def combine(columns: ImplicitColumns, coef: Floats, unit: float, out: Floats) -> None:
    """out += coef @ columns / unit, reading only the columns whose coefficient is not zero."""
    factors, count = columns.factors, 0
    used, w = np.zeros(len(coef) + 3, np.int64), np.zeros(len(coef) + 3, factors.dtype)
    for c in columns.order:
        if coef[c] != 0:
            used[count], w[count] = c, coef[c] * columns.scale[c] / unit
            count += 1
    for top in range(0, len(out), CACHED_ROWS):
        first, last = _stretch(top, len(out))
        for k in range(0, count, 4):
            r0, r1 = _recipe(columns, used[k]), _recipe(columns, used[k + 1])
            r2, r3 = _recipe(columns, used[k + 2]), _recipe(columns, used[k + 3])
            w0, w1, w2, w3 = w[k], w[k + 1], w[k + 2], w[k + 3]
            for i in range(first, last):
                out[i] += w0 * _entry(factors, r0, i) + w1 * _entry(factors, r1, i) + (
                    w2 * _entry(factors, r2, i) + w3 * _entry(factors, r3, i)
                )  # fmt: skip


@kernel
def project(columns: ImplicitColumns, vector: Floats, unit: float, out: Floats) -> None:
    """out = unit * columns @ vector."""
    factors, order, end = columns.factors, columns.order, len(out) - 1
    totals = np.zeros(len(out) + 3)
    for top in range(0, len(vector), CACHED_ROWS):
        first, last = _stretch(top, len(vector))
        for k in range(0, len(out), 4):
            r0, r1 = _recipe(columns, order[k]), _recipe(columns, order[min(k + 1, end)])
            r2, r3 = _recipe(columns, order[min(k + 2, end)]), _recipe(columns, order[min(k + 3, end)])
            t0 = t1 = t2 = t3 = factors.dtype.type(0)
            for i in range(first, last):
                t0 += vector[i] * _entry(factors, r0, i)
                t1 += vector[i] * _entry(factors, r1, i)
                t2 += vector[i] * _entry(factors, r2, i)
                t3 += vector[i] * _entry(factors, r3, i)
            totals[k] += t0
            totals[k + 1] += t1
            totals[k + 2] += t2
            totals[k + 3] += t3
    for k in range(len(out)):
        out[order[k]] = unit * columns.scale[order[k]] * totals[k]


@kernel
def form(columns: ImplicitColumns, chosen: Ints, top: int, multiplier: Floats, out: Floats) -> None:
    """Write out the chosen columns times the multiplier, from row `top` on."""
    for k in range(len(chosen)):
        recipe, scale = _recipe(columns, chosen[k]), columns.scale[chosen[k]]
        for i in range(out.shape[1]):
            at = np.uint64(top + i)
            out[k, i] = scale * multiplier[at] * _entry(columns.factors, recipe, at)
