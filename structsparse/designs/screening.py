"""Screens: finding the terms whose score may exceed a threshold, without forming their columns.

A term's score is its columns @ residual, which is minus the loss's gradient in its coefficients.
"""

from collections import deque
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from .. import tuning
from ..arrays import Floats, Ints, Singles, block_norms, starts_of
from ..errors import TooLargeError
from ..kernels.products import find_large, pair_scores, weigh_and_split
from ..penalties.layout import Layout, product_keys

MAX_CANDIDATES = 20_000_000

Found = tuple[Ints, Ints, Floats]  # pairs of variables, and upper bounds on the norms of their scores


def check_candidates(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise TooLargeError(
            f"More than {MAX_CANDIDATES:,} products compete at this alpha, which is the limit. "
            "Use a larger alpha, or name the products in pairs=."
        )


class Screen:
    """Of main effects alone, which are few enough to be scored exactly. `columns` is (width, n)."""

    def __init__(self, columns: Floats, sizes: Ints, main_scale: Floats) -> None:
        self._columns, self._sizes, self._main_scale = columns, sizes, main_scale
        self._variables = np.flatnonzero(sizes)

    def main_scores(self, residual: Floats) -> Floats:
        """The norm of each main effect's score."""
        return block_norms(self._columns @ residual, self._sizes) * self._main_scale

    def candidates(
        self, residual: Floats, main_scores: Floats, threshold: float, surcharge: Floats
    ) -> tuple[Ints, Floats]:
        """All main effects and the products that may enter: keys, and upper bounds on their scores' norms.

        A product of two variables must exceed the threshold by the surcharges of both.
        """
        keys, bounds, count = [self._variables], [main_scores[self._variables]], 0
        for first, second, found in self._products(residual, threshold, surcharge):
            keys.append(product_keys(len(self._sizes), first, second))
            bounds.append(found)
            check_candidates(count := count + len(found))
        return np.concatenate(keys), np.concatenate(bounds)

    def _products(self, residual: Floats, threshold: float, surcharge: Floats) -> Iterator[Found]:
        yield from ()


class _Tiles(NamedTuple):
    """X' diag(residual) X in single precision. Block (j, k) errs by at most sqrt(slack[j] * slack[k])."""

    residual: Floats
    tiles: list[Singles]
    slack: Floats


class ProductScreen(Screen):
    """The scores of all products are the entries of X' diag(residual) X, which is computed in tiles.

    That is linear in the residual, which along a path is close to a combination of the last few. The same
    combination of their tiles then rules out most products, and only the others are computed.

    The `listed` products are scored one by one. `unit` is the root mean square of the largest column.
    """

    def __init__(
        self, columns: Floats, sizes: Ints, main_scale: Floats, listed: Layout, all_pairs: bool, unit: float
    ) -> None:
        super().__init__(columns, sizes, main_scale)
        self._start, self._listed_pairs, self._unit = starts_of(sizes), listed, unit
        self._spans: list[tuple[slice, slice]] = []  # the variables down and across each tile
        fewest, most = tuning.REMEMBERED_COLUMNS
        self._history: deque[_Tiles] = deque(
            maxlen=tuning.REMEMBERED_SCREENS * (fewest <= len(columns) <= most)
        )
        if all_pairs and len(self._variables) > 1:
            self._edges = self._start[np.r_[self._variables, len(sizes)]]
            cuts = np.searchsorted(self._edges, np.arange(0, self._edges[-1], tuning.TILE_COLUMNS))
            sides = [slice(*ends) for ends in pairwise(sorted({*cuts.tolist(), len(self._variables)}))]
            self._spans = list(combinations_with_replacement(sides, 2))
            # Of unit size, so that single precision neither overflows nor underflows.
            self._singles = np.empty(columns.shape[::-1], dtype=np.float32)
            np.divide(columns.T, unit, out=self._singles, casting="same_kind")

    def _products(self, residual: Floats, threshold: float, surcharge: Floats) -> Iterator[Found]:
        pairs = self._listed_pairs
        listed = [self._listed(pairs.first, pairs.second, residual, threshold)] if len(pairs.first) else []
        return chain(listed, self._unlisted(residual, threshold / 2 + surcharge))

    def _listed(self, first: Ints, second: Ints, residual: Floats, threshold: float | Floats) -> Found:
        norms, batch = np.empty(len(first)), int(tuning.WORK_PER_CALL / 4 / len(residual)) + 1
        for at in range(0, len(norms), batch):
            part = slice(at, at + batch)
            pair_scores(self._columns, self._start, first[part], second[part], residual, norms[part])
        above = norms > threshold
        return first[above], second[above], norms[above]

    def _unlisted(self, residual: Floats, thresholds: Floats) -> Iterator[Found]:
        """The products whose score may exceed the sum of their variables' thresholds."""
        size = np.abs(residual).max()
        if size == 0 or not self._spans:
            return
        unit = size * self._unit**2
        scaled = thresholds[self._variables] / unit
        if self._history and (suspects := self._recall(residual / size, scaled)):
            for first, second, _ in suspects:
                yield self._listed(first, second, residual, thresholds[first] + thresholds[second])
        else:
            for first, second, bounds in self._afresh(residual / size, scaled):
                yield first, second, bounds * unit

    def _afresh(self, residual: Floats, thresholds: Floats) -> Iterator[Found]:
        # With the observations scaled by sqrt|r| and split by sign, diagonal tiles are symmetric updates.
        scaled, lengths, edges = np.empty_like(self._singles), np.zeros(len(self._columns)), self._edges
        split, tiles = weigh_and_split(self._singles, residual, scaled, lengths), []
        slack = np.add.reduceat(lengths, edges[:-1]) * ((len(residual) + 16) * 2.0**-24)
        for span in self._spans:
            above, beside = (scaled[:, edges[side.start] : edges[side.stop]] for side in span)
            tile = above[:split].T @ beside[:split]
            tile -= above[split:].T @ beside[split:]
            if self._history.maxlen:
                tiles.append(tile)
            yield self._large_entries(tile, span, slack, thresholds)
        self._history.append(_Tiles(residual, tiles, slack))

    def _recall(self, residual: Floats, thresholds: Floats) -> list[Found]:
        """The products that earlier screens cannot rule out, or nothing if a new screen is cheaper."""
        known = np.array([screen.residual for screen in self._history])
        shares = np.linalg.lstsq(known.T, residual, rcond=1e-3)[0].astype(np.float32)
        # What is left of the residual is bounded by Cauchy-Schwarz.
        lengths = np.einsum("ji,ji,i->j", self._columns, self._columns, np.abs(residual - shares @ known))
        slack = np.add.reduceat(lengths, self._edges[:-1]) / self._unit**2
        slack += np.abs(shares) @ np.array([screen.slack for screen in self._history])
        if slack.mean() > tuning.MOST_RECALLED_SLACK * thresholds.mean():
            return []
        suspects, affordable = [], len(slack) ** 2 / 2 * tuning.MOST_SUSPECTS
        for span, *tiles in zip(self._spans, *(screen.tiles for screen in self._history)):
            tile = shares[0] * tiles[0]
            for share, other in zip(shares[1:], tiles[1:]):
                tile += share * other
            suspects.append(self._large_entries(tile, span, slack, thresholds))
            if sum(len(found[0]) for found in suspects) > affordable * len(suspects) / len(self._spans):
                return []
        return suspects

    def _large_entries(
        self, tile: Singles, span: tuple[slice, slice], slack: Floats, thresholds: Floats
    ) -> Found:
        (down, across), roots = span, np.sqrt(slack)
        tile = _block_norms(tile, self._edges[down], self._edges[across])
        found = np.empty(tile.size, dtype=np.int64)
        count = find_large(
            tile, (roots[down], roots[across]), (thresholds[down], thresholds[across]), down == across, found
        )
        j, k = np.divmod(found[:count], tile.shape[1])
        bounds = np.abs(tile[j, k]) + roots[down][j] * roots[across][k]
        return self._variables[down][j], self._variables[across][k], bounds


def _block_norms(tile: Singles, row_starts: Ints, column_starts: Ints) -> Singles:
    if tile.shape == (len(row_starts), len(column_starts)):
        return tile
    squares = np.add.reduceat(tile * tile, column_starts - column_starts[0], axis=1)
    return np.sqrt(np.add.reduceat(squares, row_starts - row_starts[0], axis=0))
