"""structsparse fit"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .coefficients import coefficient_table
from .data import read_training
from .messages import complain
from .model import make_model, make_penalty
from .predictions import prediction_table, read_new
from .reading import blaming
from .report import count_rows, describe
from .writing import check_outputs, write_all, write_csv

_SAME_NAME = ("alphas", "alpha_min_ratio", "max_terms", "refit", "solver", "tol", "max_iter")


def run(options: Namespace) -> bool:
    _check_flags(options)
    penalty, data = make_penalty(options), read_training(options)
    settings = {name: getattr(options, name) for name in _SAME_NAME}
    settings |= {"cv": options.folds, "random_state": options.seed, "n_jobs": options.jobs}
    model = make_model(penalty, options, data.X.columns, **settings)
    if options.predict:  # read first, as the fit may take long
        new = read_new(options, data)
    model.fit(data.X, data.y, **data.extras)

    writers: dict[Path, Callable] = {}
    if options.coefficients:
        writers[options.coefficients] = lambda path: write_csv(coefficient_table(model), path)
    if options.predict:
        with blaming(options.predict):
            writers[options.predictions] = partial(write_csv, prediction_table(model, new, options, data))
    if options.plots:
        from .overview import save_overview  # matplotlib is slow to import

        writers[options.plots] = partial(save_overview, model, data.X)
    certified = model.certificate_.converged
    if certified:
        write_all(writers)
    print(count_rows(data), describe(model), sep="\n")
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
