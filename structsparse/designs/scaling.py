"""Centring, scaling and rotating the columns of each variable, with the map back to the data's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Ints, Mask, spans, starts_of
from ..kernels.gather import gather, mix_rows, subtract_means
from ..kernels.whiten import whiten
from ..penalties.inputs import Partition

# A direction counts as rounding below this share of its variable's longest.
RANK_TOLERANCE = 1e-10


class RawColumns(NamedTuple):
    """The data that are to be standardised."""

    matrix: Any  # (all rows, width): an array, or a sparse one by columns
    rows: Ints  # (n,): those that count
    weights: Floats  # (n,): they sum to 1
    partition: Partition
    resolution: Floats  # (width,): the relative rounding error of each column's entries

    def by_variable(self) -> tuple[Ints, Ints, Mask]:
        """Each variable's size; then the columns, one variable after another, and which are excluded."""
        variable, _, excluded, columns, _ = self.partition
        order = np.argsort(variable, kind="stable")
        return np.bincount(variable), order if columns is None else columns[order], excluded[order]


class _Chunk(NamedTuple):
    """Variables of one size. The maps are (variables, new columns, old columns)."""

    variables: Ints
    columns: Ints  # (variables, old columns)
    transform: Floats  # new columns = transform @ centred old ones
    inverse: Floats  # centred old columns = inverse.T @ new ones


@dataclass(eq=False)
class Scaling:
    center: Floats
    start: Ints  # as `Design` has it
    chunks: list[_Chunk]

    @cached_property
    def to_original(self) -> sparse.csr_array:
        """standardised coefficients @ to_original = coefficients of the centred columns."""
        ranks, widths = np.diff(self.start), np.zeros(len(self.start) - 1, dtype=np.int64)
        for variables, columns, _, _ in self.chunks:
            widths[variables + 1] = columns.shape[1]
        ends = starts_of(widths.repeat(ranks))
        values, old = np.empty(ends[-1]), np.empty(ends[-1], dtype=np.int64)
        for variables, columns, transform, _ in self.chunks:
            kept = np.arange(transform.shape[1]) < ranks[variables + 1, None]
            rows = (self.start[variables + 1, None] + np.arange(transform.shape[1]))[kept]
            places = ends[rows, None] + np.arange(columns.shape[1])
            values[places], old[places] = transform[kept], columns.repeat(ranks[variables + 1], axis=0)
        return sparse.csr_array((values, old, ends), shape=(self.start[-1], len(self.center)))

    def original(self, values: Floats, columns: Ints) -> Floats:
        """Rows of coefficients of these standardised columns, in the data's units."""
        return mixed(values, columns, self.to_original)

    def restore(self, standardised: Floats) -> Floats:
        """The matrix that these standardised columns stand for. They come without the intercept's."""
        matrix, sizes = np.empty((len(self.center), standardised.shape[1])), np.diff(self.start[1:])
        for variables, columns, _, inverse in self.chunks:
            axis = np.arange(inverse.shape[1])
            blocks = standardised.take(
                self.start[variables + 1, None] - self.start[1] + axis, axis=0, mode="clip"
            )
            matrix[columns] = (inverse * (axis < sizes[variables, None])[:, :, None]).mT @ blocks
        matrix += self.center[:, None]
        return matrix.T


def mixed(values: Floats, rows: Ints, matrix: sparse.csr_array) -> Floats:
    """values @ matrix[rows], which SciPy is slow to set up."""
    ends, columns = (np.asarray(each, np.int64) for each in (matrix.indptr, matrix.indices))
    out = np.zeros((len(values), matrix.shape[1]))
    mix_rows(np.ascontiguousarray(values), rows, ends, columns, matrix.data, out)
    return out


