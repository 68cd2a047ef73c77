"""One expression of a formula, together with what it has learnt from the training rows."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from formulaic.utils.stateful_transforms import stateful_eval

from .factors import dummy_entries, dummy_names, level_codes, levels_if_factor
from .parsing import Expression, alias
from .table import numbers
from .transforms import FUNCTIONS, DeclaredFactor

Inputs = dict[Any, pd.Series]


@dataclass
class Variable:
    """Its values are level codes for a factor, and otherwise a matrix of `width` columns."""

    expression: Expression
    state: dict = field(default_factory=dict)
    levels: list | None = None
    width: int = 1
    vanishes: bool = False

    @classmethod
    def learn(cls, expression: Expression, inputs: Inputs) -> tuple[Self, np.ndarray]:
        variable = cls(expression)
        result = variable._evaluate(inputs)
        if isinstance(result, DeclaredFactor):
            variable.levels = result.ordered_levels(variable._as_frame(result, inputs).iloc[:, 0])
        elif np.ndim(result) == 1:
            variable.levels = levels_if_factor(variable._as_frame(result, inputs).iloc[:, 0])
        values = variable._encode(result, inputs)
        if variable.levels is None:
            variable.width = values.shape[1]
        if not expression.is_column:
            variable._require_row_by_row(inputs, values)
        return variable, values

    @property
    def learns_from_rows(self) -> bool:
        return self.vanishes or any(self.state.values())

    def relearn(self, inputs: Inputs) -> tuple[Self, np.ndarray]:
        if not self.learns_from_rows:
            return self, self.values(inputs)
        variable = replace(self, state={}, vanishes=False)
        try:
            return variable, variable.values(inputs)
        except ValueError:
            # A column that is constant in a fold has no scale and no knots, and tells the fold nothing.
            if all(inputs[name].nunique() > 1 for name in self.expression.inputs):
                raise
            variable.vanishes = True
            return variable, variable.values(inputs)

    def values(self, inputs: Inputs) -> np.ndarray:
        if self.vanishes:
            n_rows = len(self._rows(inputs))
            return np.zeros(n_rows, dtype=int) if self.levels else np.zeros((n_rows, self.width))
        return self._encode(self._evaluate(inputs), inputs)

    def column_names(self, drop_reference: bool) -> list[str]:
        label = self.expression.label
        if self.levels:
            return dummy_names(label, self.levels, drop_reference)
        return [str(label)] if self.width == 1 else [f"{label}[{k + 1}]" for k in range(self.width)]

    def entries(self, values: np.ndarray, drop_reference: bool) -> list[tuple[Any, np.ndarray]]:
        """Pairs of a column (for a factor, one per row) and the values that go there."""
        return [dummy_entries(values, drop_reference)] if self.levels else list(enumerate(values.T))

    def _rows(self, inputs: Inputs) -> pd.Index:
        return inputs[self.expression.inputs[0]].index

    def _evaluate(self, inputs: Inputs) -> Any:
        expression = self.expression
        if expression.is_column:
            return inputs[expression.inputs[0]]
        columns = {alias(position): inputs[name] for position, name in enumerate(expression.inputs)}
        if not expression.is_declared_column:
            # Powers and products of integers would overflow silently.
            columns |= {key: x.astype(np.float64) for key, x in columns.items() if x.dtype.kind in "iu"}
        try:
            with np.errstate(all="ignore"):
                result = stateful_eval(expression.code, FUNCTIONS | columns, None, self.state, None)
        except Exception as error:
            raise ValueError(f"Cannot compute the term {expression.label!r}: {error}") from error
        result = getattr(result, "__wrapped__", result)
        return np.array(list(result.values())).T if isinstance(result, dict) else result

    def _as_frame(self, result: Any, inputs: Inputs) -> pd.DataFrame:
        label, rows = self.expression.label, self._rows(inputs)
        if isinstance(result, DeclaredFactor):
            result = result.values
        if np.shape(result)[:1] != (len(rows),) or np.ndim(result) > 2 or not np.size(result):
            raise ValueError(f"The term {label!r} must give one value, or one row of values, for each row.")
        frame = pd.DataFrame(result, copy=False)
        frame.index, frame.columns = rows, pd.Index([label] * frame.shape[1], tupleize_cols=False)
        return frame

    def _encode(self, result: Any, inputs: Inputs) -> np.ndarray:
        frame = self._as_frame(result, inputs)
        return level_codes(frame.iloc[:, 0], self.levels) if self.levels else numbers(frame)

    def _require_row_by_row(self, inputs: Inputs, values: np.ndarray) -> None:
        """Rows taken alone must give the values that they gave among all rows, or predictions would drift."""
        used = {name: inputs[name] for name in self.expression.inputs}
        ordered = [
            values.reshape(len(values), -1)[:, 0],
            *(x for x in used.values() if x.dtype.kind in "iuf"),
        ]
        extremes = {int(row) for x in ordered for row in (x.argmin(), x.argmax())}
        tolerance = 1e-9 * np.abs(values).max()
        for rows in [*([row] for row in extremes), list(range(min(len(values), 100)))[::-2]]:
            try:
                alone = self.values({name: x.iloc[rows] for name, x in used.items()})
                agrees = alone.shape == values[rows].shape and np.abs(alone - values[rows]).max() <= tolerance
            except ValueError:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"The term {self.expression.label!r} depends on other rows, so it would change on new "
                    "data. Use center(), scale() or fixed numbers, or compute the column beforehand."
                )
