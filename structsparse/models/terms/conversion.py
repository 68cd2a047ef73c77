"""From whatever the user passes as X to a pandas data frame or a NumPy array."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .table import Table


def as_table(X: Any) -> Table:
    """Named columns as a pandas data frame; anything else as a matrix of floats, perhaps sparse.

    Values are checked later, by the encoder, which knows the columns in use and whether gaps are allowed.
    """
    if not isinstance(X, pd.DataFrame | np.ndarray):
        X = _pandas_if_frame(X)
    if isinstance(X, pd.DataFrame):
        if len(X) == 0:
            raise ValueError(f"X has shape {X.shape}; at least one row is required.")
        return X
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Convert them to real numbers (days, say).")
    # Short floats keep their type, from which the encoder learns their precision.
    floats = [np.float64, np.float32, np.float16]
    if sparse.issparse(X):
        X = sparse.csc_array(check_array(X, accept_sparse="csc", dtype=floats, input_name="Sparse X"))
        if not X.has_canonical_format:  # in a copy, as that is done in place
            X = X.copy()
            X.sum_duplicates()
        return X
    return check_array(masked_as_nan(X), dtype=floats, ensure_all_finite=False, input_name="X")


def masked_as_nan(values: Any) -> Any:
    """NumPy's conversions drop a mask, and expose the values under it."""
    if not np.ma.is_masked(values):
        return values
    kind = values.dtype.kind
    return values.astype(values.dtype if kind == "f" else float if kind in "biu" else object).filled(np.nan)


def _pandas_if_frame(X: Any) -> Any:
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect it first.")
    if not isinstance(frame, nw.DataFrame):
        return X
    # Column by column, because polars' own conversion needs pyarrow.
    return pd.DataFrame({column.name: _pandas_column(column) for column in frame.iter_columns()})


def _pandas_column(column: nw.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(column.to_list(), dtype.categories)
    if dtype == nw.Categorical:
        # Arrow lists a column's own categories; polars keeps one pool for all columns.
        own = column.implementation.is_pyarrow()
        return pd.Categorical(column.to_list(), column.cat.get_categories().to_list() if own else None)
    return pd.Series(column.to_list()) if dtype.is_nested() else column.to_numpy()
