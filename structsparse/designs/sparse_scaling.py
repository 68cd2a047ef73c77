"""`scaling.standardise` for a sparse matrix, which is never made dense."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Ints, starts_of
from ..errors import TooLargeError
from ..kernels.gather import gather_sparse
from .scaling import RawColumns, centre, mixed, principal_axes
from .sparse import MixedColumns

MANY_DUMMIES = 500  # past so many in one variable, they are orthonormalised in closed form
_WIDEST, _MOST_ENTRIES = 3_000, 2**27  # of any other variable, whose rows that are not empty are written out


@dataclass(eq=False)
class SparseScaling:
    """As `Scaling`. `all_levels` lists the columns of each factor that has no reference level."""

    center: Floats
    start: Ints
    to_original: sparse.csr_array
    all_levels: list[Ints]

    def original(self, values: Floats, columns: Ints) -> Floats:
        """Such a factor's effects get a mean of zero, which a level that training lacks then has too."""
        coefs = mixed(values, columns, self.to_original)
        for levels in self.all_levels:
            coefs[:, levels] -= (coefs[:, levels] @ self.center[levels])[:, None]
        return coefs


class _Entries(NamedTuple):
    """Of a matrix that has a row for each axis of each variable."""

    variable: Ints
    axis: Ints
    column: Ints
    value: Floats


def standardise_sparse(
    raw: RawColumns, centred: bool, intercept: bool
) -> tuple[MixedColumns, Floats, SparseScaling]:
    (sizes, order, excluded), weights, mode = raw.by_variable(), raw.weights, raw.partition.standardize
    rows, taken = _rows_of(raw, order, excluded, centred)
    first, means, ranks = starts_of(sizes), np.zeros(len(order)), np.zeros(len(sizes), dtype=np.int64)
    forwards, backwards, squares, all_levels, extra = [], [], [], [], []
    is_plain = np.ones(len(sizes), dtype=bool)
    for variable in np.flatnonzero(sizes > MANY_DUMMIES).tolist() if centred and mode == "group" else ():
        block = _rows_of(
            raw,
            order[first[variable] : first[variable + 1]],
            excluded[first[variable] : first[variable + 1]],
            False,
        )[0]
        if block.nnz and (block.data == 1).all() and block.sum(axis=0).max() == 1:
            places, is_plain[variable] = np.arange(first[variable], first[variable + 1]), False
            # Its levels become raw columns of their own, followed by one for the rows in none of them.
            extra.append(sparse.vstack([block, sparse.csr_array(1 - block.sum(axis=0)[None])], format="csr"))
            shares, lift = extra[-1] @ weights, len(order) + sum(each.shape[0] for each in extra[:-1])
            forth, back = _contrasts(shares, variable)
            forwards.append(forth._replace(column=forth.column + lift))
            backwards.append(back._replace(column=places[back.column]))
            means[places], taken[places], ranks[variable] = shares[:-1], 0, np.count_nonzero(shares) - 1
            all_levels += [order[places][shares[:-1] > 0]] * (not shares[-1])
    for variables, places, length in _chunks(rows, sizes, is_plain):
        blocks, own = np.zeros((*places.shape, length)), np.zeros(places.shape)
        gather_sparse(
            rows.indptr.astype(np.int64, copy=False),
            rows.indices,
            rows.data,
            places,
            weights,
            centred,
            own,
            blocks,
        )
        transform, _, lengths, ranks[variables] = principal_axes(
            blocks, own + taken[places], raw.resolution[order[places]], mode
        )
        ranks[variables], means[places] = np.maximum(ranks[variables], raw.partition.keeps_constants), own
        block, axis = np.nonzero(np.arange(transform.shape[1]) < ranks[variables, None])
        size = len(places.T)
        forwards.append(
            _Entries(
                variables[block].repeat(size),
                axis.repeat(size),
                places[block].ravel(),
                transform[block, axis].ravel(),
            )
        )
        backwards.append(forwards[-1])
        squares.append((variables[block], axis, lengths[block, axis]))
    start, center = starts_of(np.r_[int(intercept), ranks]), np.zeros(raw.matrix.shape[1])
    center[order], mean_squares = means + taken, np.ones(start[-1])
    for variables, axis, values in squares:
        mean_squares[start[variables + 1] + axis] = values
    rows = sparse.vstack([rows, *extra, sparse.csr_array(np.ones((1, len(weights))))], format="csr")
    ones = _Entries(*np.array([[-1], [0], [rows.shape[0] - 1], [1]])[:, : int(intercept)])
    transform = _matrix([*forwards, ones], start, rows.shape[0])
    shift = transform @ np.r_[(rows @ weights)[:-1] * centred, 0.0]
    to_original = _matrix(
        [each._replace(column=order[each.column]) for each in backwards], start, len(center)
    )
    return (
        MixedColumns(rows, transform, shift),
        mean_squares,
        SparseScaling(center, start, to_original, all_levels),
    )


