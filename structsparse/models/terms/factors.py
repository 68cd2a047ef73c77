"""Which columns are factors, what their levels are, and how they are coded."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from .table import NUMBER_TYPES, first_where, holds_numbers, positions_of_other_dtypes, require_complete

_LOOKS_NUMERIC = re.compile(r"[-+\u2212<>$€£\s]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[%$€£\s]*", re.IGNORECASE)
_FEW_LEVELS = 5
_MANY_LEVELS = 50
_MANY_NUMBERED_LEVELS = 10
_OPT_IN = "If it is a factor, give it the category dtype or wrap it in C() in a formula."


def factor_levels(frame: pd.DataFrame) -> dict[Any, list]:
    """The levels of each column that is a factor."""
    found, names = {}, frame.columns.tolist()
    for position in positions_of_other_dtypes(frame):
        column = frame.iloc[:, position]
        if levels := levels_if_factor(column):
            found[names[position]] = levels
            _warn_of_many_levels(column, levels)
    return found


def _warn_of_many_levels(column: pd.Series, levels: list) -> None:
    """Identifiers that repeat, dates and numbers with units all look like this."""
    numbered = sum(str(level)[:1].isdigit() for level in levels)
    many = len(levels) > _MANY_LEVELS or numbered > _MANY_NUMBERED_LEVELS
    if many and not isinstance(column.dtype, pd.CategoricalDtype):
        warnings.warn(
            f"Column {column.name!r} is read as a factor with {len(levels)} levels, such as {levels[0]!r}. "
            f"Convert it to numbers or leave it out. {_OPT_IN}",
            stacklevel=2,
        )


def levels_if_factor(column: pd.Series) -> list | None:
    """The levels of a text or category column, None for numbers, and an error for anything doubtful."""
    require_complete(column)
    if holds_numbers(column):
        return None
    levels = observed_levels(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        _require_plain_text(column, levels)
    return levels


def observed_levels(column: pd.Series) -> list:
    """The values that occur, in category order or else sorted."""
    require_complete(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories.tolist()
    try:
        values = column.drop_duplicates().tolist()
        return sorted(values, key=lambda value: (isinstance(value, str), value))
    except TypeError as error:
        raise TypeError(f"Column {column.name!r} must hold real numbers or text: {error}.") from error


def _require_plain_text(column: pd.Series, levels: list) -> None:
    subject = f"Column {column.name!r}"
    others = [level for level in levels if not isinstance(level, (str, *NUMBER_TYPES))]
    if others:
        raise ValueError(
            f"{subject} holds {type(others[0]).__name__} values, such as {others[0]}. "
            f"Convert it to real numbers (dates to days, say) or leave it out. {_OPT_IN}"
        )
    numeric = [level for level in levels if _LOOKS_NUMERIC.fullmatch(str(level))]
    if numeric:
        looks_numeric = column.isin(numeric)
        if max(looks_numeric.mean(), len(numeric) / len(levels)) > 0.5:
            unreadable = pd.to_numeric(column, errors="coerce").isna()
            is_text = column.map(lambda value: isinstance(value, str))
            faulty = next(mask for mask in (~looks_numeric, unreadable, is_text) if mask.any())
            raise ValueError(
                f"{subject} looks numeric, but has the text {first_where(column, faulty)}. "
                f"Correct such values and convert the column to numbers. {_OPT_IN}"
            )
    if len(levels) > max(len(column) / 2, _FEW_LEVELS):
        raise ValueError(
            f"{subject} looks like an identifier: {len(levels)} different values in {len(column)} rows, "
            f"such as {levels[0]!r}. Leave it out. {_OPT_IN}"
        )


def level_codes(column: pd.Series, levels: list) -> np.ndarray:
    """Each row's position in `levels`."""
    rows, values = pd.factorize(column)
    if rows.min() < 0:
        require_complete(column)
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(value, -1) for value in values.tolist()])[rows]
    if codes.min() < 0:
        known = ", ".join(map(repr, levels[:10])) + (", ..." if len(levels) > 10 else "")
        raise ValueError(
            f"Column {column.name!r} has the unseen level {first_where(column, codes < 0)}; "
            f"its levels are {known}."
        )
    return codes


def dummy_names(name: Any, levels: list, drop_reference: bool = True) -> list[str]:
    """A one-level factor keeps a column of zeros, so that no term is empty."""
    return [f"{name}[{level}]" for level in levels[drop_reference:]] or [str(name)]


def dummy_entries(codes: np.ndarray, drop_reference: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the one dummy that can be non-zero, and its value."""
    shifted = codes - drop_reference
    return np.maximum(shifted, 0), shifted >= 0
