"""Checks on tables and their numeric columns, with errors that say where the fault is."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_array

Table: TypeAlias = pd.DataFrame | np.ndarray

NUMERIC_KINDS = "biuf"
NUMBER_TYPES = (Real, Decimal, np.bool_)


def as_table(X: Any) -> Table:
    """Named columns as a pandas data frame; anything else as a finite two-dimensional float64 array."""
    if isinstance(getattr(X, "columns", None), list) and hasattr(X, "get_column"):  # polars
        X = pd.DataFrame({name: X.get_column(name).to_numpy() for name in X.columns})
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X has shape {X.shape}; at least one row and one column are required.")
        return X
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    array = check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
    require_finite(array, range(array.shape[1]), pd.RangeIndex(len(array)))
    return array


def select(table: Table, trained_on: pd.Index, used: pd.Index) -> pd.DataFrame:
    """The used columns: of a frame by name, of an array by their position in training."""
    if isinstance(table, np.ndarray):
        require_width(table, len(trained_on))
        table = pd.DataFrame(table, columns=trained_on, copy=False)
    if table.columns.has_duplicates:
        raise ValueError(f"Several columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    if table.columns.equals(used):
        return table
    absent = used[~used.isin(table.columns)].tolist()
    if absent:
        raise no_such_column(absent[0], table.columns)
    return table.loc[:, used]


def in_order_of(values: Any, names: Sequence | pd.Index) -> Any:
    """A Series that is indexed by just these names, in their order. Anything else goes by position."""
    named = isinstance(values, pd.Series) and not isinstance(values.index, pd.RangeIndex)
    if named and values.index.is_unique and set(values.index) == set(names):
        return values.reindex(names)
    return values


def no_such_column(name: Any, columns: Iterable) -> ValueError:
    by_lower_case = {str(column).lower(): column for column in columns}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    return ValueError(f"There is no column {name!r}; the nearest is {by_lower_case[nearest[0]]!r}.")


def locate(rows: pd.Index, position: Any) -> str:
    return f"{rows.name or 'row'} {rows[position]}"


def first_where(column: pd.Series, faulty: Any) -> str:
    """The first faulty value and its place, such as `'n/a' at row 3`."""
    position = np.argmax(faulty)
    return f"{column.iloc[[position]].tolist()[0]!r} at {locate(column.index, position)}"


def require_width(table: Table, width: int) -> None:
    if table.shape[1] != width:
        raise ValueError(f"X has {table.shape[1]} columns, but {width} are expected.")


def require_finite(matrix: np.ndarray, names: Sequence | pd.Index, rows: pd.Index) -> None:
    with np.errstate(all="ignore"):
        if np.isfinite(matrix.sum()):
            return
    finite = np.isfinite(matrix)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), matrix.shape)
        fault = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value (inf)"
        raise ValueError(f"Column {list(names)[column]!r} has {fault} at {locate(rows, row)}.")


def require_complete(column: pd.Series) -> None:
    missing = column.isna().to_numpy()
    if missing.any():
        place = locate(column.index, missing.argmax())
        raise ValueError(f"Column {column.name!r} has a missing value (NaN) at {place}.")


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return all(issubclass(kind, NUMBER_TYPES) for kind in set(map(type, column.to_numpy())))
    return column.dtype.kind in NUMERIC_KINDS


def positions_of_other_dtypes(frame: pd.DataFrame) -> list[int]:
    """Columns without a numeric dtype. Only these are looked at one by one, as a frame may be very wide."""
    return [position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in NUMERIC_KINDS]


def numbers(frame: pd.DataFrame) -> np.ndarray:
    """The frame as a finite float64 matrix."""
    for position in positions_of_other_dtypes(frame):
        column = frame.iloc[:, position]
        require_complete(column)
        if not holds_numbers(column.astype(object)):
            faulty = pd.to_numeric(column.astype(str), errors="coerce").isna()
            raise ValueError(
                f"Column {column.name!r} must hold numbers, but has {first_where(column, faulty)}."
            )
    # astype turns pd.NA into NaN, but is slow on a wide frame.
    nullable = not all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
    matrix = (frame.astype(np.float64) if nullable else frame).to_numpy(dtype=np.float64)
    require_finite(matrix, frame.columns, frame.index)
    return matrix
