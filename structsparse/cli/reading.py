"""Tables as people save them. What cannot be read for certain is a one-line ValueError."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..models.terms.table import first_where
from .cells import as_levels, as_numbers, clean_text, in_natural_order
from .formats import open_file
from .spelling import find_name, match

_ROWS_FOR_TOTALS = 10  # among fewer, a row may be the sum of the others by chance


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Puts the file's name before an error."""
    try:
        yield
    except (ValueError, OSError) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).splitlines())
        raise ValueError(f"{path}: {reason}") from error


def read_table(
    path: str | Path,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    header_line: int | None = None,
    missing: Collection[str] = (),
    merge_case: bool | None = None,
    drop: Collection[str] = (),
    factors: Collection[str] = (),
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The file's columns as numbers or text.

    The options are the command line's; those left at None are worked out from the file. With `like`, an
    earlier table, only that table's columns are read, and headers and levels take its spelling.
    """
    with blaming(path):
        file = open_file(Path(path), encoding, separator, decimal, header_line)
        names = file.names
        dropped = {find_name(name, names, "--drop") for name in drop}
        declared = [find_name(name, names, "--factors") for name in factors]
        # Factors are read as text, since the codes 1.1 and 1.10 are equal as numbers.
        known_levels: dict[str, list[str]] = {name: [] for name in declared}
        if like is not None:
            spelling = match(names, like.columns)
            names = [spelling.get(name, name) for name in names]
            dropped |= set(names) - set(like.columns)
            known_levels |= {
                name: list(map(str, like[name].dropna().unique()))
                for name in like.select_dtypes(exclude=["number", "bool", "boolean"])
            }
        kept = [position for position, name in enumerate(names) if name not in dropped]
        if not kept:
            raise ValueError(f"None of its columns is used. The first is {names[0]!r}.")
        frame = file.read(kept, {j for j in kept if names[j] in known_levels}, missing)
        frame = _drop_unnamed(frame.set_axis(pd.Index(names)[kept], axis=1), kept)
        texts = frame.select_dtypes(include=["object", "string"]).columns
        for name in texts.union(frame.columns.intersection(list(known_levels)), sort=False):
            if name not in known_levels and infer_dtype(frame[name]) == "boolean":  # with gaps
                frame[name] = frame[name].astype("boolean")
                continue
            column = clean_text(frame[name], missing)
            parsed = None if name in known_levels else as_numbers(column, file.decimal)
            if parsed is None:
                parsed = as_levels(column, known_levels.get(name, []), merge_case)
            frame[name] = in_natural_order(parsed) if name in declared else parsed
        if like is None:
            _refuse_totals(frame.select_dtypes("number"))
        return frame


def _refuse_totals(numbers: pd.DataFrame) -> None:
    """A spreadsheet's row of sums would pass for one huge observation."""
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    with np.errstate(all="ignore"):  # infinite values get their own error later
        is_sum = (last - above.sum()).abs() < 1e-3 * last.abs()
    if len(above) >= _ROWS_FOR_TOTALS and is_sum.sum() > len(is_sum) / 2:
        raise ValueError(f"Line {last.name} holds the sums of the rows above it; delete it.")


def _drop_unnamed(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Drops empty spacer columns, and the row names that R and pandas write first."""
    unnamed = frame.columns == ""
    for index in np.flatnonzero(unnamed):
        column, position = frame.iloc[:, index], positions[index]
        if column.notna().any() and not (position == 0 and _holds_row_names(column)):
            value = first_where(column, column.notna())
            raise ValueError(f"Column {position + 1} has no name but holds {value}; name it in the header.")
    # The copy joins the columns, which pandas reads apart, and that speeds up all work on a wide frame.
    named = (frame.loc[:, ~unnamed] if unnamed.any() else frame).copy()
    if named.columns.has_duplicates:
        name = named.columns[named.columns.duplicated()][0]
        raise ValueError(f"The header names several columns {name!r}; rename all but one.")
    return named


def _holds_row_names(column: pd.Series) -> bool:
    """Distinct names, of which R makes 7, 7.1 and 7.2 when it repeats a row. pandas repeats the 7."""
    if column.dtype.kind == "f":  # as numbers, 7.1 and 7.10 are equal
        return np.floor(column).isin(column).all() and column.nunique() > 0.9 * len(column)
    if column.dtype.kind == "i" and not column.is_unique:
        warnings.warn("The first column has no name, so it is left out as row numbers.", stacklevel=2)
    return column.is_unique or column.dtype.kind == "i"
