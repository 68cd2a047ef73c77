"""Gradients of products of variables, which are never stored."""

import numpy as np

from ...arrays import Floats, Ints, Singles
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
    tile: Singles, row_slack: Floats, column_slack: Floats, upper: bool, threshold: float, found: Ints
) -> int:
    """List the flat positions where |tile| + row_slack * column_slack exceeds the threshold; count them."""
    count, width, most_slack = 0, tile.shape[1], 0.0
    for j in range(width):
        most_slack = max(most_slack, column_slack[j])
    for i in range(tile.shape[0]):
        rough = threshold - row_slack[i] * most_slack
        for j in range(i + 1 if upper else 0, width):
            if abs(tile[i, j]) > rough and abs(tile[i, j]) + row_slack[i] * column_slack[j] > threshold:
                found[count] = i * width + j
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
