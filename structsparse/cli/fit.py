"""structsparse fit"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import GroupKFold

from ..models.saving.writing import save
from .coefficients import coefficient_table
from .data import read_training
from .findings import TITLES, as_text, check_finding_flags, fit_and_study
from .messages import complain
from .model import make_family, make_model, make_penalty
from .predictions import carried_columns, check_times, prediction_table, read_new
from .reading import blaming
from .report import count_rows, describe
from .writing import check_outputs, write_all, write_csv

_SAME_NAME = ("alphas", "alpha_min_ratio", "max_terms", "refit", "solver", "tol", "max_iter")
_OUTPUTS = ("coefficients", "summary", "plots", "predictions", "save", *TITLES)


def run(options: Namespace) -> bool:
    _check_flags(options)
    penalty, family, data = make_penalty(options), make_family(options), read_training(options)
    settings = {name: getattr(options, name) for name in _SAME_NAME}
    settings |= {"cv": options.folds, "random_state": options.seed, "n_jobs": options.jobs}
    if options.cv_groups:
        settings["cv"] = GroupKFold(options.folds or 5, shuffle=True, random_state=options.seed)
    model: Any = make_model(penalty, family, options, data.X.columns, **settings)
    if options.predict:  # read first, as the fit may take long
        new = read_new(options, data)
    findings, carried = fit_and_study(model, data, options), carried_columns(data)

    writers: dict[Path, Callable] = {
        path: partial(write_csv, table)
        for name, table in findings.items()
        if isinstance(path := getattr(options, name), Path)
    }
    if options.coefficients:
        writers[options.coefficients] = lambda path: write_csv(coefficient_table(model), path)
    if options.summary:
        writers[options.summary] = partial(write_csv, model.summary().by_coefficient())
    if options.save:
        reading = {name: getattr(options, name) for name in ("missing", "merge_case", "on_missing")}
        writers[options.save] = partial(save, model, reading=reading | carried)
    if options.predict:
        with blaming(options.predict):
            writers[options.predictions] = partial(write_csv, prediction_table(model, new, options, carried))
    if options.plots:
        from .overview import save_overview  # matplotlib is slow to import

        writers[options.plots] = partial(save_overview, model, data.X, findings)
    certified = model.certificate_.converged and all(table.attrs["certified"] for table in findings.values())
    if certified:
        write_all(writers)
    print(count_rows(data), describe(model), sep="\n")
    for name, table in findings.items():
        print(f"\n{as_text(name, table, model)}")
    if not certified:
        complain("error", "The fit is not certified" + (", so no file was written." if writers else "."))
    return certified


def _check_flags(options: Namespace) -> None:
    if (options.predict is None) != (options.predictions is None):
        raise ValueError("--predict (the rows to predict) and --predictions (the output) go together.")
    if options.times and not options.predict:
        raise ValueError("--times goes with --predict.")
    check_times(options, options.family == "cox")
    check_finding_flags(options)
    if options.plots and options.plots.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plots {options.plots} must end in .png, .pdf or .svg.")
    if not isinstance(options.alpha, str):
        has_path = options.stability or options.mfdr
        in_use = {"alphas": has_path, "alpha_min_ratio": has_path, "max_terms": options.stability}
        in_use |= {"folds": options.held_out, "cv_groups": options.held_out or options.stability}
        for name, is_used in in_use.items():
            if getattr(options, name) is not None and not is_used:
                raise ValueError(f"--{name.replace('_', '-')} has no use when --alpha is a number.")
    outputs = {f"--{name.replace('_', '-')}": getattr(options, name) for name in _OUTPUTS}
    check_outputs(
        {flag: path for flag, path in outputs.items() if isinstance(path, Path)},
        [options.data, options.predict],
    )
