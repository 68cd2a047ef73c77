"""structsparse predict"""

from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd

from ..models.saving.loading import load_with_reading
from ..models.terms.table import NUMBER_TYPES
from .data import read_file
from .messages import complain
from .predictions import check_times, prediction_table
from .reading import blaming
from .writing import check_outputs, write_all, write_csv


def run(options: Namespace) -> bool:
    check_outputs({"--predictions": options.predictions}, [options.model, options.data])
    model, remembered = load_with_reading(options.model)
    if not model.certificate_.converged:
        complain("error", f"The model in {options.model} is not certified, so no file was written.")
        return False
    options.missing = [*options.missing, *remembered.get("missing", [])]
    for name in ("offset", "strata", "on_missing", "merge_case"):
        if getattr(options, name) is None:
            setattr(options, name, remembered.get(name))
    check_times(options, hasattr(model, "predict_survival"))
    carried = _carried_columns(model, options)
    table = _read_rows(model, options, carried)
    with blaming(options.data):
        predictions = prediction_table(model, table, options, carried)
    write_all({options.predictions: partial(write_csv, predictions)})
    print(f"{len(predictions):,} rows written to {options.predictions}")
    return True


def _carried_columns(model: Any, options: Namespace) -> dict[str, str]:
    carried = {}
    for name in ("offset", "strata"):
        fitted_with, column = name in model.fitted_.arguments, getattr(options, name)
        is_needed = fitted_with and (name == "offset" or options.times)
        if is_needed and column is None:
            raise ValueError(f"The model was fitted with {name}; name that column with --{name}.")
        if column is not None and not fitted_with:
            raise ValueError(f"--{name}: The model was fitted without {name}.")
        if is_needed:
            carried[name] = column
    return carried


def _read_rows(model: Any, options: Namespace, carried: dict[str, str]) -> pd.DataFrame:
    """The file's columns under the model's names, and its levels as the model's own objects."""
    encoder = model.terms_.encoder
    if not encoder.by_name:
        table = read_file(options.data, options)
        names = table.columns.drop(list(carried.values()), errors="ignore")
        if len(names) != len(encoder.columns):
            raise ValueError(
                f"The model was fitted on an array, so {options.data} must have just its "
                f"{len(encoder.columns)} columns, in order, but has {len(names)}."
            )
        return table.rename(columns=dict(zip(names, encoder.columns)))
    levels = model.terms_.levels
    if "strata" in carried:
        levels[carried["strata"]] = list(model.baseline().labels)
    by_text = {
        name: {str(level): level for level in own if level is not None}
        for name, own in levels.items()
        if not all(level is None or isinstance(level, NUMBER_TYPES) for level in own)
    }
    names = {str(name): name for name in (*getattr(encoder, "used", encoder.columns), *carried.values())}
    like = pd.DataFrame({str(name): pd.Series(list(own), dtype=object) for name, own in by_text.items()})
    table = read_file(options.data, options, like=like.reindex(columns=list(names)))
    table.columns = pd.Index([names[text] for text in table.columns], tupleize_cols=False)
    for name in table.columns.intersection(list(by_text)):
        table[name] = table[name].map(lambda text, own=by_text[name]: own.get(text, text))
    return table
