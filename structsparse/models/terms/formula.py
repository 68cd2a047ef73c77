"""The encoder for a formula: each of its terms is one source of matrix columns."""

from copy import copy
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import starts_of
from .factors import factor_levels, level_codes
from .parsing import Expression, parse
from .table import Table, numbers, require_complete, require_finite, select
from .variables import Inputs, Variable


class FormulaEncoder:
    def __init__(self, formula: str, columns: pd.Index) -> None:
        self.columns = columns
        terms = parse(formula, columns)
        # As in R, a factor keeps its reference level unless the rest of the term is in the model.
        present = {frozenset(), *map(frozenset, terms)}
        self.terms = [{part: frozenset(term) - {part} in present for part in term} for term in terms]
        self.sources = [
            term[0].label if len(term) == 1 else ":".join(str(part.label) for part in term) for term in terms
        ]
        self.parts = list(dict.fromkeys(part for term in terms for part in term))
        self.used = self._read_by(self.parts)
        # Columns that are read only inside C() may hold anything.
        self.typed = self._read_by([part for part in self.parts if not part.declares_factor])

    def learn(self, frame: pd.DataFrame) -> np.ndarray:
        self.input_levels = factor_levels(select(frame, self.columns, self.typed))
        inputs = self._checked_inputs(frame)
        learnt = {part: Variable.learn(part, inputs) for part in self.parts}
        self.variables = {part: variable for part, (variable, _) in learnt.items()}
        self.shapes = [tuple(map(len, self._names_by_part(term))) for term in self.terms]
        self.widths = np.array([prod(shape) for shape in self.shapes])
        self.learns_from_rows = any(variable.learns_from_rows for variable in self.variables.values())
        self.levels: dict[Any, list] = self.input_levels | {
            part.inputs[0]: variable.levels
            for part, variable in self.variables.items()
            if part.is_declared_column and variable.levels
        }
        return self._assemble({part: values for part, (_, values) in learnt.items()}, frame)

    def relearn(self, table: Table) -> tuple[Self, np.ndarray]:
        inputs = self._checked_inputs(table)
        learnt = {part: variable.relearn(inputs) for part, variable in self.variables.items()}
        encoder = copy(self)
        encoder.variables = {part: variable for part, (variable, _) in learnt.items()}
        return encoder, self._assemble({part: values for part, (_, values) in learnt.items()}, table)

    def matrix(self, table: Table) -> np.ndarray:
        inputs = self._checked_inputs(table)
        return self._assemble(
            {part: variable.values(inputs) for part, variable in self.variables.items()}, table
        )

    def only(self, labels: list) -> Self:
        needed = {part for label, term in zip(self.sources, self.terms) if label in labels for part in term}
        encoder = copy(self)
        encoder.variables = {
            part: variable if part in needed else replace(variable, vanishes=True)
            for part, variable in self.variables.items()
        }
        return encoder

    def frame(self, table: Table) -> pd.DataFrame:
        return select(table, self.columns, self.used)

    def inputs(self, source: int) -> list:
        return list(dict.fromkeys(name for part in self.terms[source] for name in part.inputs))

    def column_names(self) -> list[str]:
        return [":".join(names) for term in self.terms for names in product(*self._names_by_part(term))]

    def _read_by(self, parts: list[Expression]) -> pd.Index:
        return self.columns[self.columns.isin({name for part in parts for name in part.inputs})]

    def _names_by_part(self, term: dict[Expression, bool]) -> list[list[str]]:
        return [self.variables[part].column_names(drop_reference) for part, drop_reference in term.items()]

    def _checked_inputs(self, table: Table) -> Inputs:
        """The columns in use, checked first so that an error names the column and not a term."""
        frame = self.frame(table)
        inputs = dict(frame.items())
        numeric = self.typed[~self.typed.isin(list(self.input_levels))]
        for name, values in zip(numeric, numbers(frame.loc[:, numeric]).T):
            kind = inputs[name].dtype.kind
            if kind not in "iu":
                inputs[name] = pd.Series(
                    values.astype(bool) if kind == "b" else values, frame.index, name=name
                )
        for name, levels in self.input_levels.items():
            level_codes(inputs[name], levels)
        for name in self.used[~self.used.isin(self.typed)]:
            require_complete(inputs[name])
        return inputs

    def _assemble(self, values: dict[Expression, np.ndarray], table: Table) -> np.ndarray:
        matrix = np.zeros((len(table), self.widths.sum()), order="F")
        rows = np.arange(len(table))
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        starts = starts_of(self.widths)[:-1]
        for label, term, shape, start in zip(self.sources, self.terms, self.shapes, starts):
            entries = (self.variables[part].entries(values[part], drop) for part, drop in term.items())
            for combination in product(*entries):
                offsets, parts = zip(*combination)
                with np.errstate(over="ignore", invalid="ignore"):
                    column = np.prod(parts, axis=0)
                require_finite(column[:, None], [label], index)
                matrix[rows, start + np.ravel_multi_index(offsets, shape)] = column
        return matrix
