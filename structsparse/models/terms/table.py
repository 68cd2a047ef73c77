"""Checks on tables and their numeric columns, with errors that say where the fault is."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Floats

Table: TypeAlias = pd.DataFrame | np.ndarray | sparse.csc_array

NUMERIC_KINDS = "biuf"
NUMBER_TYPES = (Real, Decimal, np.bool_)
DOUBLE_EPSILON = float(np.finfo(np.float64).eps)

# By the size of a float in bytes.
_SHORT_EPSILONS = {2: float(np.finfo(np.float16).eps), 4: float(np.finfo(np.float32).eps)}
_MOST_ENTRIES = 2**27  # 1 GB of float64
_FEW_COLUMNS = 500


def select(table: Table, trained_on: pd.Index, used: pd.Index) -> pd.DataFrame:
    """The used columns: of a frame by name, of an array by their position in training."""
    if sparse.issparse(table):
        raise TypeError("The model was fitted on a data frame, and so cannot read a sparse matrix.")
    if isinstance(table, np.ndarray):
        require_width(table, len(trained_on))
        table = pd.DataFrame(table, columns=trained_on, copy=False)
    if table.columns.has_duplicates:
        table = table.loc[:, table.columns.isin(used)]
        if (repeated := table.columns[table.columns.duplicated()]).size:
            raise ValueError(f"Several columns are named {repeated[0]!r}.")
    if table.columns.equals(used):
        return table
    positions = table.columns.get_indexer(used)
    if (positions < 0).any():
        absent = used[positions < 0].tolist()
        others = f" Also absent: {', '.join(map(repr, absent[1:11]))}." if absent[1:] else ""
        raise ValueError(f"{no_such_column(absent[0], table.columns)}{others}")
    return table.iloc[:, positions]


def in_order_of(values: Any, names: Sequence | pd.Index, subject: str = "The Series") -> Any:
    """A Series that is indexed by names, in the order of `names`. Anything else goes by position."""
    if not isinstance(values, pd.Series) or isinstance(values.index, pd.RangeIndex):
        return values
    given, expected = values.index.tolist(), set(names)
    if expected.isdisjoint(given) and not any(isinstance(label, str) for label in given):
        return values
    if unknown := [label for label in given if label not in expected]:
        fault = str(no_such_column(unknown[0], names))
    elif values.index.has_duplicates:
        fault = f"It has {values.index[values.index.duplicated()].tolist()[0]!r} twice."
    elif absent := [name for name in names if name not in values.index]:
        fault = f"It lacks {absent[0]!r}."
    else:
        return values.reindex(names)
    raise ValueError(f"{subject} is matched to the columns by name. {fault} Pass .to_numpy() to go by order.")


def no_such_column(name: Any, columns: Iterable) -> ValueError:
    by_lower_case = {str(column).lower(): column for column in columns}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    hint = f"; the nearest is {by_lower_case[nearest[0]]!r}" if nearest else ""
    return ValueError(f"There is no column {name!r}{hint}.")


def locate(rows: pd.Index, position: Any) -> str:
    return f"{rows.name or 'row'} {rows[position]}"


def first_where(column: pd.Series, faulty: Any) -> str:
    """The first faulty value and its place, such as `'n/a' at row 3`."""
    position = np.argmax(faulty)
    return f"{column.iloc[[position]].tolist()[0]!r} at {locate(column.index, position)}"


def require_width(table: Table, width: int) -> None:
    if table.shape[1] != width:
        raise ValueError(f"X has {table.shape[1]} columns, but {width} are expected.")


def has_room(n_rows: int, width: int) -> bool:
    """Whether a term's columns can be stored densely."""
    return width <= _FEW_COLUMNS or n_rows * width <= _MOST_ENTRIES


def require_room(label: Any, n_rows: int, width: int) -> None:
    if not has_room(n_rows, width):
        raise ValueError(
            f"{label!r} has too many levels: its {width:,} columns on {n_rows:,} rows would take "
            f"{8e-9 * n_rows * width:,.1f} GB. Merge its rare levels, or give it to a group "
            "estimator as a plain column, with an intercept and no formula, which keeps it sparse."
        )


def all_finite(matrix: np.ndarray) -> bool:
    with np.errstate(all="ignore"):  # the sum needs no array of flags, but may overflow
        return bool(np.isfinite(matrix.sum()) or np.isfinite(matrix).all())


def require_finite(
    matrix: np.ndarray, names: Sequence | pd.Index, rows: pd.Index, allow_gaps: bool = False
) -> None:
    if all_finite(matrix):
        return
    faulty = np.isinf(matrix) if allow_gaps else ~np.isfinite(matrix)
    if faulty.any():
        row, column = np.unravel_index(faulty.argmax(), matrix.shape)
        fault = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value (inf)"
        raise ValueError(f"Column {list(names)[column]!r} has {fault} at {locate(rows, row)}.")


def require_complete(column: pd.Series, remedy: str = "") -> None:
    missing = column.isna().to_numpy()
    if missing.any():
        place = locate(column.index, missing.argmax())
        raise ValueError(f"Column {column.name!r} has a missing value (NaN) at {place}. {remedy}".strip())


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return all(issubclass(kind, NUMBER_TYPES) for kind in set(map(type, column.dropna().to_numpy())))
    return column.dtype.kind in NUMERIC_KINDS


def positions_of_other_dtypes(frame: pd.DataFrame) -> list[int]:
    """Columns without a numeric dtype. Only these are looked at one by one, as a frame may be very wide."""
    return [position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in NUMERIC_KINDS]


def numbers(frame: pd.DataFrame, allow_gaps: bool = False) -> Floats:
    """The frame as a float64 matrix, which is finite but for the NaN of any allowed gaps."""
    others = positions_of_other_dtypes(frame)
    if others:
        frame = frame.copy(deep=False)
    for position in others:
        column = frame.iloc[:, position].astype(object)
        if not holds_numbers(column):
            present = column.dropna()
            faulty = pd.to_numeric(present.astype(str), errors="coerce").isna()
            raise ValueError(
                f"Column {column.name!r} must hold numbers, but has {first_where(present, faulty)}."
            )
        frame.isetitem(position, column.to_numpy(dtype=np.float64, na_value=np.nan))
    # astype turns pd.NA into NaN, but is slow on a wide frame.
    nullable = not all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
    matrix = (frame.astype(np.float64) if nullable else frame).to_numpy(dtype=np.float64)
    require_finite(matrix, frame.columns, frame.index, allow_gaps)
    return matrix


def epsilons(table: Table) -> Floats:
    """For each column, the machine epsilon of its type if that is a short float, or else float64's."""
    if not isinstance(table, pd.DataFrame):
        return np.full(table.shape[1], _epsilon(table.dtype))
    return np.array([_epsilon(dtype) for dtype in table.dtypes])


def _epsilon(dtype: Any) -> float:
    if dtype.kind != "f":
        return DOUBLE_EPSILON
    stored = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    return _SHORT_EPSILONS.get(stored.itemsize, DOUBLE_EPSILON)
