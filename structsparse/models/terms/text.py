"""Whether a column of text is a factor, or a mistake such as spoilt numbers or an identifier."""

import re
import warnings
from collections import Counter

import pandas as pd

from .table import NUMBER_TYPES, first_where

_LOOKS_NUMERIC = re.compile(r"[-+\u2212<>$€£\s]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[%$€£\s]*", re.IGNORECASE)
_DATE_OR_TIME = re.compile(r"\d+([-/. ])\w+\1\d+.*|\d+:\d\d.*")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*([^\d\s.,]+)")
_FEW_LEVELS = 5
_MOST_GRADES = 10
_ROWS_PER_GRADE = 5
_MANY_LEVELS = 50
_MANY_MEASUREMENTS = 10
# Levels per row that mark an identifier. Under imputation a new level is no error, so more are tolerable.
_IDENTIFIER_SHARE = 0.5
_IDENTIFIER_SHARE_IF_IMPUTED = 0.9
_OPT_IN = "If it is a factor, give it the category dtype or wrap it in C() in a formula."


def require_plain_text(column: pd.Series, levels: list, impute: bool) -> None:
    subject = f"Column {column.name!r}"
    others = [level for level in levels if not isinstance(level, (str, *NUMBER_TYPES))]
    if others:
        raise ValueError(
            f"{subject} holds {type(others[0]).__name__} values, such as {others[0]}. "
            f"Convert it to real numbers (dates to days, say) or leave it out. {_OPT_IN}"
        )
    numeric = [level for level in levels if _LOOKS_NUMERIC.fullmatch(str(level))]
    if numeric and not (impute and _are_grades(column, levels)):
        present = column.dropna()
        looks_numeric = present.isin(numeric)
        if max(looks_numeric.mean(), len(numeric) / len(levels)) > 0.5:
            unreadable = pd.to_numeric(present, errors="coerce").isna()
            is_text = present.map(lambda value: isinstance(value, str))
            faulty = next(mask for mask in (~looks_numeric, unreadable, is_text) if mask.any())
            raise ValueError(
                f"{subject} looks numeric, but has the text {first_where(present, faulty)}. "
                f"Correct such values and convert the column to numbers. {_OPT_IN}"
            )
    share = _IDENTIFIER_SHARE_IF_IMPUTED if impute else _IDENTIFIER_SHARE
    if len(levels) > max(share * len(column), _FEW_LEVELS):
        raise ValueError(
            f"{subject} looks like an identifier: {len(levels)} different values in {len(column)} rows, "
            f"such as {levels[0]!r}. Leave it out. {_OPT_IN}"
        )


def _are_grades(column: pd.Series, levels: list) -> bool:
    """A few texts that each recur, such as 4, 6, 8 and rotary for cylinders, lose nothing as a factor."""
    few = len(levels) <= min(_MOST_GRADES, column.count() / _ROWS_PER_GRADE)
    return few and all(isinstance(level, str) for level in levels)


def warn_of_many_levels(column: pd.Series, levels: list, impute: bool) -> None:
    if _count_measurements(levels) > _MANY_MEASUREMENTS:
        advice = "Convert it to numbers or leave it out."
    elif len(levels) > _MANY_LEVELS and not impute:
        advice = "Leave it out, or fit with on_missing='impute' so that a new level is no error."
    else:
        return
    warnings.warn(
        f"Column {column.name!r} is read as a factor with {len(levels)} levels, such as {levels[0]!r}. "
        f"{advice} {_OPT_IN}",
        stacklevel=2,
    )


def _count_measurements(levels: list) -> int:
    """The levels that are dates, or numbers with one and the same unit. Bands such as 20-24 are neither."""
    texts = [str(level).strip() for level in levels]
    units = Counter(found[1] for text in texts if (found := _WITH_UNIT.fullmatch(text)))
    dates = sum(bool(_DATE_OR_TIME.fullmatch(text)) for text in texts)
    return max([dates, *units.values()])
