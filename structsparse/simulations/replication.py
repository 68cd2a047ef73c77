"""Seeded replications of one experiment over a list of settings."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

Row = dict[str, Any]


def grid(**values: Iterable) -> list[Row]:
    """Every combination of the values, the last name varying fastest."""
    return [dict(zip(values, combination)) for combination in product(*values.values())]


def replicate(
    experiment: Callable[..., list[Row]], settings: list[Row], replications: int, jobs: int = 1, seed: int = 0
) -> pd.DataFrame:
    """The rows of `experiment(rng, **setting)`, each beside its setting and replication number.

    Every call has its own random stream, so the result does not depend on `jobs`.
    """
    tasks = list(product(range(len(settings)), range(replications)))
    calls = (delayed(experiment)(np.random.default_rng([seed, *task]), **settings[task[0]]) for task in tasks)
    results = tqdm(Parallel(jobs, return_as="generator")(calls), total=len(tasks), leave=False, disable=None)
    return pd.DataFrame(
        settings[setting] | {"replication": replication} | row
        for rows, (setting, replication) in zip(results, tasks)
        for row in rows
    )


def averages(rows: pd.DataFrame, by: list[str], with_se: Iterable[str] = ()) -> pd.DataFrame:
    """The mean of each column over replications, those in `with_se` followed by their standard error."""
    cells = rows.drop(columns="replication").groupby(by, sort=False)
    table = cells.mean()
    for name in with_se:
        table.insert(list(table).index(name) + 1, f"{name}_se", cells[name].sem())
    return table
