"""Finding the products whose gradient may exceed a threshold, without forming any of them."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Singles, block_norms
from ...kernels.products import harvest, pair_gradients, weigh_and_split
from ...penalties.layout import product_keys
from ..designs import InteractionDesign
from ..records import TooLargeError
from .working_set import WORK_PER_CALL

MAX_CANDIDATES = 20_000_000
_TILE = 1024
_SUSPECTS = 0.04  # the share of all products that is worth computing one by one
_REMEMBERED = 3  # screens
_REMEMBERED_COLUMNS = (200, 5120)  # fewer are quicker to screen afresh, and more would take too much memory

Found = tuple[Ints, Ints, Floats]  # pairs of variables, and bounds on the norms of their gradients


class _Screen(NamedTuple):
    """Tiles of X' diag(residual) X. The error of block (j, k) is at most sqrt(slack[j] * slack[k])."""

    residual: Floats
    tiles: list[Singles]
    slack: Floats


class ProductScreen:
    """The gradients of all products are the entries of X' diag(residual) X, which is computed in tiles.

    That is linear in the residual, which along a path is close to a combination of the last few. The same
    combination of their tiles then rules out most products, and only the others are computed.
    """

    def __init__(self, design: InteractionDesign) -> None:
        self._design, self._variables = design, np.flatnonzero(design.sizes)
        self._rows, self._start = design.rows[design.start[1] :], design.start[1:] - design.start[1]
        self._lists = [pairs for pairs in (design.squares, design.pairs) if pairs and len(pairs.first)]
        self._spans: list[tuple[slice, slice]] = []
        remembers = _REMEMBERED_COLUMNS[0] <= len(self._rows) <= _REMEMBERED_COLUMNS[1]
        self._history: deque[_Screen] = deque(maxlen=_REMEMBERED * remembers)
        if design.pairs is None and len(self._variables) > 1:
            self._edges = self._start[np.r_[self._variables, design.n_variables]]
            cuts = np.searchsorted(self._edges, np.arange(0, self._edges[-1], _TILE))
            sides = [slice(*ends) for ends in pairwise(sorted({*cuts.tolist(), len(self._variables)}))]
            self._spans = list(combinations_with_replacement(sides, 2))
            # Of unit size, so that single precision neither overflows nor underflows.
            self._unit = float(np.sqrt(design.spread[design.start[1] :].max()))
            self._singles = np.empty(self._rows.shape[::-1], dtype=np.float32)
            np.divide(self._rows.T, self._unit, out=self._singles, casting="same_kind")

    def mains(self, residual: Floats) -> Floats:
        """The norm of each main effect's gradient."""
        return block_norms(self._rows @ residual, self._design.sizes) * self._design.main_scale

    def candidates(
        self, residual: Floats, mains: Floats, threshold: float, spare: Floats
    ) -> tuple[Ints, Floats]:
        """All main effects and the products that may enter: keys, and bounds on gradient norms.

        A product of two variables must exceed the threshold by what both have to spare.
        """
        keys, bounds, count = [self._variables], [mains[self._variables]], 0
        prices = threshold / 2 + spare
        listed = (self._listed(pairs.first, pairs.second, residual, threshold) for pairs in self._lists)
        for first, second, found in chain(listed, self._unlisted(residual, prices)):
            keys.append(product_keys(self._design.n_variables, first, second))
            bounds.append(found)
            count += len(found)
            if count > MAX_CANDIDATES:
                raise TooLargeError(
                    f"More than {MAX_CANDIDATES:,} products compete at this alpha, which is the limit. "
                    "Use a larger alpha, or name the products in pairs=."
                )
        return np.concatenate(keys), np.concatenate(bounds)

    def _listed(self, first: Ints, second: Ints, residual: Floats, threshold: float | Floats) -> Found:
        norms, batch = np.empty(len(first)), int(WORK_PER_CALL / 4 / len(residual)) + 1
        for at in range(0, len(norms), batch):
            part = slice(at, at + batch)
            pair_gradients(self._rows, self._start, first[part], second[part], residual, norms[part])
        above = norms > threshold
        return first[above], second[above], norms[above]

    def _unlisted(self, residual: Floats, prices: Floats) -> Iterator[Found]:
        size = np.abs(residual).max()
        if size == 0 or not self._spans:
            return
        unit = size * self._unit**2
        scaled_prices = prices[self._variables] / unit
        if self._history and (suspects := self._recall(residual / size, scaled_prices)):
            for first, second, _ in suspects:
                yield self._listed(first, second, residual, prices[first] + prices[second])
        else:
            for first, second, bounds in self._afresh(residual / size, scaled_prices):
                yield first, second, bounds * unit

    def _afresh(self, residual: Floats, prices: Floats) -> Iterator[Found]:
        # With the rows scaled by sqrt|r| and split by sign, diagonal tiles are symmetric updates.
        scaled, lengths, edges = np.empty_like(self._singles), np.zeros(len(self._rows)), self._edges
        split, tiles = weigh_and_split(self._singles, residual, scaled, lengths), []
        slack = np.add.reduceat(lengths, edges[:-1]) * ((len(residual) + 16) * 2.0**-24)
        for span in self._spans:
            above, beside = (scaled[:, edges[side.start] : edges[side.stop]] for side in span)
            tile = above[:split].T @ beside[:split]
            tile -= above[split:].T @ beside[split:]
            if self._history.maxlen:
                tiles.append(tile)
            yield self._harvest(tile, span, slack, prices)
        self._history.append(_Screen(residual, tiles, slack))

    def _recall(self, residual: Floats, prices: Floats) -> list[Found]:
        """The products that earlier screens cannot rule out, or nothing if a new screen is cheaper."""
        known = np.array([screen.residual for screen in self._history])
        shares = np.linalg.lstsq(known.T, residual, rcond=1e-3)[0].astype(np.float32)
        # What is left of the residual is bounded by Cauchy-Schwarz.
        lengths = np.einsum("ji,ji,i->j", self._rows, self._rows, np.abs(residual - shares @ known))
        slack = np.add.reduceat(lengths, self._edges[:-1]) / self._unit**2
        slack += np.abs(shares) @ np.array([screen.slack for screen in self._history])
        if slack.mean() > 1.5 * prices.mean():
            return []
        suspects, affordable = [], len(slack) ** 2 / 2 * _SUSPECTS
        for span, *tiles in zip(self._spans, *(screen.tiles for screen in self._history)):
            tile = shares[0] * tiles[0]
            for share, other in zip(shares[1:], tiles[1:]):
                tile += share * other
            suspects.append(self._harvest(tile, span, slack, prices))
            if sum(len(found[0]) for found in suspects) > affordable * len(suspects) / len(self._spans):
                return []
        return suspects

    def _harvest(self, tile: Singles, span: tuple[slice, slice], slack: Floats, prices: Floats) -> Found:
        (down, across), roots = span, np.sqrt(slack)
        tile = _block_norms(tile, self._edges[down], self._edges[across])
        found = np.empty(tile.size, dtype=np.int64)
        count = harvest(
            tile, (roots[down], roots[across]), (prices[down], prices[across]), down == across, found
        )
        j, k = np.divmod(found[:count], tile.shape[1])
        bounds = np.abs(tile[j, k]) + roots[down][j] * roots[across][k]
        return self._variables[down][j], self._variables[across][k], bounds


def _block_norms(tile: Singles, row_starts: Ints, column_starts: Ints) -> Singles:
    if tile.shape == (len(row_starts), len(column_starts)):
        return tile
    squares = np.add.reduceat(tile * tile, column_starts - column_starts[0], axis=1)
    return np.sqrt(np.add.reduceat(squares, row_starts - row_starts[0], axis=0))
