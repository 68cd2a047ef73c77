"""Scores of products of variables, which are never stored: the entries of X' diag(residual) X.

A fit has one residual for each output, and a product's score is the norm over those and over its columns.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask, Singles
from ..tuning import WIDE_PRODUCT
from .jit import kernel
from .linear import clear, dot


@kernel
def pair_scores(
    columns: Floats, start: Ints, first: Ints, second: Ints, residuals: Floats, out: Floats
) -> None:
    """out[pair, fit], for `residuals` of shape (fits, outputs, n). Wide products are left at 0."""
    product = np.empty(columns.shape[1])
    for pair in range(len(out)):
        clear(out[pair])
        if (start[first[pair] + 1] - start[first[pair]]) * (
            start[second[pair] + 1] - start[second[pair]]
        ) >= WIDE_PRODUCT:
            continue
        for a in range(start[first[pair]], start[first[pair] + 1]):
            for b in range(start[second[pair]], start[second[pair] + 1]):
                for i in range(len(product)):
                    product[i] = columns[a, i] * columns[b, i]
                for fit in range(len(residuals)):
                    for k in range(residuals.shape[1]):
                        out[pair, fit] += dot(residuals[fit], k, product, len(product)) ** 2
        for fit in range(len(residuals)):
            out[pair, fit] = np.sqrt(out[pair, fit])


@kernel
def find_large(
    tiles: Singles, shares: Singles, down: Ints, across: Ints, slack: Singles, thresholds: Singles, top: int,
    left: int, found: Mask,
) -> None:  # fmt: skip
    """Mark the pairs whose score plus the product of their slacks exceeds the sum of their thresholds.

    The scores of a fit's output are shares[fit, output] @ tiles. `down` and `across` hold where each variable
    begins in the tiles, the first ones being `top` and `left`. Slacks and thresholds are (fits, variables).
    """
    width, count = tiles.shape[2], len(across) - 1
    entries, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for j in range(len(down) - 1):
        for fit in range(len(shares)):
            clear(squares)
            for a in range(down[j], down[j + 1]):
                for output in range(shares.shape[1]):
                    clear(entries)
                    for tile in range(len(tiles)):
                        share = shares[fit, output, tile]
                        for b in range(width):
                            entries[b] += share * tiles[tile, a, b]
                    for b in range(width):
                        squares[b] += entries[b] * entries[b]
            for k in range(count if count < width else 0):
                total = np.float32(0)
                for b in range(across[k], across[k + 1]):
                    total += squares[b]
                squares[k] = total
            own_slack, own_threshold = slack[fit, top + j], thresholds[fit, top + j]
            slacks, limits, marks = slack[fit][left:], thresholds[fit][left:], found[j]
            for k in range(count):
                room = own_threshold + limits[k] - own_slack * slacks[k]
                marks[k] |= (room < 0) | (squares[k] > room * room)
