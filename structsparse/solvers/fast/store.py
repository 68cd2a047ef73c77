"""The columns of the terms in the working set, which are never stored, and their Gram matrix."""

from functools import cached_property

import numpy as np

from ...arrays import Floats, Ints, Mask, Singles, block_norms, positions, spans, starts_of
from ...kernels.columns import Columns, form
from ...penalties.base import NormSum
from ...penalties.layout import MAIN
from ..designs import InteractionDesign, centre
from ..losses import Loss
from ..records import Point, TooLargeError
from .compress import compress, cross_products

MAX_ENTRIES = 500_000_000
INTERCEPT = -1
_BAND = 64  # factors, which stay in the second cache while all their columns are formed
_BATCH = 50_000  # entries that are written out at once


class ColumnStore:
    """Block 0 is the intercept. With one, columns are centred, which keeps it out of the other terms' way."""

    def __init__(self, design: InteractionDesign, penalty: NormSum, weights: Floats) -> None:
        self._design, self._penalty, self._weights = design, penalty, weights
        self.keys, self.sizes = np.array([INTERCEPT]), design.start[1:2].copy()
        self.start = starts_of(self.sizes)
        # Factor 0 is a row of ones, the partner of the main effects.
        self._ones = np.ones(len(weights))
        factors = design.rows if design.has_intercept else np.vstack([self._ones, design.rows])
        first = np.zeros(self.width, dtype=np.int64)
        self.columns = _columns(factors, first, first, np.zeros(self.width), np.ones(self.width))
        self.means = np.zeros(self.width)
        self.spread = np.ones(1)  # the mean square of each block's columns
        self._gram, self._gram_width = np.empty((0, 0)), 0
        self.gram_curvature = weights

    @property
    def width(self) -> int:
        return int(self.start[-1])

    @property
    def is_complete(self) -> bool:
        """Whether every term of the design is here."""
        if len(self.keys) <= self._design.n_terms:
            return False
        layout = self._design.layout(self.keys[1:])
        return np.count_nonzero(layout.ordered().first == layout.first) == self._design.n_terms

    def written_out(self, chosen: Ints) -> Floats:
        return _formed(self.columns, chosen, self._ones)

    def append(self, keys: Ints) -> bool:
        """Add these terms and their parents, in all their copies. Returns whether any is new."""
        if len(keys):
            layout = self._design.layout(keys)
            family = self._design.layout(np.concatenate([keys, layout.first, layout.second[layout.products]]))
            keys = np.unique(self._penalty.copies(family)[0].keys)
            keys = keys[positions(self.keys, keys) < 0]
        if len(keys) == 0:
            return False
        sizes = self._design.term_sizes(keys)
        self.check_room(sizes.sum())
        self.keys, self.sizes = np.concatenate([self.keys, keys]), np.concatenate([self.sizes, sizes])
        self.start = starts_of(self.sizes)
        added, spreads = self._centred(keys, sizes)
        self.means = np.concatenate([self.means, added.scale * added.shift])
        added.scale[spreads == 0] = 0  # or rounding would leave something of a constant column
        joined = (np.concatenate(pair) for pair in zip(self.columns[1:-1], added[1:-1]))
        self.columns = _columns(added.factors, *joined)
        self.spread = np.concatenate([self.spread, np.add.reduceat(spreads, sizes.cumsum() - sizes) / sizes])
        return True

    def check_room(self, added: int) -> None:
        """Every step of a fit forms all the columns, so there is a limit on them."""
        width, n = self.width + added, len(self._weights)
        if width * n > MAX_ENTRIES:
            raise TooLargeError(
                f"The fit needs {width:,} columns of {n:,} rows at once; the limit is {MAX_ENTRIES:,} "
                "entries. Use a larger alpha, or name the products in pairs=."
            )

    def _centred(self, keys: Ints, sizes: Ints) -> tuple[Columns, Floats]:
        """The columns of these terms, and the mean square of each."""
        design, lift = self._design, 1 - self._design.has_intercept
        right, left = design.factors(keys)
        main, (shift, spreads) = left == MAIN, np.zeros((2, len(left)))
        scale = np.where(main, design.main_scale[keys % design.n_variables].repeat(sizes), 1.0)
        columns = _columns(
            self.columns.factors, ~main * (left + lift), right + lift, shift, np.ones(len(left))
        )
        step = _BATCH // len(self._ones) + 1
        for top in range(0, len(left), step):
            part = np.arange(top, min(top + step, len(left)))
            block = _formed(columns, part, self._ones)
            shift[part] = centre(block, self._weights, design.has_intercept)
            spreads[part] = np.square(block, out=block) @ self._weights
        return columns._replace(scale=scale), spreads * scale**2

    def keep(self, blocks: Mask) -> Ints:
        """Drop the other blocks. Returns the rows that remain."""
        rows = np.repeat(blocks, self.sizes).nonzero()[0]
        known = rows[rows < self._gram_width]
        self._gram[: len(known), : len(known)] = self._gram[known][:, known]
        self._gram_width = len(known)
        self.columns = _columns(self.columns.factors, *(part[rows] for part in self.columns[1:-1]))
        self.keys, self.sizes = self.keys[blocks], self.sizes[blocks]
        self.start, self.means, self.spread = starts_of(self.sizes), self.means[rows], self.spread[blocks]
        return rows

    def compress(self, loss: Loss) -> Loss:
        """Restate least squares on few observations. No term can be added afterwards."""
        columns = self.written_out(np.arange(self.width))
        rows, loss = compress(cross_products(columns, loss.y - loss.offset, loss.weights))
        self._weights, self._ones, width = loss.weights, np.ones(len(loss.y)), self.width
        left, right = np.zeros(width, dtype=np.int64), np.arange(1, width + 1)
        self.columns = _columns(np.vstack([self._ones, rows]), left, right, np.zeros(width), np.ones(width))
        return loss

    def gram(self, curvature: Floats) -> Floats:
        """A matrix whose leading square is columns @ diag(curvature) @ columns.T."""
        old, new = self._gram_width * (curvature is self.gram_curvature), self.width
        if new > len(self._gram):
            self._gram, kept = np.empty((new * 5 // 4 + 8,) * 2), self._gram[:old, :old]
            self._gram[:old, :old] = kept
        if old < new:
            step, root, added = max(512, _BATCH // new), np.sqrt(curvature), np.zeros((new - old, new))
            for top in range(0, len(root), step):
                block = _formed(self.columns, np.arange(new), root, top, step)
                added += block[old:] @ block.T
            self._gram[old:new, :new], self._gram[:old, old:new] = added, added[:, :old].T
        self._gram_width, self.gram_curvature = new, curvature
        return self._gram

    @cached_property
    def singles(self) -> Singles:
        """The factors in single precision."""
        return self.columns.factors.astype(np.float32)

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


def _columns(factors: Floats, left: Ints, right: Ints, shift: Floats, scale: Floats) -> Columns:
    return Columns(factors, left, right, shift, scale, (right // _BAND * len(factors) + left).argsort())


def _formed(columns: Columns, chosen: Ints, multiplier: Floats, top: int = 0, count: int = 2**62) -> Floats:
    block = np.empty((len(chosen), min(count, len(multiplier) - top)))
    form(columns, chosen, top, multiplier, block)
    return block
