"""The Hessian of a quadratic model, applied through the columns or through their Gram matrix.

With K outputs, column j has the coefficients j * K .. j * K + K. `start` counts coefficients.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from . import dense
from .jit import allocator, helper, inlined, routine
from .lapack import lower_gram
from .linear import add_scaled, assign, clear
from .storage import add_block, add_block_dots, combine, project
from .unknowns import Unknowns, along


class Scratch(NamedTuple):
    coefs: Floats
    by_output: Floats  # (outputs, columns)
    rows: Singles  # (outputs, length)
    image: Singles


class Hessian(NamedTuple):
    """The Gram matrix if it is not empty. Otherwise, with the `image` d' = (d @ columns for each output,
    their mean under `shares` if there are any, d @ low_rank), the form d' H d is weights @ d'^2.
    """

    gram: Floats
    gram_singles: Singles  # padded
    columns: Any  # in single precision
    outputs: int
    work: int  # multiply-adds of a product with all the columns, for all the outputs
    length: int  # of a column, padded
    weights: Singles
    shares: Singles  # (outputs or 0, length)
    low_rank: Singles  # (coefficients, rank)
    start: Ints  # of the blocks
    column_start: Ints  # the same in columns
    cap: Floats  # one entry: no row's curvature is above this times its weight
    ends: Floats  # (2 or 0, width, width): the Gram matrices at a stretch's alphas number `near` and `far`
    near: int
    far: int
    scratch: Scratch
    members: Ints  # the blocks of the working set


@inlined
def on_blocks(h: Hessian, members: Ints) -> Hessian:
    return Hessian(*h[:-1], members)


@helper
def select(h: Hessian, row: int) -> None:
    """Set the Gram matrix to that of one alpha."""
    if len(h.ends):
        near, far, share = h.ends[0], h.ends[1], min(1.0, max(0.0, (row - h.near) / (h.far - h.near)))
        for a in range(len(h.gram)):
            for b in range(len(h.gram)):
                h.gram[a, b] = near[a, b] + share * (far[a, b] - near[a, b])
                h.gram_singles[a, b] = h.gram[a, b]


@helper
def image_size(h: Hessian) -> int:
    return h.gram_singles.shape[1] if len(h.gram) else len(h.weights)


@helper
def push(h: Hessian, g: int, step: Floats, image: Singles) -> None:
    """Add the image of a step in block g. With a Gram matrix, that is H @ step itself."""
    if len(h.gram):
        dense.add_block(h.gram_singles, h.start[g], h.start[g + 1] - h.start[g], step, 1, None, image)
        return
    first = h.column_start[g]
    size = h.column_start[g + 1] - h.column_start[g]
    n = h.length
    outputs = h.outputs
    for k in range(outputs):
        add_block(h.columns, first, size, step[k:], outputs, None, image[k * n : (k + 1) * n])
    for k in range(len(h.shares)):
        add_block(
            h.columns, first, size, step[k:], outputs, h.shares[k], image[outputs * n : (outputs + 1) * n]
        )
    if h.low_rank.shape[1]:
        dense.add_block(h.low_rank, h.start[g], size * outputs, step, 1, None, image[-h.low_rank.shape[1] :])


@helper
def pull(h: Hessian, g: int, image: Singles, score: Floats) -> None:
    """Subtract block g of H @ d from its score, given the image of d."""
    if len(h.gram):
        for i in range(h.start[g + 1] - h.start[g]):
            score[i] -= image[h.start[g] + i]
        return
    first = h.column_start[g]
    size = h.column_start[g + 1] - h.column_start[g]
    n = h.length
    outputs = h.outputs
    for k in range(outputs + len(h.shares)):
        own, part, sign = (k, k, -1.0) if k < outputs else (k - outputs, outputs, 1.0)
        weights, vector = h.weights[own * n : (own + 1) * n], image[part * n : (part + 1) * n]
        add_block_dots(h.columns, first, size, weights, vector, sign, score[own:], outputs)
    rank = h.low_rank.shape[1]
    if rank:
        dense.add_block_dots(
            h.low_rank, h.start[g], size * outputs, h.weights[-rank:], image[-rank:], -1.0, score, 1
        )


@routine
def loss_product(h: Hessian, move: Floats, exact: bool, out: Floats) -> None:
    """out = H @ move on the working set, in single precision unless `exact` with a Gram matrix."""
    if len(h.gram) and exact:
        clear(out)
        dense.combine(h.gram, h.start, h.members, move, out)
        return
    unit, scaled, image = 1e-300, h.scratch.coefs, h.scratch.image
    for i in range(len(move)):  # keeps small steps in the range of single precision
        unit += abs(move[i])
    for i in range(len(move)):
        scaled[i] = move[i] / unit
    if len(h.gram):
        clear(image)
        dense.combine(h.gram_singles, h.start, h.members, scaled, image)
        assign(out, image)
    else:
        _through_columns(h, scaled, out)
    for i in range(len(out)):
        out[i] *= unit


@helper
def add_ridge(h: Hessian, ridge: Floats, original: Ints, move: Floats, sign: float, out: Floats) -> None:
    """A `ridge`, unless empty, acts on the sum of the latent copies that share an `original` coefficient."""
    summed = h.scratch.coefs[: len(ridge)]
    clear(summed)
    for i in range(len(ridge)):
        summed[original[i]] += move[i]
    for i in range(len(ridge)):
        out[i] += sign * ridge[i] * summed[original[i]]


@inlined
def multiply(h: Hessian, ridge: Floats, original: Ints, move: Floats, exact: bool, out: Floats) -> None:
    """As `loss_product`, with the ridge."""
    loss_product(h, move, exact, out)
    add_ridge(h, ridge, original, move, 1.0, out)


@routine
def _through_columns(h: Hessian, move: Floats, out: Floats) -> None:
    n, outputs, rank = h.length, h.outputs, h.low_rank.shape[1]
    images, mean, by_output = h.scratch.rows, h.scratch.image[:n], h.scratch.by_output
    clear(mean)
    for k in range(outputs):
        assign(by_output[k], move[k::outputs])
        clear(images[k])
        combine(h.columns, h.column_start, h.members, by_output[k], images[k])
    for k in range(len(h.shares)):
        for i in range(n):
            mean[i] += h.shares[k, i] * images[k, i]
    for k in range(outputs):
        weights = h.weights[k * n :]
        for i in range(n):
            images[k, i] = weights[i] * (images[k, i] - mean[i])
        clear(by_output[k])
    project(h.columns, h.column_start, h.members, images, by_output)
    for k in range(outputs):
        assign(out[k::outputs], by_output[k])
    if rank:
        few = h.scratch.image[:rank]
        clear(few)
        dense.combine(h.low_rank, h.start, h.members, move, few)
        for g in h.members:
            first, size = h.start[g], h.start[g + 1] - h.start[g]
            dense.add_block_dots(h.low_rank, first, size, h.weights[-rank:], few, 1.0, out[first:], 1)


@allocator
def restrict(h: Hessian, ridge: Floats, original: Ints, u: Unknowns, out: Floats) -> None:
    """The lower triangle of H + ridge in these unknowns. Without a Gram matrix, for one output only."""
    size, width, rank = len(out), len(u.share), h.low_rank.shape[1]
    unit, summed = np.zeros(width), np.zeros(len(ridge))
    if len(h.gram):
        for a in range(size):
            clear(unit[: u.last[a]])
            for i in range(u.first[a], u.last[a]):
                add_scaled(h.gram, i, u.share[i], unit, u.last[a])
            for b in range(a + 1):
                out[a, b] = along(u, b, unit)
    else:
        rows, root = np.empty((size, h.length)), np.empty(h.length)
        column, few = np.empty(h.length, np.float32), np.zeros((size, rank))
        for i in range(h.length):
            root[i] = np.sqrt(h.weights[i])
        at = 0
        for a in range(size):
            while h.start[h.members[at] + 1] <= u.first[a]:
                at += 1
            clear(column)
            assign(unit[u.first[a] : u.last[a]], u.share[u.first[a] :])
            combine(h.columns, h.start, h.members[at : at + 1], unit, column)
            clear(unit[u.first[a] : u.last[a]])
            for i in range(h.length):
                rows[a, i] = root[i] * column[i]
            for i in range(u.first[a], u.last[a] * (rank > 0)):
                for r in range(rank):
                    few[a, r] += u.share[i] * h.low_rank[i, r]
        lower_gram(rows, out)
        for a in range(size * (rank > 0)):
            for b in range(a + 1):
                for r in range(rank):
                    out[a, b] += few[a, r] * few[b, r] * h.weights[h.length + r]
    for a in range(size * (len(ridge) > 0)):
        for i in range(u.first[a], u.last[a]):
            summed[original[i]] = ridge[i] * u.share[i]
        for b in range(a + 1):
            for i in range(u.first[b], u.last[b]):
                out[a, b] += u.share[i] * summed[original[i]]
        for i in range(u.first[a], u.last[a]):
            summed[original[i]] = 0.0


@helper
def mean_curvature(h: Hessian) -> float:
    """That along a typical coefficient, if the columns are standardised."""
    total = 0.0
    for i in range(len(h.gram)):
        total += h.gram[i, i] / len(h.gram)
    for i in range(h.length):
        total += h.weights[i]
    return total
