"""The working set's columns, which are formed on demand from the design's, and their Gram matrix."""

from functools import cached_property

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, Mask, Singles, block_norms, positions, spans, starts_of
from ...designs.scaling import centre
from ...errors import TooLargeError
from ...kernels.implicit import ImplicitColumns, form
from ...losses import Loss
from ...penalties.layout import MAIN
from ..problem import Problem
from ..records import Point
from .compress import compress, cross_products

MAX_ENTRIES = 500_000_000
INTERCEPT = -1


class ColumnStore:
    """Block 0 is the intercept, and each later one a term or one of its latent copies. None is ever removed.

    With an intercept the columns are centred, which keeps it out of the other terms' way.
    """

    def __init__(self, problem: Problem) -> None:
        design, self._weights = problem.design, problem.loss.weights
        self._problem, self._design, self._structure = problem, design, problem.structure
        self.keys, self.sizes = np.array([INTERCEPT]), design.start[1:2].copy()
        self.start, self.is_complete = starts_of(self.sizes), design.n_terms == 0
        # Factor 0 is a column of ones, the partner of the main effects.
        self._ones = np.ones(design.n_rows)
        factors = design.columns if design.has_intercept else np.vstack([self._ones, design.columns])
        first = np.zeros(self.width, dtype=np.int64)
        self.columns = _columns(factors, first, first, np.zeros(self.width), np.ones(self.width))
        self._terms = self.keys  # of which each block is a copy
        self._means = np.zeros(self.width)
        self.mean_squares = np.ones(1)  # of each block's columns
        # Each column's ridge, at alpha = 0 and for each unit of alpha, and the first column of which it is a
        # copy. Both are empty without a ridge.
        self._ridges, self.original = (
            np.zeros((2, self.width * problem.has_ridge)),
            first[: self.width * problem.has_ridge],
        )
        self._gram, self._gram_width = np.empty((0, 0)), 0

    @property
    def width(self) -> int:
        return int(self.start[-1])

    def append(self, keys: Ints) -> bool:
        """Add these terms and their parents, in all their copies. Returns whether any is new."""
        if len(keys):
            layout = self._design.layout(keys)
            family = self._design.layout(np.concatenate([keys, layout.first, layout.second[layout.products]]))
            keys = np.unique(self._structure.copies(family)[0].keys)
            keys = keys[positions(self.keys, keys) < 0]
        if len(keys) == 0:
            return False
        sizes = self._design.term_sizes(keys)
        self.check_room(sizes.sum())
        self.keys, self.sizes = np.concatenate([self.keys, keys]), np.concatenate([self.sizes, sizes])
        self.start = starts_of(self.sizes)
        added, squares = self._centred(keys)
        self._means = np.concatenate([self._means, added.scale * added.shift])
        added.scale[squares == 0] = 0  # or rounding would leave something of a constant column
        joined = (np.concatenate(pair) for pair in zip(self.columns[1:-1], added[1:-1]))
        self.columns = _columns(added.factors, *joined)
        self.mean_squares = np.concatenate(
            [self.mean_squares, np.add.reduceat(squares, sizes.cumsum() - sizes) / sizes]
        )
        self._terms = np.concatenate([self._terms, self._design.layout(keys).ordered().keys])
        self.is_complete = int(np.count_nonzero(self._terms == self.keys)) > self._design.n_terms
        if self._problem.has_ridge:
            pairs = self.columns.left * len(self.columns.factors) + self.columns.right
            _, first, copy_of = np.unique(pairs, return_index=True, return_inverse=True)
            self._ridges, self.original = (
                np.hstack([self._ridges, self._problem.ridge_weights(keys)]),
                first[copy_of],
            )
        return True

    def ridge(self, alpha: float) -> Floats:
        return self._ridges[0] + alpha * self._ridges[1] if len(self.original) else self._ridges[0]

    def check_room(self, added: int) -> None:
        """Every step of a fit forms all the columns, so there is a limit on them."""
        width, n = self.width + added, len(self._weights)
        if width * n > MAX_ENTRIES:
            raise TooLargeError(
                f"The fit needs {width:,} columns of {n:,} rows at once; the limit is {MAX_ENTRIES:,} "
                "entries. Use a larger alpha, or name the products in pairs=."
            )

    def _centred(self, keys: Ints) -> tuple[ImplicitColumns, Floats]:
        """The columns of these terms, and the mean square of each."""
        design, lift = self._design, 1 - self._design.has_intercept
        right, left = design.factors(keys)
        main, (shift, squares) = left == MAIN, np.zeros((2, len(left)))
        scale = design.column_scales(keys)
        columns = _columns(
            self.columns.factors, ~main * (left + lift), right + lift, shift, np.ones(len(left))
        )
        step = tuning.CACHED_ENTRIES // len(self._ones) + 1
        for top in range(0, len(left), step):
            part = np.arange(top, min(top + step, len(left)))
            block = _formed(columns, part, self._ones)
            shift[part] = centre(block, self._weights, design.has_intercept)
            squares[part] = np.square(block, out=block) @ self._weights
        return columns._replace(scale=scale), squares * scale**2

    def compress(self, loss: Loss) -> Loss:
        """Restate least squares on few rows. No term can be added afterwards."""
        columns = _formed(self.columns, np.arange(self.width), self._ones)
        short, loss = compress(cross_products(columns, loss.y - loss.offset, loss.weights))
        self._weights, self._ones, width = loss.weights, np.ones(len(loss.y)), self.width
        left, right = np.zeros(width, dtype=np.int64), np.arange(1, width + 1)
        self.columns = _columns(np.vstack([self._ones, short]), left, right, np.zeros(width), np.ones(width))
        return loss

    def gram(self, curvature: Floats, first: int = 0) -> Floats:
        """columns[first:] @ diag(curvature) @ columns.T"""
        everything, root = np.arange(self.width), np.sqrt(curvature)
        gram, step = (
            np.zeros((self.width - first, self.width)),
            max(tuning.CACHED_ROWS // 2, tuning.CACHED_ENTRIES // self.width),
        )
        for top in range(0, len(root), step):
            block = _formed(self.columns, everything, root, top, step)
            gram += block[first:] @ block.T
        return gram

    def least_squares_gram(self) -> Floats:
        """A matrix whose leading square is the `gram` of the rows' weights. It grows with the store."""
        old, new = self._gram_width, self.width
        if new > len(self._gram):
            self._gram, kept = np.empty((new * 5 // 4 + 8,) * 2), self._gram[:old, :old]
            self._gram[:old, :old] = kept
        if old < new:
            added = self.gram(self._weights, old)
            self._gram[old:new, :new], self._gram[:old, old:new], self._gram_width = (
                added,
                added[:, :old].T,
                new,
            )
        return self._gram

    @cached_property
    def singles(self) -> Singles:
        """The factors in single precision."""
        return self.columns.factors.astype(np.float32)

    def point(self, coef: Floats, selected: Mask) -> Point:
        """Add up the copies of each term, and undo the centring."""
        blocks = selected[1:].nonzero()[0] + 1
        blocks = blocks[self._terms[blocks].argsort()]
        terms, sizes = self._terms[blocks], self.sizes[blocks]
        copy, entries = spans(self.start[blocks], sizes)
        values, intercept = coef[entries], float(coef[0] - self._means @ coef) if self.start[1] else 0.0
        if (terms[1:] == terms[:-1]).any():
            terms, first, term = np.unique(terms, return_index=True, return_inverse=True)
            sizes = sizes[first]
            values = np.bincount(entries + (starts_of(sizes)[term] - self.start[blocks])[copy], values)
        return Point(terms, sizes, values, intercept)

    def lay_out(self, point: Point) -> Floats:
        """The inverse of `point`. The point's terms must be in the store."""
        layout = self._design.layout(point.terms)
        latent, source = self._structure.copies(layout)
        magnitudes = block_norms(point.coef, point.sizes) * ~self._design.is_free(layout)
        copy, entries = spans(self.start[positions(self.keys, latent.keys)], point.sizes[source])
        values = point.coef[spans(starts_of(point.sizes)[source], point.sizes[source])[1]]
        coef = np.zeros(self.width)
        coef[entries] = self._structure.shares(layout, magnitudes)[copy] * values
        coef[: self.start[1]] = point.intercept + self._means @ coef
        return coef


def _columns(factors: Floats, left: Ints, right: Ints, shift: Floats, scale: Floats) -> ImplicitColumns:
    return ImplicitColumns(
        factors, left, right, shift, scale, (right // tuning.CACHED_FACTORS * len(factors) + left).argsort()
    )


def _formed(
    columns: ImplicitColumns, chosen: Ints, multiplier: Floats, top: int = 0, count: int = 2**62
) -> Floats:
    block = np.empty((len(chosen), min(count, len(multiplier) - top)))
    form(columns, chosen, top, multiplier, block)
    return block