def _rows_of(
    raw: RawColumns, columns: Ints, excluded: np.ndarray, centred: bool
) -> tuple[sparse.csr_array, Floats]:
    """These columns on the rows that count, transposed, and the means that were taken from them.

    Only a column that is mostly full is centred here, as its mean may dwarf its spread.
    """
    matrix = raw.matrix if np.array_equal(columns, np.arange(raw.matrix.shape[1])) else raw.matrix[:, columns]
    rows = sparse.csr_array(
        (matrix if np.array_equal(raw.rows, np.arange(matrix.shape[0])) else matrix[raw.rows]).T
    )
    if excluded.any():
        rows = sparse.diags_array(1.0 * ~excluded) @ rows
    taken, full = np.zeros(len(columns)), np.flatnonzero(centred & (np.diff(rows.indptr) > len(raw.rows) / 2))
    if len(full):
        block, places = rows[full].toarray(), np.arange(len(columns))
        taken[full], places[full] = centre(block, raw.weights), len(columns) + np.arange(len(full))
        rows = sparse.vstack([rows, sparse.csr_array(block)], format="csr")[places]
    return rows, taken


def _chunks(rows: sparse.csr_array, sizes: Ints, chosen: np.ndarray) -> Iterator[tuple[Ints, Ints, int]]:
    """Variables of one size and of about as many entries, their places, and room for their rows."""
    first = starts_of(sizes)
    lengths = 1 + np.minimum(np.diff(rows.indptr[first]), rows.shape[1])
    kinds = sizes * 64 + np.ceil(2 * np.log2(lengths)).astype(np.int64)
    for kind in np.unique(kinds[chosen]):
        alike = np.flatnonzero(chosen & (kinds == kind))
        size, length = sizes[alike[0]], int(lengths[alike].max())
        if size > _WIDEST or size * length > _MOST_ENTRIES:
            raise TooLargeError(
                f"A group of {size:,} sparse columns is too large to scale. Split it. The dummies of one "
                "factor may be more, with standardize='group', an intercept and a penalty on whole groups."
            )
        for variables in np.array_split(
            alike, min(len(alike), 1 + len(alike) * size * length // tuning.SPARSE_CHUNK)
        ):
            yield variables, first[variables, None] + np.arange(size), length


def _contrasts(shares: Floats, variable: int) -> tuple[_Entries, _Entries]:
    """Orthonormal contrasts between the levels that have these shares, and their coefficients in the dummies.

    They come from the Householder reflection that takes the constant to one level, the pivot, and so each
    needs only its own level and that one. The last level has no dummy.
    """
    pivot, *others = np.flatnonzero(shares).tolist()
    levels, roots = np.array(others, dtype=np.int64), np.sqrt(shares)
    axis, column = np.tile(np.arange(len(levels)), 2), np.r_[levels, np.full(len(levels), pivot)]
    value = np.r_[1 / roots[levels], -roots[levels] / (roots[pivot] * (1 + roots[pivot]))]
    forth = _Entries(np.full(len(axis), variable), axis, column, value)
    if shares[-1]:  # its effect is taken from all the others instead
        last, present = len(levels) - 1, np.flatnonzero(shares[:-1])
        axis = np.r_[np.delete(axis, last), np.full(len(present), last)]
        column = np.r_[np.delete(column, last), present]
        value = np.r_[np.delete(value, last), np.full(len(present), -value[last])]
    return forth, _Entries(np.full(len(axis), variable), axis, column, value)


def _matrix(parts: list[_Entries], start: Ints, width: int) -> sparse.csr_array:
    variable, axis, column, value = map(np.concatenate, zip(*parts))
    return sparse.csr_array(
        (value, (start[variable + 1] + axis, column)), shape=(start[-1], width), dtype=float
    )
