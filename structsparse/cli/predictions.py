"""The table of predictions for the rows of a file."""

import warnings
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..models.terms.formula import FormulaEncoder
from .data import Data, read_file
from .reading import blaming
from .response import numeric


def check_times(options: Namespace, is_survival: bool) -> None:
    if options.times and not is_survival:
        raise ValueError("--times is for a Cox model.")


def carried_columns(training: Data) -> dict[str, str]:
    """The columns that are no predictors but that a prediction reads, by their argument."""
    columns = {"offset": training.offset, "strata": training.strata}
    return {name: column.name for name, column in columns.items() if column is not None}


def read_new(options: Namespace, training: Data) -> pd.DataFrame:
    """Those of the training columns that the `--predict` file has, in the training file's spelling."""
    X = training.X
    encoder = None if options.formula is None else FormulaEncoder(options.formula, X.columns)
    like = pd.concat([X[encoder.used] if encoder else X, training.offset, training.strata], axis=1)
    table = read_file(options.predict, options, like=like)
    with blaming(options.predict):
        _require(_other_columns(encoder, carried_columns(training), options), table)
    return table


def prediction_table(
    model: Any, table: pd.DataFrame, options: Namespace, carried: dict[str, str]
) -> pd.DataFrame:
    """One row for each row of the table. Under `--on-missing drop`, a row with a gap is left empty."""
    terms, encoder = model.terms_, model.terms_.encoder
    sources = np.unique(terms.source_of_column[model.coefficients().used_columns()])
    needed = [name for source in sources for name in encoder.inputs(source)]
    needed += _other_columns(encoder, carried, options)
    _require(needed, table)
    rows = table.dropna(subset=needed) if options.on_missing == "drop" else table
    if len(rows) < len(table):
        first = f"{table.index.name} {table.index.difference(rows.index)[0]}"
        warnings.warn(
            f"{len(table) - len(rows):,} of the {len(table):,} rows to predict have a missing value, "
            f"the first at {first}. Their predictions are left empty.",
            stacklevel=2,
        )
    result = pd.DataFrame(index=rows.index, columns=_names(model, options.times))
    if len(rows):
        X = rows
        if not encoder.by_name:  # all columns must be there, but those that play no part may have gaps
            X = rows[encoder.columns].fillna(dict.fromkeys(encoder.columns.difference(needed), 0))
        offset = numeric(rows[carried["offset"]]) if "offset" in carried else None
        blocks = [model.predict(X, offset)]
        if hasattr(model, "classes_"):
            blocks.append(model.predict_proba(X, offset)[:, len(model.classes_) == 2 :])
        if options.times:
            strata = rows[carried["strata"]] if "strata" in carried else None
            blocks.append(model.predict_survival(X, options.times, strata, offset))
        frames = [pd.DataFrame(block, rows.index) for block in blocks]
        result = pd.concat(frames, axis=1).set_axis(result.columns, axis=1)
    if hasattr(model, "classes_") and model.classes_.dtype.kind == "i":
        result = result.astype({"prediction": "Int64"})  # or an empty cell would turn the class 1 into 1.0
    return result.reindex(table.index).reset_index()


def _names(model: Any, times: list[float]) -> list[str]:
    if hasattr(model, "classes_"):
        shown = model.classes_[len(model.classes_) == 2 :]
        return ["prediction", *(f"probability of {name}" for name in shown)]
    if responses := model.output_names():
        return [f"prediction of {name}" for name in responses]
    return ["prediction", *(f"survival at {time:.15g}" for time in times)]


def _other_columns(encoder: Any, carried: dict[str, str], options: Namespace) -> list[str]:
    """Those that are needed whichever terms are selected."""
    offsets = encoder.offsets if isinstance(encoder, FormulaEncoder) else []
    own = [column for name, column in carried.items() if name == "offset" or options.times]
    return [*(name for offset in offsets for name in offset.inputs), *own]


def _require(names: Iterable[str], table: pd.DataFrame) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"The model needs the column {absent[0]!r}.")
