"""The columns of the products in the working set, and their Gram matrix."""

import numpy as np

from ...arrays import Floats, Ints, Mask, Singles, block_norms, positions, spans, starts_of
from ...penalties.base import NormSum
from ..designs import InteractionDesign, centre
from ..records import Point, TooLargeError

MAX_STORED_ENTRIES = 500_000_000
INTERCEPT = -1
_BATCH = 128  # terms whose columns are copied at once


class ColumnStore:
    """Block 0 is the intercept. With one, columns are centred, which keeps it out of the other terms' way."""

    def __init__(self, design: InteractionDesign, penalty: NormSum, weights: Floats) -> None:
        self._design, self._penalty, self._weights = design, penalty, weights
        self.keys, self.sizes = np.array([INTERCEPT]), design.start[1:2].copy()
        self.start = starts_of(self.sizes)
        self.rows = design.rows[: self.width].copy()
        self.means = np.zeros(self.width)
        self.spread = np.ones(1)  # the mean square of each block's columns
        self._gram, self._gram_width = np.empty((0, 0)), 0
        self.gram_curvature = weights
        self._singles, self._singles_width = np.empty((0, len(weights)), dtype=np.float32), 0

    @property
    def width(self) -> int:
        return int(self.start[-1])

    def append(self, keys: Ints) -> bool:
        """Add these terms and their parents, in all their copies. Returns whether any is new."""
        if len(keys):
            layout = self._design.layout(keys)
            family = self._design.layout(np.concatenate([keys, layout.first, layout.second[layout.products]]))
            keys = np.unique(self._penalty.copies(family)[0].keys)
            keys = keys[positions(self.keys, keys) < 0]
        if len(keys) == 0:
            return False
        sizes, old = self._design.term_sizes(keys), self.width
        new, n = old + sizes.sum(), len(self._weights)
        if new * n > MAX_STORED_ENTRIES:
            raise TooLargeError(
                f"The fit needs {new:,} columns of {n:,} rows at once; the limit is {MAX_STORED_ENTRIES:,} "
                "entries. Use a larger alpha, or name the products in pairs=."
            )
        if new > len(self.rows):
            self.rows, kept = np.empty((new * 3 // 2 + 8, n)), self.rows[:old]
            self.rows[:old] = kept
        self.keys, self.sizes = np.concatenate([self.keys, keys]), np.concatenate([self.sizes, sizes])
        self.start = starts_of(self.sizes)
        means, spreads = [self.means], []
        for top in range(0, len(keys), _BATCH):
            columns = self._design.columns(keys[top : top + _BATCH])
            means.append(
                centre(columns, self._weights) if self._design.has_intercept else np.zeros(len(columns))
            )
            self.rows[old : old + len(columns)] = columns
            spreads.append(np.square(columns, out=columns) @ self._weights)
            old += len(columns)
        self.means = np.concatenate(means)
        spread = np.add.reduceat(np.concatenate(spreads), sizes.cumsum() - sizes) / sizes
        self.spread = np.concatenate([self.spread, spread])
        return True

    def keep(self, blocks: Mask) -> Ints:
        """Drop the other blocks. Returns the rows that remain."""
        rows = np.repeat(blocks, self.sizes).nonzero()[0]
        known = rows[rows < self._gram_width]
        self._gram[: len(known), : len(known)] = self._gram[known][:, known]
        self._gram_width, self._singles_width = len(known), 0
        for top in range(0, len(rows), _BATCH):
            batch = rows[top : top + _BATCH]
            self.rows[top : top + len(batch)] = self.rows[batch]
        self.keys, self.sizes = self.keys[blocks], self.sizes[blocks]
        self.start, self.means, self.spread = starts_of(self.sizes), self.means[rows], self.spread[blocks]
        return rows

    def gram(self, curvature: Floats) -> Floats:
        """A matrix whose leading square is rows @ diag(curvature) @ rows.T."""
        old, new = self._gram_width * (curvature is self.gram_curvature), self.width
        if new > len(self._gram):
            self._gram, kept = np.empty((new * 5 // 4 + 8,) * 2), self._gram[:old, :old]
            self._gram[:old, :old] = kept
        if old == 0:
            weighted = self.rows[:new] * np.sqrt(curvature)
            self._gram[:new, :new] = weighted @ weighted.T
        elif old < new:
            self._gram[old:new, :new] = (self.rows[old:new] * curvature) @ self.rows[:new].T
            self._gram[:old, old:new] = self._gram[old:new, :old].T
        self._gram_width, self.gram_curvature = new, curvature
        return self._gram

    def singles(self) -> Singles:
        """The rows in single precision."""
        old, new = self._singles_width, self.width
        if new > len(self._singles):
            self._singles, old = np.empty((len(self.rows), len(self._weights)), dtype=np.float32), 0
        self._singles[old:new], self._singles_width = self.rows[old:new], new
        return self._singles

    def point(self, coef: Floats, selected: Mask) -> Point:
        """Add up the copies of each term, and undo the centring."""
        blocks = selected[1:].nonzero()[0] + 1
        keys, sizes = self._design.layout(self.keys[blocks]).ordered().keys, self.sizes[blocks]
        terms, first, term = np.unique(keys, return_index=True, return_inverse=True)
        start = starts_of(sizes[first])
        copy, rows = spans(self.start[blocks], sizes)
        values = np.bincount(rows + (start[term] - self.start[blocks])[copy], coef[rows], start[-1])
        intercept = coef[0] - self.means @ coef if self.start[1] else 0
        return Point(terms, sizes[first], values.astype(float), float(intercept))

    def lay_out(self, point: Point) -> Floats:
        """The inverse of `point`. The point's terms must be in the store."""
        layout = self._design.layout(point.terms)
        latent, source = self._penalty.copies(layout)
        magnitudes = block_norms(point.coef, point.sizes) * ~self._design.is_free(layout)
        copy, rows = spans(self.start[positions(self.keys, latent.keys)], point.sizes[source])
        values = point.coef[spans(starts_of(point.sizes)[source], point.sizes[source])[1]]
        coef = np.zeros(self.width)
        coef[rows] = self._penalty.shares(layout, magnitudes)[copy] * values
        coef[: self.start[1]] = point.intercept + self.means @ coef
        return coef