def standardise(raw: RawColumns, centred: bool, intercept: bool) -> tuple[Floats, Floats, Scaling]:
    """A design's `columns` and `mean_squares`, and the scaling.

    Mode "group" makes each variable orthonormal, and "column" scales its columns. With that and with False,
    the variable is then rotated to its principal axes, which changes no norm. Directions of no extent are
    dropped.
    """
    weights, n, mode = raw.weights, len(raw.weights), raw.partition.standardize
    sizes, order, excluded = raw.by_variable()
    first_column, room = starts_of(sizes), starts_of(np.r_[int(intercept), np.minimum(sizes, n)])
    out, mean_squares = np.empty((room[-1], n)), np.ones(room[-1])
    out[: room[1]] = 1
    center, ranks, chunks = np.zeros(raw.matrix.shape[1]), np.zeros(len(sizes), dtype=np.int64), []
    # A read-only view, so that one compiled kernel serves writable data too.
    matrix = np.broadcast_to(raw.matrix, raw.matrix.shape)
    for size in np.unique(sizes):
        alike, count = np.flatnonzero(sizes == size), max(1, max(tuning.CACHED_ENTRIES // n, 32) // size)
        scratch = np.empty((min(count, len(alike)) * size, n))
        for variables in np.split(alike, np.arange(count, len(alike), count)):
            places = first_column[variables, None] + np.arange(size)
            columns = order[places]
            blocks = scratch[: columns.size]
            gather(matrix, raw.rows, columns.ravel(), blocks)
            center[columns.ravel()] = centre(blocks, weights, centred)
            blocks[excluded[places.ravel()]] = 0
            blocks = blocks.reshape(len(variables), size, n)
            means = center[columns]
            resolution = raw.resolution[columns]
            if mode == "group" and size <= min(tuning.WIDEST_CHOLESKY, n):
                transform, inverse = np.zeros((2, len(variables), size, size))
                if whiten(blocks, weights, resolution * means, room[variables + 1], out, transform, inverse):
                    ranks[variables] = size
                    chunks.append(_Chunk(variables, columns, transform, inverse))
                    continue
            transform, inverse, squares, ranks[variables] = principal_axes(
                blocks * np.sqrt(weights), means, resolution, mode
            )
            target = (room[variables + 1, None] + np.arange(transform.shape[1])).ravel()
            mean_squares[target] = squares.ravel()
            if target[-1] - target[0] == len(target) - 1:
                np.matmul(
                    transform, blocks, out=out[target[0] : target[-1] + 1].reshape(len(variables), -1, n)
                )
            else:
                out[target] = (transform @ blocks).reshape(-1, n)
            chunks.append(_Chunk(variables, columns, transform, inverse))
    ranks = np.r_[int(intercept), np.maximum(ranks, raw.partition.keeps_constants)]
    kept = spans(room[:-1], ranks)[1]
    for column in np.flatnonzero(kept != np.arange(len(kept))):  # in place, as a copy would double the memory
        out[column] = out[kept[column]]
    return out[: len(kept)], mean_squares[kept], Scaling(center, starts_of(ranks), chunks)


def centre(columns: Floats, weights: Floats, wanted: bool = True) -> Floats:
    """Subtract each column's weighted mean in place, if wanted, and return what was subtracted.

    A constant column becomes exactly 0.
    """
    means = np.zeros(len(columns))
    if wanted:
        subtract_means(columns, weights, means)
    return means


def principal_axes(
    weighted: Floats, means: Floats, resolution: Floats, mode: str | bool
) -> tuple[Floats, Floats, Floats, Ints]:
    """Per block: the maps of `_Chunk`, the mean squares of the new columns, and the rank."""
    count, size, n = weighted.shape
    gram = weighted @ weighted.mT if size <= n else None
    sd = np.sqrt(np.vecdot(weighted, weighted) if gram is None else gram.diagonal(0, 1, 2))
    if not np.isfinite(sd).all():
        raise ValueError("X has values too large to square. Rescale its columns.")
    varies = sd > resolution * np.abs(means)
    per_sd, sd = varies / np.where(varies, sd, 1), sd * varies
    if gram is not None:
        squares, vectors = np.linalg.eigh(gram * per_sd[:, :, None] * per_sd[:, None, :])
        spanned = np.arange(size) < varies.sum(axis=1, keepdims=True)  # a fold may lack some levels
        lengths, axes = np.sqrt(np.abs(squares[:, ::-1])) * spanned, vectors.mT[:, ::-1]
        # Squaring lost half of the digits, which matters where a block is nearly singular.
        hard = (spanned & (lengths <= 3e-3 * lengths[:, :1])).any(axis=1)
    else:
        lengths, axes, hard = np.zeros((count, n)), np.zeros((count, n, size)), np.ones(count, dtype=bool)
    if hard.any():
        scaled = (weighted[hard] * per_sd[hard, :, None]).mT
        _, lengths[hard], axes[hard] = np.linalg.svd(np.linalg.qr(scaled, mode="r"), full_matrices=False)
    noise = np.maximum(
        RANK_TOLERANCE * lengths[:, 0], np.linalg.norm(resolution * np.hypot(means, sd) * per_sd, axis=1)
    )
    kept = lengths > np.minimum(noise, 0.5)[:, None]
    lengths, ranks = lengths * kept, kept.sum(axis=1)
    if mode is False:
        _, lengths, axes = np.linalg.svd(lengths[:, :, None] * axes * sd[:, None, :], full_matrices=False)
        axes = np.abs(axes) if size == 1 else axes * varies[:, None, :]
        return axes, axes, np.maximum(lengths, 1e-16 * lengths[:, :1]) ** 2, ranks
    stretch = np.where(kept, lengths, 1)[:, :, None] if mode == "group" else np.ones((1, 1, 1))
    squares = np.ones_like(lengths) if mode == "group" else lengths**2
    return axes * per_sd[:, None, :] / stretch, axes * sd[:, None, :] * stretch, squares, ranks
