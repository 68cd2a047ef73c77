"""The three methods that Guo et al. (2015) compare, and how they score them."""

from typing import Any

import numpy as np

from ..arrays import Ints
from ..models.estimators import GroupRegressor
from ..penalties import GroupSCAD
from .generators import EXPERIMENTS
from .replication import Row

_TEST_ROWS = 1000


def group_methods(groups: Ints, **options: Any) -> dict[str, GroupRegressor]:
    return {
        "group SCAD": GroupRegressor(GroupSCAD(a=3), groups=groups, verbose=False, **options),
        "group lasso": GroupRegressor("lasso", groups=groups, verbose=False, **options),
        "SCAD": GroupRegressor(GroupSCAD(a=3.7), verbose=False, **options),
    }


def count_factors(model: GroupRegressor, groups: Ints) -> int:
    """A factor counts as selected once any of its columns is."""
    return len(np.unique(groups[model.coef_ != 0]))


def score_methods(
    rng: np.random.Generator, experiment: int, n: int, p: int, sigma: float, **options: Any
) -> list[Row]:
    """Fit each method to one simulated data set. The model error includes the intercept."""
    data, test = (EXPERIMENTS[experiment](rows, p, sigma, rng) for rows in (n, _TEST_ROWS))
    rows = []
    for method, model in group_methods(data.groups, **options).items():
        zero = model.fit(data.X, data.y).coef_ == 0
        rows.append(
            {
                "method": method,
                "error": np.mean((model.predict(test.X) - test.X @ test.coef) ** 2),
                "factors": count_factors(model, data.groups),
                "correct_zeros": np.sum(zero & (data.coef == 0)),
                "wrong_zeros": np.sum(zero & (data.coef != 0)),
            }
        )
    return rows
