"""Scores of products of variables, which are never stored: the entries of X' diag(residual) X."""

import numpy as np

from ..arrays import Floats, Ints, Singles
from .jit import kernel


@kernel
def pair_scores(
    columns: Floats, start: Ints, first: Ints, second: Ints, residual: Floats, out: Floats
) -> None:
    """The norm of the score of each listed product."""
    for pair in range(len(out)):
        total = 0.0
        for a in range(start[first[pair]], start[first[pair] + 1]):
            for b in range(start[second[pair]], start[second[pair] + 1]):
                entry = 0.0
                for i in range(len(residual)):
                    entry += columns[a, i] * columns[b, i] * residual[i]
                total += entry * entry
        out[pair] = np.sqrt(total)


@kernel
def find_large(
    tile: Singles, slack: tuple[Floats, Floats], threshold: tuple[Floats, Floats], upper: bool, found: Ints
) -> int:
    """List the flat positions where |tile| plus the slacks' product exceeds the thresholds' sum.

    Slacks and thresholds come as one for each row of the tile and one for each column. With `upper`, only
    entries above the diagonal count. Returns how many are listed.
    """
    count, width, most_slack, least_threshold = 0, tile.shape[1], 0.0, np.inf
    for j in range(width):
        most_slack, least_threshold = max(most_slack, slack[1][j]), min(least_threshold, threshold[1][j])
    for i in range(tile.shape[0]):
        own_slack, own_threshold = slack[0][i], threshold[0][i]
        quick_limit = own_threshold + least_threshold - own_slack * most_slack
        for j in range(np.uint64(i + 1 if upper else 0), np.uint64(width)):
            size = abs(tile[i, j])
            if size > quick_limit and size + own_slack * slack[1][j] > own_threshold + threshold[1][j]:
                found[count] = i * width + np.int64(j)
                count += 1
    return count


@kernel
def weigh_and_split(matrix: Singles, weights: Floats, out: Singles, squares: Floats) -> int:
    """Scale each row of the (n, width) matrix by sqrt|weight|, and add up the squares of each column.

    Those of positive weight come first in `out`, and are counted.
    """
    front, back = 0, len(weights)
    for i in range(len(weights)):
        row, root = front if weights[i] > 0 else back - 1, np.float32(np.sqrt(abs(weights[i])))
        front, back = (front + 1, back) if weights[i] > 0 else (front, back - 1)
        for j in range(len(squares)):
            out[row, j] = root * matrix[i, j]
            squares[j] += out[row, j] * out[row, j]
    return front
