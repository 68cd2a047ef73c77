"""From flags and files to the arguments of `fit`."""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..models.terms.formula import FormulaEncoder
from ..models.terms.parsing import parse
from ..models.terms.table import require_complete
from .cells import integers_if_whole
from .identifiers import warn_of_identifiers
from .reading import blaming, read_table
from .response import not_negative, numeric, read_response
from .spelling import find_name

_ROLES = ("weights", "offset", "event", "start", "strata", "cv_groups")


class Data(NamedTuple):
    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    weights: pd.Series | None
    offset: pd.Series | None
    strata: pd.Series | None
    cv_groups: pd.Series | None
    n_dropped: int

    @property
    def extras(self) -> dict[str, Any]:
        strata = {} if self.strata is None else {"strata": self.strata}
        return {"sample_weight": self.weights, "offset": self.offset} | strata


def read_training(options: Namespace) -> Data:
    table = read_file(options.data, options, drop=options.drop, factors=options.factors)
    with blaming(options.data):
        roles = _roles(options, table.columns)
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
        for name in roles:
            require_complete(table[name], "Fill it, or give --on-missing drop.")
        targets = [table[name] for name, flag in roles.items() if flag == "--target"]
        columns = {flag: table[name] for name, flag in roles.items()}
        return Data(
            table[predictors],
            read_response(targets, columns, options),
            not_negative(columns["--weights"], "--weights") if "--weights" in columns else None,
            numeric(columns["--offset"]) if "--offset" in columns else None,
            columns.get("--strata"),
            columns.get("--cv-groups"),
            n_rows - len(table),
        )


def read_file(path: Path, options: Namespace, **choices: Any) -> pd.DataFrame:
    flags = ("separator", "decimal", "encoding", "header_line", "missing", "merge_case")
    return read_table(path, **{name: getattr(options, name) for name in flags}, **choices)


def _roles(options: Namespace, columns: pd.Index) -> dict[str, str]:
    """The flag of each column that is no predictor."""
    asked = [("--target", name) for name in options.target]
    asked += [(f"--{role.replace('_', '-')}", getattr(options, role, None)) for role in _ROLES]
    roles: dict[str, str] = {}
    for flag, given in asked:
        if given is None:
            continue
        if given in options.drop:
            raise ValueError(f"{given!r} is given for both --drop and {flag}.")
        name = find_name(given, columns, flag)
        if (other := roles.setdefault(name, flag)) != flag:
            raise ValueError(f"{name!r} is given for both {other} and {flag}.")
    return roles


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
