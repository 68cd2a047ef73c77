"""The operations of `storage` on products that are formed on the fly, from `factors` of shape (width, n).

The factors stay in cache where their stored products would not. Up to four columns with the same left factor
go at a time, and share its loads. These operations always cover all the columns.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..tuning import CACHED_ROWS
from .jit import helper, kernel, routine
from .linear import Four, clear, four, shifted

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
    scratch: Floats  # four entries for each row, if any term is tabled


@helper
def _stretch(top: int, n: int) -> tuple[np.uint64, np.uint64]:
    """Unsigned, since the test for a negative index would keep the loop from being vectorised."""
    return np.uint64(top), np.uint64(min(top + CACHED_ROWS, n))


@helper
def _places(columns: ImplicitColumns, term: int, j: int) -> slice:
    first = columns.tabled[term, OFFSET] + j * columns.tabled[term, CELLS]
    return slice(first, first + columns.tabled[term, CELLS])


@helper
def _rights(columns: ImplicitColumns, batch: Four) -> Four:
    right, (a, b, c, d) = columns.right, batch
    return np.uint64(right[a]), np.uint64(right[b]), np.uint64(right[c]), np.uint64(right[d])


@helper
def _add_four(columns: ImplicitColumns, batch: Four, shares: Four, top: int, out: Floats) -> None:
    factors, left, (a, b, c, d) = columns.factors, np.uint64(columns.left[batch[0]]), _rights(columns, batch)
    (p, q, r, s), (first, last) = shares, _stretch(top, factors.shape[1])
    for i in range(first, last):
        out[i] += factors[left, i] * (
            p * factors[a, i] + q * factors[b, i] + r * factors[c, i] + s * factors[d, i]
        )


@helper
def _dot_four(columns: ImplicitColumns, batch: Four, top: int, vector: Floats) -> Four:
    factors, left, (a, b, c, d) = columns.factors, np.uint64(columns.left[batch[0]]), _rights(columns, batch)
    (p, q, r, s), (first, last) = four(factors.dtype.type(0)), _stretch(top, factors.shape[1])
    for i in range(first, last):
        entry = vector[i] * factors[left, i]
        p, q = p + entry * factors[a, i], q + entry * factors[b, i]
        r, s = r + entry * factors[c, i], s + entry * factors[d, i]
    return p, q, r, s


@routine
def combine(columns: ImplicitColumns, start: Ints, blocks: Ints, coef: Floats, out: Floats) -> None:
    factors, n, sums = columns.factors, columns.cell.shape[1], columns.scratch
    cast = factors.dtype.type
    for top in range(0, n, CACHED_ROWS):
        batch, shares, count = four(np.int64(0)), four(cast(0)), 0
        for c in columns.order:
            if coef[c] != 0:
                if count == 4 or (count and columns.left[c] != columns.left[batch[0]]):
                    _add_four(columns, batch, shares, top, out)
                    shares, count = four(cast(0)), 0
                batch, count = shifted(batch, c) if count else four(c), count + 1
                shares = shifted(shares, cast(coef[c] * columns.scale[c]))
        if count:
            _add_four(columns, batch, shares, top, out)
    level = 0.0
    for c in range(len(coef)):
        level += coef[c] * columns.shift[c]
    for i in range(n):
        out[i] -= cast(level)
    for term in range(len(columns.tabled)):
        first, factor, moves = columns.tabled[term, FIRST], columns.tabled[term, FACTOR], False
        clear(sums[: columns.tabled[term, CELLS]])
        for j in range(columns.tabled[term, SIZE]):
            if coef[first + j] != 0:
                values = columns.values[_places(columns, term, j)]
                share = factors.dtype.type(coef[first + j])
                moves = True
                for cell in range(len(values)):
                    sums[cell] += share * values[cell]
        for i in range(n * moves):
            out[i] += sums[np.uint32(columns.cell[term, i])] * factors[factor, i]


@routine
def project(columns: ImplicitColumns, start: Ints, blocks: Ints, vectors: Floats, out: Floats) -> None:
    factors, order, n, sums = columns.factors, columns.order, columns.cell.shape[1], columns.scratch
    for row in range(len(vectors)):
        vector, summed = vectors[row], 0.0
        for i in range(n):
            summed += vector[i]
        for c in range(out.shape[1]):
            out[row, c] = -summed * columns.shift[c]
        for top in range(0, n, CACHED_ROWS):
            at = 0
            while at < len(order):
                batch, end = four(order[at]), at + 1
                while end < min(at + 4, len(order)) and columns.left[order[end]] == columns.left[order[at]]:
                    batch, end = shifted(batch, order[end]), end + 1
                dots = _dot_four(columns, batch, top, vector)
                for k in range(at, end):
                    out[row, order[k]] += columns.scale[order[k]] * dots[4 - end + k]
                at = end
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
                out[row, first + j] += total


@kernel
def form(columns: ImplicitColumns, top: int, multiplier: Floats, out: Floats) -> None:
    """Write out the columns times the multiplier, from row `top` on."""
    cast = columns.factors.dtype.type
    clear(out.reshape(-1))
    for c in columns.order:
        left, right = columns.factors[columns.left[c]], columns.factors[columns.right[c]]
        scale, shift = cast(columns.scale[c]), cast(columns.shift[c])
        for i in range(out.shape[1]):
            at = np.uint64(top + i)
            out[c, i] = multiplier[at] * (scale * left[at] * right[at] - shift)
    for term in range(len(columns.tabled)):
        for j in range(columns.tabled[term, SIZE]):
            c = columns.tabled[term, FIRST] + j
            values = columns.values[_places(columns, term, j)]
            factor = columns.tabled[term, FACTOR]
            for i in range(out.shape[1]):
                at = np.uint64(top + i)
                entry = values[np.uint32(columns.cell[term, at])] * columns.factors[factor, at]
                out[c, i] = multiplier[at] * (entry - columns.shift[c])
