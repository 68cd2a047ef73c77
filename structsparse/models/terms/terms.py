"""The fitted encoder that the estimators hold."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints, Mask
from .columns import ColumnEncoder
from .formula import FormulaEncoder
from .table import Table, in_order_of


@dataclass(eq=False)
class Terms:
    """Turns tables into matrices, and knows the term that each matrix column belongs to.

    The encoder's sources are the input columns or the formula's terms; `groups` joins several into one term.
    """

    encoder: ColumnEncoder | FormulaEncoder
    labels: list
    term_of_source: Ints

    @classmethod
    def learn(
        cls,
        table: Table,
        formula: str | None = None,
        groups: Iterable | None = None,
        *,
        weights: Floats | None = None,
        impute: bool = False,
        intercept: bool = True,
    ) -> tuple[Self, Floats]:
        """The encoder and the matrix for a table from `as_table`.

        Knots, centres and the averages that fill gaps are learnt from the rows of positive weight.
        Without an intercept, a factor keeps a column for its reference level.
        """
        if table.shape[1] == 0:
            raise ValueError(f"X has shape {table.shape}; at least one column is required.")
        encoder: ColumnEncoder | FormulaEncoder
        if formula is None:
            encoder = ColumnEncoder(table, impute, intercept)
        elif groups is not None:
            raise ValueError("Give either formula or groups: each term of a formula is already one group.")
        elif isinstance(table, pd.DataFrame):
            encoder = FormulaEncoder(formula, table.columns, impute, intercept)
        else:
            raise ValueError("A formula needs X to be a data frame, such as a DataFrame with named columns.")
        matrix = encoder.learn(table, np.ones(table.shape[0]) if weights is None else weights)
        if groups is None:
            return cls(encoder, encoder.sources, np.arange(len(encoder.sources), dtype=np.int64)), matrix
        if isinstance(table, pd.DataFrame):
            groups = in_order_of(groups, table.columns, "groups")
        return cls(encoder, *_index_groups(groups, table.shape[1])), matrix

    def relearn(
        self, table: Table, matrix: Floats, codes: dict[Any, Ints], weights: Floats
    ) -> tuple[Self, Floats]:
        """The encoder and the matrix of a fold, whose held-out rows have a weight of zero.

        `matrix` and `codes` are this encoder's for the whole table. The columns stay the same, and only
        those that depend on the training rows are computed again. If none does, nothing is copied.
        """
        encoder, matrix = self.encoder.relearn(table, matrix, codes, weights)
        return self if encoder is self.encoder else replace(self, encoder=encoder), matrix

    def matrix(self, table: Table) -> Floats:
        return self.encoder.matrix(table)

    def offset(self, table: Table) -> Floats:
        """The sum of the formula's `offset()` terms, or zeros."""
        return (
            self.encoder.offset(table)
            if isinstance(self.encoder, FormulaEncoder)
            else np.zeros(table.shape[0])
        )

    def level_codes(self, table: Table) -> dict[Any, Ints]:
        """Each row's level of each factor, which `relearn` takes so that no fold reads the text again."""
        return self.encoder.level_codes(table)

    def only(self, columns: Mask | Ints) -> Self:
        """An encoder that is right for these matrix columns, and reads no more of a frame than they need."""
        wanted = np.zeros(len(self.term_of_source), dtype=bool)
        wanted[self.source_of_column[columns]] = True
        return replace(self, encoder=self.encoder.only(wanted))

    def frame(self, table: Table) -> pd.DataFrame:
        """The input columns that `matrix` reads, under their names in training."""
        return self.encoder.frame(table)

    def reads_by_name(self, table: Table) -> bool:
        """Whether both this table and that of training are frames. Otherwise columns go by position."""
        return self.encoder.by_name and isinstance(table, pd.DataFrame)

    def inputs(self, label: Any) -> list:
        """The input columns that a term reads."""
        return list(self._inputs_by_label[label])

    @property
    def levels(self) -> dict[Any, list]:
        """The levels of each input column that is a factor: the reference first, and None for gaps."""
        return self.encoder.levels

    @property
    def learns_from_rows(self) -> bool:
        """False if `relearn` changes no row but the held-out ones of a level that the fold lacks."""
        return self.encoder.learns_from_rows

    @property
    def precision(self) -> Floats:
        """For each matrix column, the machine epsilon of the type that its training data came in."""
        return self.encoder.precision

    @property
    def sources(self) -> list:
        return self.encoder.sources

    @cached_property
    def source_of_column(self) -> Ints:
        return np.arange(len(self.term_of_source)).repeat(self.encoder.widths)

    @cached_property
    def term_of_column(self) -> np.ndarray:
        return np.repeat(self.term_of_source, self.encoder.widths)

    @cached_property
    def column_names(self) -> list[str]:
        return self.encoder.column_names()

    @cached_property
    def _inputs_by_label(self) -> dict[Any, list]:
        inputs: dict[Any, list] = {label: [] for label in self.labels}
        for source, term in enumerate(self.term_of_source):
            inputs[self.labels[term]] += self.encoder.inputs(source)
        return inputs


def _index_groups(groups: Any, n_columns: int) -> tuple[list, np.ndarray]:
    """The distinct labels in order of first appearance, and each column's position among them."""
    if isinstance(groups, str | Mapping | Set) or not np.iterable(groups):
        raise ValueError(f"groups must be a sequence of one label per column, not {type(groups).__name__}.")
    given = groups.tolist() if isinstance(groups, np.ndarray) else list(groups)
    if len(given) != n_columns:
        raise ValueError(f"groups has {len(given)} labels, but X has {n_columns} columns; give one for each.")
    positions: dict[Any, int] = {}
    try:
        term_of_source = [positions.setdefault(label, len(positions)) for label in given]
    except TypeError as error:
        raise ValueError(f"groups must hold one hashable label per column: {error}.") from error
    labels = [label.item() if isinstance(label, np.generic) else label for label in positions]
    if any(label is pd.NA or label != label for label in labels):
        raise ValueError("groups has a missing label (NaN); give every column a label.")
    return labels, np.array(term_of_source, dtype=np.int64)
