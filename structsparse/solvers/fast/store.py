"""The working set of overlapping norms: where each term's coefficients are, and what they stand for."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, block_norms, positions, spans, starts_of
from ...designs.formed import FormedColumns
from ...designs.sparse import GrowingColumns
from ...errors import TooLargeError
from ..problem import Problem
from ..records import Point
from ..stretches import Points
from .records import points_of

MAX_ENTRIES = 500_000_000
INTERCEPT = -1


class _Order(NamedTuple):
    """The terms in the order of a `Point`."""

    terms: Ints
    sizes: Ints
    entries: Ints  # of the coefficients, with the copies of each side by side
    copies: Ints  # where each one's copies begin among those


class TermStore:
    """Block 0 is the intercept, and each later one a term or a latent copy of one. None is removed."""

    def __init__(self, problem: Problem) -> None:
        design = problem.design
        self._problem = problem
        self._design = design
        self._structure = problem.structure
        self._outputs = design.outputs
        self.columns = (
            GrowingColumns(design.columns, design.start, design.mean_squares)
            if design.is_sparse
            else FormedColumns(design, problem.loss.weights[: design.n_rows])
        )
        self.keys, self.sizes = np.array([INTERCEPT]), design.start[1:2] * design.outputs
        self.start, self.is_complete = starts_of(self.sizes), design.n_terms == 0
        self._terms = self.keys  # of which each block is a copy
        self._bases: dict[int, Floats] = {}  # of the terms that have fewer columns here than in the design
        self.curvatures = np.ones(1)  # of each block's columns
        self.original = np.arange(self.start[-1] * problem.has_ridge)  # as a `Method` has these two
        self.ridges = np.zeros((2, len(self.original)))

    def append(self, keys: Ints) -> bool:
        """Add these terms and their parents, in all their copies. Returns whether any is new."""
        design = self._design
        if len(keys):
            layout = design.layout(keys)
            family = design.layout(np.concatenate([keys, layout.first, layout.second[layout.products]]))
            keys = np.unique(self._structure.copies(family)[0].keys)
            keys = keys[positions(self.keys, keys) < 0]
        if len(keys) == 0:
            return False
        self.check_room(design.term_sizes(keys).sum())
        widths, curvatures, bases = self.columns.append(keys)
        sizes, terms = widths * self._outputs, design.layout(keys).ordered().keys
        self.keys, self.sizes, self.curvatures, self._terms = map(
            np.concatenate,
            zip((self.keys, self.sizes, self.curvatures, self._terms), (keys, sizes, curvatures, terms)),
        )
        self.start = starts_of(self.sizes)
        self._bases |= {terms.item(at): basis for at, basis in bases.items()}
        self.is_complete = int(np.count_nonzero(self._terms == self.keys)) > design.n_terms
        vars(self).pop("_order", None)
        if self._problem.has_ridge:
            # A basis is chosen only for orthonormal variables, whose products' ridge is the same in every
            # direction.
            entries = spans(starts_of(design.term_sizes(keys))[:-1], sizes)[1]
            self.ridges = np.hstack([self.ridges, np.array(self._problem.ridge_weights(keys))[:, entries]])
            _, first, copy_of = np.unique(self._terms, return_index=True, return_inverse=True)
            self.original = spans(self.start[first[copy_of]], self.sizes)[1]
        return True

    def check_room(self, added: int) -> None:
        """Every step of a fit forms all the columns, so there is a limit on them."""
        width, n = self.start[-1] + added, self._design.n_rows
        if width * n > MAX_ENTRIES and not self._design.is_sparse:
            raise TooLargeError(
                f"The fit needs {width:,} columns of {n:,} rows at once; the limit is {MAX_ENTRIES:,} "
                "entries. Use a larger alpha, or name the products in pairs=."
            )

    @cached_property
    def _order(self) -> _Order:
        terms, first, term = np.unique(self._terms[1:], return_index=True, return_inverse=True)
        sizes = self.sizes[1:][first]
        places = spans(starts_of(sizes)[term], self.sizes[1:])[1]
        entries = places.argsort(kind="stable")
        return _Order(
            terms, sizes, entries + self.start[1], places[entries].searchsorted(np.arange(sizes.sum()))
        )

    def _centring(self, coefs: Floats) -> Floats:
        """What centring the columns has added to each output's intercept."""
        return self.columns.means @ coefs.reshape(len(coefs), self.columns.width, self._outputs)

    def points(self, coefs: Floats) -> Points:
        """Add up the copies of each term, and undo the centring."""
        terms, sizes, entries, copies = self._order
        values = coefs.take(entries, axis=1)
        values = np.add.reduceat(values, copies, axis=1) if len(copies) < len(entries) else values
        intercepts = (coefs[:, : self._outputs] if self.start[1] else 0) - self._centring(coefs)
        points = points_of(terms, sizes, values, intercepts)
        if not self._bases:
            return points
        blocks = np.split(points.coefs, starts_of(points.sizes)[1:-1], axis=1)
        for at, term in enumerate(points.terms.tolist()):
            if (basis := self._bases.get(term)) is not None:
                by_output = np.tensordot(blocks[at].reshape(len(coefs), -1, self._outputs), basis, (1, 1))
                blocks[at] = by_output.mT.reshape(len(coefs), -1)
        return points._replace(sizes=self._design.term_sizes(points.terms), coefs=np.hstack(blocks))

    def lay_out(self, point: Point) -> Floats:
        """The inverse of `points`. The point's terms must be in the store."""
        coef = np.zeros(self.start[-1])
        if len(point.terms):
            layout, values, sizes = self._design.layout(point.terms), point.coef, point.sizes
            latent, source = self._structure.copies(layout)
            shares = self._structure.shares(
                layout, block_norms(values, sizes) * ~self._design.is_free(layout)
            )
            if self._bases:
                blocks = [
                    (self._bases[term].T @ block.reshape(-1, self._outputs)).ravel()
                    if term in self._bases
                    else block
                    for term, block in zip(point.terms.tolist(), np.split(values, starts_of(sizes)[1:-1]))
                ]
                values, sizes = np.concatenate(blocks), np.array([len(block) for block in blocks])
            copy, entries = spans(self.start[positions(self.keys, latent.keys)], sizes[source])
            coef[entries] = shares[copy] * values[spans(starts_of(sizes)[source], sizes[source])[1]]
        coef[: self.start[1]] = (point.intercept + self._centring(coef[None])[0])[: self.start[1]]
        return coef
