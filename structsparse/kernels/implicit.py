"""The operations of `storage` on products that are formed on the fly, from `factors` of shape (width, n).

The factors stay in cache where their stored products would not. Four columns go at a time, and share the
loads of the vector. These operations always cover all the columns.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import CACHED_ROWS
from .jit import helper, kernel, routine
from .linear import clear

FIRST, SIZE, CELLS, FACTOR, OFFSET = range(5)


class ImplicitColumns(NamedTuple):
    """Column c, if `order` lists it, is scale[c] * factors[left[c]] * factors[right[c]] - shift[c].

    The others belong to terms that take one value in each cell of a table, such as the product of two
    categorical variables. Column j of such a term is values[j, cell of the row] * a factor - shift, which for
    all its columns together takes a single pass over the rows.
    """

    factors: Floats
    left: Ints
    right: Ints
    scale: Floats
    shift: Floats
    order: Ints  # in which to visit them, so that their factors stay in cache
    tabled: Ints  # (terms, 5): the FIRST column, SIZE, number of CELLS, FACTOR, and OFFSET into `values`
    cell: Ints  # (terms, n)
    values: Floats


@helper
def _recipe(columns: ImplicitColumns, c: int) -> tuple[int, int, np.floating]:
    return columns.left[c], columns.right[c], columns.factors.dtype.type(columns.shift[c] / columns.scale[c])


@helper
def _entry(factors: Floats, recipe: tuple[int, int, np.floating], i: int) -> np.floating:
    return factors[recipe[0], i] * factors[recipe[1], i] - recipe[2]


@helper
def _stretch(top: int, n: int) -> tuple[np.uint64, np.uint64]:
    """Unsigned, since the test for a negative index would keep the loop from being vectorised."""
    return np.uint64(top), np.uint64(min(top + CACHED_ROWS, n))


@helper
def _places(columns: ImplicitColumns, term: int, j: int) -> slice:
    first = columns.tabled[term, OFFSET] + j * columns.tabled[term, CELLS]
    return slice(first, first + columns.tabled[term, CELLS])


@routine
def combine(columns: ImplicitColumns, start: Ints, blocks: Ints, coef: Floats, out: Floats) -> None:
    factors, count, n = columns.factors, 0, columns.factors.shape[1]
    used, w = np.zeros(len(coef) + 3, np.int64), np.zeros(len(coef) + 3, factors.dtype)
    for c in columns.order:
        if coef[c] != 0:
            used[count], w[count] = c, coef[c] * columns.scale[c]
            count += 1
    for top in range(0, n, CACHED_ROWS):
        first, last = _stretch(top, n)
        for k in range(0, count, 4):
            r0, r1 = _recipe(columns, used[k]), _recipe(columns, used[k + 1])
            r2, r3 = _recipe(columns, used[k + 2]), _recipe(columns, used[k + 3])
            w0, w1, w2, w3 = w[k], w[k + 1], w[k + 2], w[k + 3]
            for i in range(first, last):
                out[i] += w0 * _entry(factors, r0, i) + w1 * _entry(factors, r1, i) + (
                    w2 * _entry(factors, r2, i) + w3 * _entry(factors, r3, i)
                )  # fmt: skip
    sums = np.zeros(n * (len(columns.tabled) > 0), factors.dtype)
    for term in range(len(columns.tabled)):
        first, factor, shift, moves = columns.tabled[term, FIRST], columns.tabled[term, FACTOR], 0.0, False
        clear(sums[: columns.tabled[term, CELLS]])
        for j in range(columns.tabled[term, SIZE]):
            if coef[first + j] != 0:
                values = columns.values[_places(columns, term, j)]
                share = factors.dtype.type(coef[first + j])
                moves = True
                shift += coef[first + j] * columns.shift[first + j]
                for cell in range(len(values)):
                    sums[cell] += share * values[cell]
        level = factors.dtype.type(shift)
        for i in range(n * moves):
            out[i] += sums[np.uint32(columns.cell[term, i])] * factors[factor, i] - level


@routine
def project(columns: ImplicitColumns, start: Ints, blocks: Ints, vectors: Floats, out: Floats) -> None:
    factors, order, end, n = columns.factors, columns.order, len(columns.order) - 1, columns.factors.shape[1]
    totals, sums = np.zeros(len(order) + 3), np.zeros(4 * n * (len(columns.tabled) > 0), factors.dtype)
    for row in range(len(vectors)):
        vector, summed = vectors[row], 0.0
        clear(totals)
        for top in range(0, n, CACHED_ROWS):
            first, last = _stretch(top, n)
            for k in range(0, len(order), 4):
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
        for k in range(len(order)):
            out[row, order[k]] = columns.scale[order[k]] * totals[k]
        for i in range(n * (len(columns.tabled) > 0)):
            summed += vector[i]
        for term in range(len(columns.tabled)):
            first = columns.tabled[term, FIRST]
            factor = columns.tabled[term, FACTOR]
            cells = columns.tabled[term, CELLS]
            clear(sums[: 4 * cells])
            for i in range(n):  # four sums for each cell, so that a common one does not wait for itself
                sums[np.uint64(4 * columns.cell[term, i] + (i & 3))] += vector[i] * factors[factor, i]
            for cell in range(cells):
                sums[cell] = sums[4 * cell] + sums[4 * cell + 1] + sums[4 * cell + 2] + sums[4 * cell + 3]
            for j in range(columns.tabled[term, SIZE]):
                values, total = columns.values[_places(columns, term, j)], factors.dtype.type(0)
                for cell in range(len(values)):
                    total += sums[cell] * values[cell]
                out[row, first + j] = total - summed * columns.shift[first + j]


@kernel
def form(columns: ImplicitColumns, top: int, multiplier: Floats, out: Floats) -> None:
    """Write out the columns times the multiplier, from row `top` on."""
    clear(out.reshape(-1))
    for c in columns.order:
        recipe, scale = _recipe(columns, c), columns.scale[c]
        for i in range(out.shape[1]):
            at = np.uint64(top + i)
            out[c, i] = scale * multiplier[at] * _entry(columns.factors, recipe, at)
    for term in range(len(columns.tabled)):
        for j in range(columns.tabled[term, SIZE]):
            c = columns.tabled[term, FIRST] + j
            values = columns.values[_places(columns, term, j)]
            factor = columns.tabled[term, FACTOR]
            for i in range(out.shape[1]):
                at = np.uint64(top + i)
                entry = values[np.uint32(columns.cell[term, at])] * columns.factors[factor, at]
                out[c, i] = multiplier[at] * (entry - columns.shift[c])
