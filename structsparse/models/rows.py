"""Checks of what is given for each row."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from ..arrays import Floats
from .terms.conversion import masked_as_nan
from .terms.table import locate

NO_WEIGHT = "Every training row has a sample_weight of zero."
_TIMES = ("date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64")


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
    if isinstance(y, pd.Series) and isinstance(y.dtype, np.dtype):  # which scikit-learn is slow to check
        y = y.to_numpy()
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
        raise ValueError(NO_WEIGHT)
    return weights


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
