"""Gradients of products of variables, which are never stored."""

import numpy as np

from ..arrays import Floats, Ints, Singles
from .jit import kernel


@kernel
def pair_gradients(
    rows: Floats, start: Ints, first: Ints, second: Ints, residual: Floats, out: Floats
) -> None:
    """The norm of the gradient of each listed product."""
    for pair in range(len(out)):
        total = 0.0
        for a in range(start[first[pair]], start[first[pair] + 1]):
            for b in range(start[second[pair]], start[second[pair] + 1]):
                entry = 0.0
                for i in range(len(residual)):
                    entry += rows[a, i] * rows[b, i] * residual[i]
                total += entry * entry
        out[pair] = np.sqrt(total)


@kernel
def harvest(
    tile: Singles, slack: tuple[Floats, Floats], price: tuple[Floats, Floats], upper: bool, found: Ints
) -> int:
    """List the flat positions where |tile| plus the slacks' product exceeds the prices' sum; count them.

    Slacks and prices come as one for each row and one for each column.
    """
    count, width, most_slack, least_price = 0, tile.shape[1], 0.0, np.inf
    for j in range(width):
        most_slack, least_price = max(most_slack, slack[1][j]), min(least_price, price[1][j])
    for i in range(tile.shape[0]):
        own_slack, own_price = slack[0][i], price[0][i]
        rough = own_price + least_price - own_slack * most_slack
        for j in range(np.uint64(i + 1 if upper else 0), np.uint64(width)):
            size = abs(tile[i, j])
            if size > rough and size + own_slack * slack[1][j] > own_price + price[1][j]:
                found[count] = i * width + np.int64(j)
                count += 1
    return count


@kernel
def weigh_and_split(observations: Singles, weights: Floats, out: Singles, squares: Floats) -> int:
    """Scale each observation by sqrt|weight|, and add up the squares of each column.

    Those of positive weight come first in `out`, and are counted.
    """
    front, back = 0, len(weights)
    for i in range(len(weights)):
        row, root = front if weights[i] > 0 else back - 1, np.float32(np.sqrt(abs(weights[i])))
        front, back = (front + 1, back) if weights[i] > 0 else (front, back - 1)
        for j in range(len(squares)):
            out[row, j] = root * observations[i, j]
            squares[j] += out[row, j] * out[row, j]
    return front
