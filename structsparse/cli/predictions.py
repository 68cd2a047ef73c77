"""The rows of `--predict`, and the table of their predictions."""

import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from ..models.terms.formula import FormulaEncoder
from .data import Data, numeric, read_file
from .reading import blaming


def read_new(options: Namespace, training: Data) -> pd.DataFrame:
    """Those of the training columns that the file has, in the training file's spelling."""
    X = training.X
    used = X.columns if options.formula is None else FormulaEncoder(options.formula, X.columns).used
    table = read_file(options.predict, options, like=pd.concat([X[used], training.offset], axis=1))
    with blaming(options.predict):
        _require(_offset_columns(options, training), table)
    return table


def prediction_table(model: Any, table: pd.DataFrame, options: Namespace, training: Data) -> pd.DataFrame:
    """One row for each row of the table. Under `--on-missing drop`, a row with a gap is left empty."""
    labels = {label for term in model.selected_ for label in (term if isinstance(term, tuple) else [term])}
    needed = [name for label in labels for name in model.terms_.inputs(label)]
    _require(sorted(needed), table)
    rows = table
    if options.on_missing == "drop":
        rows = table.dropna(subset=[*needed, *_offset_columns(options, training)])
    if len(rows) < len(table):
        first = f"{table.index.name} {table.index.difference(rows.index)[0]}"
        warnings.warn(
            f"{len(table) - len(rows):,} of the {len(table):,} rows to predict have a missing value, "
            f"the first at {first}. Their predictions are left empty.",
            stacklevel=2,
        )
    offset = None if training.offset is None else numeric(rows[training.offset.name])
    result = pd.DataFrame({"prediction": model.predict(rows, offset) if len(rows) else []}, rows.index)
    if hasattr(model, "classes_"):
        if model.classes_.dtype.kind == "i":  # or an empty cell would turn the class 1 into 1.0
            result = result.astype("Int64")
        probabilities = model.predict_proba(rows, offset)[:, 1] if len(rows) else []
        result[f"probability of {model.classes_[1]}"] = probabilities
    return result.reindex(table.index).reset_index()


def _offset_columns(options: Namespace, training: Data) -> list[str]:
    offsets = [] if options.formula is None else FormulaEncoder(options.formula, training.X.columns).offsets
    names = [name for offset in offsets for name in offset.inputs]
    return names if training.offset is None else [*names, training.offset.name]


def _require(names: list[str], table: pd.DataFrame) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"The model needs the column {absent[0]!r}.")
