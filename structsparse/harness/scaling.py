"""`verify`'s own standardisation: one singular value decomposition for each variable, in plain NumPy."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import RANK_TOLERANCE, RawColumns
from ..designs.sparse import MixedColumns
from ..errors import TooLargeError

_BATCH_ENTRIES = 2_000_000
_MOST_ENTRIES = 20_000_000  # of a sparse matrix, or one of its terms, that is written out


class PlainScaling(NamedTuple):
    """A latent penalty has a column in several variables, and each time counts as another place."""

    center: Floats
    start: Ints  # as `Design` has it
    places: Ints  # the matrix column at each place
    to_standard: sparse.csr_array  # times the coefficients at the places, gives the standardised ones
    to_original: sparse.csr_array  # as in `Scaling`

    def original(self, values: Floats, columns: Ints) -> Floats:
        return values @ self.to_original[columns]


def standardise(raw: RawColumns, centred: bool, intercept: bool) -> tuple[Any, Floats, PlainScaling]:
    """What `designs.scaling.standardise` gives, up to a rotation of each variable.

    But a direction of no extent is kept, as a column of zeros, wherever the penalty charges for it.
    """
    (sizes, places, excluded), n, width = raw.by_variable(), len(raw.rows), raw.matrix.shape[1]
    count, entries, center = len(places), [], np.zeros(width)
    if sparse.issparse(raw.matrix) and count * n <= _MOST_ENTRIES:
        raw = raw._replace(matrix=raw.matrix.toarray())
    is_sparse = sparse.issparse(raw.matrix)
    columns: Any = None if is_sparse else np.ones((1 + count, n))
    kept, mean_squares = np.zeros(count, dtype=bool), np.ones(1 + count)
    for new, blocks, weights in (_sparse_blocks if is_sparse else _dense_blocks)(raw, sizes, places):
        old, means, size = places[new], np.zeros(new.shape), new.shape[1]
        for _ in range(2 * centred):  # the second pass removes the rounding of a large mean
            shift = blocks @ weights
            blocks, means = blocks - shift[..., None], means + shift
        center[old] = means
        rotated, forth, back, keep = _rotated(
            blocks, weights, means, raw.resolution[old], raw.partition.standardize
        )
        mean_squares[1 + new] = rotated**2 @ weights
        if not is_sparse:
            columns[1 + new] = rotated
        kept[new] = (keep | raw.partition.keeps_constants) & ~excluded[new]
        entries.append(
            (forth.ravel(), back.ravel(), 1 + new.repeat(size), np.repeat(new, size, axis=0).ravel())
        )
    forth, back, new, place = (np.concatenate(part) for part in zip(*entries))
    ranks, present = np.add.reduceat(1 * kept, starts_of(sizes)[:-1]), np.flatnonzero(np.r_[intercept, kept])
    to_standard = sparse.csr_array((forth, (new, place)), shape=(1 + count, count))[present]
    to_original = sparse.csr_array((back, (new, places[place])), shape=(1 + count, width))[present]
    if is_sparse:  # only SciPy's products with these are used
        transform = sparse.csr_array(sparse.diags_array(1.0 * (mean_squares[present] > 0)) @ to_original)
        columns = MixedColumns(
            sparse.csr_array(raw.matrix[raw.rows].T), transform, transform @ center - (present == 0)
        )
    elif len(present) < len(columns):
        columns = columns[present]
    scaling = PlainScaling(center, starts_of(np.r_[int(intercept), ranks]), places, to_standard, to_original)
    return columns, mean_squares[present], scaling


def _dense_blocks(raw: RawColumns, sizes: Ints, places: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Variables of one size: their places, their (count, size, n) columns, and the rows' weights."""
    first, n = starts_of(sizes), len(raw.rows)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for variables in np.array_split(alike, min(len(alike), 1 + len(alike) * size * n // _BATCH_ENTRIES)):
            new = first[variables, None] + np.arange(size)
            yield (
                new,
                raw.matrix[:, places[new].ravel()][raw.rows].T.reshape(len(variables), size, n),
                raw.weights,
            )


def _sparse_blocks(raw: RawColumns, sizes: Ints, places: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """The same for one variable at a time, with all the rows in which it is zero merged into a last one."""
    matrix = sparse.csc_array(raw.matrix[:, places][raw.rows])
    for first, last in pairwise(starts_of(sizes).tolist()):
        own = slice(matrix.indptr[first], matrix.indptr[last])
        rows, row = np.unique(matrix.indices[own], return_inverse=True)
        if (last - first) * max(len(rows), last - first) > _MOST_ENTRIES:
            raise TooLargeError(
                f"A term of {last - first:,} columns is too large for verify to scale on its own."
            )
        block = np.zeros((last - first, len(rows) + 1))
        block[np.arange(last - first).repeat(np.diff(matrix.indptr[first : last + 1])), row] = matrix.data[
            own
        ]
        rest = max(0.0, 1 - raw.weights[rows].sum()) * (len(rows) < len(raw.rows))
        yield np.arange(first, last)[None], block[None], np.append(raw.weights[rows], rest)


def _rotated(
    blocks: Floats, weights: Floats, means: Floats, resolution: Floats, mode: str | bool
) -> tuple[Floats, ...]:
    """Of (count, size, n) blocks: the new columns, the maps to their coefficients and back, which stay."""
    sd = np.sqrt(blocks**2 @ weights)
    sd *= sd > resolution * np.abs(means)
    per_sd = (sd > 0) / np.where(sd > 0, sd, 1)
    unit = blocks * per_sd[..., None]
    lengths, axes = _principal_axes(unit, weights)
    rounding = np.linalg.norm(resolution * np.hypot(means, sd) * per_sd, axis=1)
    real = lengths > np.minimum(np.maximum(RANK_TOLERANCE * lengths[:, 0], rounding), 0.5)[:, None]
    columns, forth, back = real[..., None] * (axes @ unit), axes * sd[:, None, :], axes * per_sd[:, None, :]
    if mode == "group":
        lengths = np.where(real, lengths, 1)[..., None]
        return columns / lengths, forth * lengths, back / lengths, real
    if mode == "column":
        return columns, forth, back, np.broadcast_to(real.any(axis=1, keepdims=True), real.shape)
    blocks = forth.mT @ columns  # in the data's units again, less what was only rounding
    axes = np.ones_like(axes) if blocks.shape[1] == 1 else _principal_axes(blocks, weights)[1]
    return real[..., None] * (axes @ blocks), axes, axes, np.ones_like(real)


def _principal_axes(blocks: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The root mean square along each axis, largest first, and the axes."""
    size = blocks.shape[1]
    _, lengths, axes = np.linalg.svd(np.linalg.qr((blocks * np.sqrt(weights)).mT, mode="r"))
    axes = np.abs(axes) if size == 1 else axes  # a user's penalty may tell the signs apart
    return np.pad(lengths, ((0, 0), (0, size - lengths.shape[1]))), axes
