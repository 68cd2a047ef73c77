"""From flags and files to the arguments of `fit` and `predict`."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..models.terms.factors import levels_if_factor
from ..models.terms.formula import FormulaEncoder
from ..models.terms.parsing import parse
from ..models.terms.table import first_where, numbers, require_complete
from .reading import blaming, read_table
from .spelling import find_name

_FEW_ROWS = 20


class Data(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None
    offset: pd.Series | None

    @property
    def extras(self) -> dict[str, Any]:
        return {"sample_weight": self.weights, "offset": self.offset}


def read_training(options: Namespace) -> Data:
    table = _read(options.data, options, drop=options.drop, factors=options.factors)
    with blaming(options.data):
        roles: dict[str, str] = {}
        for flag in ("--target", "--weights", "--offset"):
            if (given := getattr(options, flag[2:])) is not None:
                if given in options.drop:
                    raise ValueError(f"{given!r} is given for both --drop and {flag}.")
                name = find_name(given, table.columns, flag)
                if (other := roles.setdefault(name, flag)) != flag:
                    raise ValueError(f"{name!r} is given for both {other} and {flag}.")
        columns = {flag: table[name] for name, flag in roles.items()}
        table = table.drop(columns=list(roles))
        if table.columns.empty:
            raise ValueError("No column is left to predict from. Check --drop and --separator.")
        if options.formula is None:
            _warn_of_row_numbers(table)
        else:
            _check_formula(options.formula, table.columns, dict.fromkeys(options.drop, "--drop") | roles)
        return Data(
            table,
            _response(columns["--target"], options.family),
            _not_negative(columns["--weights"], "--weights") if "--weights" in columns else None,
            _numeric(columns["--offset"]) if "--offset" in columns else None,
        )


def read_new(options: Namespace, training: Data, used: list[str]) -> tuple[pd.DataFrame, Floats | None]:
    """The rows to predict, in the training file's spelling, and their offset."""
    like = pd.concat([training.X[used], training.offset], axis=1)
    table = _read(options.predict, options, like=like)
    with blaming(options.predict):
        if absent := [name for name in like if name not in table]:
            raise ValueError(f"The model needs the column {absent[0]!r}.")
        offset = None if training.offset is None else _numeric(table[training.offset.name]).to_numpy()
        return table[used], offset


def _read(path: Path, options: Namespace, **choices: Any) -> pd.DataFrame:
    flags = ("separator", "decimal", "encoding", "header_line", "missing", "merge_case")
    return read_table(path, **{name: getattr(options, name) for name in flags}, **choices)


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
        require_complete(column)
        levels_if_factor(column)  # refuses numbers with a stray word
        counts = column.value_counts()
        if len(counts) != 2:
            raise ValueError(
                f"--family binomial needs two values in {column.name!r}, but it has {len(counts)}; "
                f"the rarest is {first_where(column, column == counts.index[-1])}."
            )
        return column
    if column.dtype.kind == "O" and column.nunique() == 2 and levels_if_factor(column):
        raise ValueError(f"The target {column.name!r} has two levels; give --family binomial.")
    return _not_negative(column, "--family poisson") if family == "poisson" else _numeric(column)


def _numeric(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise ValueError(f"Column {column.name!r} must hold numbers; take it out of --factors.")
    return pd.Series(numbers(column.to_frame())[:, 0], column.index, name=column.name)


def _not_negative(column: pd.Series, flag: str) -> pd.Series:
    column = _numeric(column)
    if (column < 0).any():
        fault = first_where(column, column < 0)
        raise ValueError(f"{flag} takes no negative numbers, but {column.name!r} has {fault}.")
    return column


def _warn_of_row_numbers(table: pd.DataFrame) -> None:
    for name, column in table.select_dtypes("integer").items():
        if len(column) > _FEW_ROWS and (np.diff(column) == 1).all():
            warnings.warn(
                f"Column {name!r} counts the rows; if it is an identifier, --drop it.", stacklevel=2
            )
