"""Section 3.2 of Guo et al. (2015): the Bardet data."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats
from .group_methods import GRPREG_PATH_END, count_factors, group_methods
from .replication import Row, averages, replicate

_GENES, _SPLINES, _TRAINING_ROWS = 20, 5, 100
_GROUPS = np.repeat(np.arange(_GENES), _SPLINES)
_LAYOUT = (
    "Expected a CSV file with a header, the response, then 100 spline columns. In R: "
    'data(bardet, package = "gglasso"); '
    'write.csv(cbind(y = bardet$y, bardet$x), "bardet.csv", row.names = FALSE)'
)
PUBLISHED_TABLE_2 = pd.DataFrame(
    {"mse_paper": [0.738, 0.739, 0.615], "factors_paper": [5.51, 6.76, 9.12]},
    pd.Index(["group SCAD", "group lasso", "SCAD"], name="method"),
)


class _Rats(NamedTuple):
    X: Floats
    y: Floats


def table2(data: str | Path, quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Table 2 (200 splits, 10-fold CV) under each standardisation, from the Bardet file at `data`.

    `relative` is the test MSE over var(y). Its mean is also given for the splits that train on the most
    outlying rat (`seen`), and for those that test on it (`unseen`).
    """
    rats = _read(data)
    experiment = partial(
        _score_split, rats=rats, outlier=_distances(rats.X).max(axis=1).argmax(), quick=quick
    )
    cells = replicate(experiment, [{}], 2 if quick else 200, jobs, seed).groupby(
        ["standardize", "method"], sort=False
    )
    table = cells.agg(
        mse=("mse", "mean"),
        mse_median=("mse", "median"),
        relative=("relative", "mean"),
        relative_se=("relative", "sem"),
        relative_median=("relative", "median"),
        seen=("seen", "mean"),
        unseen=("unseen", "mean"),
        unseen_splits=("unseen", "count"),
        factors=("factors", "mean"),
    )
    return table.join(PUBLISHED_TABLE_2)


def bardet_inclusion(data: str | Path, quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """How often the group lasso's genes include group SCAD's on all rats, over 100 draws of ten folds.

    `outside` counts the genes that only SCAD selects. With `same_alpha`, SCAD is fitted at the lasso's choice
    and not at its own.
    """
    experiment = partial(_compare_genes, rats=_read(data))
    rows = replicate(experiment, [{}], 2 if quick else 100, jobs, seed)
    return averages(rows, ["same_alpha"], ["included"])


def bardet_outliers(data: str | Path) -> pd.DataFrame:
    """The five rats farthest from the others, in standard deviations of one orthonormalised gene."""
    X, y = _read(data)
    distances = _distances(X)
    table = pd.DataFrame(
        {
            "largest_distance": distances.max(axis=1),
            "genes_beyond_10": (distances > 10).sum(axis=1),
            "response_z": (y - y.mean()) / y.std(),
        },
        pd.RangeIndex(1, len(y) + 1, name="rat"),
    )
    return table.nlargest(5, "largest_distance")


def _read(path: str | Path) -> _Rats:
    frame = pd.read_csv(path)
    if frame.select_dtypes("number").shape[1] != frame.shape[1] or frame.shape[1] != 1 + len(_GROUPS):
        raise ValueError(f"{path} is not the Bardet data. {_LAYOUT}")
    if len(frame) <= _TRAINING_ROWS:
        raise ValueError(f"{path} has {len(frame)} rows, but {_TRAINING_ROWS} are needed for training alone.")
    values = frame.to_numpy(float)
    return _Rats(values[:, 1:], values[:, 0])


def _distances(X: Floats) -> Floats:
    """The Mahalanobis distance of each rat from all the others, within each gene's splines."""
    genes, distances = X.reshape(len(X), _GENES, _SPLINES), []
    for rat in range(len(X)):
        others = np.delete(genes, rat, axis=0)
        centre = others.mean(axis=0)
        _, lengths, axes = np.linalg.svd((others - centre).swapaxes(0, 1), full_matrices=False)
        scores = np.einsum("gaj,gj->ga", axes, genes[rat] - centre) / lengths
        distances.append(np.sqrt(len(others)) * np.linalg.norm(scores, axis=1))
    return np.array(distances)


def _score_split(rng: np.random.Generator, rats: _Rats, outlier: int, quick: bool) -> list[Row]:
    (X, y), rows = rats, []
    train, test = np.split(rng.permutation(len(y)), [_TRAINING_ROWS])
    for standardize in ("group", "column", False):
        options = {"standardize": standardize, "alpha_min_ratio": GRPREG_PATH_END, "cv": 3 if quick else 10}
        for method, model in group_methods(_GROUPS, **options).items():
            if (method, standardize) == ("SCAD", "group"):
                continue  # with one column a group, this is "column"
            mse = np.mean((model.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
            rows.append(
                {
                    "standardize": str(standardize),
                    "method": method,
                    "mse": mse,
                    "relative": mse / y.var(),
                    "seen": mse / y.var() if outlier in train else np.nan,
                    "unseen": mse / y.var() if outlier in test else np.nan,
                    "factors": count_factors(model.coef_, _GROUPS),
                }
            )
    return rows


def _compare_genes(rng: np.random.Generator, rats: _Rats) -> list[Row]:
    models = group_methods(_GROUPS, alpha_min_ratio=GRPREG_PATH_END, cv=10, random_state=rng.integers(2**31))
    lasso = models["group lasso"].fit(*rats)
    rows = []
    for alpha in ("cv", lasso.alpha_):
        genes = set(models["group SCAD"].set_params(alpha=alpha).fit(*rats).selected_)
        outside = genes - set(lasso.selected_)
        rows.append(
            {
                "same_alpha": alpha != "cv",
                "included": not outside,
                "outside": len(outside),
                "scad_genes": len(genes),
                "lasso_genes": len(lasso.selected_),
            }
        )
    return rows
