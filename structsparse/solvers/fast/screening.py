"""Finding the products whose gradient may exceed a threshold, without forming any of them."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Floats, Ints, Singles, block_norms
from ...penalties.layout import Layout, product_keys
from ..designs import InteractionDesign
from ..kernels.products import harvest, pair_gradients
from ..records import TooLargeError
from .working_set import WORK_PER_CALL

MAX_CANDIDATES = 20_000_000
_TILE = 1024


class ProductScreen:
    """The gradients of all products are the entries of X' diag(residual) X, which is computed in tiles."""

    def __init__(self, design: InteractionDesign, weights: Floats) -> None:
        self._design, self._weights = design, weights
        self._rows, self._start = design.rows[design.start[1] :], design.start[1:] - design.start[1]
        if design.pairs is None:
            self._variables = np.flatnonzero(design.sizes)
            self._edges = self._start[np.r_[self._variables, design.n_variables]]
            # Observations first, and of unit size, so that single precision neither overflows nor underflows.
            self._unit = float(np.sqrt(design.spread[design.start[1] :].max(initial=0)) or 1)
            self._singles = np.ascontiguousarray(self._rows.T / self._unit, dtype=np.float32)

    def mains(self, residual: Floats) -> Floats:
        return block_norms(self._rows @ residual, self._design.sizes) * self._design.main_scale

    def products(self, residual: Floats, threshold: float) -> tuple[Ints, Floats]:
        """The keys of the candidates whose gradient norm may exceed the threshold, and upper bounds on it."""
        pairs = self._design.pairs
        found = [self._listed(self._design.squares, residual, threshold)]
        count = 0
        for keys, bounds in (
            self._tiles(residual, threshold) if pairs is None else [self._listed(pairs, residual, threshold)]
        ):
            found.append((keys, bounds))
            count += len(keys)
            if count > MAX_CANDIDATES:
                raise TooLargeError(
                    f"More than {MAX_CANDIDATES:,} products compete at this alpha, which is the limit. "
                    "Use a larger alpha, or name the products in pairs=."
                )
        return np.concatenate([keys for keys, _ in found]), np.concatenate([bounds for _, bounds in found])

    def _listed(self, pairs: Layout, residual: Floats, threshold: float) -> tuple[Ints, Floats]:
        norms, batch = np.empty(len(pairs.first)), int(WORK_PER_CALL / 4 / len(residual)) + 1
        for at in range(0, len(norms), batch):
            part = slice(at, at + batch)
            pair_gradients(
                self._rows, self._start, pairs.first[part], pairs.second[part], residual, norms[part]
            )
        above = norms > threshold
        return product_keys(pairs.n_variables, pairs.first[above], pairs.second[above]), norms[above]

    def _tiles(self, residual: Floats, threshold: float) -> Iterator[tuple[Ints, Floats]]:
        size = np.abs(residual).max()
        if size == 0 or len(self._variables) < 2:
            return
        # With the rows scaled by sqrt|r| and split by sign, diagonal tiles are symmetric updates.
        order, split = np.argsort(residual < 0, kind="stable"), np.count_nonzero(residual >= 0)
        scaled = self._singles[order]
        scaled *= np.sqrt(np.abs(residual[order]) / size).astype(np.float32)[:, None]
        unit, edges = size * self._unit**2, self._edges
        # The worst-case rounding of entry (j, k) is at most slack[j] * slack[k].
        lengths = np.add.reduceat(np.einsum("ij,ij->j", scaled, scaled), edges[:-1]).astype(float)
        slack = np.sqrt(lengths * (len(residual) + 8) * 2.0**-24)
        cuts = np.unique(np.r_[np.searchsorted(edges, np.arange(0, edges[-1], _TILE)), len(edges) - 1])
        for top, bottom in zip(cuts[:-1], cuts[1:]):
            above = scaled[:, edges[top] : edges[bottom]]
            for left, right in zip(cuts[:-1], cuts[1:]):
                if left < top:
                    continue
                beside = scaled[:, edges[left] : edges[right]]
                tile = above[:split].T @ beside[:split]
                tile -= above[split:].T @ beside[split:]
                tile = _block_norms(tile, edges[top:bottom], edges[left:right])
                found = np.empty(tile.size, dtype=np.int64)
                count = harvest(
                    tile, slack[top:bottom], slack[left:right], left == top, threshold / unit, found
                )
                j, k = np.divmod(found[:count], tile.shape[1])
                bounds = (np.abs(tile[j, k]) + slack[top + j] * slack[left + k]) * unit
                yield (
                    product_keys(
                        self._design.n_variables, self._variables[top + j], self._variables[left + k]
                    ),
                    bounds,
                )


def _block_norms(tile: Singles, row_starts: Ints, column_starts: Ints) -> Singles:
    if tile.shape == (len(row_starts), len(column_starts)):
        return tile
    squares = np.add.reduceat(tile * tile, column_starts - column_starts[0], axis=1)
    return np.sqrt(np.add.reduceat(squares, row_starts - row_starts[0], axis=0))
