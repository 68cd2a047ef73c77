"""From flags and files to the arguments of `fit`."""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..models.terms.factors import levels_if_factor
from ..models.terms.formula import FormulaEncoder
from ..models.terms.parsing import parse
from ..models.terms.table import first_where, numbers, require_complete
from .cells import integers_if_whole
from .identifiers import warn_of_identifiers
from .reading import blaming, read_table
from .spelling import find_name


class Data(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None
    offset: pd.Series | None
    n_dropped: int

    @property
    def extras(self) -> dict[str, Any]:
        return {"sample_weight": self.weights, "offset": self.offset}


def read_training(options: Namespace) -> Data:
    table = read_file(options.data, options, drop=options.drop, factors=options.factors)
    with blaming(options.data):
        roles: dict[str, str] = {}
        for flag in ("--target", "--weights", "--offset"):
            if (given := getattr(options, flag[2:])) is not None:
                if given in options.drop:
                    raise ValueError(f"{given!r} is given for both --drop and {flag}.")
                name = find_name(given, table.columns, flag)
                if (other := roles.setdefault(name, flag)) != flag:
                    raise ValueError(f"{name!r} is given for both {other} and {flag}.")
        predictors = table.columns.drop(list(roles))
        if predictors.empty:
            raise ValueError("No column is left to predict from. Check --drop and --separator.")
        if options.formula is not None:
            _check_formula(options.formula, predictors, dict.fromkeys(options.drop, "--drop") | roles)
        encoder = FormulaEncoder(options.formula, predictors) if options.formula is not None else None
        warn_of_identifiers(table[predictors.intersection(encoder.sources) if encoder else predictors])
        n_rows = len(table)
        if options.on_missing == "drop":
            table = _complete_rows(table, [*roles, *(encoder.used if encoder else predictors)])
        columns = {flag: table[name] for name, flag in roles.items()}
        for column in columns.values():
            require_complete(column, "Fill it, or give --on-missing drop.")
        return Data(
            table[predictors],
            _response(columns["--target"], options.family),
            _not_negative(columns["--weights"], "--weights") if "--weights" in columns else None,
            numeric(columns["--offset"]) if "--offset" in columns else None,
            n_rows - len(table),
        )


def read_file(path: Path, options: Namespace, **choices: Any) -> pd.DataFrame:
    flags = ("separator", "decimal", "encoding", "header_line", "missing", "merge_case")
    return read_table(path, **{name: getattr(options, name) for name in flags}, **choices)


def _complete_rows(table: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    gaps = table[used].isna()
    if gaps.any(axis=1).all():
        raise ValueError(
            f"Every row has a missing value, most often in {gaps.sum().idxmax()!r}. "
            "Leave it out, or give --on-missing impute."
        )
    table = table[~gaps.any(axis=1)]
    # Only their gaps made floats of whole numbers, and classes and levels are named by them.
    floats = table[gaps.columns[gaps.any()]].select_dtypes(np.float64)
    return table.assign(**{name: integers_if_whole(column) for name, column in floats.items()})


def _check_formula(formula: str, columns: pd.Index, roles: dict[str, str]) -> None:
    """Explains why a column of the file, which another flag has taken, is not there for the formula."""
    try:
        parse(formula, columns)
    except ValueError:
        used = FormulaEncoder(formula, columns.append(pd.Index(list(roles)))).used
        name = next(name for name in roles if name in used)
        raise ValueError(f"{name!r} is given for both {roles[name]} and --formula.") from None


def _response(column: pd.Series, family: str) -> pd.Series:
    if family == "binomial":
        levels_if_factor(column)  # refuses numbers with a stray word
        counts = column.astype(object).value_counts()  # a category may list values that do not occur
        if len(counts) != 2:
            raise ValueError(
                f"--family binomial needs two values in {column.name!r}, but it has {len(counts)}; "
                f"the rarest is {first_where(column, column == counts.index[-1])}."
            )
        return column
    if column.dtype.kind == "O" and column.nunique() == 2 and levels_if_factor(column):
        raise ValueError(f"The target {column.name!r} has two levels; give --family binomial.")
    return _not_negative(column, "--family poisson") if family == "poisson" else numeric(column)


def numeric(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise ValueError(f"Column {column.name!r} must hold numbers; take it out of --factors.")
    return pd.Series(numbers(column.to_frame())[:, 0], column.index, name=column.name)


def _not_negative(column: pd.Series, flag: str) -> pd.Series:
    column = numeric(column)
    if (column < 0).any():
        fault = first_where(column, column < 0)
        raise ValueError(f"{flag} takes no negative numbers, but {column.name!r} has {fault}.")
    return column
