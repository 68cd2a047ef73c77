"""Checked training data, subsets of its rows, and the checks of what is given for each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..arrays import Floats, Ints
from .spec import Spec
from .terms import Terms, as_table
from .terms.conversion import masked_as_nan
from .terms.table import Table, locate

_NO_WEIGHT = "Every training row has a sample_weight of zero."
_TIMES = ("date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64")


@dataclass(frozen=True, eq=False)
class Sample:
    """Only the rows listed in `rows` count, so that a fold seldom needs a copy of the matrix."""

    table: Table
    terms: Terms
    matrix: Floats
    y: Floats
    classes: np.ndarray | None  # the labels for which y is 0 and 1
    weights: Floats
    offset: Floats  # that of the formula included
    rows: Ints

    def training(self, rows: Ints) -> "Sample":
        """These rows, less those of weight zero. Knots, centres and imputation are learnt from them alone."""
        rows = rows[self.weights[rows] > 0]
        if len(rows) == 0:
            raise ValueError(_NO_WEIGHT)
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
) -> Sample:
    """The arguments of `fit`. The terms and classes are learnt from them, unless those of a fit are given."""
    if y is None:
        raise ValueError("The estimator requires y to be passed, but the target y is None.")
    table, (formula, groups, impute, intercept) = as_table(X), spec.encoding
    require_same_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
    y, weights = checked_response(y, len(table)), checked_weights(sample_weight, len(table))
    if terms:
        matrix = terms.matrix(table)
    else:
        terms, matrix = Terms.learn(
            table, formula, groups, weights=weights, impute=impute, intercept=intercept
        )
    if spec.classifies:
        classes = _two_classes(y, classes)
        y = (y == classes[1]).astype(float)
    else:
        try:
            y = per_row(y, "y", len(y), 0)
        except ValueError as error:
            raise ValueError(f"A regressor needs finite numbers in y. {error}") from None
    spec.loss.check_response(y)
    return Sample(
        table, terms, matrix, y, classes, weights, total_offset(terms, table, offset), np.flatnonzero(weights)
    )


def _two_classes(y: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    if y.dtype.kind == "f":
        per_row(y, "y", len(y), 0)
    check_classification_targets(y)
    classes = np.unique(y) if known is None else known
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(classes)} classes: "
            f"{classes[:5].tolist()}."
        )
    if len(classes) < 2 or not np.isin(y, classes).all():
        raise ValueError(
            f"y must have two classes, but has the {len(np.unique(y))} class(es) {np.unique(y)[:5].tolist()}."
        )
    return classes


def require_same_order(**arguments: Any) -> None:
    """Rows are matched by position, which is surely a mistake if their labels are the same but permuted."""
    labelled = {name: a.index for name, a in arguments.items() if isinstance(a, pd.Series | pd.DataFrame)}
    for (first, left), (second, right) in combinations(labelled.items(), 2):
        comparable = len(left) == len(right) and left.nlevels == right.nlevels
        if comparable and not left.equals(right) and left.isin(right).all() and right.isin(left).all():
            if left.astype(object).equals(right.astype(object)):  # only the labels' type differs
                continue
            raise ValueError(
                f"{first} and {second} have the same row labels in another order. Pass "
                f"{second}.loc[{first}.index] to match rows by label, or {second}.to_numpy() to match them "
                "by position."
            )


def checked_response(y: Any, n: int, warn_of_column: bool = True) -> np.ndarray:
    """A value of any type for each of n rows."""
    labels = y.index if isinstance(y, pd.Series | pd.DataFrame) else pd.RangeIndex(n)
    y = column_or_1d(masked_as_nan(y), warn=warn_of_column)
    if len(y) != n:
        raise ValueError(f"X has {n} rows, but y has {len(y)}: inconsistent numbers of samples.")
    if pd.isna(y).any():
        raise ValueError(f"y has a missing value (NaN) at {locate(labels, pd.isna(y).argmax())}.")
    return y


def checked_weights(sample_weight: Any, n: int) -> Floats:
    weights = per_row(sample_weight, "sample_weight", n, 1)
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative at position {(weights < 0).argmax()}.")
    if not weights.any():
        raise ValueError(_NO_WEIGHT)
    return weights


def checked_for_scoring(X: Any, y: Any, sample_weight: Any, n: int) -> tuple[np.ndarray, Floats]:
    require_same_order(X=X, y=y, sample_weight=sample_weight)
    return checked_response(y, n, warn_of_column=False), checked_weights(sample_weight, n)


def total_offset(terms: Terms, table: Table, offset: Any) -> Floats:
    """The formula's offset plus the one that was passed."""
    return terms.offset(table) + per_row(offset, "offset", len(table), 0)


def per_row(values: Any, name: str, n: int, default: float) -> Floats:
    """One finite number for each of n rows."""
    if values is None:
        return np.full(n, float(default))
    values = masked_as_nan(values)
    plain = np.asarray(values)
    if infer_dtype(plain.ravel()) in _TIMES:
        raise ValueError(f"{name} holds dates or durations. Convert them to real numbers (days, say).")
    if plain.ndim == 0:
        values = np.full(n, values)
    values = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape != (n,):
        raise ValueError(f"{name} has shape {values.shape}, but X has {n} rows.")
    return values
