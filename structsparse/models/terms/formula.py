"""The encoder for a formula: each of its terms is one source of matrix columns."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import reduce
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ...arrays import Floats, Ints, Mask, starts_of
from .factors import find_factors
from .gaps import require_no_gaps
from .parsing import Expression, Formula, parse, term_label
from .table import (
    DOUBLE_EPSILON,
    Table,
    all_finite,
    epsilons,
    numbers,
    require_complete,
    require_finite,
    require_room,
    select,
)
from .variables import Inputs, Variable

Term = dict[Expression, bool]  # the parts of a product, and whether each drops its reference level


class FormulaEncoder:
    by_name = True

    def __init__(
        self, formula: str | Formula, columns: pd.Index, impute: bool = False, intercept: bool = True
    ) -> None:
        self.columns, self.impute = columns, impute
        terms, self.offsets = formula if isinstance(formula, Formula) else parse(formula, columns)
        # As in R, a factor keeps its reference level unless the rest of the term is in the model.
        present = {*map(frozenset, terms), *([frozenset()] if intercept else [])}
        self.terms = [{part: frozenset(term) - {part} in present for part in term} for term in terms]
        self.sources = [term_label(term) for term in terms]
        self.wanted: Iterable[int] = range(len(terms))
        self.used = self._read_by([*self._parts(self.wanted), *self.offsets])

    def learn(self, table: Table, weights: Floats) -> Floats:
        parts = self._parts(self.wanted)
        frame = select(table, self.columns, self.used)
        if not self.impute:
            require_no_gaps(frame)
        self.input_factors = find_factors(frame[self._typed([*parts, *self.offsets])], self.impute)
        self.variables: dict[Expression, Variable] = {}
        inputs, values = self._inputs(frame, parts), {}
        for part in parts:
            self.variables[part], values[part] = Variable.learn(part, inputs, weights, self.impute)
        self._learn_offsets(frame)
        self.lay_out()
        for label, width in zip(self.sources, self.widths.tolist()):
            require_room(label, len(frame), width)
        epsilon_of = dict(zip(frame.columns, epsilons(frame)))
        self.precision = np.concatenate([self._precision(term, epsilon_of) for term in self.terms])
        return self._write(self._zeros(frame), self.wanted, values, frame)

    def lay_out(self) -> None:
        """Count each term's columns, once the variables are known."""
        self.widths = np.array(
            [prod(self.variables[part].width(drop) for part, drop in term.items()) for term in self.terms]
        )

    def relearn(
        self, table: Table, matrix: Floats, codes: dict[Any, Ints], weights: Floats
    ) -> tuple[Self, Floats]:
        factors = {
            part: variable.factor.weighted(codes[part], weights)
            for part, variable in self.variables.items()
            if variable.factor
        }
        learning = [part for part in self._parts(self.wanted) if self.variables[part].learns_from_rows]
        changed = {*learning, *(part for part, factor in factors.items() if factor.lacks_a_level)}
        if not changed:
            return self, matrix
        encoder, values = copy(self), dict(codes)
        encoder.variables = self.variables | {
            part: replace(self.variables[part], factor=factor) for part, factor in factors.items()
        }
        sources = [j for j, term in enumerate(self.terms) if not changed.isdisjoint(term)]
        computed = [part for part in self._parts(sources) if part in learning or part not in codes]
        inputs = self._inputs(table, computed)
        for part in computed:
            encoder.variables[part], values[part] = self.variables[part].relearn(inputs, weights)
        return encoder, encoder._write(matrix.copy(order="F"), sources, values, table)

    def matrix(self, table: Table) -> Floats:
        values = self._values(table, self._parts(self.wanted))
        return self._write(self._zeros(table), self.wanted, values, table)

    def offset(self, table: Table) -> Floats:
        if not self.offsets:
            return np.zeros(len(table))
        self._require_complete_offsets(table)
        return np.hstack(list(self._values(table, self.offsets).values())).sum(axis=1)

    def level_codes(self, table: Table) -> dict[Any, Ints]:
        return self._values(table, [part for part, variable in self.variables.items() if variable.factor])

    def only(self, wanted: Mask) -> Self:
        encoder = copy(self)
        encoder.wanted = np.flatnonzero(wanted).tolist()
        return encoder

    def frame(self, table: Table) -> pd.DataFrame:
        return select(table, self.columns, self._read_by(self._parts(self.wanted)))

    def inputs(self, source: int) -> list:
        return list(dict.fromkeys(name for part in self.terms[source] for name in part.inputs))

    def column_names(self) -> list[str]:
        return [
            ":".join(names)
            for term in self.terms
            for names in product(*(self.variables[part].column_names(drop) for part, drop in term.items()))
        ]

    def references(self, source: int) -> list[str]:
        factors = {part: factor for part in self.terms[source] if (factor := self.variables[part].factor)}
        return [
            name
            for part, factor in factors.items()
            for name in factor.references(part.label, self.terms[source][part])
        ]

    def measures_a_step(self, source: int) -> bool:
        """A spline's columns cannot change one at a time, and levels need a reference to step from."""
        term = self.terms[source]
        variables = [self.variables[part] for part in term]
        if all(variable.factor for variable in variables):
            return any(term.values())
        return all(len(variable.means) == 1 for variable in variables)

    @property
    def levels(self) -> dict[Any, list]:
        return {name: factor.levels for name, factor in self.input_factors.items()} | {
            part.inputs[0]: variable.factor.levels
            for part, variable in self.variables.items()
            if part.is_declared_column and variable.factor
        }

    @property
    def learns_from_rows(self) -> bool:
        return any(variable.learns_from_rows for variable in self.variables.values())

    def _parts(self, sources: Iterable[int]) -> list[Expression]:
        return list(dict.fromkeys(part for j in sources for part in self.terms[j]))

    def _read_by(self, parts: list[Expression]) -> pd.Index:
        return self.columns[self.columns.isin({name for part in parts for name in part.inputs})]

    def _typed(self, parts: list[Expression]) -> pd.Index:
        """The columns that must be numbers or a plain factor. Inside C() a column may hold anything."""
        return self._read_by([part for part in parts if not part.declares_factor])

    def _inputs(self, table: Table, parts: list[Expression]) -> Inputs:
        """The columns that these parts read, checked first so that an error names a column and not a term."""
        frame = select(table, self.columns, self._read_by(parts))
        if not self.impute:
            require_no_gaps(frame)
        inputs, typed = dict(frame.items()), self._typed(parts)
        numeric = typed[~typed.isin(list(self.input_factors))]
        for name, values in zip(numeric, numbers(frame.loc[:, numeric], self.impute).T):
            if inputs[name].dtype.kind not in "biu":
                # Truth values with gaps come as objects, but must still take & and ~.
                dtype = "boolean" if infer_dtype(inputs[name]) == "boolean" else np.float64
                inputs[name] = pd.Series(values, frame.index, name=name).astype(dtype)
        for name in typed.drop(numeric):
            self.input_factors[name].codes(inputs[name])
        return inputs

    def _values(self, table: Table, parts: list[Expression]) -> dict[Expression, np.ndarray]:
        inputs = self._inputs(table, parts)
        return {part: self.variables[part].values(inputs) for part in parts}

    def _learn_offsets(self, frame: pd.DataFrame) -> None:
        self._require_complete_offsets(frame)
        inputs = self._inputs(frame, self.offsets)
        for part in self.offsets:
            variable, _ = Variable.learn(part, inputs, np.ones(len(frame)), impute=False)
            if variable.factor or variable.learnt or variable.width(False) > 1:
                raise ValueError(
                    f"{part.label!r} must be one number for each row, computed from that row alone."
                )
            self.variables[part] = variable

    def _require_complete_offsets(self, table: Table) -> None:
        for _, column in select(table, self.columns, self._read_by(self.offsets)).items():
            require_complete(column, "An offset is never imputed: fill or drop that row.")

    def _precision(self, term: Term, epsilon_of: dict[Any, float]) -> Floats:
        """A product is as coarse as its coarsest part. Dummies and indicators are exact."""
        by_part = []
        for part, drop_reference in term.items():
            variable = self.variables[part]
            by_part.append(np.full(variable.width(drop_reference), DOUBLE_EPSILON))
            if not variable.factor:
                by_part[-1][: len(variable.means)] = max(epsilon_of[name] for name in part.inputs)
        return reduce(np.maximum.outer, by_part).ravel()

    def _zeros(self, table: Table) -> Floats:
        return np.zeros((len(table), self.widths.sum()), order="F")

    def _write(
        self, matrix: Floats, sources: Iterable[int], values: dict[Expression, np.ndarray], table: Table
    ) -> Floats:
        starts = starts_of(self.widths)
        for j in sources:
            blocks = (self.variables[part].block(values[part], drop) for part, drop in self.terms[j].items())
            with np.errstate(over="ignore", invalid="ignore"):
                matrix[:, starts[j] : starts[j + 1]] = block = reduce(_row_products, blocks)
            if not all_finite(block):
                require_finite(block, [self.sources[j]] * block.shape[1], pd.DataFrame(table).index)
        return matrix


def _row_products(left: Floats, right: Floats) -> Floats:
    """Each column of one block times each of the other."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
