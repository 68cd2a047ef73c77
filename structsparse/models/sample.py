"""Checked training data, and subsets of its rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ..arrays import Floats, Ints
from .terms import Terms
from .terms.table import Table


@dataclass(frozen=True, eq=False)
class Sample:
    """Only the rows listed in `rows` count, so that a fold needs no copy of the matrix."""

    table: Table
    terms: Terms
    matrix: Floats
    y: Floats
    weights: Floats
    offset: Floats
    rows: Ints

    def training(self, rows: Ints) -> "Sample":
        """These rows, less those of weight zero. Knots and centres are learnt from them alone."""
        rows = rows[self.weights[rows] > 0]
        if len(rows) == 0:
            raise ValueError("Every training row has a sample_weight of zero.")
        if not self.terms.learns_from_rows or np.array_equal(rows, self.rows):
            return replace(self, rows=rows)
        terms = self.terms.relearn(take_rows(self.table, rows))[0]
        return replace(self, terms=terms, matrix=terms.matrix(self.table), rows=rows)


def take_rows(table: Table, rows: Ints) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def per_row(values: Any, name: str, n: int, default: float) -> Floats:
    """One finite number for each of n rows."""
    if values is None:
        return np.full(n, float(default))
    if np.ndim(np.asarray(values)) == 0:
        values = np.full(n, values)
    values = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape != (n,):
        raise ValueError(f"{name} has shape {values.shape}, but X has {n} rows.")
    return values
