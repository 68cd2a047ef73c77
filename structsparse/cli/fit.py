"""structsparse fit"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..arrays import Floats
from ..models.terms.formula import FormulaEncoder
from .coefficients import coefficient_table
from .data import read_new, read_training
from .messages import complain
from .model import make_model, make_penalty
from .reading import blaming
from .report import describe
from .writing import check_outputs, write_all, write_csv

_SAME_NAME = ("alphas", "alpha_min_ratio", "max_terms", "refit", "solver", "tol", "max_iter")


def run(options: Namespace) -> bool:
    _check_flags(options)
    penalty, data = make_penalty(options), read_training(options)
    settings = {name: getattr(options, name) for name in _SAME_NAME}
    settings |= {"cv": options.folds, "random_state": options.seed, "n_jobs": options.jobs}
    model = make_model(penalty, options, data.X.columns, **settings)
    if options.predict:  # read first, as the fit may take long
        used = FormulaEncoder(options.formula, data.X.columns).used if options.formula else data.X.columns
        new = read_new(options, data, list(used))
    model.fit(data.X, data.y, **data.extras)

    writers: dict[Path, Callable] = {}
    if options.coefficients:
        writers[options.coefficients] = lambda path: write_csv(coefficient_table(model), path)
    if options.predict:
        with blaming(options.predict):
            writers[options.predictions] = partial(write_csv, _predictions(model, *new))
    if options.plots:
        from .overview import save_overview  # matplotlib is slow to import

        writers[options.plots] = partial(save_overview, model, data.X)
    certified = model.certificate_.converged
    if certified:
        write_all(writers)
    print(f"{'rows':<12} {len(data.X):,}\n{describe(model)}")
    if not certified:
        complain("error", "The fit is not certified" + (", so no file was written." if writers else "."))
    return certified


def _check_flags(options: Namespace) -> None:
    if (options.predict is None) != (options.predictions is None):
        raise ValueError("--predict (the rows to predict) and --predictions (the output) go together.")
    if options.plots and options.plots.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plots {options.plots} must end in .png, .pdf or .svg.")
    if not isinstance(options.alpha, str):
        for name in ("alphas", "alpha_min_ratio", "max_terms", "folds"):
            if getattr(options, name) is not None:
                raise ValueError(f"--{name.replace('_', '-')} has no use when --alpha is a number.")
    outputs = {f"--{name}": getattr(options, name) for name in ("coefficients", "plots", "predictions")}
    check_outputs(outputs, [options.data, options.predict])


def _predictions(model: Any, X: pd.DataFrame, offset: Floats | None) -> pd.DataFrame:
    table = pd.DataFrame({"line": X.index, "prediction": model.predict(X, offset)})
    if hasattr(model, "classes_"):
        table[f"probability of {model.classes_[1]}"] = model.predict_proba(X, offset)[:, 1]
    return table
