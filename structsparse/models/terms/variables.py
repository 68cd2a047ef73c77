"""One expression of a formula, together with what it has learnt from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import Floats, Mask
from .factors import Factor, levels_if_factor
from .gaps import gap_name, observed_means
from .parsing import Expression
from .table import numbers, require_complete
from .transforms import DeclaredFactor, evaluate
from .trees import alias

Inputs = dict[Any, pd.Series]


@dataclass
class Variable:
    """Its values are level codes for a factor, and otherwise a matrix with a row of NaN for each gap.

    It has a gap wherever one of its input columns has, and its code never sees those rows.
    """

    expression: Expression
    learnt: list[Callable] = field(default_factory=list)
    factor: Factor | None = None
    means: Floats = field(default_factory=lambda: np.zeros(1))  # of each column of the values
    has_indicator: bool = False
    vanishes: bool = False  # if the training rows were too few, or too alike, to compute it

    @classmethod
    def learn(
        cls, expression: Expression, inputs: Inputs, weights: Floats, impute: bool
    ) -> tuple[Self, np.ndarray]:
        variable = cls(expression)
        complete = variable._complete(inputs)
        training = complete & (weights > 0)
        if not training.any():
            variable.vanishes = True
            return variable, variable.values(inputs)
        result = variable._evaluate(inputs, training, weights)
        if (training != complete).any():
            result = variable._evaluate(inputs, complete)
        variable.factor = variable._factor_of(result, inputs, complete, impute)
        values = variable._encode(result, inputs, complete)
        variable.has_indicator = not variable.factor and not complete.all()
        variable = variable._with_averages(values, weights)
        if not expression.is_column:
            variable._require_row_by_row(_take(inputs, expression, complete), values[complete])
        return variable, values

    @property
    def learns_from_rows(self) -> bool:
        return self.has_indicator or bool(self.learnt)

    def relearn(self, inputs: Inputs, weights: Floats) -> tuple[Self, np.ndarray]:
        training = self._complete(inputs) & (weights > 0)
        variable = replace(self, learnt=[], vanishes=self.vanishes or not training.any())
        try:
            if self.learnt and not variable.vanishes:
                variable._evaluate(inputs, training, weights)
            values = variable.values(inputs)
        except ValueError:
            # A column that is constant in a fold has no scale and no knots, and tells the fold nothing.
            if all(inputs[name][training].nunique() > 1 for name in self.expression.inputs):
                raise
            variable.vanishes = True
            values = variable.values(inputs)
        return variable._with_averages(values, weights), values

    def values(self, inputs: Inputs) -> np.ndarray:
        complete = self._complete(inputs)
        if self.vanishes or not complete.any():
            return self._placeholder(complete)
        return self._encode(self._evaluate(inputs, complete), inputs, complete)

    def block(self, values: np.ndarray, drop_reference: bool) -> Floats:
        """Its columns in the matrix."""
        if self.factor:
            return self.factor.dummies(values, drop_reference)
        gaps = np.isnan(values[:, :1])
        filled = np.where(gaps, self.means, values)
        return np.hstack([filled, gaps]) if self.has_indicator else filled

    def width(self, drop_reference: bool) -> int:
        return self.factor.width(drop_reference) if self.factor else len(self.means) + self.has_indicator

    def column_names(self, drop_reference: bool) -> list[str]:
        label, count = self.expression.label, len(self.means)
        if self.factor:
            return self.factor.column_names(label, drop_reference)
        names = [str(label)] if count == 1 else [f"{label}[{k + 1}]" for k in range(count)]
        return [*names, gap_name(label)] if self.has_indicator else names

    def _with_averages(self, values: np.ndarray, weights: Floats) -> Self:
        if self.factor:
            return replace(self, factor=self.factor.weighted(values, weights))
        return replace(self, means=observed_means(values, weights))

    def _complete(self, inputs: Inputs) -> Mask:
        return ~np.any([inputs[name].isna().to_numpy() for name in self.expression.inputs], axis=0)

    def _evaluate(self, inputs: Inputs, rows: Mask, weights: Floats | None = None) -> Any:
        """The code's result on these rows. With weights, its transforms learn from them."""
        expression = self.expression
        columns = {alias(k): x for k, x in enumerate(_take(inputs, expression, rows).values())}
        if expression.is_column:
            return columns[alias(0)]
        if not expression.is_declared_column:
            # Powers and products of integers would overflow silently.
            plain = {"b": bool, "i": np.float64, "u": np.float64}
            columns |= {
                key: x.astype(plain[x.dtype.kind]) for key, x in columns.items() if x.dtype.kind in plain
            }
        try:
            code = expression.code if expression.tree is None else expression.tree
            return evaluate(code, columns, self.learnt, None if weights is None else weights[rows])
        except Exception as error:
            raise ValueError(f"Cannot compute the term {expression.label!r}: {error}") from error

    def _factor_of(self, result: Any, inputs: Inputs, complete: Mask, impute: bool) -> Factor | None:
        declared = isinstance(result, DeclaredFactor)
        if not declared and np.ndim(result) != 1:
            return None
        column = self._as_frame(result, inputs, complete).iloc[:, 0]
        if declared:
            levels = result.ordered_levels(column)
        elif (levels := levels_if_factor(column, impute)) is None:
            return None
        return Factor.of(column, levels, impute, result.levels if declared else None)

    def _as_frame(self, result: Any, inputs: Inputs, complete: Mask) -> pd.DataFrame:
        """The result for the complete rows, spread over all rows."""
        label, rows = self.expression.label, inputs[self.expression.inputs[0]].index
        if isinstance(result, DeclaredFactor):
            result = result.values
        if np.shape(result)[:1] != (complete.sum(),) or np.ndim(result) > 2 or not np.size(result):
            raise ValueError(f"The term {label!r} must give one value, or one row of values, for each row.")
        frame = pd.DataFrame(result, copy=False).set_axis(np.flatnonzero(complete))
        frame.columns = pd.Index([label] * frame.shape[1], tupleize_cols=False)
        # NaN from complete inputs is a fault of the code, such as the root of a negative number.
        for _, column in frame.set_axis(rows[complete]).items():
            require_complete(column)
        return frame.reindex(range(len(rows))).set_axis(rows) if not complete.all() else frame.set_axis(rows)

    def _encode(self, result: Any, inputs: Inputs, complete: Mask) -> np.ndarray:
        frame = self._as_frame(result, inputs, complete)
        return self.factor.codes(frame.iloc[:, 0]) if self.factor else numbers(frame, allow_gaps=True)

    def _placeholder(self, complete: Mask) -> np.ndarray:
        """Values that tell only the gaps from the other rows."""
        if self.factor:
            return np.where(complete, 0, self.factor.codes(pd.Series([None])))
        return np.where(complete[:, None], np.zeros(len(self.means)), np.nan)

    def _require_row_by_row(self, inputs: Inputs, values: np.ndarray) -> None:
        """Rows taken alone must give the values that they gave among all rows, or predictions would drift."""
        ordered = [
            values.reshape(len(values), -1)[:, 0],
            *(x for x in inputs.values() if x.dtype.kind in "iuf"),
        ]
        extremes = {int(row) for x in ordered for row in (x.argmin(), x.argmax())}
        tolerance = 1e-9 * np.abs(values).max()
        for rows in [*([row] for row in extremes), list(range(min(len(values), 100)))[::-2]]:
            try:
                alone = self.values({name: x.iloc[rows] for name, x in inputs.items()})
                agrees = alone.shape == values[rows].shape and np.abs(alone - values[rows]).max() <= tolerance
            except ValueError:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"The term {self.expression.label!r} depends on other rows, so it would change on new "
                    "data. Use center(), scale() or fixed numbers, or compute the column beforehand."
                )


def _take(inputs: Inputs, expression: Expression, rows: Mask) -> Inputs:
    return {name: inputs[name] if rows.all() else inputs[name][rows] for name in expression.inputs}
