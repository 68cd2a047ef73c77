"""Default five-fold cross-validation on real tables, against cv.grpreg, cv.glmnet and LassoLarsCV."""

import warnings
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoLarsCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import scale

from structsparse import GroupClassifier, GroupRegressor, InteractionClassifier, InteractionRegressor

from .. import peers, tables
from ..adapters import Clock, glmnet, grpreg
from ..report import Table, rounded
from ..runner import Runner

NOTE = """\
The training rows of the first split, with gaps filled beforehand. Every program runs at its defaults, on the
same folds. We get the data frame; the peers get its dummies, and glmnet all their products too, off the
clock. A cell is our time, and the peers' times over it. Products are fitted where there are at most 30
variables."""
COLUMNS = (
    "Table", "Size", "Lasso: cv.grpreg, cv.glmnet", "SCAD: cv.grpreg, cv.glmnet", "CAP: cv.glmnet",
    "HierNet: cv.glmnet",
)  # fmt: skip
MOST_INTERACTING = 30
# The least ratio, and the least geometric mean.
TARGETS = {"groups, cv.grpreg": (1, 10), "groups, cv.glmnet": (0, 2), "products, cv.glmnet": (0.5, 2)}


def run(runner: Runner) -> Table:
    table = Table("Real tables, default cross-validation", NOTE, columns=COLUMNS)
    for package in "grpreg", "glmnet":
        peers.install(package)
    for title, listed in ("tuned on", tables.TABLES), ("not tuned on", tables.UNTIMED_TABLES):
        ratios: dict[str, list[tuple[float, str]]] = {name: [] for name in TARGETS}
        for each in listed:
            if not runner.workloads or each.name in runner.workloads:
                _compare(table, runner, each, ratios)
        for name, (least, mean) in TARGETS.items():
            if found := ratios[name]:
                average, (worst, where) = geometric_mean(ratio for ratio, _ in found), min(found)
                table.verdict(
                    f"Tables {title}: {name}, mean at least {mean}x", f"{rounded(average)}x", average >= mean
                )
                if least:
                    table.verdict(
                        f"Tables {title}: {name}, at least {least}x",
                        f"{rounded(worst)}x on {where}",
                        worst >= least,
                    )
    return table


def best_time(call: Callable[[], Any], repeats: int) -> float:
    """A slow call is steady enough to be timed once."""
    times = []
    while len(times) < repeats and min(times, default=0) < 0.5:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def model_for(family: str, penalty: str, **options: Any) -> Any:
    interacts = penalty in ("cap", "hiernet")
    if family == "binomial":
        return (InteractionClassifier if interacts else GroupClassifier)(penalty, verbose=0, **options)
    return (InteractionRegressor if interacts else GroupRegressor)(
        penalty, family=family, verbose=0, **options
    )


def _compare(table: Table, runner: Runner, source: tables.Table, ratios: dict[str, list]) -> None:
    (X, y), family = source.filled(), source.family
    splitter = (StratifiedKFold if family == "binomial" else KFold)(5, shuffle=True, random_state=0)
    folds = np.empty(len(y))
    for number, (_, test) in enumerate(splitter.split(X, y)):
        folds[test] = number
    blocks = [pd.get_dummies(X[[name]], drop_first=True).to_numpy(float) for name in X]
    dummies, groups = np.hstack(blocks), np.arange(len(blocks)).repeat([block.shape[1] for block in blocks])

    def theirs(function: Callable, **arguments: Any) -> float:
        clock, times = Clock(), []
        while len(times) < runner.repeats and min(times, default=0) < 0.5:
            function(clock, y=y.to_numpy(), folds=folds, family=family, **arguments)
            times.append(clock.seconds)
        return min(times)

    def cell(penalty: str, times: dict[str, float]) -> tuple[str, float]:
        model = model_for(family, penalty)
        model_for(family, penalty, alphas=3, alpha_min_ratio=0.5).fit(X, y)  # loads the compiled code
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ours = best_time(partial(model.fit, X, y), runner.repeats)
        table.check(model.certificate_.converged and not caught, f"{source.name}, {penalty}: not certified")
        for name, seconds in times.items():
            ratios[name].append((seconds / ours, source.name))
        return f"{ours:.2g} s: {', '.join(f'{seconds / ours:.1f}x' for seconds in times.values())}", ours

    cells, flat = [source.name, f"{len(X):,} x {X.shape[1]}"], theirs(glmnet.cv, X=dummies)
    for penalty in "lasso", "scad":
        grouped = theirs(grpreg.cv, X=dummies, groups=groups, penalty=penalty)
        text, ours = cell(penalty, {"groups, cv.grpreg": grouped, "groups, cv.glmnet": flat})
        cells.append(text)
        if (source.name, penalty) == ("meats", "lasso"):
            with warnings.catch_warnings(action="ignore"):
                lars = best_time(partial(LassoLarsCV(cv=splitter).fit, scale(dummies), y), runner.repeats)
            table.verdict(
                "Lasso on meats, no slower than LassoLarsCV", f"{rounded(lars / ours)}x", lars >= ours
            )
    if X.shape[1] <= MOST_INTERACTING:
        (first, second), scaled = np.nonzero(groups[:, None] < groups), scale(dummies)
        flat = theirs(glmnet.cv, X=np.hstack([scaled, scaled[:, first] * scaled[:, second]]))
        cells += [cell(penalty, {"products, cv.glmnet": flat})[0] for penalty in ("cap", "hiernet")]
    table.lines.append(cells + [""] * (len(COLUMNS) - len(cells)))
