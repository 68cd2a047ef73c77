"""`verify`'s own standardisation: one singular value decomposition for each variable, in plain NumPy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import RANK_TOLERANCE, RawColumns

_BATCH_ENTRIES = 2_000_000


class PlainScaling(NamedTuple):
    """A latent penalty has a column in several variables, and each time counts as another place."""

    center: Floats
    start: Ints  # as `Design` has it
    places: Ints  # the matrix column at each place
    to_standard: sparse.csr_array  # times the coefficients at the places, gives the standardised ones
    to_original: sparse.csr_array  # as in `Scaling`


def standardise(raw: RawColumns, centred: bool, intercept: bool) -> tuple[Floats, Floats, PlainScaling]:
    """What `designs.scaling.standardise` gives, up to a rotation of each variable.

    But a direction of no extent is kept, as a column of zeros, wherever the penalty charges for it.
    """
    (sizes, places, excluded), n, width = raw.by_variable(), len(raw.rows), raw.matrix.shape[1]
    first, count, entries = starts_of(sizes), len(places), []
    center, columns, kept = np.zeros(width), np.ones((1 + count, n)), np.zeros(count, dtype=bool)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for variables in np.array_split(alike, min(len(alike), 1 + len(alike) * size * n // _BATCH_ENTRIES)):
            new = first[variables, None] + np.arange(size)
            old, means = places[new], np.zeros(new.shape)
            blocks = raw.matrix[:, old.ravel()][raw.rows].T.reshape(len(variables), size, n)
            for _ in range(2 * centred):  # the second pass removes the rounding of a large mean
                shift = blocks @ raw.weights
                blocks, means = blocks - shift[..., None], means + shift
            center[old] = means
            columns[1 + new], forth, back, keep = _rotated(
                blocks, raw.weights, means, raw.resolution[old], raw.partition.standardize
            )
            kept[new] = (keep | raw.partition.keeps_constants) & ~excluded[new]
            entries.append(
                (forth.ravel(), back.ravel(), 1 + new.repeat(size), np.repeat(new, size, axis=0).ravel())
            )
    forth, back, new, place = (np.concatenate(part) for part in zip(*entries))
    ranks, present = np.add.reduceat(1 * kept, first[:-1]), np.flatnonzero(np.r_[intercept, kept])
    to_standard = sparse.csr_array((forth, (new, place)), shape=(1 + count, count))[present]
    to_original = sparse.csr_array((back, (new, places[place])), shape=(1 + count, width))[present]
    columns = columns if len(present) == len(columns) else columns[present]
    mean_squares = np.einsum("ji,ji,i->j", columns, columns, raw.weights)
    return (
        columns,
        mean_squares,
        PlainScaling(center, starts_of(np.r_[int(intercept), ranks]), places, to_standard, to_original),
    )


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
