"""Theorem 1 of Guo et al. (2015): how often group SCAD is the oracle estimator."""

import numpy as np
import pandas as pd

from ..models.estimators import GroupRegressor
from ..theory import oracle_conditions, oracle_estimator
from .generators import experiment_1
from .replication import Row, averages, grid, replicate


def oracle_probability(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """The share of 100 fits that equal the oracle, in Experiment 1 with n factors and alpha = n^(-1/3).

    `local_minimum` is the share in which the oracle meets (3) and (4), which is all that the theorem claims.
    `at_printed_rate` is that share at alpha = n^(-1/2), which exceeds every rate that its statement admits.
    """
    sizes = [100, 800] if quick else [100, 200, 400, 800, 1600]
    return averages(replicate(_compare_with_oracle, grid(n=sizes), 4 if quick else 100, jobs, seed), ["n"])


def _compare_with_oracle(rng: np.random.Generator, n: int) -> list[Row]:
    data, alpha = experiment_1(n, p=n, seed=rng), n ** (-1 / 3)
    known = data.X, data.y, data.groups, data.active
    oracle = oracle_estimator(*known)
    row: Row = {"alpha": alpha, "local_minimum": bool(oracle_conditions(*known, alpha))}
    row["at_printed_rate"] = bool(oracle_conditions(*known, n ** (-1 / 2)))
    for name, steps in (("converged_lla", None), ("two_step_lla", 2)):
        model = GroupRegressor(
            "scad", alpha=alpha, groups=data.groups, standardize=False, group_weights=1, lla_steps=steps
        )
        coef = model.fit(data.X, data.y).coef_
        row[name] = np.array_equal(coef != 0, oracle != 0) and np.abs(coef - oracle).max() < 1e-5
    return [row]
