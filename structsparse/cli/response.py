"""From the columns that the flags name to y, with errors that give the line."""

from argparse import Namespace

import pandas as pd

from ..models.terms.factors import levels_if_factor
from ..models.terms.table import first_where, numbers
from .spelling import match


def read_response(
    targets: list[pd.Series], columns: dict[str, pd.Series], options: Namespace
) -> pd.Series | pd.DataFrame:
    """`columns` are those of the other flags."""
    family = options.family
    if family == "cox":
        return _survival(targets[0], columns.get("--start"), _events(columns["--event"], options.event_value))
    if family in ("binomial", "multinomial"):
        return _classes(targets[0], family)
    checked = [_measurements(column, family) for column in targets]
    return checked[0] if len(checked) == 1 else pd.concat(checked, axis=1)


def numeric(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise ValueError(f"Column {column.name!r} must hold numbers; take it out of --factors.")
    return pd.Series(numbers(column.to_frame())[:, 0], column.index, name=column.name)


def not_negative(column: pd.Series, flag: str) -> pd.Series:
    column = numeric(column)
    _refuse(column, column < 0, f"{flag} takes no negative numbers")
    return column


def _refuse(column: pd.Series, faulty: pd.Series, rule: str, remedy: str = "") -> None:
    if faulty.any():
        raise ValueError(f"{rule}, but {column.name!r} has {first_where(column, faulty)}.{remedy}")


def _classes(column: pd.Series, family: str) -> pd.Series:
    if levels_if_factor(column) is None and family == "multinomial":  # it refuses numbers with a stray word
        _refuse(column, column % 1 != 0, "--family multinomial needs classes", " List it in --factors.")
    counts = column.astype(object).value_counts()  # a category may list values that do not occur
    if len(counts) != 2 and family == "binomial":
        raise ValueError(
            f"--family binomial needs two values in {column.name!r}, but it has {len(counts)}; "
            f"the rarest is {first_where(column, column == counts.index[-1])}."
            + " For more classes, give --family multinomial."
            * (len(counts) > 2)
        )
    return column


def _measurements(column: pd.Series, family: str) -> pd.Series:
    if column.dtype.kind == "O" and column.nunique() == 2 and levels_if_factor(column):
        raise ValueError(f"The target {column.name!r} has two levels; give --family binomial.")
    if column.dtype.kind == "O" and not column.astype(str).str.contains(r"\d").any():
        raise ValueError(f"The target {column.name!r} holds text; for classes, give --family multinomial.")
    if family in ("poisson", "negative-binomial"):
        return not_negative(column, f"--family {family}")
    column = numeric(column)
    if family == "gamma":
        _refuse(column, column <= 0, "--family gamma needs numbers above 0")
    return column


def _events(column: pd.Series, values: list[str]) -> pd.Series:
    if not values:
        remedy = " Name the values that mean an event with --event-value."
        _refuse(column, ~column.isin([0, 1, False, True]), "--event needs 0 (censored) or 1", remedy)
        return column.astype(float)
    texts = column.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value))
    found = match(values, known := sorted(texts.unique()))
    for value in set(values) - set(found):
        raise ValueError(f"--event-value: {column.name!r} has no {value!r}; its values are {known[:10]}.")
    return texts.isin(found.values()).astype(float)


def _survival(time: pd.Series, start: pd.Series | None, events: pd.Series) -> pd.DataFrame:
    if start is None:
        return pd.concat([not_negative(time, "--family cox"), events], axis=1)
    start, time = numeric(start), numeric(time)
    _refuse(time, time <= start, f"Each row must end after its {start.name!r}")
    return pd.concat([start, time, events], axis=1)
