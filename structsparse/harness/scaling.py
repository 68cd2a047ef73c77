"""`verify`'s own standardisation: one singular value decomposition for each variable, in plain NumPy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, starts_of
from ..designs.scaling import RANK_TOLERANCE, RawColumns

_BATCH_ENTRIES = 2_000_000


class PlainScaling(NamedTuple):
    center: Floats
    start: Ints  # as `Design` has it
    to_standard: (
        sparse.csr_array
    )  # times the coefficients of the centred columns, gives the standardised ones


def standardise(
    raw: RawColumns, mode: str | bool, centred: bool, intercept: bool
) -> tuple[Floats, Floats, PlainScaling]:
    """What `designs.scaling.standardise` gives, up to a rotation of each variable.

    But a direction of no extent is kept, as a column of zeros, wherever the penalty charges for it.
    """
    sizes, order = np.bincount(raw.variable_of_column), np.argsort(raw.variable_of_column, kind="stable")
    first, n, width = starts_of(sizes), len(raw.rows), len(order)
    center, columns, kept, entries = np.zeros(width), np.ones((1 + width, n)), np.zeros(width, dtype=bool), []
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for variables in np.array_split(alike, min(len(alike), 1 + len(alike) * size * n // _BATCH_ENTRIES)):
            new = first[variables, None] + np.arange(size)
            old = order[new]
            blocks = raw.matrix[:, old.ravel()][raw.rows].T.reshape(len(variables), size, n)
            for _ in range(2 * centred):  # the second pass removes the rounding of a large mean
                means = blocks @ raw.weights
                blocks, center[old] = blocks - means[..., None], center[old] + means
            columns[1 + new], maps, kept[new] = _rotated(
                blocks, raw.weights, center[old], raw.resolution[old], mode
            )
            entries.append((maps.ravel(), new.repeat(size), np.repeat(old, size, axis=0).ravel()))
    values, new, old = (np.concatenate(part) for part in zip(*entries))
    ranks, present = np.bincount(raw.variable_of_column[order], kept).astype(np.int64), np.r_[intercept, kept]
    to_standard = sparse.csr_array((values, (new + 1, old)), shape=(1 + width, width))[
        np.flatnonzero(present)
    ]
    columns = columns if present.all() else columns[present]
    mean_squares = np.einsum("ji,ji,i->j", columns, columns, raw.weights)
    return columns, mean_squares, PlainScaling(center, starts_of(np.r_[int(intercept), ranks]), to_standard)


def _rotated(
    blocks: Floats, weights: Floats, means: Floats, resolution: Floats, mode: str | bool
) -> tuple[Floats, Floats, Floats]:
    """Of (count, size, n) blocks: the new columns, the maps to their coefficients, and which to keep."""
    sd = np.sqrt(blocks**2 @ weights)
    sd *= sd > resolution * np.abs(means)
    per_sd = (sd > 0) / np.where(sd > 0, sd, 1)
    unit = blocks * per_sd[..., None]
    lengths, axes = _principal_axes(unit, weights)
    rounding = np.linalg.norm(resolution * np.hypot(means, sd) * per_sd, axis=1)
    real = lengths > np.minimum(np.maximum(RANK_TOLERANCE * lengths[:, 0], rounding), 0.5)[:, None]
    columns, maps = real[..., None] * (axes @ unit), axes * sd[:, None, :]
    if mode == "group":
        return columns / np.where(real, lengths, 1)[..., None], maps * lengths[..., None], real
    if mode == "column":
        return columns, maps, np.broadcast_to(real.any(axis=1, keepdims=True), real.shape)
    blocks = maps.mT @ columns  # in the data's units again, less what was only rounding
    axes = np.ones_like(axes) if blocks.shape[1] == 1 else _principal_axes(blocks, weights)[1]
    return real[..., None] * (axes @ blocks), axes, np.ones_like(real)


def _principal_axes(blocks: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The root mean square along each axis, largest first, and the axes."""
    size = blocks.shape[1]
    _, lengths, axes = np.linalg.svd(np.linalg.qr((blocks * np.sqrt(weights)).mT, mode="r"))
    axes = np.abs(axes) if size == 1 else axes  # a user's penalty may tell the signs apart
    return np.pad(lengths, ((0, 0), (0, size - lengths.shape[1]))), axes
