"""Encoders without a formula: each input column is one source of matrix columns."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import starts_of
from .factors import dummy_entries, dummy_names, factor_levels, level_codes
from .table import Table, numbers, require_width, select


class ArrayEncoder:
    """Numeric columns, known by position."""

    learns_from_rows = False

    def __init__(self, n_columns: int) -> None:
        self.sources = list(range(n_columns))
        self.widths = np.ones(n_columns, dtype=np.int64)
        self.levels: dict[Any, list] = {}

    def inputs(self, source: int) -> list:
        return [self.sources[source]]

    def column_names(self) -> list[str]:
        return [f"x{position}" for position in self.sources]

    def frame(self, table: Table) -> pd.DataFrame:
        return pd.DataFrame(self.matrix(table))

    def relearn(self, table: Table) -> tuple[Self, np.ndarray]:
        return self, self.matrix(table)

    def matrix(self, table: Table) -> np.ndarray:
        require_width(table, len(self.sources))
        return table if isinstance(table, np.ndarray) else numbers(table)


class FrameEncoder(ArrayEncoder):
    """Numeric columns and factors, known by name."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame.shape[1])
        self.columns = frame.columns
        self.sources = frame.columns.tolist()
        self.levels = factor_levels(self.frame(frame))
        self.is_factor = np.array([name in self.levels for name in self.sources])
        self.widths[self.is_factor] = [len(dummy_names(*factor)) for factor in self.levels.items()]

    def column_names(self) -> list[str]:
        return [column for name in self.sources for column in dummy_names(name, self.levels.get(name, []))]

    def frame(self, table: Table) -> pd.DataFrame:
        return select(table, self.columns, self.columns)

    def matrix(self, table: Table) -> np.ndarray:
        frame = self.frame(table)
        if not self.levels:
            return numbers(frame)
        starts = starts_of(self.widths)[:-1]
        matrix = np.zeros((len(frame), self.widths.sum()), order="F")
        matrix[:, starts[~self.is_factor]] = numbers(frame.loc[:, ~self.is_factor])
        rows = np.arange(len(frame))
        for start, (name, levels) in zip(starts[self.is_factor], self.levels.items()):
            offsets, values = dummy_entries(level_codes(frame[name], levels))
            matrix[rows, start + offsets] = values
        return matrix
