"""The fitted encoder that the estimators hold."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from .columns import ArrayEncoder, FrameEncoder
from .formula import FormulaEncoder
from .table import Table, in_order_of


@dataclass(eq=False)
class Terms:
    """Turns tables into matrices, and knows the term that each matrix column belongs to.

    The encoder's sources are the input columns or the formula's terms; `groups` joins several into one term.
    """

    encoder: ArrayEncoder | FormulaEncoder
    labels: list
    term_of_source: np.ndarray

    @classmethod
    def learn(
        cls, table: Table, formula: str | None = None, groups: Iterable | None = None
    ) -> tuple[Self, np.ndarray]:
        """The encoder and the matrix for a table from `as_table`."""
        encoder: ArrayEncoder | FormulaEncoder
        if formula is None:
            encoder = FrameEncoder(table) if isinstance(table, pd.DataFrame) else ArrayEncoder(table.shape[1])
            matrix = encoder.matrix(table)
        elif groups is not None:
            raise ValueError("Give either formula or groups: each term of a formula is already one group.")
        elif isinstance(table, pd.DataFrame):
            encoder = FormulaEncoder(formula, table.columns)
            matrix = encoder.learn(table)
        else:
            raise ValueError("A formula needs X to be a pandas DataFrame, whose columns have names.")
        if groups is None:
            return cls(encoder, encoder.sources, np.arange(len(encoder.sources), dtype=np.int64)), matrix
        if isinstance(table, pd.DataFrame):
            groups = in_order_of(groups, table.columns)
        return cls(encoder, *_index_groups(groups, table.shape[1])), matrix

    def relearn(self, training_rows: Table) -> tuple[Self, np.ndarray]:
        """The same columns and levels, with knots, centres and scales learnt from these rows alone."""
        encoder, matrix = self.encoder.relearn(training_rows)
        return replace(self, encoder=encoder), matrix

    def matrix(self, table: Table) -> np.ndarray:
        return self.encoder.matrix(table)

    def only(self, labels: list) -> Self:
        """An encoder that is right for these terms, even on rows where another term is not defined."""
        if not isinstance(self.encoder, FormulaEncoder):
            return self
        return replace(self, encoder=self.encoder.only(labels))

    def frame(self, table: Table) -> pd.DataFrame:
        """The table under the column names of training."""
        return self.encoder.frame(table)

    def inputs(self, label: Any) -> list:
        """The input columns that a term reads."""
        return list(self._inputs_by_label[label])

    @property
    def levels(self) -> dict[Any, list]:
        """The levels of each input column that is a factor, the reference first."""
        return self.encoder.levels

    @property
    def learns_from_rows(self) -> bool:
        """False when `relearn` would only give some rows of this encoder's matrix."""
        return self.encoder.learns_from_rows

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


def product_readings(name: str) -> Iterator[tuple[str, ...]]:
    """The name whole, then as a product `a:b` at each colon, since labels may have colons of their own."""
    yield (name,)
    yield from ((name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ":")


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
