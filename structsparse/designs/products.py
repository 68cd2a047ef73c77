"""The design of main effects and pairwise products, which are formed on demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, block_norms, spans, starts_of
from ..penalties.layout import MAIN, Layout, product_keys
from .dense import Design
from .screening import ProductScreen, Screen

_BATCH_COLUMNS = 1000  # bounds the memory of `exact_scores`


@dataclass(frozen=True, eq=False)
class ProductDesign(Design):
    """A main effect's columns are divided by its weight, so that the penalty itself needs no weights."""

    weights: Floats  # (variables,)
    pairs: Layout | None  # the candidate products of two variables; None means all
    squared: Mask  # (variables,): whose square is a candidate

    has_products: ClassVar[bool] = True

    @cached_property
    def main_scale(self) -> Floats:
        return 1 / np.where(self.free, 1, self.weights)

    @cached_property
    def n_terms(self) -> int:
        return self._count(np.sign(self.sizes))

    @cached_property
    def n_columns(self) -> int:
        return self._count(self.sizes)

    def _count(self, sizes: Ints) -> int:
        if self.pairs is None:
            products = (sizes.sum() ** 2 - sizes @ sizes) // 2
        else:
            products = sizes[self.pairs.first] @ sizes[self.pairs.second]
        return int(sizes.sum() + products + self.squared.sum())

    @cached_property
    def _listed(self) -> Ints:
        """The squares, and the products that `pairs` names."""
        variables = np.flatnonzero(self.squared)
        terms = product_keys(self.n_variables, variables, variables)
        terms = terms if self.pairs is None else np.r_[terms, self.pairs.keys]
        return terms[self.term_widths(terms) > 0]

    def all_terms(self) -> Ints:
        unlisted = (
            Layout.complete(self.n_variables).keys if self.pairs is None else np.arange(self.n_variables)
        )
        return np.union1d(unlisted[self.term_widths(unlisted) > 0], self._listed)

    def has_terms(self, terms: Ints) -> bool:
        layout = self.layout(terms)
        unlisted = layout.is_main | ((layout.first != layout.second) & (self.pairs is None))
        return bool(np.isin(terms[~unlisted], self._listed).all())

    def term_widths(self, terms: Ints) -> Ints:
        layout = self.layout(terms)
        return self.sizes[layout.first] * np.where(layout.is_main, 1, self.sizes[layout.second])

    def factors(self, terms: Ints) -> tuple[Ints, Ints]:
        layout = self.layout(terms).ordered()
        partners = np.where(layout.is_main, 1, self.sizes[layout.second])
        term, within = spans(np.zeros(len(terms), dtype=np.int64), self.sizes[layout.first] * partners)
        first, second = layout.first[term], layout.second[term]
        across, down = np.divmod(within, partners[term])
        return self.start[first + 1] + across, np.where(second == MAIN, MAIN, self.start[second + 1] + down)

    def column_scales(self, terms: Ints) -> Floats:
        scales = np.where(terms < self.n_variables, self.main_scale[terms % self.n_variables], 1.0)
        return scales.repeat(self.term_widths(terms))

    def take(self, terms: Ints) -> Floats:
        left, right = self.factors(terms)
        columns, main = self.columns[left], right == MAIN
        columns[~main] *= self.columns[right[~main]]
        columns[main] *= self.column_scales(terms)[main, None]
        return columns

    def shares(self, terms: Ints, coefs: Floats) -> Floats:
        (left, right), scaled = self.factors(terms), coefs * self.column_scales(terms)
        (used, row), paired = np.unique(left, return_inverse=True), right != MAIN
        shares = scaled[:, ~paired] @ self.columns[left[~paired]]
        for share, own in zip(shares, scaled[:, paired]):
            form = sparse.csr_array((own, (row[paired], right[paired])), shape=(len(used), len(self.columns)))
            share += np.einsum("ji,ji->i", self.columns[used], form @ self.columns)
        return shares

    def screen(self) -> Screen:
        variables = self.columns[self.start[1] :]
        unit = float(np.sqrt(self.mean_squares[self.start[1] :].max(initial=0)))
        return ProductScreen(
            variables, self.sizes, self.main_scale, self.layout(self._listed), self.pairs is None, unit
        )

    def exact_scores(self, residual: Floats) -> Iterator[tuple[Ints, Floats]]:
        yield from super().exact_scores(residual)
        for terms in self._batches(self._listed):
            yield terms, block_norms(self.scores(self.take(terms), residual), self.term_sizes(terms))
        batches = self._batches(np.flatnonzero(self.sizes)) if self.pairs is None else []
        for down, across in combinations_with_replacement(batches, 2):
            above, beside = (
                self.columns[self.start[side[0] + 1] : self.start[side[-1] + 2]] for side in (down, across)
            )
            squares = reduce(
                np.add, (((above * own) @ beside.T) ** 2 for own in residual.reshape(self.outputs, -1))
            )
            for axis, side in enumerate((down, across)):
                if squares.shape[axis] > len(side):
                    squares = np.add.reduceat(squares, starts_of(self.sizes[side])[:-1], axis)
            upper = down[:, None] < across
            yield product_keys(self.n_variables, down[:, None], across)[upper], np.sqrt(squares[upper])

    def _batches(self, terms: Ints) -> list[Ints]:
        batch = np.cumsum(self.term_widths(terms)) // _BATCH_COLUMNS
        return np.split(terms, np.flatnonzero(np.diff(batch)) + 1) if len(terms) else []
