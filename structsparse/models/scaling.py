"""Centring, scaling and rotating blocks of columns, with the maps there and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, spans, starts_of
from ..kernels.gather import gather
from ..kernels.whiten import whiten
from ..solvers.designs import centre
from .sample import Sample

_CHUNK_ENTRIES = 60_000  # stays in cache
_SMALL_BLOCK = 12  # columns
_EPSILON = np.finfo(float).eps


@dataclass(eq=False)
class Scaling:
    """Orthogonal rows for each term, after a row of ones if there is an intercept, as `Design` has them."""

    center: Floats
    start: Ints
    chunks: list[tuple[Ints, Ints, Floats, Floats]]  # terms, their columns, and both maps for each

    @cached_property
    def to_original(self) -> sparse.csr_array:
        """standardised coefficients @ to_original = coefficients of the centred columns."""
        return self._assemble(2)

    @cached_property
    def to_standard(self) -> sparse.csr_array:
        """to_standard @ coefficients of the centred columns = standardised coefficients."""
        return self._assemble(3)

    def restore(self, rows: Floats) -> Floats:
        """The matrix that these standardised rows stand for. They come without the intercept's."""
        matrix, sizes = np.empty((len(self.center), rows.shape[1])), np.diff(self.start[1:])
        for terms, columns, _, back in self.chunks:
            axis = np.arange(back.shape[1])
            blocks = rows.take(self.start[terms + 1, None] - self.start[1] + axis, axis=0, mode="clip")
            matrix[columns] = (back * (axis < sizes[terms, None])[:, :, None]).mT @ blocks
        matrix += self.center[:, None]
        return matrix.T

    def _assemble(self, which: int) -> sparse.csr_array:
        entries = []
        for chunk in self.chunks:
            terms, columns, maps = chunk[0], chunk[1], np.asarray(chunk[which])
            term, row = spans(self.start[terms + 1], np.diff(self.start)[terms + 1])
            values = maps[term, row - self.start[terms + 1][term]]
            entries.append((values.ravel(), np.repeat(row, columns.shape[1]), columns[term].ravel()))
        values, rows, columns = (np.concatenate(part) for part in zip(*entries))
        return sparse.csr_array((values, (rows, columns)), shape=(self.start[-1], len(self.center)))


def standardise(
    sample: Sample, weights: Floats, mode: str | bool, centred: bool, intercept: bool
) -> tuple[Floats, Floats, Scaling]:
    """The rows of the design, their weighted mean squares, and the scaling.

    Mode "group" makes each term orthonormal, and "column" scales its columns. With that and with False, the
    term is then rotated to its principal axes, which changes no norm. Directions of no extent are dropped.
    """
    term_of_column, n = sample.terms.term_of_column, len(weights)
    sizes, order = np.bincount(term_of_column), np.argsort(term_of_column, kind="stable")
    first_column, room = starts_of(sizes), starts_of(np.r_[int(intercept), np.minimum(sizes, n)])
    rows, spread = np.empty((room[-1], n)), np.ones(room[-1])
    rows[: room[1]] = 1
    center, ranks, chunks = np.zeros(len(order)), np.zeros(len(sizes), dtype=np.int64), []
    # A read-only view, so that one compiled kernel serves writable data too.
    matrix = np.broadcast_to(sample.matrix, sample.matrix.shape)
    for size in np.unique(sizes):
        alike, count = np.flatnonzero(sizes == size), max(1, max(_CHUNK_ENTRIES // n, 32) // size)
        scratch = np.empty((min(count, len(alike)) * size, n))
        for terms in np.split(alike, np.arange(count, len(alike), count)):
            columns = order[first_column[terms, None] + np.arange(size)]
            blocks = scratch[: columns.size]
            gather(matrix, sample.rows, columns.ravel(), blocks)
            center[columns.ravel()] = centre(blocks, weights, centred)
            blocks = blocks.reshape(len(terms), size, n)
            if mode == "group" and size <= min(_SMALL_BLOCK, n):
                there, back = np.zeros((2, len(terms), size, size))
                if whiten(blocks, weights, center[columns], room[terms + 1], rows, there, back):
                    ranks[terms] = size
                    chunks.append((terms, columns, there, back))
                    continue
            there, back, spreads, ranks[terms] = _axes(blocks * np.sqrt(weights), center[columns], mode)
            target = (room[terms + 1, None] + np.arange(there.shape[1])).ravel()
            spread[target] = spreads.ravel()
            if target[-1] - target[0] == len(target) - 1:
                np.matmul(there, blocks, out=rows[target[0] : target[-1] + 1].reshape(len(terms), -1, n))
            else:
                rows[target] = (there @ blocks).reshape(-1, n)
            chunks.append((terms, columns, there, back))
    ranks = np.r_[int(intercept), ranks]
    kept = spans(room[:-1], ranks)[1]
    for row in np.flatnonzero(kept != np.arange(len(kept))):
        rows[row] = rows[kept[row]]
    return rows[: len(kept)], spread[kept], Scaling(center, starts_of(ranks), chunks)


def _axes(weighted: Floats, means: Floats, mode: str | bool) -> tuple[Floats, Floats, Floats, Ints]:
    """Per block: the map to the new rows, its inverse transposed, their spreads, and the rank."""
    count, size, n = weighted.shape
    gram = weighted @ weighted.mT if size <= n else None
    sd = np.sqrt(np.vecdot(weighted, weighted) if gram is None else gram.diagonal(0, 1, 2))
    if not np.isfinite(sd).all():
        raise ValueError("X has values too large to square. Rescale its columns.")
    varies = sd > 2 * _EPSILON * np.abs(means)
    inverse, sd = varies / np.where(varies, sd, 1), sd * varies
    if gram is not None:
        squares, vectors = np.linalg.eigh(gram * inverse[:, :, None] * inverse[:, None, :])
        lengths, axes = np.sqrt(np.abs(squares[:, ::-1])), vectors.mT[:, ::-1]
    else:
        lengths, axes = np.zeros((count, n)), np.zeros((count, n, size))
    # Squaring lost half of the digits, which matters where a block is nearly singular.
    hard = lengths[:, -1] <= 3e-3 * lengths[:, 0]
    if hard.any():
        scaled = (weighted[hard] * inverse[hard, :, None]).mT
        _, lengths[hard], axes[hard] = np.linalg.svd(np.linalg.qr(scaled, mode="r"), full_matrices=False)
    noise = np.maximum(1e-10 * lengths[:, 0], 2 * _EPSILON * np.linalg.norm(means * inverse, axis=1))
    kept = lengths > np.minimum(noise, 0.5)[:, None]
    lengths, ranks = lengths * kept, kept.sum(axis=1)
    if mode is False:
        _, lengths, axes = np.linalg.svd(lengths[:, :, None] * axes * sd[:, None, :], full_matrices=False)
        axes = np.abs(axes) if size == 1 else axes * varies[:, None, :]
        return axes, axes, np.maximum(lengths, 1e-16 * lengths[:, :1]) ** 2, ranks
    stretch = np.where(kept, lengths, 1)[:, :, None] if mode == "group" else np.ones((1, 1, 1))
    spreads = np.ones_like(lengths) if mode == "group" else lengths**2
    return axes * inverse[:, None, :] / stretch, axes * sd[:, None, :] * stretch, spreads, ranks
