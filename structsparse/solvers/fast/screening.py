"""Finding the products whose gradient may exceed a threshold, without forming any of them."""

from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, pairwise

import numpy as np

from ...arrays import Floats, Ints, Singles, block_norms
from ...penalties.layout import Layout, product_keys
from ..designs import InteractionDesign
from ..kernels.products import harvest, pair_gradients, weigh_and_split
from ..records import TooLargeError
from .working_set import WORK_PER_CALL

MAX_CANDIDATES = 20_000_000
_TILE = 1024


class ProductScreen:
    """The gradients of all products are the entries of X' diag(residual) X, which is computed in tiles."""

    def __init__(self, design: InteractionDesign) -> None:
        self._design, self._variables = design, np.flatnonzero(design.sizes)
        self._rows, self._start = design.rows[design.start[1] :], design.start[1:] - design.start[1]
        self._lists = [pairs for pairs in (design.squares, design.pairs) if pairs and len(pairs.first)]
        self._cuts: list[int] = []
        if design.pairs is None and len(self._variables) > 1:
            self._edges = self._start[np.r_[self._variables, design.n_variables]]
            cuts = np.searchsorted(self._edges, np.arange(0, self._edges[-1], _TILE))
            self._cuts = sorted({*cuts.tolist(), len(self._variables)})
            # Of unit size, so that single precision neither overflows nor underflows.
            self._unit = float(np.sqrt(design.spread[design.start[1] :].max()))
            self._singles = np.empty(self._rows.shape[::-1], dtype=np.float32)
            np.divide(self._rows.T, self._unit, out=self._singles, casting="same_kind")

    def candidates(self, residual: Floats, threshold: float) -> tuple[Ints, Floats]:
        """All main effects and the products above the threshold: keys, and bounds on gradient norms."""
        mains = block_norms(self._rows @ residual, self._design.sizes) * self._design.main_scale
        keys, bounds, count = [self._variables], [mains[self._variables]], 0
        listed = (self._listed(pairs, residual, threshold) for pairs in self._lists)
        for first, second, found in chain(listed, self._tiles(residual, threshold)):
            keys.append(product_keys(self._design.n_variables, first, second))
            bounds.append(found)
            count += len(found)
            if count > MAX_CANDIDATES:
                raise TooLargeError(
                    f"More than {MAX_CANDIDATES:,} products compete at this alpha, which is the limit. "
                    "Use a larger alpha, or name the products in pairs=."
                )
        return np.concatenate(keys), np.concatenate(bounds)

    def _listed(self, pairs: Layout, residual: Floats, threshold: float) -> tuple[Ints, Ints, Floats]:
        norms, batch = np.empty(len(pairs.first)), int(WORK_PER_CALL / 4 / len(residual)) + 1
        for at in range(0, len(norms), batch):
            part = slice(at, at + batch)
            pair_gradients(
                self._rows, self._start, pairs.first[part], pairs.second[part], residual, norms[part]
            )
        above = norms > threshold
        return pairs.first[above], pairs.second[above], norms[above]

    def _tiles(self, residual: Floats, threshold: float) -> Iterator[tuple[Ints, Ints, Floats]]:
        size = np.abs(residual).max()
        if size == 0 or not self._cuts:
            return
        # With the rows scaled by sqrt|r| and split by sign, diagonal tiles are symmetric updates.
        scaled, lengths, edges = np.empty_like(self._singles), np.zeros(len(self._rows)), self._edges
        split, unit = weigh_and_split(self._singles, residual / size, scaled, lengths), size * self._unit**2
        # The worst-case rounding of entry (j, k) is at most slack[j] * slack[k].
        slack = np.sqrt(np.add.reduceat(lengths, edges[:-1]) * ((len(residual) + 8) * 2.0**-24))
        for (top, bottom), (left, right) in combinations_with_replacement(pairwise(self._cuts), 2):
            above, beside = scaled[:, edges[top] : edges[bottom]], scaled[:, edges[left] : edges[right]]
            tile = above[:split].T @ beside[:split]
            tile -= above[split:].T @ beside[split:]
            tile = _block_norms(tile, edges[top:bottom], edges[left:right])
            found = np.empty(tile.size, dtype=np.int64)
            count = harvest(tile, slack[top:bottom], slack[left:right], left == top, threshold / unit, found)
            j, k = np.divmod(found[:count], tile.shape[1])
            bounds = (np.abs(tile[j, k]) + slack[top + j] * slack[left + k]) * unit
            yield self._variables[top + j], self._variables[left + k], bounds


def _block_norms(tile: Singles, row_starts: Ints, column_starts: Ints) -> Singles:
    if tile.shape == (len(row_starts), len(column_starts)):
        return tile
    squares = np.add.reduceat(tile * tile, column_starts - column_starts[0], axis=1)
    return np.sqrt(np.add.reduceat(squares, row_starts - row_starts[0], axis=0))
