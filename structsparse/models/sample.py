"""Checked training data, and subsets of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..losses import Loss
from ..losses.risk_sets import EVENT, STRATUM
from .outcomes import read_outcome
from .rows import NO_WEIGHT, checked_weights, per_row, require_same_order
from .spec import Spec
from .terms import Terms, as_table
from .terms.table import Table


@dataclass(frozen=True, eq=False)
class Sample:
    """Only the rows listed in `rows` count, so that a fold seldom needs a copy of the matrix."""

    table: Table
    terms: Terms
    matrix: Floats
    y: Floats  # (n,); or a column for each response, or for each of more than two classes; or as `Cox` has it
    classes: np.ndarray | None  # the labels for which y is 0 and 1, or those of its columns
    weights: Floats
    offset: Floats  # that of the formula included. It may have a column for each output
    rows: Ints
    responses: list | None = None  # their names, if there are several
    strata: np.ndarray | None = None  # their labels

    @property
    def class_codes(self) -> Ints:
        """Each row's position among `classes`."""
        return self.y.astype(np.int64) if self.y.ndim == 1 else self.y.argmax(axis=1)

    @property
    def kinds(self) -> Ints | None:
        """What a split should share out evenly: each row's class, or its event and stratum."""
        if self.is_survival:
            return (self.y[:, EVENT] * len(self.y) + self.y[:, STRATUM]).astype(np.int64)
        return None if self.classes is None else self.class_codes

    @property
    def is_survival(self) -> bool:
        return self.y.ndim == 2 and self.classes is None and self.responses is None

    def bound(self, loss: Loss, rows: Ints) -> Loss:
        return loss.bind_rows(self.y[rows], self.weights[rows], self.offset[rows])

    def training(self, rows: Ints) -> "Sample":
        """These rows, less those of weight zero. Knots, centres and imputation are learnt from them alone."""
        rows = rows[self.weights[rows] > 0]
        if len(rows) == 0:
            raise ValueError(NO_WEIGHT)
        if np.array_equal(rows, self.rows):
            return self
        weights = self.weights * np.bincount(rows, minlength=len(self.y))
        terms, matrix = self.terms.relearn(self.table, self.matrix, self._level_codes, weights)
        return replace(self, terms=terms, matrix=matrix, rows=rows)

    @cached_property
    def _level_codes(self) -> dict[Any, Ints]:
        return self.terms.level_codes(self.table)


def take_rows(table: Table, rows: Ints) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def read_sample(
    spec: Spec,
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    terms: Terms | None = None,
    classes: np.ndarray | None = None,
    strata: Any = None,
) -> Sample:
    """The arguments of `fit`. The terms and classes are learnt from them, unless those of a fit are given."""
    table, (formula, groups, impute, intercept) = as_table(X), spec.encoding
    require_same_order(X=X, y=y, sample_weight=sample_weight, offset=offset, strata=strata)
    weights = checked_weights(sample_weight, table.shape[0])
    y, classes, responses, strata = read_outcome(spec, y, weights, classes, strata)
    if terms:
        matrix = terms.matrix(table)
    else:
        terms, matrix = Terms.learn(
            table, formula, groups, weights=weights, impute=impute, intercept=intercept
        )
    loss = spec.loss.for_response(y)
    offset = total_offset(terms, table, offset, loss.outputs)
    if loss.couples_outputs and offset.ndim == 1 and offset.any():
        raise ValueError(
            "An offset that is the same for all classes changes no probability. "
            f"Give offset a column for each of the {loss.outputs} classes."
        )
    return Sample(
        table, terms, matrix, y, classes, weights, offset, np.flatnonzero(weights), responses, strata
    )


def total_offset(terms: Terms, table: Table, offset: Any, outputs: int = 1) -> Floats:
    """The formula's offset plus the one that was passed: (n,), unless that has a column for each output."""
    if outputs == 1 or np.ndim(offset) != 2:
        return terms.offset(table) + per_row(offset, "offset", table.shape[0], 0)
    if np.shape(offset)[1] != outputs:
        raise ValueError(f"offset has {np.shape(offset)[1]} columns, but the model has {outputs} outputs.")
    return np.column_stack([total_offset(terms, table, column) for column in np.asanyarray(offset).T])
