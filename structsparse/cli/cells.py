"""From the text of a column's cells to numbers or levels."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ..models.terms.table import first_where
from .spelling import by_canonical, canonical, match, tidy

_MOST_TYPING_ERRORS = 10
_USUAL_GAPS = ("NA", "NaN", "nan", "NULL", "#N/A")
_TRUTHS = {"TRUE", "FALSE", "True", "False"}
_MISSING_WORDS = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
_MISSING_NUMBERS = _MISSING_WORDS | {"", "none", "-", "?"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        r"|[-+]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}


def marks_that_fit(text: str) -> set[str]:
    """The decimal marks under which the text is a number."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def is_word(text: str) -> bool:
    """Whether the text is neither a number, however spoilt, nor a sign of a missing one."""
    return (
        text[:1].isalpha() and canonical(text) not in _MISSING_NUMBERS and not marks_that_fit(canonical(text))
    )


def guess_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The mark, if the cells that show one all show the same."""
    votes = Counter(marks.pop() for marks in map(marks_that_fit, set(cells)) if len(marks) == 1)
    # In a comma-separated file, a few decimal commas are more likely to be typing errors.
    return next(iter(votes)) if len(votes) == 1 and not 0 < votes[separator] <= _MOST_TYPING_ERRORS else None


def usual_gaps(cells: Iterable[str]) -> tuple[str, ...]:
    """How programs write a missing value, if the column that begins with these cells holds no text."""
    filled = set(cells) - {"", *_USUAL_GAPS}
    return _USUAL_GAPS if filled and (filled <= _TRUTHS or all(map(marks_that_fit, filled))) else ()


def clean_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    tidied = {value: _as_text(value) for value in column.dropna().unique().tolist()}
    return column.map({value: text for value, text in tidied.items() if text and text not in missing})


def _as_text(value: object) -> str:
    """A code is 2, even where a file's type has made it 2.0."""
    return tidy(str(value).removesuffix(".0") if isinstance(value, float) else str(value))


def as_numbers(column: pd.Series, decimal: str | None) -> pd.Series | None:
    """None unless every cell is a number or a sign of a missing one."""
    texts, marks = {}, {".", ","}
    for value in column.dropna().unique().tolist():
        if (text := canonical(value)) not in _MISSING_NUMBERS:
            texts[value] = text
            marks &= marks_that_fit(text)
            if not marks:
                return None
    if not texts and column.notna().any():
        return None
    readings = []
    for mark in [decimal] if decimal in marks else marks:
        plain = str.maketrans(mark, ".", ".,' ".replace(mark, ""))
        readings.append(column.map({value: float(text.translate(plain)) for value, text in texts.items()}))
    differs = (readings[0] != readings[-1]) & readings[0].notna()
    if differs.any():
        raise ValueError(
            f"Column {column.name!r} has {first_where(column, differs)}, where the mark could separate "
            "decimals or thousands; give the decimal mark with --decimal."
        )
    return integers_if_whole(readings[0].astype(np.float64))


def integers_if_whole(numbers: pd.Series) -> pd.Series:
    is_whole = (numbers.abs() < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int64) if is_whole else numbers


def as_levels(column: pd.Series, known: list[str], merge_case: bool | None) -> pd.Series:
    """Gives each level one spelling: the known one, or else its commonest."""
    values = column.value_counts().index.tolist()
    spelling = {value: value for value in values}
    if merge_case is not False:
        matched = match(values, known)
        spelling |= matched
        for common, alike in by_canonical(value for value in values if value not in matched).items():
            # In short codes case often matters, as in the genotypes AA, Aa and aa.
            if len(alike) > 1 and merge_case is None and len(common) <= 2 and common != "no":
                raise ValueError(
                    f"Column {column.name!r} has both {alike[0]!r} and "
                    f"{first_where(column, column == alike[1])}; "
                    "spell them alike, or give --merge-case or --no-merge-case."
                )
            spelling |= dict.fromkeys(alike, alike[0])
    for value in values:
        if value.lower() in _MISSING_WORDS and value not in known:
            warnings.warn(
                f"Column {column.name!r} has {first_where(column, column == value)}, which is read as a "
                "level; list it in --missing if it is not one.",
                stacklevel=3,
            )
    return column.map(spelling)


def in_natural_order(column: pd.Series) -> pd.Series:
    """The column as categories, with 2 before 10."""
    levels = pd.Series(sorted(column.dropna().unique()), dtype=object)
    order = pd.to_numeric(levels, errors="coerce").sort_values(kind="stable").index
    return column.astype(pd.CategoricalDtype(levels[order].tolist()))
