"""The design of main effects alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..arrays import Floats, Ints, Mask, block_norms, spans
from ..penalties.layout import MAIN, Layout
from .screening import Screen
from .sparse import MixedColumns


@dataclass(frozen=True, eq=False)
class Design:
    """Each variable is a block of orthogonal columns, and a term. Terms are named by `Layout.keys`.

    Block 0 is the intercept: a column of ones, or empty. Block j + 1 is variable j.
    """

    columns: (
        Any  # (width, n), so that each column is contiguous; or `MixedColumns`, which act as such an array
    )
    start: Ints  # (variables + 2,): where each block begins
    mean_squares: Floats  # (width,): of each column, with the rows' weights
    free: Mask  # (variables,): whose main effect is not penalised

    outputs: int = field(default=1, kw_only=True)  # classes or responses: the coefficients of each column

    has_products: ClassVar[bool] = False  # if not, `columns` is the whole design matrix

    @property
    def has_intercept(self) -> bool:
        return bool(self.start[1])

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.columns, MixedColumns)

    @property
    def n_rows(self) -> int:
        return self.columns.shape[1]

    @property
    def n_variables(self) -> int:
        return len(self.free)

    @cached_property
    def sizes(self) -> Ints:
        """Of each variable. 0 for one that is constant."""
        return np.diff(self.start[1:])

    @cached_property
    def has_free_terms(self) -> bool:
        return bool(self.free.any())

    @cached_property
    def main_scale(self) -> Floats:
        """What multiplies a variable's columns in its main effect."""
        return np.ones(self.n_variables)

    @cached_property
    def n_terms(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @cached_property
    def n_columns(self) -> int:
        """Of all terms, without the intercept."""
        return int(self.sizes.sum())

    def all_terms(self) -> Ints:
        return np.flatnonzero(self.sizes)

    def has_terms(self, terms: Ints) -> bool:
        return True

    def layout(self, terms: Ints) -> Layout:
        return Layout.from_keys(self.n_variables, terms)

    def is_free(self, layout: Layout) -> Mask:
        return layout.is_main & self.free[layout.first]

    def term_widths(self, terms: Ints) -> Ints:
        """The number of columns of each."""
        return self.sizes[terms]

    def term_sizes(self, terms: Ints) -> Ints:
        """The number of coefficients of each. Those of one column are adjacent."""
        return self.term_widths(terms) * self.outputs

    def factors(self, terms: Ints) -> tuple[Ints, Ints]:
        """For each column of the terms, the two stored columns whose product it is, or one and MAIN."""
        left = spans(self.start[terms + 1], self.sizes[terms])[1]
        return left, np.full(len(left), MAIN)

    def column_scales(self, terms: Ints) -> Floats:
        """What multiplies each such product."""
        return np.ones(self.term_widths(terms).sum())

    def take(self, terms: Ints) -> Floats:
        """The terms' columns, written out: (their number, n)."""
        return self.columns[self.factors(terms)[0]]

    def shares(self, terms: Ints, coefs: Floats) -> Floats:
        """coefs @ take(terms)"""
        return coefs @ (self.columns.part(self.factors(terms)[0]) if self.is_sparse else self.take(terms))

    def for_each_output(self, columns: Floats) -> Floats:
        """The derivative of the flat eta in each of these columns' coefficients: (columns * K, K * n)."""
        if self.outputs == 1:
            return columns
        spread = np.eye(self.outputs)[:, :, None] * columns[:, None, None, :]
        return spread.reshape(len(columns) * self.outputs, self.outputs * self.n_rows)

    def scores(self, columns: Floats, residual: Floats) -> Floats:
        """`for_each_output(columns) @ residual`, without that matrix."""
        return (columns @ residual.reshape(self.outputs, -1).T).ravel()

    def as_intercept(self, values: Floats) -> float | Floats:
        """One value for each output, as a `Point` holds them."""
        return float(values[0]) if self.outputs == 1 else values

    def ridge_weights(self, terms: Ints) -> Floats:
        """For each coefficient of the terms, what takes its square to the standardised scale."""
        left, right = self.factors(terms)
        weights = self.mean_squares[left] * np.where(right == MAIN, 1, self.mean_squares[right])
        return (
            weights
            * self.column_scales(terms) ** 2
            * ~self.is_free(self.layout(terms)).repeat(self.term_widths(terms))
        ).repeat(self.outputs)

    @cached_property
    def variable_mean_squares(self) -> Floats:
        return block_norms(np.sqrt(self.mean_squares[self.start[1] :]), self.sizes) ** 2 / np.maximum(
            self.sizes, 1
        )

    def typical_mean_squares(self, layout: Layout) -> Floats:
        """What each term's columns would have if the variables were independent."""
        own = self.variable_mean_squares
        return own[layout.first] * np.where(
            layout.is_main, self.main_scale[layout.first] ** 2, own[layout.second]
        )

    def screen(self) -> Screen:
        """The fast solver's way to find the terms that may enter."""
        return Screen(self.columns[self.start[1] :], self.sizes, self.main_scale)

    def exact_scores(self, residual: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The checker's way: every term's key and the norm of its columns @ residual, in batches.

        It is plain double precision, and shares nothing with `screen`.
        """
        terms = np.flatnonzero(self.sizes)
        yield terms, (self.variable_scores(residual) * self.main_scale)[terms]

    def variable_scores(self, residual: Floats) -> Floats:
        """The norm of each variable's columns @ residual."""
        return block_norms(self.scores(self.columns[self.start[1] :], residual), self.sizes * self.outputs)
