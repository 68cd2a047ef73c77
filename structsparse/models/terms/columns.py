"""The encoder without a formula: each input column is one source of matrix columns."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Floats, Ints, Mask, starts_of
from .factors import Factor, find_factors
from .gaps import gap_name, observed_means, require_no_gaps
from .table import (
    DOUBLE_EPSILON,
    Table,
    all_finite,
    epsilons,
    has_room,
    numbers,
    require_finite,
    require_room,
    require_width,
    select,
)


class ColumnEncoder:
    """A factor gives its dummies, and a number itself, followed by an indicator if it had gaps in training.

    Numeric columns are handled together and never one by one, as there may be very many. The matrix is
    sparse if the table is, or if a factor is `wide`: it has too many levels to be written out, and keeps them
    all.
    """

    def __init__(self, table: Table, impute: bool, intercept: bool) -> None:
        self.by_name = isinstance(table, pd.DataFrame)
        self.columns = table.columns if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[1])
        self.sources = self.columns.tolist()
        self.impute, self.drop_reference = impute, bool(intercept)
        self.factors: dict[int, Factor] = {}  # by source
        self.wide: list[int] = []
        # One entry for each source:
        self.wanted = np.ones(len(self.sources), dtype=bool)
        self.is_number = np.ones(len(self.sources), dtype=bool)
        self.has_indicator = np.zeros(len(self.sources), dtype=bool)
        self.means = np.zeros(len(self.sources))

    def learn(self, table: Table, weights: Floats) -> Floats:
        table = self._checked(table)
        if isinstance(table, pd.DataFrame):
            found = find_factors(table, self.impute)
            self.factors = {j: found[name] for j, name in enumerate(self.sources) if name in found}
            self.is_number[list(self.factors)] = False
        values, codes = self._numbers(table), self.level_codes(table)
        self.factors = {j: factor.weighted(codes[j], weights) for j, factor in self.factors.items()}
        # Without an intercept, an unseen level could not have the average effect.
        self.wide = [
            j
            for j, factor in self.factors.items()
            if self.drop_reference and not has_room(table.shape[0], len(factor.levels) - 1)
        ]
        if self.impute and not sparse.issparse(values):
            gaps = np.isnan(values)
            self.has_indicator[self.is_number] = gaps.any(axis=0) & ~gaps.all(axis=0)
            self.means[self.is_number] = observed_means(values, weights)
        self.lay_out()
        for j in self.factors.keys() - self.wide:
            require_room(self.sources[j], table.shape[0], self.widths[j])
        self.precision = np.full(self.widths.sum(), DOUBLE_EPSILON)
        self.precision[self.starts] = epsilons(table)
        return self._assemble(values, codes)

    def lay_out(self) -> None:
        """Place each source's columns, once the factors and indicators are known."""
        self.widths = 1 + self.has_indicator.astype(np.int64)
        for j, factor in self.factors.items():
            self.widths[j] = factor.width(self._drops(j))
        self.starts = starts_of(self.widths)[:-1]

    def relearn(
        self, table: Table, matrix: Floats, codes: dict[Any, Ints], weights: Floats
    ) -> tuple[Self, Floats]:
        factors = {j: factor.weighted(codes[j], weights) for j, factor in self.factors.items()}
        changed = [j for j, factor in factors.items() if factor.lacks_a_level and j not in self.wide]
        if not changed and not self.learns_from_rows:
            return self, matrix
        encoder = copy(self)
        encoder.factors, encoder.means = factors, self.means.copy()
        if self.wide:
            values = self._numbers(self._checked(table))
            encoder.means[self.has_indicator] = observed_means(
                values[:, self.has_indicator[self.is_number]], weights
            )
            return encoder, encoder._assemble(values, codes)
        matrix = matrix.copy(order="F")
        encoder._write_dummies(matrix, {j: codes[j] for j in changed})
        filled = self.starts[self.has_indicator]
        values = np.where(matrix[:, filled + 1], np.nan, matrix[:, filled])
        encoder.means[self.has_indicator] = observed_means(values, weights)
        encoder._write_numbers(matrix, values, self.has_indicator)
        return encoder, matrix

    def matrix(self, table: Table) -> Floats:
        table = self._checked(table)
        return self._assemble(self._numbers(table), self.level_codes(table))

    def level_codes(self, table: Table) -> dict[Any, Ints]:
        wanted = {j: factor for j, factor in self.factors.items() if self.wanted[j]}
        return {j: factor.codes(table[self.sources[j]]) for j, factor in wanted.items()}

    def only(self, wanted: Mask) -> Self:
        """An array has no names, so all of its columns stay required."""
        encoder = copy(self)
        encoder.wanted = wanted if self.by_name else self.wanted
        return encoder

    def frame(self, table: Table) -> pd.DataFrame:
        if self.by_name:
            return select(table, self.columns, self.columns[self.wanted])
        require_width(table, len(self.sources))
        if sparse.issparse(table):
            raise TypeError("This needs X as an array or a data frame. Pass X.toarray().")
        return pd.DataFrame(table, copy=False).set_axis(self.columns, axis=1)

    def inputs(self, source: int) -> list:
        return [self.sources[source]]

    def column_names(self) -> list[str]:
        names = []
        for j, source in enumerate(self.sources):
            name = str(source) if self.by_name else f"x{source}"
            if j in self.factors:
                names += self.factors[j].column_names(name, self._drops(j))
            else:
                names += [name, gap_name(name)] if self.has_indicator[j] else [name]
        return names

    def references(self, source: int) -> list[str]:
        factor = self.factors.get(source)
        return factor.references(self.sources[source], self._drops(source)) if factor else []

    def measures_a_step(self, source: int) -> bool:
        """Whether each coefficient is the effect of one unit, or of one level against the reference."""
        return source not in self.factors or self._drops(source)

    @property
    def levels(self) -> dict[Any, list]:
        return {self.sources[j]: factor.levels for j, factor in self.factors.items()}

    @property
    def learns_from_rows(self) -> bool:
        return bool(self.has_indicator.any())

    def _drops(self, source: int) -> bool:
        return self.drop_reference and source not in self.wide

    def _checked(self, table: Table) -> Table:
        if self.by_name:
            table = self.frame(table)
        else:
            require_width(table, len(self.sources))
        if not self.impute and isinstance(table, pd.DataFrame):
            require_no_gaps(table)
        return table

    def _numbers(self, table: Table) -> Floats:
        if isinstance(table, pd.DataFrame):
            return numbers(table.loc[:, self.is_number[self.wanted]] if self.factors else table, self.impute)
        if sparse.issparse(table):  # `as_table` has checked it
            if self.learns_from_rows:
                raise TypeError("The model was fitted with gaps, and so cannot read a sparse matrix.")
            return table.astype(np.float64, copy=False)
        values = np.asarray(table, dtype=np.float64)
        if not all_finite(values):  # one pass, for the usual array that has no fault
            if not self.impute:
                require_no_gaps(pd.DataFrame(values, copy=False))
            require_finite(values, self.columns, pd.RangeIndex(len(values)), allow_gaps=True)
        return values

    def _assemble(self, values: Floats, codes: dict[Any, Ints]) -> Floats:
        whole = values.shape[1] == len(self.sources) == self.widths.sum()
        if whole and (not self.impute or sparse.issparse(values) or all_finite(values)):
            return values
        if self.wide:
            return self._assemble_sparse(values, codes)
        matrix = np.zeros((len(values), self.widths.sum()), order="F")
        self._write_numbers(matrix, values, self.is_number & self.wanted)
        self._write_dummies(matrix, codes)
        return matrix

    def _assemble_sparse(self, values: Floats, codes: dict[Any, Ints]) -> sparse.csc_array:
        """The other sources as ever, with the wide factors' dummies put in between."""
        narrow, n = copy(self), len(values)
        narrow.wide, narrow.widths = [], self.widths * ~np.isin(np.arange(len(self.widths)), self.wide)
        narrow.starts = starts_of(narrow.widths)[:-1]
        rest = narrow._assemble(values, {j: own for j, own in codes.items() if j not in self.wide})
        first, *others = np.split(rest, narrow.starts[self.wide], axis=1)
        parts = [sparse.csc_array(first)]
        for j, following in zip(self.wide, others):
            parts += [
                self.factors[j].sparse_dummies(codes.get(j, np.full(n, -1))),
                sparse.csc_array(following),
            ]
        return sparse.hstack(parts, format="csc")

    def _write_numbers(self, matrix: Floats, values: Floats, sources: Mask) -> None:
        if self.impute:
            gaps = np.isnan(values)
            matrix[:, self.starts[sources & self.has_indicator] + 1] = gaps[:, self.has_indicator[sources]]
            values = np.where(gaps, self.means[sources], values)
        matrix[:, self.starts[sources]] = values

    def _write_dummies(self, matrix: Floats, codes: dict[Any, Ints]) -> None:
        for j, own in codes.items():
            columns = slice(self.starts[j], self.starts[j] + self.widths[j])
            matrix[:, columns] = self.factors[j].dummies(own, self.drop_reference)
