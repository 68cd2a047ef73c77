"""The standardised columns of a model, stored as one row per column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask, block_norms, spans
from ..kernels.gather import subtract_means
from ..penalties.layout import MAIN, Layout
from .records import Point


@dataclass(frozen=True, eq=False)
class Design:
    """Block 0 is the intercept: a row of ones, or empty. Block j + 1 is variable (or group) j."""

    rows: Floats
    start: Ints
    spread: Floats  # each row's weighted mean square
    weights: Floats  # each variable's weight in the penalty; 0 leaves it free

    @property
    def has_intercept(self) -> bool:
        return bool(self.start[1])

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.start[1:])

    @property
    def n_terms(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @property
    def n_columns(self) -> int:
        return int(self.sizes.sum())

    def all_terms(self) -> Ints:
        return np.flatnonzero(self.sizes)

    def are_candidates(self, terms: Ints) -> bool:
        return True

    def term_sizes(self, terms: Ints) -> Ints:
        return self.sizes[terms]

    def columns(self, terms: Ints) -> Floats:
        return self.rows[spans(self.start[terms + 1], self.sizes[terms])[1]]

    def predictor(self, point: Point) -> Floats:
        return point.intercept + point.coef @ self.columns(point.terms)


@dataclass(frozen=True, eq=False)
class InteractionDesign(Design):
    """Main effects and products, named by `Layout.keys` and formed on demand.

    A main effect's columns are divided by its weight, so that the penalty itself needs no weights.
    """

    pairs: Layout | None  # the candidate products of two variables; None means all
    squared: Mask  # the variables whose square is a candidate

    @property
    def n_variables(self) -> int:
        return len(self.sizes)

    @cached_property
    def main_scale(self) -> Floats:
        return 1 / np.where(self.weights > 0, self.weights, 1)

    @cached_property
    def has_free_terms(self) -> bool:
        return not self.weights.all()

    @cached_property
    def variable_spread(self) -> Floats:
        return block_norms(np.sqrt(self.spread[self.start[1] :]), self.sizes) ** 2 / np.maximum(self.sizes, 1)

    def typical_spread(self, layout: Layout) -> Floats:
        """The mean square that each term's columns would have if the variables were independent."""
        partner = np.where(
            layout.is_main, self.main_scale[layout.first] ** 2, self.variable_spread[layout.second]
        )
        return self.variable_spread[layout.first] * partner

    @cached_property
    def n_terms(self) -> int:
        return self._count(np.sign(self.sizes))

    @property
    def n_columns(self) -> int:
        return self._count(self.sizes)

    def _count(self, sizes: Ints) -> int:
        if self.pairs is None:
            products = (sizes.sum() ** 2 - sizes @ sizes) // 2
        else:
            products = sizes[self.pairs.first] @ sizes[self.pairs.second]
        return int(sizes.sum() + products + self.squared.sum())

    def layout(self, terms: Ints) -> Layout:
        return Layout.from_keys(self.n_variables, terms)

    @cached_property
    def squares(self) -> Layout:
        variables = np.flatnonzero(self.squared)
        return Layout(self.n_variables, variables, variables)

    def all_terms(self) -> Ints:
        products = Layout.complete(self.n_variables) if self.pairs is None else self.pairs
        terms = np.unique(np.concatenate([np.arange(self.n_variables), products.keys, self.squares.keys]))
        return terms[self.term_sizes(terms) > 0]

    def are_candidates(self, terms: Ints) -> bool:
        if self.pairs is not None:
            return bool(np.isin(terms, self.all_terms()).all())
        layout = self.layout(terms)
        return bool(self.squared[layout.first[layout.first == layout.second]].all())

    def is_free(self, layout: Layout) -> Mask:
        return layout.is_main & (self.weights[layout.first] == 0)

    def term_sizes(self, terms: Ints) -> Ints:
        layout = self.layout(terms)
        return self.sizes[layout.first] * np.where(layout.is_main, 1, self.sizes[layout.second])

    def factors(self, terms: Ints) -> tuple[Ints, Ints]:
        """For each column of the terms, the rows whose product it is. A main effect's second is MAIN."""
        layout = self.layout(terms).ordered()
        partners = np.where(layout.is_main, 1, self.sizes[layout.second])
        term, within = spans(np.zeros(len(terms), dtype=np.int64), self.sizes[layout.first] * partners)
        first, second = layout.first[term], layout.second[term]
        across, down = np.divmod(within, partners[term])
        return self.start[first + 1] + across, np.where(second == MAIN, MAIN, self.start[second + 1] + down)

    def columns(self, terms: Ints) -> Floats:
        left, right = self.factors(terms)
        columns, main = self.rows[left], right == MAIN
        columns[~main] *= self.rows[right[~main]]
        mains = terms[terms < self.n_variables]
        columns[main] *= np.repeat(self.main_scale[mains], self.sizes[mains])[:, None]
        return columns


def centre(rows: Floats, weights: Floats, wanted: bool = True) -> Floats:
    """Subtract each row's weighted mean in place, if wanted, and return what was subtracted.

    A constant row becomes exactly 0.
    """
    means = np.zeros(len(rows))
    if wanted:
        subtract_means(rows, weights, means)
    return means
